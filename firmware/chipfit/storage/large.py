"""With PSRAM, a large file is copied from flash once, in large reads, and checked and parsed there."""

import gc
import sys
from io import BytesIO

from chipfit import TYPE_CHECKING
from chipfit.memory import ROOM
from chipfit.storage.wide import widened

if TYPE_CHECKING:
    from typing import BinaryIO

_PIECE_BYTES = 4096


def quicker(file: "BinaryIO", path: str) -> "BinaryIO":
    """The same content, in place of the file. It is in RAM, until it is closed, only if there is plenty."""
    file = widened(file, path)
    size = file.seek(0, 2)
    if sys.implementation.name != "micropython" or size > ROOM // 4 or not _made_room(min(5 * size, ROOM)):
        return file
    copy: BinaryIO = BytesIO(size)  # type: ignore
    piece = memoryview(bytearray(_PIECE_BYTES))
    with file:
        file.seek(0)
        while count := file.readinto(piece):  # type: ignore
            copy.write(piece[:count])
    return copy


def _made_room(size: int) -> bool:
    """For the copy, the model and the garbage of building that. A heap that is still small grows in one step.

    Each doubling would start with a collection, after which every allocation has to search the gaps.
    """
    if skips_collection := gc.isenabled() and gc.mem_alloc() < size // 4:  # type: ignore
        gc.disable()
    try:
        BytesIO(size).close()  # type: ignore
        return True
    except MemoryError:
        return False
    finally:
        if skips_collection:
            gc.enable()

"""With PSRAM, a large file is copied from flash once, in large reads, and checked and parsed there."""

import gc
import os
import sys
from io import BytesIO

from chipfit import TYPE_CHECKING
from chipfit.memory import ROOM

if TYPE_CHECKING:
    from typing import BinaryIO

_PIECE_BYTES = 4096


def in_memory(file: "BinaryIO", path: str) -> "BinaryIO":
    """A copy in place of the file, whose memory is free again once it is closed; or else the file itself."""
    size = file.seek(0, 2)
    if sys.implementation.name != "micropython" or size > ROOM // 2:
        return file
    try:
        _grow_heap(min(5 * size, ROOM))
        copy: BinaryIO = BytesIO(size)  # type: ignore
    except MemoryError:
        return file
    with file, opened_wide(file, path) as source:
        source.seek(0)
        piece = memoryview(bytearray(_PIECE_BYTES))
        while count := source.readinto(piece):  # type: ignore
            copy.write(piece[:count])
    return copy


def _grow_heap(size: int) -> None:
    """If it is still small, by one step for the copy, the model and the garbage of building that.

    Each doubling would start with a collection, after which every allocation searches the gaps.
    """
    if gc.isenabled() and gc.mem_alloc() < size // 4:  # type: ignore
        gc.disable()
        try:
            BytesIO(size).close()  # type: ignore
        finally:
            gc.enable()


def opened_wide(file: "BinaryIO", path: str) -> "BinaryIO":
    """The same file, read in a quarter of the time if it is in an ESP32's littlefs.

    The firmware's own view of that reads 128 bytes at a time. The file must end in a checksum.
    """
    if sys.platform == "esp32":
        import vfs
        from esp32 import Partition

        try:
            view = vfs.VfsLfs2(Partition.find(Partition.TYPE_DATA, label="vfs")[0], readsize=1024)
            twin: BinaryIO = view.open(path if path[0] == "/" else os.getcwd() + "/" + path, "rb")  # type: ignore
            if twin.seek(-4, 2) == file.seek(-4, 2) and twin.read() == file.read():
                return twin
        except (OSError, IndexError):
            pass
    return file

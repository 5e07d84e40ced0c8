"""The only code that knows about the heap.

An ESP32's heap starts at 64 kB, doubles when a collection leaves no room, and never gives that back to
Wi-Fi. So only a job's peak counts. A job plans its arrays from `ROOM`, allocates them, and else says what
is missing.
"""

import gc
import sys
from array import array

from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

_ROOM_WITHOUT_PSRAM = 1 << 17
_LEAST_WITH_PSRAM = 1 << 20


class OutOfMemoryError(MemoryError):
    """`needed` more bytes could not be had, though `free` bytes were not in use."""

    needed = free = 0


def _regions() -> list[tuple[int, int, int, int]]:
    """Those of ESP-IDF, which the heap grows into: for each its size, free bytes and largest free block."""
    if sys.platform != "esp32":
        return []
    import esp32

    return esp32.idf_heap_info(esp32.HEAP_DATA)


def _room() -> int:
    if not hasattr(gc, "mem_free"):
        return 1 << 29
    total = sum([region[0] for region in _regions()]) or gc.mem_free() + gc.mem_alloc()
    room = _ROOM_WITHOUT_PSRAM
    while total >= _LEAST_WITH_PSRAM and 4 * room <= total:
        room *= 2
    return room


# The bytes that a job's arrays can count on: 128 kB without PSRAM. It goes by the size of the board's RAM
# and never by what is free, so that a plan, and with it a result, is the same at every run.
ROOM = _room()
HAS_SMALL_HEAP = ROOM == _ROOM_WITHOUT_PSRAM


def free_bytes() -> int:
    """For messages, and for refusing at once a job that cannot fit."""
    gc.collect()
    if not hasattr(gc, "mem_free"):
        return ROOM
    # Of the regions that the heap can grow into, mem_free counts only the largest.
    return gc.mem_free() + sum(sorted([region[2] for region in _regions()])[:-1])


def shortage(size: int, advice: str) -> OutOfMemoryError:
    free = free_bytes()
    needs = f"this needs {size} more bytes, in large blocks, and {free} are free."
    error = OutOfMemoryError(f"{needs} {advice}, or a board with PSRAM")
    error.needed, error.free = size, free
    return error


def item_size(typecode: str) -> int:
    return 1 if typecode in "Bb" else 2 if typecode in "Hh" else 4


class _Length:
    """MicroPython allocates an array by its source's length, cleared, and then copies what that yields."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> "Iterator[float]":
        return iter(())


def zeros(count: int, typecode: str = "f") -> array:
    size = count * item_size(typecode)
    try:
        # From bytes is quicker, and the only way on CPython; but they take as much memory again.
        by_length = size > 256 and sys.implementation.name == "micropython"
        return array(typecode, _Length(count) if by_length else bytes(size))  # type: ignore
    except MemoryError:
        raise shortage(size, "Use a smaller model or less data") from None

"""The only code that knows about the heap.

An ESP32's heap starts at 64 kB, doubles when a collection leaves no room, and hardly ever gives that back to
Wi-Fi. So a job's peak counts. A job plans its arrays from `ROOM`, allocates them, and else says what
is missing.
"""

# pyright: reportPossiblyUnboundVariable=false
import gc
import sys
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

ROOM_WITHOUT_PSRAM = 1 << 17
_LEAST_WITH_PSRAM = 1 << 20
_RTC_BYTES = 8192
_MOST_GARBAGE = 8192
_IS_BOARD = hasattr(gc, "mem_free")
_IS_ESP32 = sys.platform == "esp32"

if _IS_ESP32:
    import esp32
    from uctypes import addressof


class OutOfMemoryError(MemoryError):
    """`needed` more bytes could not be had, though `free` bytes were not in use."""

    needed = free = 0


def _regions(column: int) -> list[int]:
    """Of each region of ESP-IDF's that the heap grows into: its size (0), or its largest free block (2)."""
    return [region[column] for region in esp32.idf_heap_info(esp32.HEAP_DATA)] if _IS_ESP32 else []


def _room() -> int:
    if not _IS_BOARD:
        return 1 << 29
    total = sum(_regions(0)) or gc.mem_free() + gc.mem_alloc()
    room = ROOM_WITHOUT_PSRAM
    while total >= _LEAST_WITH_PSRAM and 4 * room <= total:
        room *= 2
    return room


# The bytes that a job's arrays can count on: 128 kB without PSRAM. It goes by the size of the board's RAM
# and never by what is free, so that a plan, and with it a result, is the same at every run.
ROOM = _room()
HAS_SMALL_HEAP = ROOM == ROOM_WITHOUT_PSRAM


class EarlyCollection:
    """On a small heap, `with EarlyCollection():` collects garbage before there is much of it.

    It is for a job that imports code or records a program. What it keeps would else come to lie all over
    the heap, and leave no gap for an array.
    """

    def __init__(self, is_wanted: bool = True) -> None:
        self._is_on = is_wanted and HAS_SMALL_HEAP

    def __enter__(self) -> None:
        if self._is_on:
            self._usual = gc.threshold()
            gc.threshold(_MOST_GARBAGE)

    def __exit__(self, *_: object) -> None:
        if self._is_on:
            gc.threshold(self._usual)


def collect_on_small_heap() -> None:
    """So that what is allocated next, such as a module's code, fills the gaps at the heap's start."""
    if HAS_SMALL_HEAP:
        gc.collect()


def give_back(kept: dict) -> None:
    """Moves arrays that grew during a job out of any area that the job added to the heap.

    MicroPython returns such an area to ESP-IDF, but only if nothing at all is left in it.
    """
    collect_on_small_heap()
    for name in kept:
        kept[name] = kept[name][:]
    collect_on_small_heap()


def free_bytes() -> int:
    """For messages, and for refusing at once a job that cannot fit."""
    gc.collect()
    if not _IS_BOARD:
        return ROOM
    # Of the regions that the heap can grow into, mem_free counts only the largest.
    return gc.mem_free() + sum(sorted(_regions(2))[:-1])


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
    # The heap uses its parts in turn, so after a collection it comes to RTC RAM only if all others are full.
    for _ in range(2):
        try:
            # From bytes is quicker, and the only way on CPython; but they take as much memory again.
            values = array(typecode, _Length(count) if size > 256 and _IS_BOARD else bytes(size))  # type: ignore
        except MemoryError:
            break
        if not (_IS_ESP32 and is_rtc_ram(addressof(values))):
            return values
        gc.collect()
    raise shortage(size, "Use a smaller model or less data")


def is_rtc_ram(address: int) -> bool:
    """The S3 hands these 8 kB out last. They are slow, and vector loads from them are not supported."""
    return address >> 20 == 0x600


def has_room_for_code() -> bool:
    """Whether there is executable memory left outside the heap, other than an ESP32's RTC RAM."""
    return not _IS_ESP32 or max([region[2] for region in esp32.idf_heap_info(esp32.HEAP_EXEC)]) > _RTC_BYTES

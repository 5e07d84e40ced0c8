"""An ESP32-S3's heap, which grows by taking RAM from ESP-IDF. It follows `gc_try_add_heap` in MicroPython's
py/gc.c. The sizes are what stock 1.28 reports in an emulator after a reset.
"""

FIRST_AREA_BYTES = 64_000
# ESP-IDF's free internal RAM: the main region, which machine code is loaded into too, and a smaller one.
# With PSRAM, the first area and some of the firmware's own buffers are there instead.
_MAIN_BYTES, _MAIN_BYTES_WITH_PSRAM, _SMALL_BYTES = 172_556, 205_628, 32_032
# ESP-IDF counts it as free, but chipfit keeps its arrays out of it.
_RTC_BYTES = 7_716
_PSRAM_IN_USE = 67_972
# MicroPython's tables take 3 bits for each 16 bytes of heap.
WITH_TABLES = 1 + 3 / 128


class GrowingHeap:
    def __init__(self, psram_bytes: int, machine_code_bytes: int) -> None:
        main = _MAIN_BYTES_WITH_PSRAM if psram_bytes else _MAIN_BYTES
        # What ESP-IDF has free in each region, in the order that it hands them out.
        self._regions = [max(psram_bytes - _PSRAM_IN_USE, 0), main - machine_code_bytes, _SMALL_BYTES]
        self._size = FIRST_AREA_BYTES
        self._free_in_areas = [FIRST_AREA_BYTES]

    @property
    def free_internal_bytes(self) -> int:
        """What is left to ESP-IDF, and so to Wi-Fi."""
        return sum(self._regions[1:]) + _RTC_BYTES

    def allocate(self, size: int) -> bool:
        """Whether there was room in one piece."""
        if max(self._free_in_areas) < size and not self._grow(size):
            return False
        area = next(place for place, free in enumerate(self._free_in_areas) if free >= size)
        self._free_in_areas[area] -= size
        return True

    def _grow(self, size: int) -> bool:
        """Adds an area that doubles the heap or holds the block, whichever is more, as far as RAM allows."""
        needed, largest = size + max(2048, size * 13 // 512), max(map(_largest_block, self._regions))
        if largest < needed:
            return False
        taken = min(largest, max(round(self._size * WITH_TABLES), needed))
        region = next(place for place, free in enumerate(self._regions) if _largest_block(free) >= taken)
        self._regions[region] -= taken
        self._free_in_areas.append(int(taken / WITH_TABLES))
        self._size += self._free_in_areas[-1]
        return True


def _largest_block(free: int) -> int:
    """ESP-IDF's allocator has 16 sizes of block from one power of two to the next, and 32 in PSRAM."""
    step = 1 << max(free.bit_length() - (6 if free > 1 << 18 else 5), 0)
    return free - free % step

"""An ESP32's heap starts at 64 kB, and adds a part of the chip's RAM when a collection leaves no room."""

import gc
import sys
from io import BytesIO

from chipfit import HAS_SMALL_HEAP


def _spare_regions() -> list[int]:
    """The sizes of the free regions that it can grow into, least first."""
    if sys.platform != "esp32":
        return []
    import esp32

    return sorted([region[2] for region in esp32.idf_heap_info(esp32.HEAP_DATA)])


def free_bytes() -> int:
    gc.collect()
    # Of the regions that it can grow into, mem_free counts only the largest.
    return gc.mem_free() + sum(_spare_regions()[:-1])


def grow_heap(size: int) -> None:
    """For a job that is sure to need it. Left alone, it first collects two or three times in vain."""
    if HAS_SMALL_HEAP and size < max([0] + _spare_regions()):
        try:
            # Closing it gives the block back at once.
            BytesIO(size).close()  # type: ignore
        except MemoryError:
            pass

"""Keeps kernels in MicroPython's heap, once that has taken over the memory that machine code is loaded into.

The ESP32-S3 has most of its RAM at two addresses: one for data, and one for instructions. ESP-IDF makes
executable memory in the same way, from the same RAM (SOC_DIRAM_DRAM_LOW and the rest, in its soc.h).
"""

from uctypes import addressof

from chipfit.loader import open_member
from chipfit.memory import OutOfMemoryError

_DATA_START = 0x3FC88000
_DATA_END = 0x3FCF0000
_TO_INSTRUCTIONS = 0x6F0000
# The part of the heap that is not executable is no larger than this, unless it is PSRAM.
_MOST_UNUSABLE = 40_000


class HeapKernels:
    """Its attributes are the addresses of the kernels in an archive's member."""

    def __init__(self, name: str) -> None:
        start, size, *places = open_member(f"/{name}.layout").read().decode().split()
        self.code = _executable(int(size))
        with open_member(f"/{name}.mpy") as member:
            member.seek(int(start))
            member.readinto(self.code)  # type: ignore
        for place in places:
            kernel, offset = place.split("=")
            setattr(self, kernel, addressof(self.code) + _TO_INSTRUCTIONS + int(offset))


def _executable(size: int) -> bytearray:
    unusable = []
    while len(unusable) * size < _MOST_UNUSABLE:
        block = bytearray(size)
        if _DATA_START <= addressof(block) <= _DATA_END - size:
            return block
        unusable.append(block)
    raise OutOfMemoryError("no room for machine code: call cf.preload() before making large arrays")

"""Whole numbers in 8 or 16 bits."""

from chipfit.kernels.language import Bytes, Floats, Ints, Shorts, bits

# Up to here, float32 holds every whole number.
_LARGEST = 16777216.0


def whole_range(ends: Ints, x: Floats, count: int) -> int | None:
    """Widens the lowest and highest value in `ends`; or ends the program, if a value is not whole."""
    for i in range(count):
        value = x[i]
        small = value if abs(value) <= _LARGEST else 0.0
        whole = int(small)
        if bits(float(whole)) != bits(value):
            return 1
        ends[0] = min(ends[0], whole)
        ends[1] = max(ends[1], whole)


def pack_shorts(y: Shorts, x: Floats, count: int, offset: int) -> None:
    for i in range(count):
        y[i] = int(x[i]) - offset


def pack_bytes(y: Bytes, x: Floats, count: int, offset: int) -> None:
    for i in range(count):
        y[i] = int(x[i]) - offset

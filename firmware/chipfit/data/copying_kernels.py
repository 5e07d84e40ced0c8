"""Copies rows: as whole numbers into 8 or 16 bits, and from a file's runs into a stream's pool."""

from chipfit.kernels.language import Bytes, Floats, Ints, Shorts, bits, int32
from chipfit.runtime.operations import WRONG_ARGUMENT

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


def rows_on_side(picked: Ints, row: int, end: int, room: int, sides: Bytes, side_step: int, side: int) -> int:
    """Lists the rows on this side, up to `end` and within `room` of the first. Gives their number."""
    count = 0
    while row < end:
        if sides[row * side_step] == side:
            if count == 0:
                end = min(end, row + room)
            picked[count] = row
            count += 1
        row += 1
    return count


def label_changes(labels: Shorts, size: int) -> int:
    changes = 0
    for row in range(1, size):
        changes += 0 if labels[row] == labels[row - 1] else 1
    return changes


def move_floats(
    x: Floats, size: int, shift: int, at: int, count: int, y: Floats, picked: Ints, width: int
) -> int:
    return _move(x, size, shift, at, count, y, picked, width)


def move_shorts(
    x: Shorts, size: int, shift: int, at: int, count: int, y: Shorts, picked: Ints, width: int
) -> int:
    return _move(x, size, shift, at, count, y, picked, width)


def move_bytes(
    x: Bytes, size: int, shift: int, at: int, count: int, y: Bytes, picked: Ints, width: int
) -> int:
    return _move(x, size, shift, at, count, y, picked, width)


def _move(x: Floats, size: int, shift: int, at: int, count: int, y: Floats, picked: Ints, width: int) -> int:
    """Copies each row `picked + shift` of x to y, from its row `at` on. They may be one array."""
    status = 0
    at *= width
    for i in range(count):
        source = (picked[i] + shift) * width
        if int32(source + width) <= size:
            for _ in range(width):
                y[at] = x[source]
                at += 1
                source += 1
        else:
            status = WRONG_ARGUMENT
    return status

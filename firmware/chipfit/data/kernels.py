"""Ordering, splitting and fetching a dataset's rows. Its arrays are given, so each index is checked."""

from chipfit.kernels.common import advanced, random_bits, too_large_to_learn
from chipfit.kernels.language import Bytes, Floats, Ints, Shorts, each
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def members(order: Ints, count: int, sides: Bytes, side_step: int, side: int) -> None:
    """The first `count` rows that are on this side."""
    row = 0
    for i in range(count):
        while sides[row * side_step] != side:
            row += 1
        order[i] = row
        row += 1


def shuffle(order: Ints, count: int, seed: int) -> None:
    state = random_bits(seed)
    for i in range(1, count):
        state = advanced(state)
        other = random_bits(state) % (i + 1)
        row = order[i]
        order[i] = order[other]
        order[other] = row


def tally(
    labels: Shorts, size: int, counts: Ints, classes: int, rows: int, sides: Bytes, side_step: int, side: int
) -> int | None:
    for row in range(rows):
        if sides[row * side_step] == side:
            label = labels[row]
            if label >= classes:
                return WRONG_ARGUMENT
            counts[label] += 1


def deal(
    labels: Shorts, size: int, label_step: int, dealt: Bytes, wanted: Ints, left: Ints, rows: int,
    sides: Bytes, side_step: int, side: int, seed: int,
) -> None:  # fmt: skip
    """Marks each row on this side 1 or, for `wanted` of each class's `left` rows at random, 2."""
    state = random_bits(seed)
    for row in range(rows):
        if sides[row * side_step] == side:
            label = labels[row * label_step]
            state = advanced(state)
            chosen = 1 if random_bits(state) % left[label] < wanted[label] else 0
            dealt[row] = 1 + chosen
            wanted[label] -= chosen
            left[label] -= 1


def moderate(x: Floats, size: int) -> int | None:
    if too_large_to_learn(x, size):
        return NOT_FINITE


def pick(order: Ints, size: int, first: int, picked: Ints, count: int) -> int | None:
    if (first | (size - first - count)) < 0:
        return WRONG_ARGUMENT
    for i in range(count):
        picked[i] = order[first]
        first += 1


def gather_floats(x: Floats, size: int, y: Floats, picked: Ints, rows: int, width: int, offset: int) -> int:
    return _gather(x, size, y, picked, rows, width, 0, 0)


def gather_shorts(x: Shorts, size: int, y: Floats, picked: Ints, rows: int, width: int, offset: int) -> int:
    return _gather(x, size, y, picked, rows, width, offset, 1)


def gather_bytes(x: Bytes, size: int, y: Floats, picked: Ints, rows: int, width: int, offset: int) -> int:
    return _gather(x, size, y, picked, rows, width, offset, 1)


def gather_labels(labels: Shorts, size: int, y: Shorts, picked: Ints, rows: int) -> int | None:
    for i in range(rows):
        if picked[i] >= size:
            return WRONG_ARGUMENT
        y[i] = labels[picked[i]]


def _gather(
    x: Floats, size: int, y: Floats, picked: Ints, rows: int, width: int, offset: int, packed: int
) -> int:
    status = 0
    at = 0
    available = size // width
    for i in range(rows):
        row = picked[i]
        if row < available:
            source = row * width
            for _ in each(width):
                y[at] = float(x[source] + offset) if packed else x[source]
                source += 1
                at += 1
        else:
            status = WRONG_ARGUMENT
    return status

"""Keeps the latest samples for a learning module to train on, oldest first, as a Dataset holds them.

`count[0]` of them are in `values`, `targets` and `labels`. Those of a regression are all of one class.
"""

from chipfit.kernels.common import largest_at, too_large_to_learn
from chipfit.kernels.language import Floats, Ints, Shorts
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def keep(
    x: Floats, size: int, y: Floats, y_size: int, label: int, times: int, count: Ints, values: Floats,
    targets: Floats, labels: Shorts, width: int, n_targets: int, tallies: Ints, classes: int, capacity: int,
) -> int | None:  # fmt: skip
    """Adds a sample so many `times`. With no room, each takes that of the oldest of a largest class."""
    if size != width or y_size != n_targets or not 0 <= label < classes:
        return WRONG_ARGUMENT
    if too_large_to_learn(x, width) or too_large_to_learn(y, n_targets):
        return NOT_FINITE
    for _ in range(min(times, capacity)):
        if count[0] == capacity:
            tally(count, labels, tallies, classes)
            most = tallies[largest_at(tallies, 0, classes)]
            row = 0
            # Its own class goes first, if that is among the largest.
            while tallies[labels[row]] < most or (tallies[label] == most and labels[row] != label):
                row += 1
            drop(row, count, values, targets, labels, width, n_targets)
        row = count[0]
        _move(values, row * width, x, 0, width)
        _move(targets, row * n_targets, y, 0, n_targets)
        labels[row] = label
        count[0] = row + 1


def tally(count: Ints, labels: Shorts, tallies: Ints, classes: int) -> None:
    """Counts the samples of each class."""
    for label in range(classes):
        tallies[label] = 0
    for row in range(count[0]):
        tallies[labels[row]] += 1


def drop(
    row: int, count: Ints, values: Floats, targets: Floats, labels: Shorts, width: int, n_targets: int
) -> None:
    count[0] -= 1
    later = count[0] - row
    _move(values, row * width, values, (row + 1) * width, later * width)
    _move(targets, row * n_targets, targets, (row + 1) * n_targets, later * n_targets)
    for i in range(row, count[0]):
        labels[i] = labels[i + 1]


def fetch(
    row: int, x: Floats, size: int, y: Floats, y_size: int, label: Ints, values: Floats, targets: Floats,
    labels: Shorts,
) -> None:  # fmt: skip
    _move(x, 0, values, row * size, size)
    _move(y, 0, targets, row * y_size, y_size)
    label[0] = labels[row]


def _move(y: Floats, to: int, x: Floats, start: int, count: int) -> None:
    """One at a time, from the first: so y may be x."""
    for i in range(count):
        y[to + i] = x[start + i]

"""Takes in the batches that a user hands over, and weighs and limits what a batch teaches."""

from chipfit.kernels.common import largest_at
from chipfit.kernels.language import Floats, Ints, each
from chipfit.runtime.operations import WRONG_ARGUMENT


def take_labels(
    labels: Ints, size: int, mapping: Ints, known: int, targets: Floats, rows: int, columns: int
) -> int | None:
    """As `mapping` renumbers them, and as one-hot rows. A single column holds 0 or 1."""
    if size != rows:
        return WRONG_ARGUMENT
    for i in range(rows * columns):
        targets[i] = 0.0
    for row in range(rows):
        given = labels[row]
        if (given | (known - 1 - given)) < 0:
            return WRONG_ARGUMENT
        label = mapping[given]
        column = label - (1 if columns == 1 else 0)
        if (label | (columns - 1 - column)) < 0:
            return WRONG_ARGUMENT
        if column >= 0:
            targets[row * columns + column] = 1.0


def labels_of(labels: Ints, targets: Floats, rows: int, columns: int, sign: float) -> None:
    """The column where each row times `sign` is largest. A single column is 0 or 1."""
    at = 0
    for row in range(rows):
        largest = sign * targets[at]
        label = (1 if largest > 0.5 else 0) if columns == 1 else 0
        for column in range(columns):
            value = sign * targets[at]
            label = column if value > largest else label
            largest = max(largest, value)
            at += 1
        labels[row] = label


def weigh(gradient: Floats, targets: Floats, weights: Floats, rows: int, columns: int) -> None:
    """Multiplies each row by the weight of its class."""
    for row in range(rows):
        at = row * columns
        weight = weights[largest_at(targets, at, columns)]
        if columns == 1:
            weight = weights[1] if targets[at] > 0.5 else weight
        for _ in range(columns):
            gradient[at] *= weight
            at += 1


def clamp(y: Floats, x: Floats, lower: Floats, upper: Floats, outer: int, groups: int, inner: int) -> None:
    at = 0
    for _ in range(outer):
        for group in range(groups):
            least = lower[group]
            most = upper[group]
            for _ in each(inner):
                y[at] = min(max(x[at], least), most)
                at += 1

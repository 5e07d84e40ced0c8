"""SEFR's refinement. Its scores depend on each other, so it works in an orthogonal basis of its weights."""

from chipfit.kernels.common import largest_at
from chipfit.kernels.language import Floats, Ints, sqrt


def variances(
    y: Floats, low: Floats, high: Floats, spread: Floats, counts: Ints, features: int, classes: int
) -> None:
    share = 1.0 / float(max(counts[classes], 1))
    for i in range(features):
        reach = high[i] - low[i]
        variance = spread[i] * share + 1e-6 * reach * reach
        y[i] = variance if variance > 1e-30 else 1.0


def orthogonalize(
    basis: Floats, lengths: Floats, most: int, rows: Floats, duals: Floats, has_duals: int, metric: Floats,
    count: int, features: int, tolerance: float, least: float,
) -> None:  # fmt: skip
    """Gram-Schmidt, longest row first, into the rows of `basis` that have no length yet. It uses up `rows`.

    A row's product with another is that with its dual, weighted by the metric. `lengths` receives each
    direction's squared length over all rows. It stops at a squared length of `least`, or at `tolerance`
    times the first.
    """

    def product(row: int, other: int) -> float:
        total = 0.0
        for i in range(features):
            total += rows[row * features + i] * metric[i] * duals[other * features + i]
        return total

    for direction in range(most):
        pivot = -1
        longest = least
        for row in range(count if lengths[direction] == 0.0 else 0):
            length = product(row, row)
            pivot = row if length > longest else pivot
            longest = max(longest, length)
        if pivot >= 0:
            least = max(least, tolerance * longest)
            scale = 1.0 / sqrt(longest)
            for i in range(features):
                basis[direction * features + i] = rows[pivot * features + i] * scale
            # The pivot goes last, and leaves nothing of itself.
            for step in range(count):
                row = pivot + 1 + step - (count if pivot + 1 + step >= count else 0)
                along = product(row, pivot) * scale
                lengths[direction] += along * along
                part = 1.0 if row == pivot else along * scale
                for i in range(features):
                    rows[row * features + i] -= part * rows[pivot * features + i]
                for i in range(features if has_duals else 0):
                    duals[row * features + i] -= part * duals[pivot * features + i]


def regularize(
    ridge: Floats, lengths: Floats, spread: Floats, scattered: Ints, rank: int, classes: int
) -> None:
    """A millionth of the scores' mean variance, as each direction has its part in them. LDA lays it out."""
    share = ridge[rank] = 1.0 / float(scattered[0])
    trace = 0.0
    for i in range(rank):
        trace += lengths[i] * spread[i]
    penalty = 1e-6 * trace * share / float(classes) + 1e-12
    for i in range(rank):
        ridge[i] = min(penalty / max(lengths[i], 1e-30), 1e30) if lengths[i] > 0.0 else 1.0


def multiply(
    y: Floats, a: Floats, b: Floats, rows: int, columns: int, depth: int, b_column: int, b_step: int
) -> None:
    for row in range(rows):
        for column in range(columns):
            total = 0.0
            at = column * b_column
            for k in range(row * depth, (row + 1) * depth):
                total += a[k] * b[at]
                at += b_step
            y[row * columns + column] = total


def tally(scores: Floats, labels: Ints, right: Ints, classes: int) -> None:
    right[labels[0]] += 1 if largest_at(scores, 0, classes) == labels[0] else 0


def contrast(
    weights: Floats, means: Floats, biases: Floats, old_counts: Ints, sums: Floats, counts: Ints,
    variances: Floats, features: int, classes: int,
) -> None:  # fmt: skip
    """Turns the old weights and sums into each class's differences from the first in weights and in means.

    A class that had no weights gets the direction in which it stands out, and no difference in means.
    """
    for later in range(classes):
        c = classes - 1 - later
        for i in range(features):
            at = c * features + i
            if biases[c] > -1e29:
                weights[at] -= weights[i]
                means[at] = means[at] / float(max(old_counts[c], 1)) - means[i] / float(max(old_counts[0], 1))
            else:
                gap = sums[at] / float(max(counts[c], 1)) - sums[i] / float(max(counts[0], 1))
                weights[at] = gap / variances[i] if counts[c] else 0.0
                means[at] = 0.0

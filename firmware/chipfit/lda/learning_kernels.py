"""Linear discriminant analysis: of the features for LDA, and of its own scores for SEFR's refinement.

A scatter is packed: each row of its lower triangle, up to the diagonal, follows the last.
A ridge has a value for each row, and then the share that turns the scatter into covariances.
"""

from chipfit.kernels.language import Floats, Ints, each, int32, log
from chipfit.linear.learning_kernels import NEVER, _factorize, _substitute


def add_scatter(scatter: Floats, deviations: Floats, size: int) -> None:
    """Adds the deviations' products, times the weight that follows them."""
    at = 0
    for row in range(size):
        factor = deviations[size] * deviations[row]
        for column in each(row + 1):
            scatter[at] += factor * deviations[column]
            at += 1


def regularize(
    ridge: Floats, low: Floats, high: Floats, spread: Floats, counts: Ints, size: int, classes: int
) -> None:
    """What is added to each variance. Few samples cannot show how features go together, and get more."""
    share = ridge[size] = 1.0 / float(counts[classes])
    scarcity = min(float(size) * share, 1.0)
    doubt = scarcity * scarcity
    of_spread, of_range = (1e-4 + doubt) * share, 1e-7 + 0.01 * doubt
    for i in range(size):
        reach = high[i] - low[i]
        ridge[i] = of_spread * spread[i] + of_range * reach * reach if reach > 1e-12 else 1.0


def solve(
    weights: Floats, biases: Floats, factor: Floats, scatter: Floats, ridge: Floats, sums: Floats,
    counts: Ints, size: int, classes: int, balance: int,
) -> None:  # fmt: skip
    """Solves (share * scatter + ridge) @ weights = each class's mean. With `balance`, all are as likely."""
    _factorize(factor, scatter, ridge[size], ridge, size)
    for c in range(classes):
        count = float(max(counts[c], 1))
        per_sample = 1.0 / count
        for i in range(c * size, (c + 1) * size):
            weights[i] = sums[i] * per_sample
        length = _substitute(weights, c * size, factor, size)
        prior = log((1.0 if balance else count) / float(classes if balance else counts[classes]))
        biases[c] = prior - 0.5 * length if counts[c] else NEVER


def unfactorize(factor: Floats, ridge: Floats, size: int) -> None:
    """Turns a factor that took its scatter's place back into that scatter, to within rounding."""
    for row in range(size - 1, -1, -1):
        first = int32(row * (row + 1)) >> 1
        for column in range(row, -1, -1):
            other = int32(column * (column + 1)) >> 1
            root = 1.0 / factor[other + column]
            total = root * root - ridge[row] if column == row else root * factor[first + column]
            for i in range(column):
                total += factor[first + i] * factor[other + i]
            factor[first + column] = total / ridge[size]

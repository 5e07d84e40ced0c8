"""Takes a sample in, and adds it to the sums that SEFR and LDA are made from.

Cholesky's method is here too, for the kernels of LDA and Ridge to inline.
"""

from chipfit.kernels.common import too_large_to_learn
from chipfit.kernels.language import Floats, Ints, Shorts, bits, from_bits, sqrt
from chipfit.learning.error_code_kernels import _is_error_code
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

_MOST_SAMPLES = 1 << 29
_MOST_WEIGHT = 1_000_000
# The bias of a class that has no samples, and so must never win.
NEVER = -1e30


def admit(
    x: Floats, size: int, label: int, times: int, row: Floats, labels: Ints, low: Floats, high: Floats,
    counts: Ints, width: int, classes: int, doubts: int,
) -> int | None:  # fmt: skip
    """Copies a sample in. `labels` receives its label, and then how many `times` it counts.

    If it `doubts`, a new extreme that is an error code ends the program with 1.
    """
    is_countable = 0 < times <= _MOST_WEIGHT and counts[classes] <= _MOST_SAMPLES
    if size != width or not 0 <= label < classes or not is_countable:
        return WRONG_ARGUMENT
    if too_large_to_learn(x, width):
        return NOT_FINITE
    labels[0] = label
    labels[1] = times
    has_code = 0
    for i in range(width):
        value = row[i] = x[i]
        if not low[i] <= value <= high[i]:
            has_code |= _is_error_code(value)
    return has_code & doubts


def observe(
    x: Floats, labels: Ints, origin: Floats, low: Floats, high: Floats, spread: Floats,
    sums: Floats, errors: Shorts, counts: Ints, features: int, classes: int,
    anchor: float, deviations: Floats,
) -> None:  # fmt: skip
    """Sums are relative to `anchor` times the first sample, so that a large offset costs no digits.

    What rounding takes from a sum is carried to its next addition, as the top half of a float.
    `deviations` receives the sample's distance from its class's mean, and then the weight of their products.
    It may be x itself.
    """
    label = labels[0]
    if counts[classes] == 0:
        for i in range(features):
            origin[i] = anchor * x[i]
            low[i] = high[i] = x[i]
    seen = float(counts[label])
    per_sample = 1.0 / max(seen, 1.0)
    times = float(labels[1])
    weight = seen * times / (seen + times)
    at = label * features
    for i in range(features):
        value = x[i]
        low[i] = min(low[i], value)
        high[i] = max(high[i], value)
        relative = value - origin[i]
        before = sums[at]
        deviation = relative - before * per_sample
        deviations[i] = deviation
        spread[i] = min(spread[i] + weight * deviation * deviation, 1e37)
        addition = times * relative + from_bits(errors[at] << 16)
        sums[at] = before + addition
        errors[at] = ((bits(addition - (sums[at] - before)) + 0x8000) >> 16) & 0xFFFF
        at += 1
    deviations[features] = weight
    counts[label] += labels[1]
    counts[classes] += labels[1]


def start_class(counts: Ints, biases: Floats, classes: int) -> None:
    """For a new last class, in arrays that have grown by zeros. The total moves behind its count."""
    counts[classes] = counts[classes - 1]
    counts[classes - 1] = 0
    biases[classes - 1] = NEVER


def _factorize(factor: Floats, scatter: Floats, share: float, ridge: Floats, size: int) -> None:
    """Cholesky's factor of share * scatter + ridge, with its diagonal inverted. Both are packed triangles."""
    first = 0
    for row in range(size):
        other = 0
        for column in range(row + 1):
            rest = scatter[first + column] * share
            for i in range(column):
                rest -= factor[first + i] * factor[other + i]
            if column < row:
                factor[first + column] = rest * factor[other + column]
            else:
                # Rounding may take the rest below zero, where exact arithmetic never would.
                factor[first + row] = 1.0 / sqrt(max(rest, 0.0) + ridge[row])
            other += column + 1
        first += row + 1


def _substitute(y: Floats, at: int, factor: Floats, size: int) -> float:
    """Replaces a right-hand side with the solution, and returns the product of the two."""
    product = 0.0
    first = 0
    for row in range(size):
        rest = y[at + row]
        for i in range(row):
            rest -= factor[first + i] * y[at + i]
        rest *= factor[first + row]
        y[at + row] = rest
        product += rest * rest
        first += row + 1
    for later in range(size):
        row = size - 1 - later
        first -= row + 1
        solved = y[at + row] = y[at + row] * factor[first + row]
        for i in range(row):
            y[at + i] -= factor[first + i] * solved
    return product

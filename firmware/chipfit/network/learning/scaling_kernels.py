"""The mean and deviation of each feature, or channel, leaving out values beyond its fences."""

from chipfit.kernels.language import Floats, Ints, sqrt
from chipfit.runtime.operations import NOT_FINITE

_HUGE = 3e38


def begin(counts: Ints, sums: Floats, squares: Floats, low: Floats, high: Floats, groups: int) -> None:
    for group in range(groups):
        counts[group] = 0
        sums[group] = squares[group] = 0.0
        low[group] = _HUGE
        high[group] = -_HUGE


def add_values(
    x: Floats, outer: int, inner: int, means: Floats, lower: Floats, upper: Floats,
    counts: Ints, sums: Floats, squares: Floats, low: Floats, high: Floats, groups: int,
) -> None:  # fmt: skip
    """Sums are of distances from `means`. x is laid out (outer, groups, inner)."""
    for group in range(groups):
        total = squared = 0.0
        at = group * inner
        for _ in range(outer):
            for _ in range(inner):
                value = x[at]
                at += 1
                if min(max(value, lower[group]), upper[group]) == value:
                    deviation = value - means[group]
                    total += deviation
                    squared += deviation * deviation
                    counts[group] += 1
                    low[group] = min(low[group], value)
                    high[group] = max(high[group], value)
            at += (groups - 1) * inner
        sums[group] += total
        squares[group] += squared


def conclude(
    means: Floats, deviations: Floats, far: float,
    counts: Ints, sums: Floats, squares: Floats, low: Floats, high: Floats, groups: int,
) -> int:  # fmt: skip
    """Gives 1 if any value is more than `far` deviations from its mean."""
    status = 0
    for group in range(groups):
        if counts[group] == 0:
            return NOT_FINITE
        if squares[group] > 1e37:
            return NOT_FINITE
        share = 1.0 / float(counts[group])
        shift = sums[group] * share
        mean = min(max(means[group] + shift, low[group]), high[group])
        variance = squares[group] * share - shift * shift
        # What is left of a constant is rounding.
        deviation = sqrt(variance) if min(variance - 1e-36, high[group] - low[group]) > 0.0 else 0.0
        status = 1 if max(high[group] - mean, mean - low[group]) > far * deviation else status
        means[group] = mean
        deviations[group] = deviation
    return status

"""A regression's error bar, and whether it knows an input well enough to give one."""

from chipfit.kernels.common import not_finite
from chipfit.kernels.language import Floats, sqrt
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

# A value may lie beyond the taught range by this share of it, and by more after few samples of many values.
_MARGIN, _MARGIN_OF_FEW = 0.15, 2.0
# Each target has a row of this many errors, of which `tallies` says how many are in use.
POINTS = 99
TAUGHT, ERRORS = range(2)


def decline(x: Floats, low: Floats, high: Floats, tallies: Floats, width: int) -> int | None:
    """Ends the program with 1 if a value is well outside the range that was taught."""
    margin = _MARGIN + _MARGIN_OF_FEW * (1.0 + sqrt(float(width))) / max(tallies[TAUGHT], 1.0)
    for i in range(width):
        # A value that never moved may still differ by its rounding.
        reach = margin * (high[i] - low[i]) + 1e-6 * abs(high[i])
        if not low[i] - reach <= x[i] <= high[i] + reach:
            return 1


def bracket(
    y: Floats, size: int, scores: Floats, errors: Floats, tallies: Floats, targets: int
) -> int | None:
    """y comes with the level in its first place, and receives all the lows and then all the highs.

    A new error is below the kth of n sorted ones with the probability k / (n + 1). Ends the program with 2
    if the errors are too few for the level.
    """
    count = min(tallies[ERRORS], float(POINTS))
    rank = y[0] * (count + 1.0)
    if size != 2 * targets or not rank > 0.0:
        return WRONG_ARGUMENT
    if not_finite(scores, targets) != 0.0:
        return NOT_FINITE
    if count < 1.0 or rank > count + 1e-3:
        return 2
    for target in range(targets):
        reach = _at_rank(errors, target * POINTS, int(count), rank)
        y[target] = scores[target] - reach
        y[targets + target] = scores[target] + reach


def _at_rank(errors: Floats, first: int, count: int, rank: float) -> float:
    """Between two of some sorted errors. The least has the rank 1, and no error at all the rank 0."""
    below = min(int(rank), count - 1)
    lower = errors[first + below - 1] if below > 0 else 0.0
    return lower + min(rank - float(below), 1.0) * (errors[first + below] - lower)

"""How far a sample is from all that was taught."""

from chipfit.engine import NOT_FINITE, WRONG_ARGUMENT
from chipfit.engine.kernels.common import not_finite
from chipfit.engine.kernels.language import Floats, Ints, rough_divide, sqrt

# One z-score of 4.5 is about as rare as a root mean square of 2.
_RISE_SHARE = 2 / 4.5


def distance(
    x: Floats, size: int, y: Floats, origin: Floats, low: Floats, high: Floats, spread: Floats,
    sums: Floats, counts: Ints, features: int, classes: int, limit: float,
) -> int | None:  # fmt: skip
    """The root mean square of the features' z-scores, in the class where that is least.

    Variances are pooled over the classes and propped up by the feature's range, so that neither few
    samples nor a feature that rarely moves makes every new sample look strange. Beyond the limit,
    it ends the program with a class that does not exist.

    A new tone raises one band among many, so for a lone "normal" the largest rise counts too. Falls do not,
    as log powers often dip.
    """
    if size != features:
        return WRONG_ARGUMENT
    if not_finite(x, features) != 0.0:
        return NOT_FINITE
    share = 1.0 / float(max(counts[classes] - classes, 0) + 1)
    # A feature that never moved says nothing about classes; but for a lone "normal", its moving is news.
    still = 1e-6 if classes == 1 else 1e30
    nearest = 1e30
    rise = 0.0
    for c in range(classes):
        if counts[c] > 0:
            per_sample = 1.0 / float(counts[c])
            at = c * features
            total = 0.0
            for i in range(features):
                centre = origin[i]
                reach = high[i] - low[i]
                variance = (spread[i] + reach * reach * (1 / 16)) * share + reach * reach * (1 / 400)
                variance = variance if variance > 1e-30 else min(still * (1e-6 + centre * centre), 1e30)
                change = x[i] - centre - sums[at] * per_sample
                deviation = min(abs(change), 1e15)
                squared = min(rough_divide(deviation * deviation, min(variance, 1e36)), 1e24)
                total += squared
                rise = max(rise, squared if change > 0.0 else 0.0)
                at += 1
            nearest = min(nearest, total)
    y[0] = sqrt(max(nearest / float(features), rise * (_RISE_SHARE * _RISE_SHARE) if classes == 1 else 0.0))
    if y[0] > limit:
        return classes + 1

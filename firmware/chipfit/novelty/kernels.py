"""How far a sample is from all that is normal."""

from chipfit.kernels.common import not_finite
from chipfit.kernels.language import Floats, sqrt
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

# One z-score of 4.5 is about as rare as a root mean square of 2.
_RISE_SHARE = 2 / 4.5


def distance(
    x: Floats,
    size: int,
    y: Floats,
    centres: Floats,
    scales: Floats,
    counts: Floats,
    features: int,
    kinds: int,
) -> int | None:
    """The root mean square of the features' z-scores, in the kind of normal where that is least.

    A new tone raises one band among many, so the largest rise counts too. Falls do not, as log powers
    often dip.
    """
    if size != features:
        return WRONG_ARGUMENT
    if not_finite(x, features) != 0.0:
        return NOT_FINITE
    nearest = 1e30
    for kind in range(kinds):
        if counts[kind] > 0.0:
            total = rise = 0.0
            at = kind * features
            for i in range(features):
                z = min(max(min(max(x[i] - centres[at], -4e15), 4e15) * scales[at], -1e12), 1e12)
                total += z * z
                rise = max(rise, z)
                at += 1
            rise *= _RISE_SHARE
            nearest = min(nearest, max(total / float(features), rise * rise))
    y[0] = sqrt(nearest)


def verdict(score: Floats, threshold: Floats, if_novel: int) -> int:
    """Ends the program with the first class, or with another status."""
    return if_novel if score[0] > threshold[0] else 1

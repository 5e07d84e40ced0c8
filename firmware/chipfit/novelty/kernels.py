"""How far a sample is from all that is normal."""

from chipfit.declining.kernels import SAMPLES
from chipfit.kernels.common import not_finite
from chipfit.kernels.language import Floats, rough_divide, sqrt
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

# One z-score of 4.5 is about as rare as a root mean square of 2.
_PEAK_SHARE = 2 / 4.5
# In the first row of `notes`: the sums of the fourth powers of each sample's highest and lowest z-score.
# Files from before these were kept have zeros, and no fall counts in them.
RISES, FALLS = 2, 3
_LEAST_FALL_WEIGHT = 0.62


def distance(
    x: Floats, size: int, y: Floats, centres: Floats, scales: Floats, counts: Floats, notes: Floats,
    features: int, kinds: int,
) -> int | None:  # fmt: skip
    """The root mean square of the features' z-scores, in the kind of normal where that is least.

    A new tone or a dead sensor moves one feature among many, so the largest z-score counts too. A fall
    counts for less where normal samples fall further than they rise, as log powers do.
    """
    if size != features:
        return WRONG_ARGUMENT
    if not_finite(x, features) != 0.0:
        return NOT_FINITE
    balance = sqrt(rough_divide(notes[RISES], notes[FALLS] + 1e-6))
    fall_weight = min(max(balance, _LEAST_FALL_WEIGHT), 1.0) if notes[RISES] + notes[FALLS] > 0.0 else 0.0
    # Very few samples cannot show which features dip.
    fall_weight *= 1.0 - rough_divide(150.0, notes[SAMPLES] * notes[SAMPLES] + 150.0)
    nearest = 1e30
    for kind in range(kinds):
        if counts[kind] > 0.0:
            total = peak = 0.0
            at = kind * features
            for i in range(features):
                z = min(max(min(max(x[i] - centres[at], -4e15), 4e15) * scales[at], -1e12), 1e12)
                total += z * z
                peak = max(peak, max(z, -z * fall_weight))
                at += 1
            peak *= _PEAK_SHARE
            nearest = min(nearest, max(total / float(features), peak * peak))
    y[0] = sqrt(nearest)


def verdict(score: Floats, threshold: Floats, if_novel: int) -> int:
    """Ends the program with the first class, or with another status."""
    return if_novel if score[0] > threshold[0] else 1

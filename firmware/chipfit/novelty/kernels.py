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
# The places in the `state` of a detector that forgets: its `forget`; 1 once normal has settled; the share
# of the latest samples that were novel; and the number of samples that it has not learnt.
FORGET, IS_SETTLED, ALARM_SHARE, IGNORED = range(4)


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
    y[0], _ = _nearest_kind(x, centres, scales, counts, notes, features, kinds)


def _nearest_kind(
    x: Floats, centres: Floats, scales: Floats, counts: Floats, notes: Floats, features: int, kinds: int
) -> tuple[float, int]:
    """A sample's score, and the kind of normal that gives it."""
    balance = sqrt(rough_divide(notes[RISES], notes[FALLS] + 1e-6))
    fall_weight = min(max(balance, _LEAST_FALL_WEIGHT), 1.0) if notes[RISES] + notes[FALLS] > 0.0 else 0.0
    # Very few samples cannot show which features dip.
    fall_weight *= 1.0 - rough_divide(150.0, notes[SAMPLES] * notes[SAMPLES] + 150.0)
    nearest = 1e30
    found = 0
    for kind in range(kinds):
        if counts[kind] > 0.0:
            total = peak = 0.0
            at = kind * features
            for i in range(features):
                z = _z_score(x[i] - centres[at], scales[at])
                total += z * z
                peak = max(peak, max(z, -z * fall_weight))
                at += 1
            squared = _squared_score(total, peak, features)
            found = kind if squared < nearest else found
            nearest = min(nearest, squared)
    return sqrt(nearest), found


def _z_score(gap: float, scale: float) -> float:
    """Bounded, so that sums of squares stay finite."""
    return min(max(min(max(gap, -4e15), 4e15) * scale, -1e12), 1e12)


def _squared_score(sum_of_squares: float, peak: float, features: int) -> float:
    peak *= _PEAK_SHARE
    return max(sum_of_squares / float(features), peak * peak)


def verdict(score: Floats, threshold: Floats, if_novel: int) -> int:
    """Ends the program with the first class, or with another status."""
    return if_novel if score[0] > threshold[0] else 1

"""Whether a sample is like any that was taught."""

from chipfit.declining.cluster_kernels import CLASS_MERGES, CLASS_NOTES
from chipfit.kernels.language import Floats, bits, from_bits, rough_divide

# The places in `limits`.
CHOSEN, AUTOMATIC, IS_SQUARED = range(3)
# In a class's variance, that of all classes counts for so many samples.
POOLED_WEIGHT = 4.0
# No feature counts for more than this in the mean: a spike in a few is common among true samples.
MOST_Z = 3.0
# A status beyond every class.
_DECLINED = 1 << 20


def _inverse_root(x: float) -> float:
    """Within 1.2%, and exact for 1."""
    guess = from_bits(0x5F400000 - (bits(x) >> 1))
    return guess * (1.5 - 0.5 * x * guess * guess)


def _class_scales(
    y: Floats, scales: Floats, variances: Floats, notes: Floats, label: int, features: int, slots: int
) -> None:
    merges = notes[CLASS_NOTES * (label + 1) + CLASS_MERGES]
    own = rough_divide(merges, merges + POOLED_WEIGHT) if slots > 1 else 0.0
    at = label * features if slots > 1 else 0
    for i in range(features):
        scale = scales[i]
        y[i] = scale * _inverse_root(1.0 - own + own * min(variances[at] * scale * scale, 1e6))
        at += 1


def judge(
    x: Floats, centres: Floats, counts: Floats, scales: Floats, traits: Floats, notes: Floats,
    features: int, classes: int, slots: int, variances: Floats, own_scales: Floats, limits: Floats,
) -> int:  # fmt: skip
    """Ends the program unless a centre is within the limit, by the mean size of the features' z-scores.

    A few features that are far off would drown in that mean, so the root mean square has a wide limit too.
    Files of version 0.1.0 were judged by that alone.
    """
    chosen = limits[CHOSEN]
    automatic = limits[AUTOMATIC]
    limit = chosen if chosen >= 0.0 else automatic
    if limit > 1e15:
        return 0
    wide = limit if limits[IS_SQUARED] > 0.0 else max(1.3 * limit, 3.0)
    for c in range(classes):
        _class_scales(own_scales, scales, variances, notes, c, features, slots)
        for slot in range(c * slots, (c + 1) * slots):
            if counts[slot] > 0.0:
                total = squares = 0.0
                at = slot * features
                for i in range(features):
                    z = abs(x[i] - centres[at]) * own_scales[i]
                    total += min(z, MOST_Z)
                    squares += z * z
                    at += 1
                if total <= float(features) * limit and squares <= float(features) * wide * wide:
                    return 0
    return _DECLINED

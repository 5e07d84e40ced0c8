"""Whether a sample is like any that was taught; and the layout of the clusters that tell.

Each class has `slots` rows in `centres` and `counts`, and a last row is spare. A count of 0 is a free slot.
`scales` turn each feature's distance from a centre into a z-score, by its variance within all clusters.
"""

from chipfit.kernels.language import Floats, bits, from_bits, rough_divide

# `traits` has these for each feature: its variance within clusters, and its two least and greatest values.
VARIANCE, LOWEST, LOW, HIGH, HIGHEST = range(5)
TRAITS = 5
# `notes` has a row for all classes together, and then one for each class. Each row starts with these.
SAMPLES, MERGES = range(2)
NOTES = 4
# The places in `limits`.
CHOSEN, AUTOMATIC, IS_SQUARED = range(3)
NO_LIMIT = 1e30
# `bounds` has these for each class: its limit as a multiple of the common one; its wide limit; how much to
# add to a variance that few samples show; and the size below which a cluster is a newcomer's.
FACTOR, WIDE, DOUBT, NEWCOMER_SIZE = range(4)
BOUNDS = 4
# A newcomer's first samples lie off their true centre, so their cluster's limit gets this over their number.
_SLACK = 0.75
# A class whose variance is so many times the pooled one is unlike the others, and not by chance.
_BEYOND_CHANCE = 6.0
# In a class's variance, that of all classes counts for so many samples.
POOLED_WEIGHT = 4.0
# No feature counts for more than this in the mean: a spike in a few is common among true samples.
MOST_Z = 3.0
# A status beyond every class.
_DECLINED = 1 << 20


def judge(
    x: Floats, centres: Floats, counts: Floats, scales: Floats, traits: Floats, notes: Floats,
    features: int, classes: int, slots: int, variances: Floats, own_scales: Floats, limits: Floats,
    bounds: Floats,
) -> int:  # fmt: skip
    """Ends the program unless a centre is within its class's limit, by the mean size of the z-scores.

    A few features that are far off would drown in that mean, so the root mean square has a wide limit too.
    Files of version 0.1.0 were judged by that alone.
    """
    chosen = limits[CHOSEN]
    automatic = limits[AUTOMATIC]
    common = chosen if chosen >= 0.0 else automatic
    if common > 1e15:
        return 0
    for label in range(classes):
        _class_scales(own_scales, scales, variances, notes, bounds, label, features, slots)
        limit = common * bounds[BOUNDS * label + FACTOR]
        wide = limit if limits[IS_SQUARED] > 0.0 else max(1.3 * limit, bounds[BOUNDS * label + WIDE])
        for slot in range(label * slots, (label + 1) * slots):
            if counts[slot] > 0.0:
                total, squares = _z_sums(x, 0, centres, slot, own_scales, 1.0, features)
                is_newcomer = counts[slot] < bounds[BOUNDS * label + NEWCOMER_SIZE]
                slack = rough_divide(_SLACK, counts[slot]) if is_newcomer else 0.0
                if (
                    total <= float(features) * limit * (1.0 + slack)
                    and squares <= float(features) * wide * wide
                ):
                    return 0
    return _DECLINED


def _z_sums(
    x: Floats, at: int, centres: Floats, slot: int, scales: Floats, stretch: float, features: int
) -> tuple[float, float]:
    """Of a sample's z-scores from a centre: the sum of their capped sizes, and that of their squares."""
    total = squares = 0.0
    for i in range(features):
        z = abs(x[at + i] - centres[slot * features + i]) * scales[i] * stretch
        total += min(z, MOST_Z)
        squares += z * z
    return total, squares


def _class_scales(
    y: Floats, scales: Floats, variances: Floats, notes: Floats, bounds: Floats, label: int, features: int,
    slots: int,
) -> None:  # fmt: skip
    """Blends a class's own variances with the pooled ones. With one slot a class, it has none of its own."""
    merges = notes[NOTES * (label + 1) + MERGES]
    own = rough_divide(merges, merges + POOLED_WEIGHT) if slots > 1 else 0.0
    at = label * features if slots > 1 else 0
    doubt = bounds[BOUNDS * label + DOUBT]
    for i in range(features):
        scale = scales[i]
        ratio = min(variances[at] * scale * scale, 1e6)
        y[i] = scale * _inverse_root(1.0 - own + own * (ratio + doubt * max(ratio - _BEYOND_CHANCE, 0.0)))
        at += 1


def _inverse_root(x: float) -> float:
    """Within 1.2%, and exact for 1."""
    guess = from_bits(0x5F400000 - (bits(x) >> 1))
    return guess * (1.5 - 0.5 * x * guess * guess)

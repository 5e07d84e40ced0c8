"""Learns kinds of normal: small clusters as samples come, and from those the kinds that lie apart."""

from chipfit.declining.kernels import HIGHEST, LOWEST, MERGES, SAMPLES, TRAITS, VARIANCE
from chipfit.declining.learning_clusters import absorb, merge_variances, widened
from chipfit.kernels.common import copy, too_large_to_learn
from chipfit.kernels.language import Floats, Ints, rough_divide, sqrt
from chipfit.novelty.kernels import FALLS, RISES
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

# Two clusters lie apart beyond this squared z-score in one feature: the halves of one cloud stay within it.
_APART_IN_ONE = 36.0
# Or beyond this in the mean, with more for what chance gives among few features or samples.
_APART_IN_ALL, _BY_FEATURES, _BY_SAMPLES = 1.0, 11.0, 4.0
# A cloud is a kind of normal once it has so many samples and this share of all; or once it has plenty.
_FEW, _SHARE, _PLENTY = 2.5, 0.015, 20.0
# With fewer samples in all, every one is normal.
_ENOUGH_TO_TELL = 12.0


def learn(
    x: Floats, size: int, centres: Floats, counts: Floats, scales: Floats, traits: Floats, notes: Floats,
    features: int, classes: int, slots: int, variances: Floats, is_stale: Ints,
) -> int | None:  # fmt: skip
    """Adds the sample to the clusters, and notes how far its features rise and fall from its own."""
    if size != features:
        return WRONG_ARGUMENT
    if too_large_to_learn(x, features):
        return NOT_FINITE
    slot = absorb(
        x, 0, 0, centres, counts, scales, traits, notes, variances, 1, features, classes, slots, 1.0
    )
    is_stale[0] = 1
    rise = fall = 0.0
    for i in range(features):
        z = (x[i] - centres[slot * features + i]) * scales[i]
        squared = min(z * z, 25.0)
        rise = max(rise, squared if z > 0.0 else 0.0)
        fall = max(fall, 0.0 if z > 0.0 else squared)
    notes[RISES] += rise * rise
    notes[FALLS] += fall * fall


def regroup(
    kinds: Floats, spreads: Floats, sizes: Floats, centres: Floats, counts: Floats, scales: Floats,
    traits: Floats, notes: Floats, features: int, classes: int, slots: int, variances: Floats, is_stale: Ints,
    clouds: Ints,
) -> None:  # fmt: skip
    """Makes one kind of the clusters if they are all one cloud, and else a kind of each.

    A cloud of very few samples is no kind: those are likely the very faults that are to be found.
    `spreads` holds the kinds' variances, and in the end their scales.
    """
    if not is_stale[0]:
        return
    is_stale[0] = 0
    samples = notes[SAMPLES]
    copy(kinds, 0, centres, 0, slots * features)
    copy(spreads, 0, variances, 0, slots * features)
    for slot in range(slots):
        sizes[slot] = counts[slot]
        clouds[slot] = slot
    _join_clouds(kinds, spreads, sizes, clouds, scales, features, slots)
    largest = 0.0
    for slot in range(slots):
        largest = max(largest, sizes[slot])
    least = min(min(_FEW + _SHARE * samples, _PLENTY), largest) if samples >= _ENOUGH_TO_TELL else 1.0
    found = 0
    for slot in range(slots):
        sizes[slot] = sizes[slot] if sizes[slot] >= least else 0.0
        found += 1 if sizes[slot] > 0.0 else 0
    if found > 1:
        copy(kinds, 0, centres, 0, slots * features)
        copy(spreads, 0, variances, 0, slots * features)
        # A cloud has the number of its first cluster, whose size this loop does not make 0.
        for slot in range(slots):
            sizes[slot] = counts[slot] if sizes[clouds[slot]] > 0.0 else 0.0
    for kind in range(slots):
        freedom = max(sizes[kind] - 1.0, 0.0)
        for i in range(features):
            at = kind * features + i
            own = spreads[at] * rough_divide(sizes[kind], max(freedom, 1.0))
            # The range takes in the samples that are no kind, so it counts only so far.
            span = traits[TRAITS * i + HIGHEST] - traits[TRAITS * i + LOWEST]
            variance = widened(own, min(span * span, 100.0 * own), freedom)
            if found > 1 and scales[i] > 0.0:
                # The range spans all kinds. The variance within them is the better guide.
                pooled = min(traits[TRAITS * i + VARIANCE], 1e30) + rough_divide(0.05, scales[i] * scales[i])
                own = rough_divide(own * freedom + 3.0 * pooled, freedom + 3.0)
                variance = min(max(sqrt(own) * sqrt(pooled), 0.5 * own), 4.0 * own)
                variance *= 1.0 + rough_divide(8.0, notes[MERGES] + 1.0)
            # If a feature has never moved, its moving is news.
            still = 1e-6 * (1e-6 + kinds[at] * kinds[at])
            spreads[at] = 1.0 / sqrt(min(variance if variance > 1e-30 else still, 1e36))


def _join_clouds(
    centres: Floats, variances: Floats, sizes: Floats, clouds: Ints, scales: Floats, features: int, slots: int
) -> None:
    """Joins the nearest two clusters until all that are left lie apart. `clouds` says where each went."""
    into = 0
    while into >= 0:
        into = other = -1
        least = 1.0
        for b in range(slots):
            for a in range(b):
                if sizes[a] > 0.0 and sizes[b] > 0.0:
                    apart = _separation(centres, variances, sizes, scales, a, b, features)
                    # One or two samples at a cloud's edge are part of it, unless they lie much further.
                    apart *= 0.5 if min(sizes[a], sizes[b]) < 3.0 else 1.0
                    if apart < least:
                        least = apart
                        into = a
                        other = b
        if into >= 0:
            share = sizes[other] / (sizes[into] + sizes[other])
            for i in range(features):
                gap = centres[other * features + i] - centres[into * features + i]
                merge_variances(variances, into * features + i, other * features + i, gap, share)
                centres[into * features + i] += share * gap
            sizes[into] += sizes[other]
            sizes[other] = 0.0
            for slot in range(slots):
                clouds[slot] = into if clouds[slot] == other else clouds[slot]


def _separation(
    centres: Floats, variances: Floats, sizes: Floats, scales: Floats, a: int, b: int, features: int
) -> float:
    """Above 1 if they lie apart."""
    total = largest = 0.0
    # Unrelated strays share a cluster, whose vast variance must not hide how far they are from a large one.
    weight_a = 1.0 if 8.0 * sizes[a] > sizes[b] else 0.0
    weight_b = 1.0 if 8.0 * sizes[b] > sizes[a] else 0.0
    for i in range(features):
        gap = centres[a * features + i] - centres[b * features + i]
        variance = max(variances[a * features + i] * weight_a, variances[b * features + i] * weight_b)
        squared = min(gap * gap * min(scales[i] * scales[i], rough_divide(1.0, variance + 1e-30)), 1e24)
        total += squared
        largest = max(largest, squared)
    by_chance = rough_divide(_BY_SAMPLES * (sizes[a] + sizes[b]), sizes[a] * sizes[b])
    allowed = float(features) * (_APART_IN_ALL + by_chance) + _BY_FEATURES
    return max(largest * (1 / _APART_IN_ONE), rough_divide(total, allowed))

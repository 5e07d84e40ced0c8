"""Learns kinds of normal: small clusters as samples come, and from those the kinds that lie apart."""

from chipfit.declining.cluster_kernels import MERGES, SAMPLES, TRAITS, VARIANCE
from chipfit.declining.clustering import (
    absorb,
    is_glitch,
    is_wild_for_clusters,
    merge,
    propped,
    squared_reach,
)
from chipfit.kernels.common import copy, too_large_to_learn
from chipfit.kernels.language import Floats, Ints, rough_divide, sqrt
from chipfit.learning.kernel_helpers import leeway_for
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

# Two clusters lie apart beyond this squared z-score in one feature: the halves of one cloud stay within it.
_APART_IN_ONE = 36.0
# Or beyond this in the mean, with more for what chance gives among few features or samples.
_APART_IN_ALL, _BY_FEATURES, _BY_SAMPLES = 1.0, 11.0, 4.0


def learn(
    x: Floats, size: int, centres: Floats, counts: Floats, scales: Floats, traits: Floats, notes: Floats,
    features: int, classes: int, slots: int, variances: Floats, is_stale: Ints,
) -> int | None:  # fmt: skip
    if size != features:
        return WRONG_ARGUMENT
    if too_large_to_learn(x, features):
        return NOT_FINITE
    if not is_glitch(is_wild_for_clusters(x, 0, traits, notes, features), notes, 0, 100.0):
        absorb(x, 0, 0, centres, counts, scales, traits, notes, variances, 1, features, classes, slots)
        is_stale[0] = 1


def regroup(
    kinds: Floats, spreads: Floats, sizes: Floats, centres: Floats, counts: Floats, scales: Floats,
    traits: Floats, notes: Floats, features: int, classes: int, slots: int, variances: Floats, is_stale: Ints,
) -> None:  # fmt: skip
    """Makes one kind of the clusters if they are all one cloud, and else a kind of each.

    `spreads` holds the kinds' variances, and in the end their scales.
    """
    if not is_stale[0]:
        return
    is_stale[0] = 0
    samples = notes[SAMPLES]
    found = attempt = 0
    while attempt == 0 or (attempt == 1 and found > 1):
        copy(kinds, 0, centres, 0, slots * features)
        copy(spreads, 0, variances, 0, slots * features)
        copy(sizes, 0, counts, 0, slots)
        # Among many samples, one or two are strays rather than a kind.
        stray = (3.0 if samples >= 12.0 else 0.0) if attempt == 0 else (2.0 if samples >= 24.0 else 0.0)
        if attempt == 0:
            _join_clouds(kinds, spreads, sizes, scales, features, slots, stray)
        largest = 0.0
        for kind in range(slots):
            largest = max(largest, sizes[kind])
        found = 0
        for kind in range(slots):
            sizes[kind] = sizes[kind] if sizes[kind] >= min(stray, largest) else 0.0
            found += 1 if sizes[kind] > 0.0 else 0
        attempt += 1
    leeway = leeway_for(samples)
    for kind in range(slots):
        freedom = max(sizes[kind] - 1.0, 0.0)
        for i in range(features):
            at = kind * features + i
            own = spreads[at] * rough_divide(sizes[kind], max(freedom, 1.0))
            variance = propped(own, squared_reach(traits, i, samples, leeway), freedom)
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
    centres: Floats, variances: Floats, sizes: Floats, scales: Floats, features: int, slots: int, stray: float
) -> None:
    """Joins the nearest two clusters until all that are left lie apart. A stray must lie much further."""
    into = 0
    while into >= 0:
        into = other = -1
        least = 1.0
        for b in range(slots):
            for a in range(b):
                if sizes[a] > 0.0 and sizes[b] > 0.0:
                    apart = _separation(centres, variances, sizes, scales, a, b, features)
                    apart *= 0.1 if min(sizes[a], sizes[b]) < stray else 1.0
                    if apart < least:
                        least = apart
                        into = a
                        other = b
        if into >= 0:
            merge(centres, variances, sizes, into, other, features)
            sizes[into] += sizes[other]
            sizes[other] = 0.0


def _separation(
    centres: Floats, variances: Floats, sizes: Floats, scales: Floats, a: int, b: int, features: int
) -> float:
    """Above 1 if they lie apart."""
    total = largest = 0.0
    for i in range(features):
        gap = centres[a * features + i] - centres[b * features + i]
        variance = max(variances[a * features + i], variances[b * features + i])
        squared = min(gap * gap * min(scales[i] * scales[i], rough_divide(1.0, variance + 1e-30)), 1e24)
        total += squared
        largest = max(largest, squared)
    by_chance = rough_divide(_BY_SAMPLES * (sizes[a] + sizes[b]), sizes[a] * sizes[b])
    allowed = float(features) * (_APART_IN_ALL + by_chance) + _BY_FEATURES
    return max(largest * (1 / _APART_IN_ONE), rough_divide(total, allowed))

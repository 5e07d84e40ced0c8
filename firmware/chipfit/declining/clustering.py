"""Helpers that the decliner's and Novelty's kernels inline, to learn clusters. No kernel lives here."""

from chipfit.declining.cluster_kernels import (
    CHEAPEST,
    CLASS_MERGES,
    CLASS_NOTES,
    CLASS_SAMPLES,
    HIGH,
    HIGHEST,
    LOW,
    LOWEST,
    MERGES,
    SAMPLES,
    STRIKES,
    TRAITS,
    VARIANCE,
)
from chipfit.kernels.common import copy
from chipfit.kernels.language import Floats, rough_divide, rough_sqrt
from chipfit.learning.kernel_helpers import is_wild, leeway_for


def is_wild_for_clusters(x: Floats, at: int, traits: Floats, notes: Floats, features: int) -> int:
    found = 0
    leeway = leeway_for(notes[SAMPLES])
    for i in range(features if notes[SAMPLES] >= 8.0 else 0):
        found |= is_wild(x[at + i], traits[TRAITS * i + LOW], traits[TRAITS * i + HIGH], leeway)
    return found


def is_glitch(wild: int, notes: Floats, label: int, patience: float) -> int:
    """Wild samples are real if their class is new, or if three come within about `patience` samples."""
    own = CLASS_NOTES * (label + 1)
    strikes = max(notes[own + STRIKES] - 1.0, 0.0) + (patience if wild else 0.0)
    notes[own + STRIKES] = min(strikes, 3.0 * patience)
    return 1 if wild and strikes <= 2.0 * patience and notes[own + CLASS_SAMPLES] >= 3.0 else 0


def squared_reach(traits: Floats, feature: int, samples: float, leeway: float) -> float:
    """Of a feature's range, without its two ends if one of them is wild."""
    at = TRAITS * feature
    low = traits[at + LOW]
    high = traits[at + HIGH]
    wild = is_wild(traits[at + LOWEST], low, high, leeway) | is_wild(traits[at + HIGHEST], low, high, leeway)
    whole = traits[at + HIGHEST] - traits[at + LOWEST]
    reach = high - low if wild and samples >= 4.0 else whole
    return reach * reach


def propped(variance: float, reach_squared: float, freedom: float) -> float:
    """So that neither few samples nor a feature that rarely moves makes every new sample look strange."""
    share = rough_divide(1.0, freedom + 1.0)
    return variance * (freedom * share) + reach_squared * (share * (1 / 16) + 1 / 400)


def slots_used(counts: Floats, first: int, slots: int) -> int:
    used = 0
    for slot in range(slots):
        used += 1 if counts[first + slot] > 0.0 else 0
    return used


def merge(centres: Floats, variances: Floats, counts: Floats, into: int, other: int, features: int) -> None:
    """Joins two clusters that have variances of their own."""
    share = counts[other] / (counts[into] + counts[other])
    for i in range(features):
        gap = centres[other * features + i] - centres[into * features + i]
        variance = variances[into * features + i]
        variance += share * (variances[other * features + i] - variance + (1.0 - share) * gap * gap)
        variances[into * features + i] = variance
        centres[into * features + i] += share * gap


def absorb(
    x: Floats, at: int, label: int, centres: Floats, counts: Floats, scales: Floats, traits: Floats,
    notes: Floats, variances: Floats, by_cluster: int, features: int, classes: int, slots: int,
) -> None:  # fmt: skip
    """Makes a sample a cluster. If its class then has too many, joins the two that lose least by it.

    That is Ward's rule. `variances` has a row for each cluster, or else one for each class that has
    several slots.
    """
    first = label * slots
    spare = classes * slots
    own = CLASS_NOTES * (label + 1)
    used = slots_used(counts, first, slots)
    notes[SAMPLES] += 1.0
    notes[own + CLASS_SAMPLES] += 1.0
    seen = notes[own + CLASS_SAMPLES]
    copy(centres, spare * features, x, at, features)
    counts[spare] = 1.0
    for i in range(features if by_cluster else 0):
        variances[spare * features + i] = 0.0

    into = other = spare
    weight = 0.0
    free = first + used
    # Clusters hold two samples on average, so that even a few show a variance.
    if used == slots or max(6.0, seen) <= float(2 * used):
        least = among_old = 3e38
        newest = used
        while newest > 0:
            b = first + newest if newest < used else spare
            for a in range(first, first + newest):
                distance = 0.0
                for i in range(features):
                    gap = (centres[b * features + i] - centres[a * features + i]) * scales[i]
                    distance += gap * gap
                pair_weight = rough_divide(counts[a] * counts[b], counts[a] + counts[b])
                cost = min(distance, 1e28) * pair_weight
                among_old = min(among_old, cost) if b < spare else among_old
                if cost < least:
                    least = cost
                    into = a
                    other = b
                    weight = pair_weight
            # Joining two old clusters gets dearer as they grow, so its last price is good for a while.
            if b == spare and seen > 32.0 and int(seen) & 15 and least < notes[own + CHEAPEST]:
                among_old = notes[own + CHEAPEST]
                newest = 0
            newest -= 1
        notes[own + CHEAPEST] = among_old
        notes[MERGES] += 1.0
        notes[own + CLASS_MERGES] += 1.0
        free = other

    merges = notes[MERGES]
    share = counts[other] / (counts[into] + counts[other])
    is_merged = 1.0 if into < spare else 0.0
    step = rough_divide(is_merged, max(merges, 1.0))
    class_row = label * features if slots > 1 else 0
    class_step = rough_divide(is_merged, max(notes[own + CLASS_MERGES], 1.0))
    leeway = leeway_for(notes[SAMPLES])
    for i in range(features):
        place = TRAITS * i
        value = x[at + i]
        if notes[SAMPLES] == 1.0:
            traits[place + LOWEST] = traits[place + HIGHEST] = value
            traits[place + LOW] = 1e15
            traits[place + HIGH] = -1e15
        else:
            traits[place + LOW] = min(traits[place + LOW], max(traits[place + LOWEST], value))
            traits[place + HIGH] = max(traits[place + HIGH], min(traits[place + HIGHEST], value))
            traits[place + LOWEST] = min(traits[place + LOWEST], value)
            traits[place + HIGHEST] = max(traits[place + HIGHEST], value)
        gap = centres[other * features + i] - centres[into * features + i]
        variance = traits[place + VARIANCE]
        loss = min(weight * gap * gap, 1e32)
        variance += (loss - variance) * step
        traits[place + VARIANCE] = variance
        if not by_cluster:
            centres[into * features + i] += share * gap
            variances[class_row + i] += (loss - variances[class_row + i]) * class_step
        reach = squared_reach(traits, i, notes[SAMPLES], leeway)
        # Clusters that lie far apart must not blunt the view within each.
        reach = min(reach, 1600.0 * variance) if variance > 0.0 and merges > 3.0 else reach
        variance = propped(variance, reach, merges)
        scales[i] = rough_divide(1.0, rough_sqrt(max(variance, 1e-30))) if variance > 1e-30 else 0.0
    if by_cluster:
        merge(centres, variances, counts, into, other, features)
        copy(variances, free * features, variances, spare * features, features)
    counts[into] += counts[other]
    copy(centres, free * features, centres, spare * features, features)
    counts[free] = 1.0
    counts[spare] = 0.0

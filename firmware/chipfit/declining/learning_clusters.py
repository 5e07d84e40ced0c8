"""Online clustering by Ward's rule. The decliner's and Novelty's kernels inline these helpers."""

from chipfit.declining.kernels import (
    HIGH,
    HIGHEST,
    LOW,
    LOWEST,
    MERGES,
    NOTES,
    SAMPLES,
    TRAITS,
    VARIANCE,
)
from chipfit.kernels.common import copy
from chipfit.kernels.language import Floats, rough_divide, rough_sqrt

# Beyond this mean squared z-score, clusters are simply far apart. Sizes then decide which two merge, so
# that stray samples join each other rather than a large cluster.
_FAR = 100.0
# In the pooled variance, one merge counts for at most so many usual ones.
_MOST_LOSS = 100.0
# In a class's notes: what it last cost to merge two of its old clusters.
_CHEAPEST_MERGE = 3


def absorb(
    x: Floats, at: int, label: int, centres: Floats, counts: Floats, scales: Floats, traits: Floats,
    notes: Floats, variances: Floats, by_cluster: int, features: int, classes: int, slots: int,
    importance: float,
) -> int:  # fmt: skip
    """Makes a sample a cluster. If its class then has too many, merges the two that lose least by it.

    To merge the sample itself costs `importance` times as much. `variances` has a row for each cluster,
    or else one for each class that has several slots. Returns the slot that the sample is in.
    """
    first = label * slots
    spare = classes * slots
    own = NOTES * (label + 1)
    used = 0
    for slot in range(first, first + slots):
        used += 1 if counts[slot] > 0.0 else 0
    notes[SAMPLES] += 1.0
    notes[own + SAMPLES] += 1.0
    seen = notes[own + SAMPLES]
    copy(centres, spare * features, x, at, features)
    counts[spare] = 1.0
    for i in range(features if by_cluster else 0):
        variances[spare * features + i] = 0.0

    into = other = spare
    weight = 0.0
    free = first + used
    # The first few clusters share six samples, and later ones hold two on average, so that even a few show
    # a variance. Novelty starts with three, as its first samples may be of three kinds.
    if used == slots or (used >= (3 if by_cluster else 2) and seen <= float(max(2 * used, 6))):
        least = among_old = 3e38
        newest = used
        while newest > 0:
            b = first + newest if newest < used else spare
            for a in range(first, first + newest):
                pair_weight = rough_divide(counts[a] * counts[b], counts[a] + counts[b])
                cost = pair_weight * _distance(centres, scales, a, b, features)
                among_old = min(among_old, cost) if b < spare else among_old
                cost *= 1.0 if b < spare else importance
                if cost < least:
                    least = cost
                    into = a
                    other = b
                    weight = pair_weight
            # Merging two old clusters gets dearer as they grow, so its last price is good for a while.
            if b == spare and seen > 32.0 and int(seen) & 15 and least < notes[own + _CHEAPEST_MERGE]:
                among_old = notes[own + _CHEAPEST_MERGE]
                newest = 0
            newest -= 1
        notes[own + _CHEAPEST_MERGE] = among_old
        notes[MERGES] += 1.0
        notes[own + MERGES] += 1.0
        free = other

    share = counts[other] / (counts[into] + counts[other])
    is_merged = 1.0 if into < spare else 0.0
    step = rough_divide(is_merged, max(notes[MERGES], 1.0))
    class_step = rough_divide(is_merged, max(notes[own + MERGES], 1.0)) if slots > 1 else 0.0
    class_row = label * features if slots > 1 else 0
    for i in range(features):
        gap = centres[other * features + i] - centres[into * features + i]
        loss = min(weight * gap * gap, 1e32)
        scales[i] = _pool(traits, TRAITS * i, x[at + i], loss, step, notes[SAMPLES], notes[MERGES], slots)
        centres[into * features + i] += share * gap
        if by_cluster:
            merge_variances(variances, into * features + i, other * features + i, gap, share)
            variances[free * features + i] = variances[spare * features + i]
        else:
            variances[class_row + i] += (loss - variances[class_row + i]) * class_step
        centres[free * features + i] = x[at + i]
    counts[into] += counts[other]
    counts[free] = 1.0
    counts[spare] = 0.0
    return free if free < spare else into


def merge_variances(variances: Floats, into: int, other: int, gap: float, share: float) -> None:
    """Of one feature in two clusters whose centres are `gap` apart. The other has `share` of the samples."""
    variances[into] += share * (variances[other] - variances[into] + (1.0 - share) * gap * gap)


def widened(variance: float, squared_span: float, freedom: float) -> float:
    """With a part of the range, so that neither few samples nor a feature that rarely moves make it tiny."""
    doubt = rough_divide(1.0, freedom + 1.0)
    return variance * (1.0 - doubt) + squared_span * (doubt * (1 / 16) + 1 / 400)


def _distance(centres: Floats, scales: Floats, a: int, b: int, features: int) -> float:
    """The sum of squared z-scores between two centres, which levels off as they get far apart."""
    total = 0.0
    for i in range(features):
        z = (centres[b * features + i] - centres[a * features + i]) * scales[i]
        total += z * z
    total = min(total, 1e28)
    return rough_divide(total, total + _FAR * float(features))


def _pool(
    traits: Floats, at: int, value: float, loss: float, step: float, samples: float, merges: float, slots: int
) -> float:
    """Adds a value to a feature's range and a merge's loss to its variance. Returns the feature's scale."""
    is_first = samples == 1.0
    lowest = 1e15 if is_first else traits[at + LOWEST]
    highest = -1e15 if is_first else traits[at + HIGHEST]
    low = traits[at + LOW] = min(1e15 if is_first else traits[at + LOW], max(lowest, value))
    high = traits[at + HIGH] = max(-1e15 if is_first else traits[at + HIGH], min(highest, value))
    lowest = traits[at + LOWEST] = min(lowest, value)
    highest = traits[at + HIGHEST] = max(highest, value)
    variance = traits[at + VARIANCE]
    is_known = variance > 0.0 and merges > 3.0
    variance += ((min(loss, _MOST_LOSS * variance) if is_known and slots > 1 else loss) - variance) * step
    traits[at + VARIANCE] = variance
    span = high - low if samples >= 8.0 and high > low else highest - lowest
    # Clusters that lie far apart must not blunt the view within each.
    variance = widened(variance, min(span * span, 400.0 * variance) if is_known else span * span, merges)
    return rough_divide(1.0, rough_sqrt(max(variance, 1e-30))) if variance > 1e-30 else 0.0

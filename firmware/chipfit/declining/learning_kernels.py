"""Teaches a decliner: where each class lies, and how far from there its own samples come."""

from chipfit.declining.kernels import (
    AUTOMATIC,
    BOUNDS,
    DOUBT,
    FACTOR,
    IS_SQUARED,
    MERGES,
    NEWCOMER_SIZE,
    NO_LIMIT,
    NOTES,
    POOLED_WEIGHT,
    SAMPLES,
    WIDE,
    _class_scales,
    _inverse_root,
    _z_sums,
)
from chipfit.declining.learning_clusters import absorb
from chipfit.kernels.common import random_bits
from chipfit.kernels.language import Floats, Ints, Shorts, bits, rough_divide

# `seen` has a bit for each of 2,048 hashes in so many words, and then the number of bits that are set.
_WORDS = 128
# In the first row of `notes`, the row of a batch that was last checked. In a class's, a countdown from
# its last sample that was beyond the limit.
_TURN = _ALERT = 2
_ALERT_SPAN = 3.0
# `moments` has these of the samples' distances: for all classes together, and then for each class.
_COUNT, _MEAN, _VARIANCE = range(3)
_MOMENTS = 3
# Every class has so many samples taken before any are passed over, however rare it is.
_FIRST_FEW = 32.0
# To merge a strange sample into a cluster costs so many times more, so that it tends to start its own.
_STRANGE_IMPORTANCE = 4.0
# A class's limit lies so many deviations above its mean distance. It gets more for few features, whose
# distances are skewed, and for few samples.
_DEVIATIONS, _BY_FEATURES, _BY_SAMPLES, _BY_BOTH = 1.95, 3.0, 3.0, 12.0
# In a class's mean distance and in its variance, those of all classes count for so many samples.
_POOLED_MEAN, _POOLED_VARIANCE = 1.0, 12.0
# No distance counts as more than so many deviations, so that one glitch does not widen the limit.
_MOST_DEVIATIONS = 4.0
# A variance far beyond the pooled one is multiplied by this over the class's merges: a few understate it.
_DOUBT = 400.0
_LEAST_WIDE = 3.0


def note_label(label: int, labels: Ints) -> None:
    labels[0] = label


def teach(
    x: Floats, labels: Ints, rows: int, centres: Floats, counts: Floats, scales: Floats, traits: Floats,
    notes: Floats, features: int, classes: int, slots: int, variances: Floats, own_scales: Floats,
    limits: Floats, bounds: Floats, moments: Floats, seen: Shorts, learns: int, measures: int, thinning: int,
    margin: float,
) -> None:  # fmt: skip
    """For the rows that are drawn: `learns` them, `measures` their distances to set the limits, or both.

    A row that is measured but not learnt has been learnt before. A strange row, one that its class would
    decline, is learnt even if it is not drawn, and so are the next few of that class. Only one row of a
    batch is checked for that, each in turn.
    """
    turn = int(notes[_TURN]) + 1
    turn = turn if turn < rows else 0
    notes[_TURN] = float(turn)
    for row in range(rows):
        at = row * features
        label = labels[row]
        if 0 <= label < classes:
            own_notes, own_bounds = NOTES * (label + 1), BOUNDS * label
            taken = notes[own_notes + SAMPLES] if learns else moments[_MOMENTS * (label + 1) + _COUNT]
            is_drawn = _draw(x, at, label, features, seen, thinning, taken, notes[SAMPLES])
            if (is_drawn or (learns and row == turn)) and _is_finite(x, at, features):
                merges = notes[own_notes + MERGES if slots > 1 else MERGES]
                bounds[own_bounds + DOUBT] = rough_divide(_DOUBT, merges + 1.0)
                _class_scales(own_scales, scales, variances, notes, bounds, label, features, slots)
                limit = limits[AUTOMATIC] * bounds[own_bounds + FACTOR]
                distance, root_mean_square = _left_out_distances(
                    x, at, label * slots, centres, counts, own_scales, merges, features, slots, learns,
                    -1.0 if is_drawn or limit > 1e15 else limit * float(features),
                )  # fmt: skip
                is_far = distance > limit
                is_wide = root_mean_square > bounds[own_bounds + WIDE]
                # Before there is a limit, only a small class can have a row that matters so much.
                is_strange = 1 if is_far or (is_wide and (limits[AUTOMATIC] < 1e15 or taken < 8.0)) else 0
                alert = notes[own_notes + _ALERT]
                notes[own_notes + _ALERT] = _ALERT_SPAN if is_far else max(alert - 1.0, 0.0)
                if learns and (is_drawn or is_strange or alert > 0.0):
                    slot = absorb(
                        x, at, label, centres, counts, scales, traits, notes, variances, 0,
                        features, classes, slots, _STRANGE_IMPORTANCE if is_strange else 1.0,
                    )  # fmt: skip
                    # If the samples after a far one are in a small cluster too, they come from something new.
                    # A small class needs no such rule: it measures every sample, so its limit follows them.
                    small = notes[own_notes + SAMPLES] * (1 / 24) + 1.5
                    if alert > 0.0 and counts[slot] < small and taken >= _FIRST_FEW:
                        bounds[own_bounds + NEWCOMER_SIZE] = small
                # With one slot a class, a newcomer can have no centre, so the limit must reach it.
                must_reach = 1 if slots == 1 and is_far and alert > 0.0 else 0
                if measures and (is_drawn or must_reach) and distance < 1e20:
                    _add_distance(moments, label, distance, learns, must_reach)
                    bounds[own_bounds + WIDE] = _next_wide(bounds[own_bounds + WIDE], root_mean_square)
                    common = _set_limits(bounds, moments, features, classes)
                    limits[AUTOMATIC] = margin * common if notes[SAMPLES] >= float(3 * classes) else NO_LIMIT
                    limits[IS_SQUARED] = 0.0


def _draw(
    x: Floats, at: int, label: int, features: int, seen: Shorts, thinning: int, taken: float, samples: float
) -> int:
    """Draws one row in `thinning` + 1 by its hash, and that once, however many epochs show it.

    With -1 it draws ever fewer, as it has more `samples`. Of those, its class has `taken`.
    """
    code = label
    for i in range(features):
        word = bits(x[at + i])
        code = ((code ^ word ^ (word >> 15)) * 0x2C1B3C6D) & 0x3FFFFFFF
    code = random_bits(code)
    if thinning < 0:
        thinning = 0 if samples < 256.0 else 7 if samples < 512.0 else 63
    thinning = thinning if taken >= _FIRST_FEW else 0
    place = code & (_WORDS - 1)
    mark = 1 << (code >> 7 & 15)
    # A class's very first rows get three bits, so that they are seldom taken for rows already seen.
    mark |= (1 << (code >> 22 & 15) | 1 << (code >> 26 & 15)) if taken < 8.0 else 0
    is_drawn = 0
    if (seen[place] & mark) != mark and not code >> 11 & thinning:
        # Once half of the bits are set, they say little. The `min` keeps this loop from being unrolled.
        for i in range(_WORDS + min(features, 1) if seen[_WORDS] >= 8 * _WORDS else 0):
            seen[i] = 0
        seen[place] |= mark
        seen[_WORDS] += 1
        is_drawn = 1
    return is_drawn


def _is_finite(x: Floats, at: int, features: int) -> int:
    is_finite = 1
    for i in range(features):
        is_finite = is_finite if abs(x[at + i]) < 1e15 else 0
    return is_finite


def _left_out_distances(
    x: Floats, at: int, first: int, centres: Floats, counts: Floats, scales: Floats, merges: float,
    features: int, slots: int, is_new: int, near_enough: float,
) -> tuple[float, float]:  # fmt: skip
    """The two that `judge` measures, to the nearest centre of the row's class, or the first `near_enough`.

    Unless the row `is_new`, a second round takes it out of that centre and of `scales`, and measures again.
    """
    own = -1
    nearest = least_squares = 1e30
    stretch = 1.0
    for _ in range(2 - is_new):
        if own >= 0:
            members = counts[own]
            stretch = rough_divide(members, max(members - 1.0, 1e-12))
            share = rough_divide(1.0, merges + POOLED_WEIGHT)
            part = stretch * share if members > 1.0 else 0.0
            for i in range(features):
                z = (x[at + i] - centres[own * features + i]) * scales[i]
                scales[i] *= _inverse_root(max(1.0 + share - part * z * z, 0.25))
        nearest = least_squares = 1e30
        found = own
        for slot in range(first, first + slots):
            # A cluster of this row alone would not be there.
            if counts[slot] > (1.0 if slot == own else 0.0) and nearest > near_enough:
                total, squares = _z_sums(
                    x, at, centres, slot, scales, stretch if slot == own else 1.0, features
                )
                found = slot if total < nearest else found
                nearest = min(nearest, total)
                least_squares = min(least_squares, squares)
        own = found
    share = rough_divide(1.0, float(features))
    return nearest * share, _root(least_squares * share)


def _add_distance(moments: Floats, label: int, distance: float, is_online: int, must_reach: int) -> None:
    """To the running moments of its class, and to those of all classes."""
    at = _MOMENTS * (label + 1)
    while at >= 0:
        count = moments[at + _COUNT] = moments[at + _COUNT] + 1.0
        # Online, the first samples met a class that was yet to show its shape, so later ones weigh more.
        recency = 5.0 if is_online else 1.0
        step = recency / (count + recency - 1.0)
        gap = distance - moments[at + _MEAN]
        if at and must_reach:
            step = max(step, 0.25)
        elif at and count > 8.0:
            gap = min(gap, _MOST_DEVIATIONS * _root(moments[at + _VARIANCE]) + 0.05)
        moments[at + _MEAN] += step * gap
        moments[at + _VARIANCE] = (1.0 - step) * (moments[at + _VARIANCE] + step * gap * gap)
        at = 0 if at else -1


def _next_wide(wide: float, distance: float) -> float:
    """Rises with each sample beyond it, and sinks with the others: it settles where 1 in 100 is beyond.

    A sample that is far out of its reach, such as a glitch, does not raise it.
    """
    return wide * 1.3 if wide < distance < 10.0 * wide else max(wide * 0.997, _LEAST_WIDE)


def _set_limits(bounds: Floats, moments: Floats, features: int, classes: int) -> float:
    """Returns the limit for all classes together, and sets each class's as a multiple of that."""
    common = 1.0
    per_feature = rough_divide(1.0, float(features))
    for row in range(classes + 1):
        at = _MOMENTS * row
        count = moments[at + _COUNT]
        mean = _blend(moments[at + _MEAN], count, moments[_MEAN], _POOLED_MEAN)
        variance = _blend(moments[at + _VARIANCE], count, moments[_VARIANCE], _POOLED_VARIANCE)
        for_few = rough_divide(_BY_SAMPLES + _BY_BOTH * per_feature, count + 1.0)
        limit = mean + (_DEVIATIONS + _BY_FEATURES * per_feature + for_few) * _root(variance + 1e-4)
        if row:
            bounds[BOUNDS * (row - 1) + FACTOR] = rough_divide(limit, common)
        else:
            common = limit
    return common


def _blend(own: float, count: float, pooled: float, weight: float) -> float:
    return own + (pooled - own) * rough_divide(weight, count + weight)


def _root(x: float) -> float:
    return x * _inverse_root(x + 1e-20)

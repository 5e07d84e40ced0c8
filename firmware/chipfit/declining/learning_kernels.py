"""Teaches a decliner: where its classes lie, and how far from there their own samples come."""

from chipfit.declining.cluster_kernels import CLASS_MERGES, CLASS_NOTES, MERGES, SAMPLES
from chipfit.declining.clustering import absorb, is_glitch, is_wild_for_clusters
from chipfit.declining.kernels import (
    AUTOMATIC,
    IS_SQUARED,
    MOST_Z,
    POOLED_WEIGHT,
    _class_scales,
    _inverse_root,
)
from chipfit.kernels.common import random_bits
from chipfit.kernels.language import Floats, Ints, Shorts, bits, from_bits, rough_divide, rough_sqrt

# `seen` has a bit for each of so many hashes, and then the number of those that are set.
_HASHES = 2048
# `distances` has the number of rows that were measured, and then how many of them fell in each bin: sixteen
# an octave, from 1/8 up. Last comes their number in each class.
BINS = 112
FIRST_CLASS = 1 + BINS
_FIRST_BIN = 0x3E000000 >> 19
# The limit leaves out this share of the distances. It is then widened: more so for few samples a class,
# and for few features, whose distances vary most.
_LEFT_OUT = 0.028
_DOUBT, _CHANCE = 5.0, 0.5


def note_label(label: int, labels: Ints) -> None:
    labels[0] = label


def teach(
    x: Floats, labels: Ints, rows: int, centres: Floats, counts: Floats, scales: Floats, traits: Floats,
    notes: Floats, features: int, classes: int, slots: int, variances: Floats, own_scales: Floats,
    limits: Floats, distances: Floats, seen: Shorts, learns: int, thinning: int, margin: float,
) -> None:  # fmt: skip
    """Measures each new row against its class, and `learns` it; or else it has been learnt already.

    It takes one row in `thinning` + 1, a power of two. With -1 it takes ever fewer as it sees more.
    """
    for row in range(rows):
        at = row * features
        label = labels[row]
        if 0 <= label < classes and _is_wanted(x, at, label, features, distances, seen, thinning):
            wild = is_wild_for_clusters(x, at, traits, notes, features)
            if learns:
                wild = is_glitch(wild, notes, label, 20.0)
            if not wild:
                distance = 1e30
                # Other classes may lie nearer, but are worth the time only in a second pass, and if few.
                is_alone = learns or slots < 3
                for c in range(label if is_alone else 0, label + 1 if is_alone else classes):
                    _class_scales(own_scales, scales, variances, notes, c, features, slots)
                    merges = notes[CLASS_NOTES * (c + 1) + CLASS_MERGES if slots > 1 else MERGES]
                    is_new = 1 if learns or c != label else 0
                    to_class = _left_out_distance(
                        x, at, c * slots, centres, counts, own_scales, merges, features, slots, is_new
                    )
                    distance = min(distance, to_class)
                if learns:
                    absorb(
                        x, at, label, centres, counts, scales, traits, notes, variances, 0,
                        features, classes, slots,
                    )  # fmt: skip
                _count(distance, label, distances, features, learns)
                limit = margin * _limit(distances, features, classes)
                limits[AUTOMATIC] = limit if notes[SAMPLES] >= float(3 * classes) else 1e30
                limits[IS_SQUARED] = 0.0


def _is_wanted(
    x: Floats, at: int, label: int, features: int, distances: Floats, seen: Shorts, thinning: int
) -> int:
    """A row counts once however many epochs show it, and once there are plenty, only some rows count."""
    code = label
    for i in range(features):
        word = bits(x[at + i])
        code = ((code ^ word ^ (word >> 15)) * 0x2C1B3C6D) & 0x3FFFFFFF
    code = random_bits(code)
    # Every class has its first few taken, however rare it is.
    few = 8.0
    if thinning < 0:
        few = 24.0
        thinning = 0 if distances[0] < 256.0 else 7 if distances[0] < 512.0 else 63
    place = code & (_HASHES // 16 - 1)
    bit = 1 << (code >> 7 & 15)
    wanted = 0
    thinning = thinning if distances[FIRST_CLASS + label] >= few else 0
    if not (seen[place] & bit or code >> 11 & thinning):
        if seen[_HASHES // 16] >= _HASHES // 2:
            for i in range(_HASHES // 16 + min(features, 1)):
                seen[i] = 0
        seen[place] |= bit
        seen[_HASHES // 16] += 1
        wanted = 1
        for i in range(features):
            wanted = wanted if abs(x[at + i]) < 1e15 else 0
    return wanted


def _left_out_distance(
    x: Floats, at: int, first: int, centres: Floats, counts: Floats, scales: Floats, merges: float,
    features: int, slots: int, is_new: int,
) -> float:  # fmt: skip
    """To the nearest centre of its class, as that and its `scales` would be without this row."""
    own = -1
    nearest = 1e30
    stretch = 1.0
    for _ in range(2 - is_new):
        if own >= 0:
            members = counts[own]
            # A cluster of this row alone would not be there.
            stretch = rough_divide(members, max(members - 1.0, 1e-12))
            freedom = merges + POOLED_WEIGHT
            part = rough_divide(stretch, freedom) if members > 1.0 else 0.0
            for i in range(features):
                z = (x[at + i] - centres[own * features + i]) * scales[i]
                scales[i] *= _inverse_root(max(1.0 + rough_divide(1.0, freedom) - part * z * z, 0.25))
        nearest = 1e30
        found = own
        for slot in range(first, first + slots):
            if counts[slot] > 0.0:
                total = 0.0
                factor = stretch if slot == own else 1.0
                for i in range(features):
                    total += min(abs(x[at + i] - centres[slot * features + i]) * scales[i] * factor, MOST_Z)
                total = 1e30 if slot == own and counts[slot] <= 1.0 else total
                found = slot if total < nearest else found
                nearest = min(nearest, total)
        own = found
    return rough_divide(nearest, float(features))


def _count(distance: float, label: int, distances: Floats, features: int, is_early: int) -> None:
    if distance < 1e20:
        own = FIRST_CLASS + label
        if is_early:
            # A young class is yet to show its shape, so its rows lie further off than later ones will.
            usual = 1.11 + rough_divide(1.2, rough_sqrt(float(features)))
            distance = min(distance, usual * (1.0 + 0.02 * distances[own]))
        distances[0] += 1.0
        # A row that is far off in every feature lies at MOST_Z, a bin's edge. Rounding must not pick its bin.
        distances[1 + min(max((bits(distance * 1.001) >> 19) - _FIRST_BIN, 0), BINS - 1)] += 1.0
        distances[own] += 1.0


def _limit(distances: Floats, features: int, classes: int) -> float:
    place = BINS
    beyond = _LEFT_OUT * (distances[0] + min(distances[0], 70.0)) - distances[place]
    while place > 1 and beyond >= 0.0:
        place -= 1
        beyond -= distances[place]
    upper_edge = from_bits((place + _FIRST_BIN) << 19)
    each = max(rough_divide(distances[0], float(classes)), 4.0)
    return (
        upper_edge * (1.0 + rough_divide(_DOUBT, each * each) + rough_divide(_CHANCE, float(features)))
        if distances[0] > 0.0
        else 1e30
    )

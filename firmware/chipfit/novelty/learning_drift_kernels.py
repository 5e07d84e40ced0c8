"""Lets a detector's normal follow a slow drift, once it has settled.

From then on its clusters rest, and each sample that is not novel moves the centres and scales themselves.
"""

from chipfit.declining.kernels import SAMPLES
from chipfit.kernels.common import copy, too_large_to_learn
from chipfit.kernels.language import Floats
from chipfit.novelty.kernels import ALARM_SHARE, FORGET, IGNORED, IS_SETTLED, _nearest_kind, _z_score
from chipfit.runtime.operations import NOT_FINITE

# It settles when it is used after the first number of samples. If unused, it takes at least the second.
_FEWEST_TO_SETTLE, _FEWEST_UNUSED = 50.0, 200.0
# A fault that lasts has a few windows that pass, so nothing is learnt while most of the latest are novel.
_ALARM_MEMORY, _MOST_ALARMS = 16.0, 0.5
# A feature pulls its centre as if it were no further than this, and beyond it widens nothing. Otherwise each
# fault that passed would let more of its like pass.
_MOST_Z = 2.5
# Ageing and heat move all kinds of normal alike, so those that are not seen for a while move nearly as far.
_SHARED = 0.8
# Deviations follow a multiple of the samples' own, as the settled ones are widened too; and never faster.
_WIDENING, _FASTEST_SCALING = 1.15, 0.02


def settle(
    centres: Floats, scales: Floats, sizes: Floats, notes: Floats, features: int, kinds: int,
    settled_centres: Floats, settled_scales: Floats, centre_errors: Floats, scale_errors: Floats,
    state: Floats,
) -> None:  # fmt: skip
    if state[IS_SETTLED] == 0.0 and notes[SAMPLES] >= _FEWEST_TO_SETTLE:
        state[IS_SETTLED] = 1.0
        copy(settled_centres, 0, centres, 0, kinds * features)
        copy(settled_scales, 0, scales, 0, kinds * features)


def unsettle(
    clusters: Floats, centres: Floats, scales: Floats, sizes: Floats, notes: Floats, features: int,
    kinds: int, settled_centres: Floats, settled_scales: Floats, centre_errors: Floats, scale_errors: Floats,
    state: Floats,
) -> None:  # fmt: skip
    """A cluster that is no kind of its own moves as the largest kind has."""
    largest = 0
    for kind in range(kinds):
        largest = kind if sizes[kind] > sizes[largest] else largest
    for slot in range(kinds):
        first = (slot if sizes[slot] > 0.0 else largest) * features
        for i in range(features):
            moved = centres[first + i] - settled_centres[first + i]
            clusters[slot * features + i] += moved * state[IS_SETTLED]
    state[IS_SETTLED] = state[ALARM_SHARE] = 0.0


def wait_until_full(notes: Floats, state: Floats) -> int:
    """Ends the program until the detector has as many samples as it is to remember."""
    samples = notes[SAMPLES]
    return 1 if samples < _FEWEST_UNUSED or samples * (1.0 - state[FORGET]) < 1.0 else 0


def follow(
    x: Floats, threshold: Floats, centres: Floats, scales: Floats, sizes: Floats, notes: Floats,
    features: int, kinds: int, settled_centres: Floats, settled_scales: Floats, centre_errors: Floats,
    scale_errors: Floats, state: Floats,
) -> int:  # fmt: skip
    """Ends the program if normal has settled. The errors are what rounding has taken from each value."""
    if state[IS_SETTLED] == 0.0:
        return 0
    if too_large_to_learn(x, features):
        return NOT_FINITE
    score, nearest = _nearest_kind(x, centres, scales, sizes, notes, features, kinds)
    is_novel = 1.0 if score > threshold[0] else 0.0
    state[ALARM_SHARE] += (is_novel - state[ALARM_SHARE]) * (1.0 / _ALARM_MEMORY)
    if max(is_novel, state[ALARM_SHARE]) > _MOST_ALARMS:
        state[IGNORED] += 1.0
        return 1
    rate = 1.0 - state[FORGET]
    for i in range(features):
        own = nearest * features + i
        scale = scales[own]
        z = _z_score(x[i] - centres[own], scale)
        step = rate * min(max(z, -_MOST_Z), _MOST_Z) / scale
        for kind in range(kinds):
            if sizes[kind] > 0.0:
                _add(centres, centre_errors, kind * features + i, step if kind == nearest else _SHARED * step)
        # Noise may grow with a feature's level. It never counts for less than when normal settled.
        if abs(z) < _MOST_Z:
            change = 0.5 * min(rate, _FASTEST_SCALING) * (1.0 - _WIDENING * z * z) * scale
            _add(scales, scale_errors, own, min(change, settled_scales[own] - scale))
    return 1


def _add(values: Floats, errors: Floats, at: int, change: float) -> None:
    """By Kahan's summation, as one sample's pull is often less than a value's last bit."""
    before = values[at]
    addition = change + errors[at]
    values[at] = before + addition
    errors[at] = addition - (values[at] - before)

"""Keeps wild samples out of sums, from which they could never be taken again.

Samples wait in `room`. `state` has their number and that of all arrivals; then each one's label and arrival.
"""

from chipfit.kernels.common import copy, too_large_to_learn
from chipfit.kernels.language import Floats, Ints, int32
from chipfit.learning.kernel_helpers import is_wild, leeway_for
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

_SET_ASIDE, _FULL = 1, 2
_MOST_SAMPLES = 1 << 29
# If one sample in so many is wild, that is what the data is like.
_RARE = 20


def screen(
    x: Floats, size: int, label: int, sample: Floats, labels: Ints, low: Floats, high: Floats, counts: Ints,
    features: int, classes: int, room: Floats, state: Ints, capacity: int,
) -> int | None:  # fmt: skip
    """Passes a sample on, or ends the program: if it is wild, or among the first. It waits in any room."""
    held = state[0]
    if (
        size != features
        or not 0 <= label < classes
        or counts[classes] > _MOST_SAMPLES
        or 0 < capacity <= held
    ):
        return WRONG_ARGUMENT
    if too_large_to_learn(x, features):
        return NOT_FINITE
    state[1] = (state[1] + 1) & (_MOST_SAMPLES - 1)
    waits = 1 if counts[classes] < capacity - 1 else 0
    leeway = leeway_for(float(counts[classes]))
    for i in range(features):
        value = sample[i] = x[i]
        if not low[i] <= value <= high[i] and counts[classes]:
            waits |= is_wild(value, low[i], high[i], leeway)
    labels[0] = label
    if waits and capacity:
        copy(room, held * features, x, 0, features)
        state[2 + 2 * held] = label
        state[3 + 2 * held] = state[1]
        state[0] = held + 1
        return _FULL if held + 1 == capacity else _SET_ASIDE
    return waits


def release(
    sample: Floats, labels: Ints, low: Floats, high: Floats, counts: Ints, features: int, classes: int,
    room: Floats, state: Ints, capacity: int, is_last_call: int,
) -> int | None:  # fmt: skip
    """Passes on the first waiting sample that is not wild after all, or else ends the program.

    Where they are no rarity in their class, those that wait vouch for each other.
    """
    held = state[0]
    learnt = counts[classes]
    is_pressed = held == capacity and (state[1] - state[3]) & (_MOST_SAMPLES - 1) < int32(_RARE * capacity)
    place = 0
    wild = 1
    while wild and place < held:
        label = state[2 + 2 * place]
        alike = 0
        for other in range(held):
            alike += 1 if state[2 + 2 * other] == label else 0
        vouchers = held if is_pressed or 3 * alike > counts[label] else 0
        leeway = leeway_for(float(learnt + max(vouchers - 1, 0)))
        wild = 0
        # It takes two others of its class to tell that a sample is not simply what that class is like.
        may_wait = held < capacity and not is_last_call
        for i in range(features if may_wait or counts[label] + alike > 2 else 0):
            least = low[i] if learnt else 1e30
            most = high[i] if learnt else -1e30
            for other in range(vouchers):
                if other != place:
                    least = min(least, room[other * features + i])
                    most = max(most, room[other * features + i])
            wild |= is_wild(room[place * features + i], least, most, leeway)
        place += wild
    if wild and held < capacity:
        return _SET_ASIDE
    # A full room of wild samples loses its oldest.
    place = 0 if wild else place
    labels[0] = state[2 + 2 * place]
    for i in range(features):
        sample[i] = room[place * features + i]
    for i in range(place * features, (held - 1) * features):
        room[i] = room[i + features]
    for i in range(2 + 2 * place, 2 * held):
        state[i] = state[i + 2]
    state[0] = held - 1
    return wild

"""Makes up samples like those that a network was taught, and no longer has."""

from chipfit.kernels.common import advanced, random_bits, random_fraction
from chipfit.kernels.language import Floats, Ints, rough_divide

# The places in `states`.
_GENERATOR, _LABEL = range(2)


def restart(states: Ints) -> None:
    states[_GENERATOR], states[_LABEL] = 0, 0


def pick_around(order: Ints, size: int, place: int, count: int, picked: Ints, rows: int) -> None:
    """From a place among the order's first `count`, going on at their start when they run out."""
    for row in range(rows):
        picked[row] = order[place]
        place = place + 1 if place + 1 < min(count, size) else 0


def draw_centres(
    x: Floats, rows: int, centres: Floats, counts: Floats, features: int, classes: int, slots: int,
    inner: int, states: Ints,
) -> None:  # fmt: skip
    """Fills rows with centres: of each class that has any in turn, and by their sizes within it.

    They are laid out as a decliner's. Each feature stands for `inner` values of a row.
    """
    state, label = states[_GENERATOR], states[_LABEL]
    for row in range(rows):
        total = 0.0
        left = classes
        while total == 0.0 and left > 0:
            label = label + 1 if label + 1 < classes else 0
            left -= 1
            for slot in range(label * slots, (label + 1) * slots):
                total += counts[slot]
        state = advanced(state)
        total *= random_fraction(state)
        centre = label * slots
        for slot in range(label * slots, (label + 1) * slots):
            centre = slot if total >= 0.0 and counts[slot] > 0.0 else centre
            total -= counts[slot]
        for i in range(features):
            for at in range((row * features + i) * inner, (row * features + i + 1) * inner):
                x[at] = centres[centre * features + i]
    states[_GENERATOR], states[_LABEL] = state, label


def add_noise(
    x: Floats, rows: int, scales: Floats, features: int, inner: int, spread: float, states: Ints
) -> None:
    """Of `spread` deviations. A scale is 1 over a feature's deviation, or 0 if that never varies."""
    state = states[_GENERATOR]
    for i in range(features):
        step = rough_divide(spread * (1 / 512), scales[i]) if scales[i] > 0.0 else 0.0
        for row in range(rows):
            for at in range((row * features + i) * inner, (row * features + i + 1) * inner):
                state = advanced(state)
                bits = random_bits(state)
                # Three uniform numbers add up to one that is nearly normal, with a deviation of 512.
                x[at] += step * float((bits & 1023) + (bits >> 10 & 1023) + (bits >> 20 & 1023) - 1534)
    states[_GENERATOR] = state

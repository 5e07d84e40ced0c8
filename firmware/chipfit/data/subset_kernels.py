"""Dividing a dataset's rows by groups, in time, or so that equal rows stay together.

`rows` lists the dataset's own stored rows. `dealt` gets 2 for each that is held out.
"""

from chipfit.kernels.common import random_bits
from chipfit.kernels.language import Bytes, Floats, Ints, bits


def mark(dealt: Bytes, rows: Ints, count: int, side: int) -> None:
    for i in range(count):
        dealt[rows[i]] = side


def hash_row(keys: Ints, place: int, x: Floats, count: int) -> None:
    key = 1
    for i in range(count):
        # Adding zero makes -0.0 the same as 0.0.
        word = bits(x[i] + 0.0)
        key = random_bits(key ^ (word & 0xFFFF)) ^ ((word >> 16) & 0xFFFF)
    keys[place] = random_bits(key)


def chain(following: Ints, firsts: Ints, keys: Ints, count: int, table: Ints, slots: int) -> int:
    """Links the places of equal keys, ending each chain with -1. Lists the chains, and gives their number.

    `table` is a hash table of zeros, with more slots than there are keys.
    """
    chains = 0
    for place in range(count):
        slot = random_bits(keys[place]) % slots
        first = table[slot] - 1
        while _holds_another(keys, first, place):
            slot = (slot + 1) % slots
            first = table[slot] - 1
        if first < 0:
            table[slot] = place + 1
            following[place] = -1
            firsts[chains] = place
            chains += 1
        else:
            following[place] = following[first]
            following[first] = place
    return chains


def _holds_another(keys: Ints, first: int, place: int) -> int:
    return 0 if first < 0 else keys[max(first, 0)] ^ keys[place]


def deal_chains(
    firsts: Ints, chains: int, following: Ints, labels: Ints, wanted: Ints, spare: Ints, rows: Ints,
    dealt: Bytes, least_gain: int,
) -> int:  # fmt: skip
    """Holds out each chain that brings the counts nearer to those `wanted`, if its classes can spare it.

    With a `least_gain` below 0 it takes just one chain, though that be too long. Gives the rows held out.
    """
    taken = 0
    for index in range(chains):
        gain = length = lacking = 0
        place = firsts[index]
        while place >= 0:
            label = labels[place]
            gain += 1 if wanted[label] > 0 else -1
            lacking += 0 if spare[label] > 0 else 1
            wanted[label] -= 1
            spare[label] -= 1
            length += 1
            place = following[place]
        is_taken = (1 if lacking == 0 else 0) if gain >= least_gain else 0
        place = firsts[index]
        while place >= 0:
            dealt[rows[place]] = 1 + is_taken
            wanted[labels[place]] += 1 - is_taken
            spare[labels[place]] += 1 - is_taken
            place = following[place]
        taken += length * is_taken
        if is_taken * least_gain < 0:
            return taken
    return taken


def add_steps(
    x: Floats, size: int, label: int, seen: Ints, previous: Floats, means: Floats, steps: Floats,
    squares: Floats, width: int,
) -> None:  # fmt: skip
    """For each value, adds its squared distance from the last sample of its class, and Welford's sum."""
    seen[label] += 1
    share = 1.0 / float(seen[label])
    at = label * width
    for i in range(width):
        step = x[i] - previous[at] if seen[label] > 1 else 0.0
        steps[i] += step * step
        deviation = x[i] - means[at]
        means[at] += deviation * share
        squares[i] += deviation * (x[i] - means[at])
        previous[at] = x[i]
        at += 1

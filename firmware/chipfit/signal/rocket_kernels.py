"""MiniRocket's convolutions, and the share of their outputs above a bias.

A convolution has nine taps, three of weight 2 and six of -1. A third of its output is therefore the sum
of those three taps less a third of all nine, and that last term is the same for every convolution.
"""

from chipfit.kernels.language import Bytes, Floats, Ints, each

_BUNDLES = 28
_BUNDLES_IN_A_GROUP = 7


def shares(
    first_group: int, groups: int, y: Floats, x: Floats, padded: Floats, thirds: Floats, taps: Bytes,
    dilations: Ints, mixes: Floats, levels: Floats, biases: Floats, channels: int, length: int, margin: int,
) -> None:  # fmt: skip
    """A group of 21 convolutions has one dilation and one mix of the channels.

    It is seven bundles of three. `taps` has five for a bundle: two that its convolutions share,
    and the third of each. Every other bundle leaves out the outputs that reach into the padding.
    """
    for group in range(first_group, first_group + groups):
        dilation = dilations[group]
        _mix(padded, margin, x, mixes, group * channels, levels, channels, length)
        first_tap = margin - 4 * dilation
        _sum_thirds(thirds, padded, first_tap, dilation, length)
        for bundle in range(group * _BUNDLES_IN_A_GROUP, (group + 1) * _BUNDLES_IN_A_GROUP):
            skipped = ((bundle + bundle // _BUNDLES) & 1) * 4 * dilation
            _count(
                y, biases, 3 * bundle, padded, first_tap + skipped, dilation,
                taps, bundle % _BUNDLES * 5, thirds, skipped, length - 2 * skipped,
            )  # fmt: skip


def _mix(
    padded: Floats,
    margin: int,
    x: Floats,
    mixes: Floats,
    first: int,
    levels: Floats,
    channels: int,
    length: int,
) -> None:
    to = margin
    for _ in each(length):
        padded[to] = 0.0
        to += 1
    for channel in range(channels):
        weight = mixes[first + channel]
        level = levels[channel]
        at = channel * length
        to = margin
        for _ in each(length if weight != 0.0 else 0):
            padded[to] += (x[at] - level) * weight
            at += 1
            to += 1


def _sum_thirds(thirds: Floats, padded: Floats, first_tap: int, dilation: int, length: int) -> None:
    # Threes of neighbouring taps first, and then threes of those.
    a = first_tap
    b = a + dilation
    c = b + dilation
    for i in each(length + 6 * dilation):
        thirds[i] = padded[a] + padded[b] + padded[c]
        a += 1
        b += 1
        c += 1
    b = 3 * dilation
    c = 6 * dilation
    for i in range(length):
        thirds[i] = (thirds[i] + thirds[b] + thirds[c]) * (1 / 3)
        b += 1
        c += 1


def _count(
    y: Floats, biases: Floats, feature: int, padded: Floats, first_tap: int, dilation: int,
    taps: Bytes, tap: int, thirds: Floats, at: int, places: int,
) -> None:  # fmt: skip
    a = first_tap + taps[tap] * dilation
    b = first_tap + taps[tap + 1] * dilation
    own = [0] * 3
    bias = [0.0] * 3
    above = [0.0] * 3
    for k in range(3):
        own[k] = first_tap + taps[tap + (2 + k)] * dilation
        bias[k] = biases[feature + k]
    for _ in range(places):
        shared = padded[a] + padded[b] - thirds[at]
        for k in range(3):
            above[k] = above[k] + 1.0 if shared + padded[own[k]] > bias[k] else above[k]
            own[k] += 1
        a += 1
        b += 1
        at += 1
    share = 1.0 / float(places)
    for k in range(3):
        y[feature + k] = above[k] * share

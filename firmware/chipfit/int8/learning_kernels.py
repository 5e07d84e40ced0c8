"""Ranges of activations, and weights as signed bytes."""

from chipfit.int8.kernels import _signed_byte
from chipfit.kernels.language import Floats, SignedBytes, each


def largest(y: Floats, weights: Floats, rows: int, count: int) -> None:
    """The largest magnitude in each row."""
    at = 0
    for row in range(rows):
        most = 0.0
        for _ in range(count):
            most = max(most, abs(weights[at]))
            at += 1
        y[row] = most


def pack(
    y: SignedBytes, weights: Floats, factors: Floats, rows: int, channels: int, taps: int,
    row_step: int, tap_step: int, rows_a_group: int, group_step: int,
) -> None:  # fmt: skip
    """Weights laid out (rows, channels, taps), times each row's factor, with channels innermost."""
    source = 0
    for row in range(rows):
        factor = factors[row]
        for channel in range(channels):
            at = row * row_step + row // rows_a_group * group_step + channel
            for _ in each(taps):
                y[at] = _signed_byte(weights[source] * factor)
                source += 1
                at += tap_step


def keep_extremes(reach: Floats, x: Floats, count: int) -> None:
    """Widens a reach above zero, and one below it, to take in x."""
    above = reach[0]
    below = reach[1]
    for i in range(count):
        above = max(above, x[i])
        below = max(below, -x[i])
    reach[0] = above
    reach[1] = below

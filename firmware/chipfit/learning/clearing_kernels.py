"""Zeroes arrays where they are, which takes no memory."""

from chipfit.kernels.language import Ints, Shorts


def clear_words(y: Ints, count: int) -> None:
    """Floats too, whose zero has the same bits."""
    for i in range(count):
        y[i] = 0


def clear_shorts(y: Shorts, count: int) -> None:
    for i in range(count):
        y[i] = 0

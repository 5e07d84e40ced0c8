"""Starts a network's new class, which is its last, in arrays that have grown by zeros."""

from chipfit.kernels.language import Floats


def start_row(values: Floats, rows: int, width: int, less: float) -> None:
    """The last row becomes the mean of the others, `less` so much."""
    last = (rows - 1) * width
    for i in range(width):
        total = 0.0
        for row in range(rows - 1):
            total += values[row * width + i]
        values[last + i] = total / float(rows - 1) - less

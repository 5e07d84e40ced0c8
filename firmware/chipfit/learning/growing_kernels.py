"""Starts a model's new class, which is its last, in arrays that have grown by zeros."""

from chipfit.kernels.language import Floats, Ints

# As linear/learning_cholesky.py has it.
_NEVER = -1e30


def start_sums(counts: Ints, biases: Floats, classes: int) -> None:
    """The total moves behind the new class's count. Without samples, the class must never win."""
    counts[classes] = counts[classes - 1]
    counts[classes - 1] = 0
    biases[classes - 1] = _NEVER


def start_row(values: Floats, rows: int, width: int, less: float) -> None:
    """The last row becomes the mean of the others, `less` so much."""
    last = (rows - 1) * width
    for i in range(width):
        total = 0.0
        for row in range(rows - 1):
            total += values[row * width + i]
        values[last + i] = total / float(rows - 1) - less

"""Moves channels from first to last, and back."""

from chipfit.kernels.language import Floats


def transpose_each(y: Floats, x: Floats, planes: int, rows: int, columns: int) -> None:
    """The inner loop takes the shorter side, so that the cache need hold only a few lines."""
    is_wide = rows < columns
    long, short = max(rows, columns), min(rows, columns)
    x_along, x_across = (1 if is_wide else columns), (columns if is_wide else 1)
    y_along, y_across = (rows if is_wide else 1), (1 if is_wide else rows)
    for plane in range(planes):
        x_first = y_first = plane * rows * columns
        for _ in range(long):
            source, at = x_first, y_first
            for _ in range(short):
                y[at] = x[source]
                source += x_across
                at += y_across
            x_first += x_along
            y_first += y_along

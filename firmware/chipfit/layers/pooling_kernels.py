"""The maximum of each window. Averages are products."""

from chipfit.kernels.language import Floats, each


def max_pool(
    y: Floats, x: Floats, planes: int, height: int, width: int, y_height: int, y_width: int,
    window_height: int, window_width: int, row_step: int, step: int,
) -> None:  # fmt: skip
    """A whole row of windows at a time, since a window is too short to be worth a loop."""
    y_row = 0
    for plane in range(planes):
        x_row = plane * height * width
        for _ in range(y_height):
            corner = x_row
            for down in range(window_height):
                across = 0
                if down == 0:
                    # The first two columns at once; in a window of one column they are the same.
                    across = min(window_width, 2)
                    first = corner
                    second = corner + (across - 1)
                    at = y_row
                    for _ in each(y_width):
                        y[at] = max(x[first], x[second])
                        first += step
                        second += step
                        at += 1
                while across < window_width:
                    source = corner + across
                    at = y_row
                    for _ in each(y_width):
                        y[at] = max(y[at], x[source])
                        source += step
                        at += 1
                    across += 1
                corner += width
            x_row += row_step
            y_row += y_width

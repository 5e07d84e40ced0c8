"""The gradient of the maximum of each window."""

from chipfit.kernels.language import Floats, each


def max_pool(
    dx: Floats, dy: Floats, y: Floats, x: Floats, planes: int, height: int, width: int,
    y_height: int, y_width: int, window_height: int, window_width: int, row_step: int, step: int,
) -> None:  # fmt: skip
    """Moves each value of dy to the first place in its window that holds the maximum, adding to dx."""
    y_row = 0
    for plane in range(planes):
        x_row = plane * height * width
        for _ in range(y_height):
            corner = x_row
            for _ in range(window_height):
                for across in range(window_width):
                    source = read = written = corner + across
                    at = y_row
                    for _ in each(y_width):
                        waiting = dy[at]
                        moved = waiting if x[source] == y[at] else 0.0
                        source += step
                        total = dx[read] + moved
                        read += step
                        dy[at] = waiting - moved
                        dx[written] = total
                        written += step
                        at += 1
                corner += width
            x_row += row_step
            y_row += y_width

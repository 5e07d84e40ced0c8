"""What layers compute that is no product: activations other than ReLU, moments, maxima and transposes."""

from chipfit.kernels.language import Floats, each, exp, int32, log, sqrt


def leaky_relu(y: Floats, x: Floats, count: int, slope: float) -> None:
    for i in each(count):
        value = x[i]
        y[i] = value if value > 0.0 else value * slope


def sigmoid(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        y[i] = 1.0 / (1.0 + exp(-x[i]))


def tanh(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        grown = exp(2.0 * x[i])
        y[i] = (grown - 1.0) / (grown + 1.0)


def elu(y: Floats, x: Floats, count: int, alpha: float) -> None:
    for i in each(count):
        value = x[i]
        y[i] = max(value, 0.0) + alpha * (exp(min(value, 0.0)) - 1.0)


def silu(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        # exp saturates, so the far negative values must too.
        y[i] = max(value, -80.0) / (1.0 + exp(-value))


def gelu(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        y[i] = value * _normal_cdf(value, exp(-0.5 * value * value))


def _normal_cdf(x: float, bell: float) -> float:
    """With bell = exp(-x^2 / 2). Abramowitz and Stegun's 26.2.17, within 1e-7."""
    t = 1.0 / (1.0 + 0.2316419 * min(abs(x), 20.0))
    tail = (
        bell
        * t
        * (0.127414796 + t * (-0.142248368 + t * (0.710706871 + t * (-0.726576013 + t * 0.530702714))))
    )
    return tail if x < 0.0 else 1.0 - tail


def relu6(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        y[i] = min(max(x[i], 0.0), 6.0)


def hard_swish(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        y[i] = value * min(max(value * (1.0 / 6.0) + 0.5, 0.0), 1.0)


def moments(
    mean: Floats, variance: Floats, x: Floats, groups: int, group_step: int, runs: int, run_step: int,
    count: int, step: int,
) -> None:  # fmt: skip
    """A group is `runs` runs of `count` values."""

    def mean_deviation(first: int, centre: float, squared: int) -> float:
        total = 0.0
        for _ in range(runs):
            at = first
            for _ in each(count):
                deviation = x[at] - centre
                total += deviation * (deviation if squared else 1.0)
                at += step
            first += run_step
        return total * share

    share = 1.0 / float(int32(runs * count))
    first = 0
    for group in range(groups):
        # Relative to one of the values, so that a large offset costs no digits.
        centre = x[first] + mean_deviation(first, x[first], 0)
        mean[group] = centre
        variance[group] = mean_deviation(first, centre, 1)
        first += group_step


def inverse_deviation(y: Floats, variance: Floats, count: int, eps: float) -> None:
    for i in each(count):
        y[i] = 1.0 / sqrt(max(variance[i], 0.0) + eps)


def log_power(y: Floats, count: int) -> None:
    for i in range(count):
        y[i] = log(y[i] + 1e-9)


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

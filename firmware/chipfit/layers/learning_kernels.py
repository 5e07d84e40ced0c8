"""The gradient of each kernel in kernels.py; and what Dropout and BatchNorm do only in training."""

from chipfit.kernels.common import advanced, not_finite, random_fraction
from chipfit.kernels.language import Floats, Ints, each, exp, int32
from chipfit.layers.kernels import _normal_cdf


def leaky_relu_gradient(dx: Floats, dy: Floats, y: Floats, count: int, slope: float) -> None:
    for i in each(count):
        change = dy[i]
        dx[i] = change if y[i] > 0.0 else change * slope


def sigmoid_gradient(dx: Floats, dy: Floats, y: Floats, count: int) -> None:
    for i in each(count):
        value = y[i]
        dx[i] = dy[i] * (value - value * value)


def tanh_gradient(dx: Floats, dy: Floats, y: Floats, count: int) -> None:
    for i in each(count):
        value = y[i]
        dx[i] = dy[i] * (1.0 - value * value)


def gelu_gradient(dx: Floats, dy: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        bell = exp(-0.5 * value * value)
        dx[i] = dy[i] * (_normal_cdf(value, bell) + value * (bell * 0.3989422804))


def elu_gradient(dx: Floats, dy: Floats, y: Floats, count: int, alpha: float) -> None:
    for i in each(count):
        value = y[i]
        dx[i] = dy[i] * (1.0 if value > 0.0 else value + alpha)


def silu_gradient(dx: Floats, dy: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = max(x[i], -80.0)
        share = 1.0 / (1.0 + exp(-value))
        dx[i] = dy[i] * (share + value * share * (1.0 - share))


def softmax_gradient(dx: Floats, dy: Floats, y: Floats, rows: int, columns: int, scale: float) -> None:
    at = 0
    for _ in range(rows):
        along = 0.0
        source = at
        for _ in range(columns):
            along += dy[source] * y[source]
            source += 1
        for _ in each(columns):
            dx[at] = (dy[at] - along) * (y[at] * scale)
            at += 1


def dropout_mask(mask: Floats, count: int, generator: Ints, rate: float) -> None:
    state = generator[0]
    kept = 1.0 / (1.0 - rate)
    for i in range(count):
        state = advanced(state)
        mask[i] = 0.0 if random_fraction(state) < rate else kept
    generator[0] = state


def masked(y: Floats, x: Floats, mask: Floats, count: int) -> None:
    for i in each(count):
        y[i] = x[i] * mask[i]


def relu6_gradient(dx: Floats, dy: Floats, y: Floats, count: int) -> None:
    for i in each(count):
        value = y[i]
        change = dy[i]
        dx[i] = change if value * (6.0 - value) > 0.0 else 0.0


def hard_swish_gradient(dx: Floats, dy: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        outside = 1.0 if value > 0.0 else 0.0
        dx[i] = dy[i] * (value * (1.0 / 3.0) + 0.5 if abs(value) < 3.0 else outside)


def normalize_gradient(
    dx: Floats, dy: Floats, y: Floats, scale: Floats, groups: int, group_step: int, runs: int, run_step: int,
    count: int, step: int,
) -> None:  # fmt: skip
    """The gradient of y = (x - mean(x)) * scale(x), over groups as in `moments`."""
    share = 1.0 / float(int32(runs * count))
    for group in range(groups):
        total = along = 0.0
        first = group * group_step
        for run in range(runs):
            at = first + run * run_step
            for _ in each(count):
                change = dy[at]
                total += change
                along += change * y[at]
                at += step
        total *= share
        along *= share
        factor = scale[group]
        for run in range(runs):
            at = first + run * run_step
            for _ in each(count):
                dx[at] = (dy[at] - total - y[at] * along) * factor
                at += step


def update_running(
    running_mean: Floats, running_variance: Floats, mean: Floats, variance: Floats, count: int,
    momentum: float, unbiased: float,
) -> None:  # fmt: skip
    if not_finite(variance, count) == 0.0:
        for i in each(count):
            running_mean[i] += momentum * (mean[i] - running_mean[i])
            running_variance[i] += momentum * (variance[i] * unbiased - running_variance[i])


def max_pool_gradient(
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


def pair_maximum_gradient(dx: Floats, dy: Floats, x: Floats, count: int) -> None:
    """The same for the usual pool of a signal, in one pass. It sets dx."""
    at = 0
    for i in each(count):
        change, first, second = dy[i], x[at], x[at + 1]
        moved = 0.0 if first < second else change
        dx[at] = moved
        dx[at + 1] = change - moved
        at += 2

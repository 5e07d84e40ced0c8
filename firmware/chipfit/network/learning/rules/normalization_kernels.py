"""What normalising by a batch's own mean and variance needs in training."""

from chipfit.kernels.common import not_finite
from chipfit.kernels.language import Floats, each, int32


def normalized(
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


def follow(
    running_mean: Floats, running_variance: Floats, mean: Floats, variance: Floats, count: int,
    momentum: float, unbiased: float,
) -> None:  # fmt: skip
    if not_finite(variance, count) == 0.0:
        for i in each(count):
            running_mean[i] += momentum * (mean[i] - running_mean[i])
            running_variance[i] += momentum * (variance[i] * unbiased - running_variance[i])

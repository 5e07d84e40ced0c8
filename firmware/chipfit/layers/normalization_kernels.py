"""Means and variances of groups of values."""

from chipfit.kernels.language import Floats, each, int32, log, sqrt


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

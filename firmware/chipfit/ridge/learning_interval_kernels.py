"""Estimates a Ridge's errors on new samples from its moments, which learning_kernels.py lays out."""

from chipfit.declining.interval_kernels import ERRORS, TAUGHT
from chipfit.kernels.common import copy
from chipfit.kernels.language import Floats, Ints, log, rough_divide, rough_sqrt, sqrt

# With fewer samples beyond its parameters, a fit hides its noise.
_LEAST_FREEDOM = 4.0
# Of a target's variance: what 32-bit moments cannot tell from no error at all.
_ROUNDING = 2e-7


def estimate(
    taught_low: Floats, taught_high: Floats, errors: Floats, tallies: Floats, weights: Floats, low: Floats,
    high: Floats, covariances: Floats, weight: Floats, counts: Ints, features: int, targets: int,
    points: int,
) -> None:  # fmt: skip
    """`points` is an argument, since the compiler would unroll a loop over a constant."""
    copy(taught_low, 0, low, 0, features)
    copy(taught_high, 0, high, 0, features)
    tallies[TAUGHT] = float(counts[0])
    freedom = weight[0] - float(features + 1)
    tallies[ERRORS] = float(points) if freedom >= _LEAST_FREEDOM else 0.0
    freedom = max(freedom, _LEAST_FREEDOM)
    step = 0.5 / float(points + 1)
    for target in range(targets):
        deviation = sqrt(_residual_variance(weights, covariances, target, features)) * weight[0] / freedom
        for point in range(points):
            tail = 0.5 - float(point + 1) * step
            errors[target * points + point] = deviation * _student_quantile(tail, freedom)


def _residual_variance(weights: Floats, covariances: Floats, target: int, features: int) -> float:
    first = target * features
    explained = 0.0
    at = 0
    for row in range(features):
        total = 0.0
        for column in range(row):
            total += covariances[at] * weights[first + column]
            at += 1
        explained -= weights[first + row] * (2.0 * total + covariances[at] * weights[first + row])
        at += 1
    at += target * (features + 1)
    for i in range(features):
        explained += 2.0 * weights[first + i] * covariances[at + i]
    return max(covariances[at + features] - explained, _ROUNDING * covariances[at + features])


def _student_quantile(tail: float, freedom: float) -> float:
    """The t that is exceeded with that probability: Abramowitz and Stegun's 26.2.22, and then 26.7.5."""
    root = rough_sqrt(-2.0 * log(tail))
    z = root - rough_divide(2.30753 + 0.27061 * root, 1.0 + root * (0.99229 + 0.04481 * root))
    step = rough_divide(1.0, freedom)
    squared = z * z
    return z * (
        1.0 + step * (0.25 * (squared + 1.0) + step * (3.0 + squared * (16.0 + 5.0 * squared)) * (1 / 96))
    )

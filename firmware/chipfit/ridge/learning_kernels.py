"""Ridge regression from running moments of a row: a sample's features, and then its targets.

Moments are means rather than sums, so they never grow, and each keeps what rounding took from it.
The covariances are a packed triangle for the features; a target then has one with each, and its variance.
"""

from chipfit.declining.interval_kernels import ERRORS, TAUGHT
from chipfit.kernels.common import copy
from chipfit.kernels.language import Floats, Ints, log, rough_divide, rough_sqrt, sqrt
from chipfit.linear.learning_kernels import _factorize, _substitute

# Of a feature's variance: just enough to solve for features that depend on each other.
_LEAST_PENALTY = 2e-7
# With fewer samples beyond its parameters, a fit hides its noise.
_LEAST_FREEDOM = 4.0
# Of a target's variance: what 32-bit moments cannot tell from no error at all.
_ROUNDING = 2e-7


def update(
    x: Floats, labels: Ints, low: Floats, high: Floats, means: Floats, covariances: Floats,
    mean_errors: Floats, errors: Floats, weight: Floats, counts: Ints, features: int, targets: int,
    fading: float,
) -> None:  # fmt: skip
    """Uses up x, which counts `labels[1]` times. `weight` is that of all samples, and its error."""

    def add(values: Floats, lost: Floats, at: int, change: float) -> None:
        before = values[at]
        addition = change + lost[at]
        values[at] = before + addition
        lost[at] = addition - (values[at] - before)

    # Each repeat fades the earlier ones. Runs of 1, 2, 4 and so on of them add up to the sample's weight.
    own, run, times = 0.0, 1.0, labels[1]
    while times:
        own += run * (1.0 - fading * own) if times & 1 else 0.0
        run *= 2.0 - fading * run
        times >>= 1
    addition = own - own * fading * weight[0] + weight[1]
    before = weight[0]
    weight[0] = before + addition
    weight[1] = addition - (weight[0] - before)
    share = own / max(weight[0], own)
    for i in range(features + targets):
        value = x[i]
        low[i] = min(low[i], value) if counts[0] else value
        high[i] = max(high[i], value) if counts[0] else value
        x[i] = value - means[i] - mean_errors[i]
        add(means, mean_errors, i, x[i] * share)
    at = 0
    for row in range(features + targets):
        factor = (1.0 - share) * x[row]
        for column in range(min(row, features)):
            add(covariances, errors, at, (factor * x[column] - covariances[at]) * share)
            at += 1
        add(covariances, errors, at, (factor * x[row] - covariances[at]) * share)
        at += 1
    counts[0] = counts[1] = min(counts[0] + labels[1], 1 << 28)


def regress(
    weights: Floats, biases: Floats, origin: Floats, factor: Floats, ridge: Floats, low: Floats, high: Floats,
    means: Floats, covariances: Floats, mean_errors: Floats, weight: Floats, features: int, targets: int,
    alpha: float,
) -> None:  # fmt: skip
    """With a negative `alpha`, a first round shows how much noise there is, and so the second's penalty."""
    relative, absolute = _LEAST_PENALTY, max(alpha, 0.0) / weight[0]
    rounds = 2 if alpha < 0.0 else 1
    while rounds:
        unexplained = _solve(
            weights, biases, origin, factor, ridge, low, high, means, covariances, mean_errors,
            features, targets, relative, absolute,
        )  # fmt: skip
        relative = _penalty_for(float(features), weight[0], unexplained)
        rounds = rounds - 1 if relative > _LEAST_PENALTY else 0


def _penalty_for(features: float, samples: float, unexplained: float) -> float:
    """As a share of each feature's variance: the noise over the signal that a weight has to explain.

    That is Lawless and Wang's rule (1976). It fades out by ten samples a feature, which need none.
    """
    freedom = samples - 1.0 - features
    penalty = min(features * unexplained / max(freedom, 1.0), 2.0) * max(
        1.0 - samples / (10.0 * features), 0.0
    )
    # So few samples can be fitted exactly, and hide their noise.
    is_exact = freedom < (-0.5 if features < 8.0 else 0.1 * features)
    return 0.3 * features / samples if is_exact else penalty


def _solve(
    weights: Floats, biases: Floats, origin: Floats, factor: Floats, ridge: Floats, low: Floats, high: Floats,
    means: Floats, covariances: Floats, mean_errors: Floats, features: int, targets: int, relative: float,
    absolute: float,
) -> float:  # fmt: skip
    """Each feature's penalty is `relative` to its variance, plus `absolute`.

    Returns the share of their variance that the targets are left with, on average.
    """
    at = -1
    for i in range(features):
        at += i + 1
        reach = high[i] - low[i]
        # With forgetting, the variance of a feature that has stopped moving fades to nothing.
        ridge[i] = relative * covariances[at] + absolute + 1e-12 * reach * reach if reach > 1e-12 else 1.0
        origin[i] = means[i]
    _factorize(factor, covariances, 1.0, ridge, features)
    unexplained = 0.0
    for target in range(targets):
        first = target * features
        for i in range(features):
            weights[first + i] = covariances[at + 1 + i]
        at += features + 1
        explained = _substitute(weights, first, factor, features)
        unexplained += max(covariances[at] - explained, 0.0) / (max(covariances[at], 1e-30) * float(targets))
        bias = mean_errors[features + target]
        for i in range(features):
            bias -= weights[first + i] * mean_errors[i]
        biases[target] = means[features + target] + bias
    return unexplained


def estimate_errors(
    taught_low: Floats, taught_high: Floats, errors: Floats, tallies: Floats, weights: Floats, low: Floats,
    high: Floats, covariances: Floats, weight: Floats, counts: Ints, features: int, targets: int,
    points: int,
) -> None:  # fmt: skip
    """Sets the error bars for new samples from the moments.

    `points` is an argument, since the compiler would unroll a loop over a constant.
    """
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

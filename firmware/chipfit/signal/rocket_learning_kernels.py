"""What MiniRocket learns: the level and scale of each channel, and its biases."""

from chipfit.kernels.language import Floats, from_bits

_IN_A_GROUP = 21
_LAST_ROUND = 20
# Steps of the golden ratio spread any number of quantiles evenly.
_GOLDEN = 0.381966


def add_moments(
    x: Floats, origins: Floats, sums: Floats, squares: Floats, channels: int, length: int
) -> None:
    at = 0
    for channel in range(channels):
        origin = origins[channel]
        total = total_of_squares = 0.0
        for _ in range(length):
            value = x[at] - origin
            total += value
            total_of_squares += value * value
            at += 1
        sums[channel] += total
        squares[channel] += total_of_squares


def bisect(group: int, halvings: int, biases: Floats, shares: Floats, padded: Floats, size: int) -> None:
    """Moves a group's biases, which start at 0, a step towards their quantiles of the outputs."""
    reach = 1e-3
    for i in range(size):
        reach = max(reach, abs(padded[i]))
    # No output is beyond four times the signal's reach.
    step = 2.0 * reach * from_bits((127 - halvings) << 23)
    # A bias ends just above its output: flat stretches give many equal to that, and rounding must not decide.
    clearance = 1e-5 * reach if halvings == _LAST_ROUND else 0.0
    for feature in range(group * _IN_A_GROUP, (group + 1) * _IN_A_GROUP):
        wanted = float(feature + 1) * _GOLDEN
        wanted -= float(int(wanted))
        biases[feature] += (step if shares[feature] > wanted else -step) + clearance

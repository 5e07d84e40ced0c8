"""What the one-pass models predict with."""

from chipfit.kernels.common import not_finite
from chipfit.kernels.language import Floats
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def scores(
    x: Floats, size: int, y: Floats, weights: Floats, biases: Floats, origin: Floats,
    features: int, classes: int,
) -> int | None:  # fmt: skip
    """weights @ (x - origin) + biases. It reads the given sample where it is, to need no buffer for it."""

    def rows(height: int, first: int) -> None:
        sums = [0.0] * height
        weight_next = [first * features] * height
        for c in range(height):
            sums[c] = biases[first + c]
        for c in range(1, height):
            weight_next[c] = weight_next[c - 1] + features
        for i in range(features):
            value = x[i] - origin[i]
            for c in range(height):
                sums[c] += weights[weight_next[c]] * value
                weight_next[c] += 1
        for c in range(height):
            y[first + c] = sums[c]

    if size != features:
        return WRONG_ARGUMENT
    done = 0
    for height in (5, 2, 1):
        while classes - done >= height:
            rows(height, done)
            done += height
    # Every value of x has a part in every score.
    if not_finite(y, classes) != 0.0:
        return NOT_FINITE

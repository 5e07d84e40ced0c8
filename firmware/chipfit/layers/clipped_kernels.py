"""Activations that level off at 6."""

from chipfit.kernels.language import Floats, each


def relu6(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        y[i] = min(max(x[i], 0.0), 6.0)


def hard_swish(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        y[i] = value * min(max(value * (1.0 / 6.0) + 0.5, 0.0), 1.0)

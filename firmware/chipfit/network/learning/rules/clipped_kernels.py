"""Gradients of the activations that level off at 6."""

from chipfit.kernels.language import Floats, each


def relu6(dx: Floats, dy: Floats, y: Floats, count: int) -> None:
    for i in each(count):
        value = y[i]
        change = dy[i]
        dx[i] = change if value * (6.0 - value) > 0.0 else 0.0


def hard_swish(dx: Floats, dy: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        outside = 1.0 if value > 0.0 else 0.0
        dx[i] = dy[i] * (value * (1.0 / 3.0) + 0.5 if abs(value) < 3.0 else outside)

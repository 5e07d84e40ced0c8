"""Gradients of the activations other than ReLU, and dropout."""

from chipfit.kernels.common import advanced, random_fraction
from chipfit.kernels.language import Floats, Ints, each, exp
from chipfit.layers.activation_kernels import _normal_cdf


def leaky_relu(dx: Floats, dy: Floats, y: Floats, count: int, slope: float) -> None:
    for i in each(count):
        change = dy[i]
        dx[i] = change if y[i] > 0.0 else change * slope


def sigmoid(dx: Floats, dy: Floats, y: Floats, count: int) -> None:
    for i in each(count):
        value = y[i]
        dx[i] = dy[i] * (value - value * value)


def tanh(dx: Floats, dy: Floats, y: Floats, count: int) -> None:
    for i in each(count):
        value = y[i]
        dx[i] = dy[i] * (1.0 - value * value)


def gelu(dx: Floats, dy: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        bell = exp(-0.5 * value * value)
        dx[i] = dy[i] * (_normal_cdf(value, bell) + value * (bell * 0.3989422804))


def softmax(dx: Floats, dy: Floats, y: Floats, rows: int, columns: int, scale: float) -> None:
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

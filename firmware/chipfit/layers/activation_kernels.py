"""Activations other than ReLU."""

from chipfit.kernels.language import Floats, each, exp


def leaky_relu(y: Floats, x: Floats, count: int, slope: float) -> None:
    for i in each(count):
        value = x[i]
        y[i] = value if value > 0.0 else value * slope


def sigmoid(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        y[i] = 1.0 / (1.0 + exp(-x[i]))


def tanh(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        grown = exp(2.0 * x[i])
        y[i] = (grown - 1.0) / (grown + 1.0)


def gelu(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        value = x[i]
        y[i] = value * _normal_cdf(value, exp(-0.5 * value * value))


def _normal_cdf(x: float, bell: float) -> float:
    """With bell = exp(-x^2 / 2). Abramowitz and Stegun's 26.2.17, within 1e-7."""
    t = 1.0 / (1.0 + 0.2316419 * min(abs(x), 20.0))
    tail = (
        bell
        * t
        * (0.127414796 + t * (-0.142248368 + t * (0.710706871 + t * (-0.726576013 + t * 0.530702714))))
    )
    return tail if x < 0.0 else 1.0 - tail

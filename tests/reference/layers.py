"""Layers by PyTorch's formulas, under chipfit's names. Each is called with its input and its weights."""

import itertools

import autograd.numpy as np
from autograd.scipy.special import erf, logsumexp
from autograd.tracer import getval


class Layer:
    shapes = ()
    training = frozen = False


class Dense(Layer):
    def __init__(self, n_in, n_out, bias=True):
        self.shapes = [(n_out, n_in), (n_out,)][: 1 + bias]

    def __call__(self, x, weight, bias=0):
        return x @ weight.T + bias


class ReLU(Layer):
    def __call__(self, x):
        return np.where(x > 0, x, 0)


class LeakyReLU(Layer):
    def __init__(self, slope=0.01):
        self.slope = slope

    def __call__(self, x):
        return np.where(x > 0, x, self.slope * x)


class Sigmoid(Layer):
    def __call__(self, x):
        return (1 + np.tanh(x / 2)) / 2


class Tanh(Layer):
    def __call__(self, x):
        return np.tanh(x)


class GELU(Layer):
    def __call__(self, x):
        return x * (1 + erf(x / np.sqrt(2))) / 2


class ELU(Layer):
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def __call__(self, x):
        return np.where(x > 0, x, self.alpha * np.expm1(np.minimum(x, 0)))


class SiLU(Layer):
    def __call__(self, x):
        return x * Sigmoid()(x)


class Softmax(Layer):
    def __call__(self, x):
        return np.exp(x - logsumexp(x, axis=-1, keepdims=True))


class Standardize(Layer):
    """Takes its scaling from the first input that it sees."""

    mean = None

    def __call__(self, x):
        if self.mean is None:
            values, axes = getval(x), (0, *range(2, x.ndim))
            self.mean, deviation = values.mean(axes, keepdims=True), values.std(axes, keepdims=True)
            self.deviation = np.where(deviation > 0, deviation, 1)
        return (x - self.mean) / self.deviation


class Reshape(Layer):
    def __init__(self, *shape):
        self.shape = shape or (-1,)

    def __call__(self, x):
        return np.reshape(x, (len(x), *self.shape))


Flatten = Reshape


def _each_axis(size, axes):
    return (size,) * axes if isinstance(size, int) else tuple(size)


def _taps(x, kernel, stride, dilation=(1, 1)):
    """What each tap of a sliding window sees, stacked along a new last axis."""
    taps, kernel = [], [(size - 1) * gap + 1 for size, gap in zip(kernel, dilation, strict=False)]
    for tap in itertools.product(*map(range, (0, 0), kernel, dilation)):
        spans = zip(tap, x.shape[2:], kernel, stride, strict=True)
        taps.append(x[(..., *(slice(at, at + size - k + 1, step) for at, size, k, step in spans))])
    return np.stack(taps, axis=-1)


class Conv1D(Layer):
    axes = 1

    def __init__(self, c_in, c_out, kernel, stride=1, padding=0, dilation=1):
        self.dilation = _each_axis(dilation, self.axes)
        self.kernel, self.stride, self.padding = (_each_axis(x, self.axes) for x in (kernel, stride, padding))
        self.shapes = [(c_out, c_in, *self.kernel), (c_out,)]

    def __call__(self, x, weight, bias):
        padded = np.pad(x, [(0, 0), (0, 0), *((size, size) for size in self.padding)], "constant")
        taps = _taps(padded, self.kernel, self.stride, self.dilation)
        y = np.tensordot(taps, np.reshape(weight, (*weight.shape[:2], -1)), ([1, taps.ndim - 1], [1, 2]))
        return np.moveaxis(y + bias, y.ndim - 1, 1)


class Conv2D(Conv1D):
    axes = 2


class _Pool(Layer):
    def __init__(self, kernel=2, stride=None):
        self.kernel, self.stride = kernel, stride or kernel

    def taps(self, x):
        return _taps(x, _each_axis(self.kernel, x.ndim - 2), _each_axis(self.stride, x.ndim - 2))


class MaxPool1D(_Pool):
    def __call__(self, x):
        taps = self.taps(x)
        # Of equal values, the first takes the whole gradient.
        return np.sum(taps * np.eye(taps.shape[-1])[getval(taps).argmax(-1)], axis=-1)


class AvgPool1D(_Pool):
    def __call__(self, x):
        return np.mean(self.taps(x), axis=-1)


MaxPool2D, AvgPool2D = MaxPool1D, AvgPool1D


class GlobalAvgPool(Layer):
    def __call__(self, x):
        return np.mean(x, axis=tuple(range(2, x.ndim)))


class MeanOfTokens(Layer):
    def __call__(self, x):
        return np.mean(x, axis=1)


class LayerNorm(Layer):
    def __init__(self, features, eps=1e-5):
        self.shapes, self.eps = [(features,)] * 2, eps

    def __call__(self, x, gain, shift):
        centred = x - np.mean(x, axis=-1, keepdims=True)
        return centred / np.sqrt(np.mean(centred**2, axis=-1, keepdims=True) + self.eps) * gain + shift


class BatchNorm1D(Layer):
    def __init__(self, features, eps=1e-5, momentum=0.1):
        self.shapes, self.eps, self.momentum = [(features,)] * 2, eps, momentum
        self.mean, self.variance = np.zeros(features), np.ones(features)

    def __call__(self, x, gain, shift):
        x = np.moveaxis(x, 1, x.ndim - 1)
        mean, variance = self.mean, self.variance
        if self.training and not self.frozen:
            rows = np.reshape(x, (-1, x.shape[-1]))
            mean, variance = np.mean(rows, axis=0), np.var(rows, axis=0)
            self.mean = self.mean + self.momentum * (getval(mean) - self.mean)
            self.variance = self.variance + self.momentum * (getval(rows).var(0, ddof=1) - self.variance)
        return np.moveaxis((x - mean) / np.sqrt(variance + self.eps) * gain + shift, x.ndim - 1, 1)


BatchNorm2D = BatchNorm1D


class Attention(Layer):
    def __init__(self, embed_dim, heads):
        self.heads = heads
        self.shapes = [(3 * embed_dim, embed_dim), (3 * embed_dim,), (embed_dim, embed_dim), (embed_dim,)]

    def __call__(self, x, in_weight, in_bias, out_weight, out_bias):
        packed = np.reshape(x @ in_weight.T + in_bias, (*x.shape[:2], 3, self.heads, -1))
        query, key, value = (packed[:, :, part] for part in range(3))
        weights = Softmax()(np.einsum("bqhd,bkhd->bhqk", query, key) / np.sqrt(query.shape[-1]))
        return np.reshape(np.einsum("bhqk,bkhd->bqhd", weights, value), x.shape) @ out_weight.T + out_bias


class Residual(Layer):
    def __init__(self, width):
        self.shapes = [(width, width), (width,)]

    def __call__(self, x, weight, bias):
        return x + ReLU()(x @ weight.T + bias)


class Swish(Layer):
    def __call__(self, x):
        return x * Sigmoid()(x)


class Twice(Residual):
    """One Dense layer, applied two times."""

    def __call__(self, x, weight, bias):
        return np.tanh(x @ weight.T + bias) @ weight.T + bias

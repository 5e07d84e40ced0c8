"""Models of every kind, front end and layer, in random sizes, and what a prediction of each runs."""

import math
import random

import chipfit as cf
from chipfit.network.streaming import DelayLine
from chipfit_host.bench.counting import metered
from chipfit_host.bench.image import firmware_image
from chipfit_host.bench.trace import Cost, Trace, trace
from kernel_kit import labelled, values

BUILDERS = {}


def builder(function):
    BUILDERS[function.__name__] = function
    return function


def size(least, most):
    """Small sizes are as likely as large ones."""
    return int(math.exp(random.uniform(math.log(least), math.log(most + 1))))


def fitted(model):
    rows = 6 * max(model.n_outputs, 2)
    data = labelled(rows, model.input_shape, max(model.n_outputs, 2))
    if model.features and model.features.needs_fitting:
        model.features.fit(data)
    model.fit_scaling(data) if isinstance(model, cf.Sequential) else model.fit(data)
    return model


def network(layers, shape):
    width = cf.Sequential([*layers, cf.Flatten()], shape).n_outputs
    return fitted(cf.Sequential([*layers, cf.Flatten(), cf.Dense(width, size(1, 12))], shape))


def behind(features):
    return fitted(cf.SEFR(features.n_features, size(2, 10), features=features))


@builder
def sefr():
    return fitted(cf.SEFR(size(1, 200), size(2, 30)))


@builder
def lda():
    return fitted(cf.LDA(size(1, 40), size(2, 12)))


@builder
def novelty():
    model = cf.Novelty(size(1, 100))
    for _ in range(40):
        model.learn(values(model.n_features))
    model.predict(values(model.n_features))
    return model


def amounts(rows, n_features, n_targets):
    targets = [list(values(n_targets)) for _ in range(rows)]
    return cf.Dataset(values(rows * n_features), targets=targets, shape=(n_features,))


@builder
def ridge():
    model = cf.Ridge(size(1, 30), size(1, 6))
    model.fit(amounts(40, model.n_features, model.n_outputs))
    return model


@builder
def forest():
    model = cf.Forest(size(2, 60), size(2, 8), size(6, 40), 1 << 20)
    model.fit(labelled(size(30, 600), (model.n_features,), model.n_outputs))
    return model


@builder
def forest_of_amounts():
    model = cf.Forest(size(2, 20), size(1, 4), size(6, 40), size(8000, 100_000))
    model.fit(amounts(size(30, 300), model.n_features, model.n_outputs))
    return model


@builder
def mlp():
    sizes = [size(1, 130), *(size(2, 70) for _ in range(random.randrange(3))), size(1, 12)]
    return fitted(cf.MLP(sizes, standardize=random.random() < 0.7))


@builder
def activations():
    kinds = [cf.LeakyReLU, cf.Sigmoid, cf.Tanh, cf.GELU, cf.Softmax, cf.ReLU, cf.ReLU6, cf.HardSwish]
    inputs, width = size(1, 8), size(2, 60)
    return network([cf.Dense(inputs, width), *(kind() for kind in random.sample(kinds, 3))], (inputs,))


@builder
def regression():
    model = fitted(cf.MLP([size(1, 20), size(2, 20), size(1, 30)]))
    model.classes = None
    return model


@builder
def cnn1d():
    shape, filters = (size(1, 6), size(24, 130)), (size(2, 10), size(2, 16))
    return fitted(cf.CNN1D(*shape, size(2, 8), filters, (size(2, 7), size(2, 3)), size(1, 3), size(4, 32)))


@builder
def padded():
    channels, out = size(1, 4), size(1, 9)
    conv = cf.Conv1D(channels, out, size(2, 7), size(1, 3), size(1, 2))
    return network([conv, cf.ReLU(), cf.BatchNorm1D(out), cf.AvgPool1D(size(1, 3))], (channels, size(16, 90)))


@builder
def cnn2d():
    channels, out = size(1, 3), size(1, 9)
    conv = cf.Conv2D(channels, out, size(1, 4), size(1, 2), random.randrange(2))
    layers = [conv, cf.BatchNorm2D(out), cf.ReLU(), cf.MaxPool2D(size(2, 3)), cf.GlobalAvgPool()]
    return network(layers[: random.randint(4, 5)], (channels, size(10, 20), size(10, 30)))


@builder
def attention():
    heads = size(1, 3)
    width = heads * size(2, 8)
    return network([cf.Attention(width, heads), cf.LayerNorm(width)], (size(2, 12), width))


@builder
def recurrent():
    kind = random.choice((cf.GRUNetwork, cf.LSTMNetwork))
    return fitted(kind(size(1, 6), size(4, 130), size(2, 8), size(2, 32)))


@builder
def branches():
    channels, out = size(1, 4), size(2, 9)
    gated = cf.Multiply([[cf.Conv1D(channels, out, 2, dilation=2), cf.ELU()], cf.Conv1D(channels, out, 3)])
    return network([cf.Concat([gated, [cf.Slice(2, 8, 1), cf.SiLU()]])], (channels, 8))


@builder
def summary():
    return behind(cf.Features(size(1, 6), size(4, 500)))


@builder
def raw():
    return behind(cf.Raw(size(1, 6), size(2, 64)))


@builder
def spectrum():
    length = size(32, 2000)
    return behind(cf.Spectrum(size(1, 3), length, size(2, min(length // 4, 64))))


@builder
def mfcc():
    rate_hz = random.choice((4000, 8000, 16000))
    return behind(cf.MFCC(size(rate_hz // 10, rate_hz // 2), rate_hz))


@builder
def rocket():
    return behind(cf.MiniRocket(size(1, 6), size(9, 200), size(10, 200)))


@builder
def spotter():
    rate_hz = random.choice((4000, 8000, 16000))
    return fitted(cf.Spotter.blank((1, size(rate_hz // 8, rate_hz // 2)), 2, None, rate_hz=rate_hz))


def channel_count():
    """Published networks have multiples of 8, for which the vector code has ways of its own."""
    return random.choice((size(1, 20), 8 * size(1, 5), 16 * size(1, 4)))


def quantized(model):
    return cf.quantize(model, labelled(4, model.input_shape, 2))


@builder
def separable():
    channels, out = size(1, 4), size(2, 12)
    inner = [cf.DepthwiseConv2D(out, 3, 1, 1), cf.ReLU6(), cf.Conv2D(out, out, 1)]
    return network([cf.Conv2D(channels, out, 3), cf.Residual(inner)], (channels, size(4, 12), size(4, 12)))


@builder
def int8_dense():
    sizes = [size(2, 300), *(size(2, 70) for _ in range(size(1, 2))), size(2, 12)]
    return quantized(fitted(cf.MLP(sizes, random.choice(("relu", "relu", "tanh")))))


@builder
def int8_signal():
    channels, inner, out = size(1, 6), channel_count(), channel_count()
    layers = [cf.Conv1D(channels, inner, size(2, 7), size(1, 2)), cf.ReLU(), cf.MaxPool1D(size(2, 3))]
    layers += [cf.DepthwiseConv1D(inner, random.choice((2, 3, 5, 9, 33, 45)), 1, "same")]
    layers += [cf.Conv1D(inner, out, size(1, 3), 1, random.randrange(2)), cf.AvgPool1D(size(1, 2))]
    return quantized(network(layers, (channels, size(40, 80))))


@builder
def int8_image():
    channels, inner, out = size(1, 3), channel_count(), channel_count()
    block = [cf.DepthwiseConv2D(inner, 3, 1, 1), cf.ReLU6(), cf.Conv2D(inner, inner, 1)]
    layers = [cf.Conv2D(channels, inner, size(2, 4), size(1, 2), 1), cf.ReLU(), cf.Residual(block)]
    layers += [random.choice((cf.MaxPool2D, cf.AvgPool2D))(2), cf.Conv2D(inner, out, size(1, 3), 1, 1)]
    return quantized(network([*layers, cf.GlobalAvgPool()], (channels, size(5, 10), size(5, 12))))


@builder
def backbone():
    return behind(random.choice((cnn1d, int8_signal))().backbone())


@builder
def microfrontend():
    return behind(cf.Microfrontend(size(480, 8000), 16000, 480, size(160, 320), size(20, 40)))


@builder
def keyword_mfcc():
    return behind(cf.KeywordMFCC(size(480, 8000), 16000, 480, size(160, 320), size(8, 13)))


@builder
def grid():
    side, classes = size(4, 24), size(2, 6)
    layers = [cf.Conv2D(3, classes, 2, 2), cf.ChannelsLast(), cf.Softmax()]
    network = cf.Sequential(layers, (3, 2 * side, 2 * side))
    return cf.CellGrid((side, side, classes), cf.Backbone(network, True))


def with_state(steps, width, features=None):
    length = steps + size(1, 20)
    layers = [cf.Reshape(steps, width), DelayLine(length, -2, 0.0), cf.Flatten(), cf.Dense(length * width, 3)]
    return cf.Sequential(layers, (steps * width,), features=features)


@builder
def streaming():
    return cf.Streaming(with_state(size(1, 4), size(8, 40)))


@builder
def detector():
    ear = cf.Microfrontend(800, 16000, 480, 160, size(20, 40))
    return cf.Detector(with_state(3, ear.width, ear), 0.9, 5, 3, 34)


def built(name, seed):
    """Made with machine code, which trains far sooner than Python does."""
    random.seed(f"{name} {seed}")
    with metered():
        return BUILDERS[name]()


def counted(model, target="xtensawin"):
    """The operations of `predict`, and QEMU's count of them."""
    operations = model.record_answer("predict" if model.classes else "scores")
    # How far a sample goes down a tree depends on the sample.
    rounds, mean = 8 if model.kind == "forest" else 1, Trace(0, operations=[Cost() for _ in operations])
    for _ in range(rounds):
        sample = values(math.prod(model.input_shape))
        one = trace(firmware_image(target), operations, sample, values(model.n_outputs))
        for total, part in zip((mean.entry, *mean.operations), (one.entry, *one.operations), strict=True):
            total.add(part, 1 / rounds)
    return operations, mean

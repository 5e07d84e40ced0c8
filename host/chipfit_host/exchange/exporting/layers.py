"""Each layer as graph operations."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import chipfit as cf
from chipfit.int8.layers import Int8Activation, Int8Branch, Int8Residual
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.exporting import int8
from chipfit_host.exchange.exporting.writer import Writer
from chipfit_host.exchange.internals import ONNX_GATES, Rescale, Tracer, values_of


def write_network(graph: Writer, x: str, network: cf.Sequential) -> str:
    network.require_scaling()
    tracer = Tracer(network.shape)
    x = _write_layers(graph, x, network.layers, tracer)
    return graph.add("Flatten", x) if len(tracer.shape) > 1 else x


def _write_layers(graph: Writer, x: str, layers: Sequence[cf.Layer], tracer: Tracer) -> str:
    for layer in layers:
        # By exact type, since a subclass may compute anything.
        if type(layer) not in _WRITERS:
            raise own_layer(type(layer).__name__)
        x = _WRITERS[type(layer)](graph, x, layer, tracer)
        tracer.through(layer)
    return x


def own_layer(name: str) -> ChipfitError:
    return ChipfitError(f"it has a layer of your own, {name}, and only chipfit's layers have an ONNX form.")


def _per_channel(values: np.ndarray, given: Tracer) -> np.ndarray:
    return values.reshape(-1, *[1] * (len(given.shape) - 1))


def _linear(graph: Writer, x: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
    y = graph.add("MatMul", x, weight.T)
    return y if bias is None else graph.add("Add", y, bias)


def _dense(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    if len(given.shape) == 1:
        return graph.add("Gemm", x, *values_of(layer), transB=1)
    return _linear(graph, x, *values_of(layer))


def _standardize(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    mean, factor = (_per_channel(values, given) for values in values_of(layer))
    z = graph.add("Mul", graph.add("Sub", x, mean), factor)
    return write_tails(graph, z, *layer.settings) if layer.settings else z


def write_tails(graph: Writer, z: str, start: float) -> str:
    """z up to `start`, and start + ln(|z| - start + 1) with its sign beyond."""
    within = graph.add("Clip", z, -start, start)
    beyond = graph.add("Sub", z, within)
    size = graph.add("Log", graph.add("Add", graph.add("Abs", beyond), 1.0))
    return graph.add("Add", within, graph.add("Mul", graph.add("Sign", beyond), size))


def _rescale(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    mean, deviation = values_of(layer)
    return graph.add("Add", graph.add("Mul", x, deviation), mean)


def _gelu(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    twice_cdf = graph.add("Add", graph.add("Erf", graph.add("Div", x, math.sqrt(2))), 1.0)
    return graph.add("Mul", graph.add("Mul", x, twice_cdf), 0.5)


def _conv(graph: Writer, x: str, layer: cf.Conv1D | cf.DepthwiseConv1D, given: Tracer) -> str:
    return graph.add("Conv", x, *values_of(layer), group=layer.groups, **graph.window(layer, given.shape[1:]))


def _max_pool(graph: Writer, x: str, layer: cf.MaxPool1D, given: Tracer) -> str:
    return graph.add("MaxPool", x, **graph.window(layer, given.shape[1:]))


def _avg_pool(graph: Writer, x: str, layer: cf.AvgPool1D, given: Tracer) -> str:
    return graph.add("AveragePool", x, **graph.window(layer, given.shape[1:]))


def _global_avg_pool(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    axes = [1] if given.pools_tokens else list(range(2, len(given.shape) + 1))
    return graph.add("ReduceMean", x, axes=axes, keepdims=0)


def _batch_norm(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    gain, shift, mean, variance = values_of(layer)
    _, eps, momentum = layer.settings
    # A runtime folds the mean into the shift, which loses the digits of values far from zero.
    centred = graph.add("Sub", x, _per_channel(mean, given))
    statistics = np.zeros_like(mean), variance
    return graph.add(
        "BatchNormalization", centred, gain, shift, *statistics, epsilon=eps, momentum=1 - momentum
    )


def _layer_norm(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    return graph.add("LayerNormalization", x, *values_of(layer), axis=-1, epsilon=layer.settings[1])


def _transpose(graph: Writer, x: str, layer: cf.ChannelsFirst, given: Tracer) -> str:
    axes = list(range(1, len(given.shape) + 1))
    return graph.add("Transpose", x, perm=[0, *axes[layer.cut :], *axes[: layer.cut]])


def _residual(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    return graph.add("Add", *(_write_layers(graph, x, branch, given.fork()) for branch in layer.settings[:2]))


def _axis(layer: cf.Layer, given: Tracer) -> int:
    """That of a batch along which a Concat, a Multiply or a Slice works."""
    axis = layer.settings[-1]
    return 1 + (int(given.pools_tokens) if axis is None else axis % len(given.shape))


def _branches(
    graph: Writer, x: str, layer: cf.Concat | cf.Multiply, given: Tracer
) -> tuple[list[str], list[Tracer]]:
    tracers = [given.fork() for _ in layer.branches]
    return [_write_layers(graph, x, *pair) for pair in zip(layer.branches, tracers, strict=True)], tracers


def _concat(graph: Writer, x: str, layer: cf.Concat, given: Tracer) -> str:
    results, tracers = _branches(graph, x, layer, given)
    return graph.add("Concat", *results, axis=_axis(layer, tracers[0]))


def _multiply(graph: Writer, x: str, layer: cf.Multiply, given: Tracer) -> str:
    (y, *factors), (main, *others) = _branches(graph, x, layer, given)
    sizes = [0, *(size if axis == _axis(layer, main) else 1 for axis, size in enumerate(main.shape, 1))]
    for factor, other in zip(factors, others, strict=True):
        y = graph.add("Mul", y, factor if other.shape == main.shape else graph.add("Reshape", factor, sizes))
    return y


def _slice(graph: Writer, x: str, layer: cf.Slice, given: Tracer) -> str:
    return graph.add("Slice", x, layer.settings[:1], layer.settings[1:2], [_axis(layer, given)])


def _recurrent(graph: Writer, x: str, layer: cf.RNN, given: Tracer) -> str:
    *_, activation, clip = layer.settings
    # A cell grows by less than 1 a step, unless it has a ReLU.
    is_tokens = layer.reads_tokens(given.shape, given.pools_tokens)
    if clip is not None and (clip < given.shape[1 - is_tokens] or activation == "relu"):
        raise ChipfitError(f"its LSTM keeps its cell within {clip:g}, as .tflite files do, and ONNX cannot.")
    weight, state_weight, *biases = (
        values.reshape(layer.n_gates, -1)[ONNX_GATES[layer.n_gates]].reshape(1, *values.shape)
        for values in values_of(layer)
    )
    squash = activation.title()
    settings = {
        "hidden_size": layer.hidden,
        "direction": "reverse" if layer.reverse else "forward",
        "activations": {1: [squash], 3: ["Sigmoid", squash], 4: ["Sigmoid", squash, squash]}[layer.n_gates],
    } | ({"linear_before_reset": 1} if isinstance(layer, cf.GRU) else {})
    steps = graph.add("Transpose", x, perm=[1, 0, 2] if is_tokens else [2, 0, 1])
    states = graph.add(type(layer).__name__, steps, weight, state_weight, np.hstack(biases), **settings)
    if layer.sequence:
        return graph.add("Transpose", graph.add("Squeeze", states, [1]), perm=[1, 0, 2])
    return graph.add("Squeeze", graph.second_result(), [0])


def _int8_residual(graph: Writer, x: str, layer: Int8Residual, given: Tracer) -> str:
    return int8.rounded(graph, _residual(graph, x, layer, given), layer)


def _int8_activation(graph: Writer, x: str, layer: Int8Activation, given: Tracer) -> str:
    name, settings, _ = layer.settings
    if name:
        x = _write_layers(graph, x, [_ACTIVATIONS[name](*settings)], Tracer(given.shape))
    return int8.rounded(graph, x, layer)


def write_attention(graph: Writer, x: str, layer: cf.Layer, given: Tracer) -> str:
    (embed, heads), tokens = layer.settings, given.shape[0]
    width = embed // heads
    weight, bias, *projection = values_of(layer)

    def by_head(part: int, order: list[int]) -> str:
        rows = slice(part * embed, (part + 1) * embed)
        split = graph.add("Reshape", _linear(graph, x, weight[rows], bias[rows]), [0, tokens, heads, width])
        return graph.add("Transpose", split, perm=order)

    queries, keys, values = by_head(0, [0, 2, 1, 3]), by_head(1, [0, 2, 3, 1]), by_head(2, [0, 2, 1, 3])
    scores = graph.add("Mul", graph.add("MatMul", queries, keys), 1 / math.sqrt(width))
    mixed = graph.add("MatMul", graph.add("Softmax", scores, axis=-1), values)
    joined = graph.add("Reshape", graph.add("Transpose", mixed, perm=[0, 2, 1, 3]), [0, tokens, embed])
    return _linear(graph, joined, *projection)


_WRITERS: dict[type, Callable[[Writer, str, Any, Tracer], str]] = {
    cf.Dense: _dense,
    cf.Standardize: _standardize,
    Rescale: _rescale,
    cf.ReLU: lambda graph, x, *_: graph.add("Relu", x),
    cf.LeakyReLU: lambda graph, x, layer, _: graph.add("LeakyRelu", x, alpha=layer.settings[0]),
    cf.Sigmoid: lambda graph, x, *_: graph.add("Sigmoid", x),
    cf.Tanh: lambda graph, x, *_: graph.add("Tanh", x),
    cf.GELU: _gelu,
    cf.ELU: lambda graph, x, layer, _: graph.add("Elu", x, alpha=layer.settings[0]),
    cf.SiLU: lambda graph, x, *_: graph.add("Mul", x, graph.add("Sigmoid", x)),
    cf.ReLU6: lambda graph, x, *_: graph.add("Clip", x, 0.0, 6.0),
    cf.HardSwish: lambda graph, x, *_: graph.add("HardSwish", x),
    cf.Softmax: lambda graph, x, *_: graph.add("Softmax", x, axis=-1),
    cf.Dropout: lambda graph, x, layer, _: graph.add("Dropout", x, layer.settings[0]),
    cf.Flatten: lambda graph, x, *_: graph.add("Flatten", x),
    cf.Reshape: lambda graph, x, layer, _: graph.add("Reshape", x, [0, *layer.settings]),
    cf.Conv1D: _conv,
    cf.Conv2D: _conv,
    cf.DepthwiseConv1D: _conv,
    cf.DepthwiseConv2D: _conv,
    cf.ChannelsFirst: _transpose,
    cf.ChannelsLast: _transpose,
    cf.Residual: _residual,
    cf.Concat: _concat,
    cf.Multiply: _multiply,
    cf.Slice: _slice,
    **dict.fromkeys((cf.RNN, cf.GRU, cf.LSTM), _recurrent),
    cf.MaxPool1D: _max_pool,
    cf.MaxPool2D: _max_pool,
    cf.AvgPool1D: _avg_pool,
    cf.AvgPool2D: _avg_pool,
    cf.GlobalAvgPool: _global_avg_pool,
    cf.BatchNorm1D: _batch_norm,
    cf.BatchNorm2D: _batch_norm,
    cf.LayerNorm: _layer_norm,
    cf.Attention: write_attention,
    Int8Residual: _int8_residual,
    Int8Branch: lambda graph, x, layer, given: _write_layers(graph, x, layer.settings[0], given.fork()),
    Int8Activation: _int8_activation,
    **int8.WRITERS,
}
_ACTIVATIONS = {kind.__name__: kind for kind in _WRITERS}

"""Each layer as graph operations."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import chipfit as cf
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.exporting.writer import Writer
from chipfit_host.exchange.internals import Rescale, Shape, Tracer, values_of


def write_layers(graph: Writer, x: str, layers: Sequence[Any], shape: Shape) -> None:
    tracer = Tracer(shape)
    for layer in layers:
        # By exact type, since a subclass may compute anything.
        if type(layer) not in _WRITERS:
            raise own_layer(type(layer).__name__)
        x = _WRITERS[type(layer)](graph, x, layer, tracer)
        tracer.through(layer)
    if len(tracer.shape) > 1:
        graph.add("Flatten", x)


def own_layer(name: str) -> ChipfitError:
    return ChipfitError(f"it has a layer of your own, {name}, and only chipfit's layers have an ONNX form.")


def _per_channel(values: np.ndarray, given: Tracer) -> np.ndarray:
    return values.reshape(-1, *[1] * (len(given.shape) - 1))


def _linear(graph: Writer, x: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
    y = graph.add("MatMul", x, weight.T)
    return y if bias is None else graph.add("Add", y, bias)


def _dense(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    if len(given.shape) == 1:
        return graph.add("Gemm", x, *values_of(layer), transB=1)
    return _linear(graph, x, *values_of(layer))


def _standardize(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    mean, factor = (_per_channel(values, given) for values in values_of(layer))
    return graph.add("Mul", graph.add("Sub", x, mean), factor)


def _rescale(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    mean, deviation = values_of(layer)
    return graph.add("Add", graph.add("Mul", x, deviation), mean)


def _gelu(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    twice_cdf = graph.add("Add", graph.add("Erf", graph.add("Div", x, math.sqrt(2))), 1.0)
    return graph.add("Mul", graph.add("Mul", x, twice_cdf), 0.5)


def _window(layer: Any) -> dict[str, Shape]:
    return {"kernel_shape": layer.kernel[-layer.dimensions :], "strides": layer.stride[-layer.dimensions :]}


def _conv(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    pads = layer.padding[-layer.dimensions :] * 2
    return graph.add("Conv", x, *values_of(layer), pads=pads, **_window(layer))


def _max_pool(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    return graph.add("MaxPool", x, **_window(layer))


def _avg_pool(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    return graph.add("AveragePool", x, **_window(layer))


def _global_avg_pool(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    axes = [1] if given.pools_tokens else list(range(2, len(given.shape) + 1))
    return graph.add("ReduceMean", x, axes=axes, keepdims=0)


def _batch_norm(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    gain, shift, mean, variance = values_of(layer)
    _, eps, momentum = layer.settings
    # A runtime folds the mean into the shift, which loses the digits of values far from zero.
    centred = graph.add("Sub", x, _per_channel(mean, given))
    statistics = np.zeros_like(mean), variance
    return graph.add(
        "BatchNormalization", centred, gain, shift, *statistics, epsilon=eps, momentum=1 - momentum
    )


def _layer_norm(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
    return graph.add("LayerNormalization", x, *values_of(layer), axis=-1, epsilon=layer.settings[1])


def write_attention(graph: Writer, x: str, layer: Any, given: Tracer) -> str:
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
    cf.Softmax: lambda graph, x, *_: graph.add("Softmax", x, axis=-1),
    cf.Dropout: lambda graph, x, layer, _: graph.add("Dropout", x, layer.settings[0]),
    cf.Flatten: lambda graph, x, *_: graph.add("Flatten", x),
    cf.Reshape: lambda graph, x, layer, _: graph.add("Reshape", x, [0, *layer.settings]),
    cf.Conv1D: _conv,
    cf.Conv2D: _conv,
    cf.MaxPool1D: _max_pool,
    cf.MaxPool2D: _max_pool,
    cf.AvgPool1D: _avg_pool,
    cf.AvgPool2D: _avg_pool,
    cf.GlobalAvgPool: _global_avg_pool,
    cf.BatchNorm1D: _batch_norm,
    cf.BatchNorm2D: _batch_norm,
    cf.LayerNorm: _layer_norm,
    cf.Attention: write_attention,
}

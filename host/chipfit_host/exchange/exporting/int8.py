"""Int8 layers as graph operations: the float ones, between pairs of QuantizeLinear and DequantizeLinear."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chipfit.int8 import layers as int8
from chipfit.layers.shapes import Sliding
from chipfit_host.exchange.exporting.writer import Writer
from chipfit_host.exchange.internals import Tracer

_Weighted = int8.Int8Conv | int8.Int8Depthwise


def rounded(graph: Writer, x: str, layer: int8.Int8Layer) -> str:
    """On the grid of a layer's result, and within its bounds."""
    (scale, zero), (low, high) = layer.grid, layer.bounds
    if high < 127:
        x = graph.add("Clip", x, 0.0, 6.0)
    elif low > -128:
        x = graph.add("Relu", x)
    return _on_grid(graph, x, scale, zero)


def _unsigned(values: ArrayLike) -> np.ndarray:
    """On x86 without VNNI, onnxruntime's products with signed weights saturate. Unsigned ones do not."""
    return (np.asarray(values, int) + 128).astype(np.uint8)


def _on_grid(graph: Writer, x: str, scale: float, zero: int) -> str:
    grid = graph.constant(scale), graph.constant(_unsigned(zero))
    return graph.add("DequantizeLinear", graph.add("QuantizeLinear", x, *grid), *grid)


def _quantize(graph: Writer, x: str, layer: int8.Quantize, given: Tracer) -> str:
    _, channels, is_planar, (scale, _) = layer.settings
    shape = given.shape
    if is_planar and 1 < channels < math.prod(shape):
        if shape[0] != channels:
            x, shape = graph.add("Reshape", x, [0, channels, -1]), (channels, math.prod(shape) // channels)
        x, shape = _channels_last(graph, x, len(shape)), (*shape[1:], channels)
    if shape != layer.shape:
        x = graph.add("Reshape", x, [0, *layer.shape])
    means, factors = np.reshape(layer.arrays, (2, *layer.shape) if channels == math.prod(shape) else (2, -1))
    if means.any() or not np.allclose(factors * scale, 1, 1e-6):
        x = graph.add("Mul", graph.add("Sub", x, means), factors * scale)
    return rounded(graph, x, layer)


def _channels_first(graph: Writer, x: str, axes: int) -> str:
    return graph.add("Transpose", x, perm=[0, axes, *range(1, axes)]) if axes > 1 else x


def _channels_last(graph: Writer, x: str, axes: int) -> str:
    return graph.add("Transpose", x, perm=[0, *range(2, axes + 1), 1]) if axes > 1 else x


def _operands(
    graph: Writer, layer: _Weighted, given: Tracer, weights: np.ndarray, axis: int = 0
) -> list[str]:
    _, biases, multipliers, shifts = map(np.array, layer.arrays)
    steps = np.maximum(np.ldexp(multipliers, shifts - 31) * layer.grid[0], 1e-30)
    return [
        graph.add(
            "DequantizeLinear", _unsigned(weights), steps / given.grid[0], _unsigned(0 * shifts), axis=axis
        ),
        graph.add("DequantizeLinear", biases, steps, axis=0),
    ]


def _rows(layer: _Weighted) -> np.ndarray:
    """Each output's weights, without the padding."""
    row_step, count, step = layer.walk
    return np.array(layer.arrays[0])[np.add.outer(np.arange(layer.c_out) * row_step, np.arange(count) * step)]


def _dense(graph: Writer, x: str, layer: _Weighted, given: Tracer) -> str:
    if len(given.shape) == 1:
        return rounded(
            graph, graph.add("Gemm", x, *_operands(graph, layer, given, _rows(layer)), transB=1), layer
        )
    weights, biases = _operands(graph, layer, given, _rows(layer).T, 1)
    return rounded(graph, graph.add("Add", graph.add("MatMul", x, weights), biases), layer)


def _windowed(
    graph: Writer, operator: str, x: str, layer: Sliding, given: Tracer, *more: str, **settings: int
) -> str:
    sizes = given.shape[:-1] or (1,)
    x = _channels_first(graph, x, len(given.shape)) if given.shape[:-1] else graph.add("Unsqueeze", x, [2])
    y = graph.add(operator, x, *more, **graph.window(layer, sizes), **settings)
    return _channels_last(graph, y, len(given.shape)) if given.shape[:-1] else graph.add("Flatten", y)


def _conv(graph: Writer, x: str, layer: _Weighted, given: Tracer) -> str:
    kernel = layer.kernel if len(given.shape) == 3 else layer.kernel[1:]
    weights = np.moveaxis(_rows(layer).reshape(layer.c_out, *kernel, -1), -1, 1)
    operands = _operands(graph, layer, given, weights)
    y = _windowed(graph, "Conv", x, layer, given, *operands, group=layer.c_in // weights.shape[1])
    return rounded(graph, y, layer)


def _pool(graph: Writer, x: str, layer: int8.Int8MaxPool, given: Tracer) -> str:
    operator = "AveragePool" if isinstance(layer, int8.Int8AvgPool) else "MaxPool"
    return _on_grid(graph, _windowed(graph, operator, x, layer, given), *given.grid)


def _mean(graph: Writer, x: str, layer: int8.Int8Mean, given: Tracer) -> str:
    return rounded(graph, graph.add("ReduceMean", x, axes=range(1, len(given.shape)), keepdims=0), layer)


WRITERS: dict[type, Callable[[Writer, str, Any, Tracer], str]] = {
    int8.Quantize: _quantize,
    int8.Dequantize: lambda graph, x, *_: x,
    int8.Int8Dense: _dense,
    int8.Int8Conv: _conv,
    int8.Int8Depthwise: _conv,
    int8.Int8MaxPool: _pool,
    int8.Int8AvgPool: _pool,
    int8.Int8Mean: _mean,
}

"""The shapes of two of MLPerf Tiny's int8 models. What they cost does not depend on their weights."""

from array import array
from collections.abc import Callable
from itertools import pairwise

from chipfit.int8.layers import (
    FULL_RANGE,
    Dequantize,
    Int8AvgPool,
    Int8Conv,
    Int8Dense,
    Int8Depthwise,
    Int8Residual,
    Quantize,
)
from chipfit.int8.model import Int8Network
from chipfit.layers.base import Layer
from chipfit.layers.shapes import Flatten

_GRID = (1.0, 0)
_Workload = tuple[Int8Network, array]
"""A network, and a sample for it."""


def _conv(c_in: int, c_out: int, kernel: int, stride: int = 1) -> Int8Conv:
    return Int8Conv(c_in, c_out, kernel, stride, "same", _GRID, FULL_RANGE)


def _network(side: int, body: list[Layer], last_side: int, channels: int, classes: int) -> Int8Network:
    shape = (side, side, 3)
    head = [Int8AvgPool(last_side, last_side, 0), Flatten(), Int8Dense(channels, classes, _GRID, FULL_RANGE)]
    model = Int8Network([Quantize(shape, 3, False, _GRID), *body, *head, Dequantize()], shape)
    for layer in model.int8_layers():
        layer.arrays = tuple(array(typecode, [0] * size) for size, typecode in layer.sizes)
    return model


def _resnet() -> _Workload:
    """ResNet-8, on 32x32 pixels as floats."""
    body: list[Layer] = [_conv(3, 16, 3)]
    for c_in, c_out, stride in ((16, 16, 1), (16, 32, 2), (32, 64, 2)):
        shortcut = [_conv(c_in, c_out, 1, stride)] if stride > 1 else []
        body.append(
            Int8Residual([_conv(c_in, c_out, 3, stride), _conv(c_out, c_out, 3)], shortcut, _GRID, FULL_RANGE)
        )
    model = _network(32, body, 8, 64, 10)
    return model, array("f", [0] * model.n_features)


def _visual_wake_words() -> _Workload:
    """MobileNet at a quarter of its width, on 96x96 pixels as bytes."""
    body: list[Layer] = [_conv(3, 8, 3, 2)]
    widths = (8, 16, 32, 32, 64, 64, 128, 128, 128, 128, 128, 128, 256, 256)
    for c_in, c_out in pairwise(widths):
        stride = 2 if 16 < c_out != c_in else 1
        body += [Int8Depthwise(c_in, 3, stride, "same", _GRID, FULL_RANGE), _conv(c_in, c_out, 1)]
    model = _network(96, body, 3, 256, 2)
    return model, array("B", [0] * model.n_features)


NETWORKS: dict[str, Callable[[], _Workload]] = {"resnet": _resnet, "vww": _visual_wake_words}

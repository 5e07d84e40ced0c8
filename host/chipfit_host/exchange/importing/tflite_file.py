"""Reads .tflite into a graph. Each operator becomes the ONNX ones that mean the same."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np
import tflite

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.c_arrays import tflite_bytes
from chipfit_host.exchange.importing.graph import is_same_grid
from chipfit_host.exchange.importing.tflite_reader import (
    FUSED,
    RESHAPING,
    Operand,
    Operator,
    indices,
    present,
)
from chipfit_host.exchange.importing.tflite_sequences import SEQUENCE_READERS, SequenceReader

# LiteRT moves their bytes as they are, so their result must be on the grid of their input.
_KEEP_BYTES = (*RESHAPING, "TRANSPOSE", "PAD", "PADV2", "MAX_POOL_2D", "AVERAGE_POOL_2D")
# The schema also has TANH and SIGN_BIT, which LiteRT leaves out of these operators without a word.
_FUSED_ACTIVATIONS = ("RELU", "RELU6")
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]
# Those that need no options: the ONNX operator, and any inputs that it takes after the first.
_PLAIN: dict[str, tuple[str, *tuple[float, ...]]] = {
    "RELU": ("Relu",),
    "RELU6": ("Clip", 0.0, 6.0),
    "ELU": ("Elu",),
    "HARD_SWISH": ("HardSwish",),
    "LOGISTIC": ("Sigmoid",),
    "TANH": ("Tanh",),
    "LOG_SOFTMAX": ("LogSoftmax",),
    "QUANTIZE": ("Identity",),
    "DEQUANTIZE": ("Identity",),
}


class _WithActivation(Protocol):
    def FusedActivationFunction(self) -> int: ...


class TfliteGraph(SequenceReader):
    def __init__(self, source: Path) -> None:
        super().__init__(tflite_bytes(source))
        # By result, the operator that gave it.
        self._makers: dict[str, Operator] = {}
        inputs = indices(self._graph.InputsAsNumpy())
        self.input, self.outputs = (
            self._name(inputs[0]),
            list(map(self._name, indices(self._graph.OutputsAsNumpy()))),
        )
        for index in inputs:
            sizes = [max(size, 0) for size in self._open_shape(index)]
            self._take_input(self._name(index), sizes, [size or "?" for size in sizes])
            self._note_grid(index, "its input")
        self._worked_out |= self.shapes
        self._read_graph()
        if len(inputs) > 1:
            titles = [(self._tensor(index).Name() or b"").decode(errors="replace") for index in inputs]
            self._join_in_one_sample(list(map(self._name, inputs)), titles)
        self._drop_unused()
        if not self.nodes:
            raise ChipfitError("it computes nothing from its input.")

    def _read(self, operator: Operator) -> None:
        if operator.kind in SEQUENCE_READERS:
            results = SEQUENCE_READERS[operator.kind](self, operator)
        elif operator.kind in _PLAIN:
            results = [self._plain(operator, operator.kind, self._operand(operator, 0))]
        elif operator.kind in _READERS:
            results = [_READERS[operator.kind](self, operator, self._operand(operator, 0))]
        else:
            raise operator.refusal(f"layer for the operator {operator.kind}")
        for index, result in zip(operator.outputs, results, strict=True):
            self._give(operator, index, result)
            self._makers[self._name(index)] = operator
            # A variant is a list of a loop's results.
            if isinstance(result, str) and self._type(index) != "VARIANT":
                self._note_grid(index, operator.title)
        taken, given = (self.grids.get(self._name(x[0])) for x in (operator.inputs, operator.outputs))
        if operator.kind in _KEEP_BYTES and taken and given and not is_same_grid(taken, given):
            raise operator.refusal(f"{operator.kind} that changes the scale or zero point")

    def _product(
        self, operator: Operator, kind: str, x: Operand, weights: np.ndarray, **attributes: object
    ) -> Operand:
        inputs, quantization = [x, weights], self._quantization(operator.inputs[1])
        if len(operator.inputs) > 2 and operator.inputs[2] >= 0:
            inputs.append(bias := self._values(operator, 2))
            if bias.dtype.kind == "i":
                # It has no scale of its own, and counts in steps of the sum.
                grid = present(self.grids.get(self._name(operator.inputs[0])), "scale for a bias")
                inputs[2] = bias * grid[0] * present(quantization, "scale for a bias").ScaleAsNumpy()
        result = self._apply(operator, kind, *inputs, **attributes)
        if quantization and isinstance(result, str):
            self.weight_scales[self.nodes[-1].inputs[1]] = np.asarray(quantization.ScaleAsNumpy())
        return result

    def _plain(self, operator: Operator, kind: str, x: Operand) -> Operand:
        return self._apply(operator, _PLAIN[kind][0], x, *_PLAIN[kind][1:])

    def _activated(self, operator: Operator, options: _WithActivation, x: Operand) -> Operand:
        kind = FUSED[options.FusedActivationFunction()]
        if kind not in ("NONE", *_FUSED_ACTIVATIONS):
            raise operator.refusal(f"fused activation {kind}")
        return x if kind == "NONE" else self._plain(operator, kind, x)

    def _transposed(self, operator: Operator, x: Operand, order: list[int]) -> Operand:
        return self._apply(operator, "Transpose", x, perm=order)

    def _dense(self, operator: Operator, x: Operand) -> Operand:
        options, weights = operator.options(tflite.FullyConnectedOptions), self._values(operator, 1)
        if options.WeightsFormat():
            raise operator.refusal("shuffled weights")
        rows = self._apply(operator, "Reshape", x, [-1, weights.shape[1]])
        product = self._product(operator, "Gemm", rows, weights, transB=1)
        return self._activated(operator, options, self._reshape(operator, product))

    def _conv(self, operator: Operator, x: Operand, gaps: tuple[int, ...] = (1, 1)) -> Operand:
        is_depthwise = operator.kind == "DEPTHWISE_CONV_2D"
        options = operator.options(tflite.DepthwiseConv2DOptions if is_depthwise else tflite.Conv2DOptions)
        weights = self._values(operator, 1).transpose([3, 0, 1, 2] if is_depthwise else _CHANNELS_FIRST)
        settings = _window(options) | {
            "group": self._shape(operator.inputs[0])[3] // weights.shape[1],
            "dilations": [gaps[0] * options.DilationHFactor(), gaps[1] * options.DilationWFactor()],
        }
        y = self._product(
            operator, "Conv", self._transposed(operator, x, _CHANNELS_FIRST), weights, **settings
        )
        return self._activated(operator, options, self._transposed(operator, y, _CHANNELS_LAST))

    def _spread(self, operator: Operator, x: Operand) -> Operand:
        """Refused, unless `_dilated` makes it needless."""
        return self._apply(operator, operator.kind, x)

    def _dilated(self, operator: Operator, x: Operand) -> Operand:
        """TensorFlow may deal the places out to a batch, convolve that, and gather them again."""
        way = [operator]
        while way[-1].kind in (operator.kind, *RESHAPING, *_CONVOLUTIONS) and len(way) < 8:
            way.append(self._makers[self._name(way[-1].inputs[0])])
        first, convolutions, gaps = (
            way[-1],
            [x for x in way if x.kind in _CONVOLUTIONS],
            self._numbers(operator, 1),
        )
        if first.kind != "SPACE_TO_BATCH_ND" or len(convolutions) != 1 or self._numbers(first, 1) != gaps:
            raise operator.refusal(f"{operator.kind}, except around one convolution")
        pads = np.pad(self._values(first, 2) - self._values(operator, 2), ((1, 1), (0, 0)))
        x = self._apply(first, "Pad", self._operand(first, 0), pads.T.ravel())
        x = x if len(gaps) == 2 else self._apply(first, "Unsqueeze", x, axes=[1])
        return self._reshape(operator, self._conv(convolutions[0], x, (1, *gaps)[-2:]))

    def _concatenate(self, operator: Operator, x: Operand) -> Operand:
        options = operator.options(tflite.ConcatenationOptions)
        result = self._apply(operator, "Concat", *self._operands(operator), axis=options.Axis())
        return self._activated(operator, options, result)

    def _pool(self, operator: Operator, x: Operand) -> Operand:
        options = operator.options(tflite.Pool2DOptions)
        kind = "MaxPool" if operator.kind == "MAX_POOL_2D" else "AveragePool"
        settings = _window(options) | {"kernel_shape": [options.FilterHeight(), options.FilterWidth()]}
        y = self._apply(operator, kind, self._transposed(operator, x, _CHANNELS_FIRST), **settings)
        return self._activated(operator, options, self._transposed(operator, y, _CHANNELS_LAST))

    def _arithmetic(self, operator: Operator, x: Operand) -> Operand:
        kind = operator.kind.title()
        options = operator.options(getattr(tflite, f"{kind}Options"))
        result = self._apply(operator, kind, x, self._operand(operator, 1))
        return self._activated(operator, options, result)

    def _reshape(self, operator: Operator, x: Operand) -> Operand:
        sizes = np.array(self._open_shape(operator.outputs[0]), int)
        # With a batch of one, the last open axis takes all that is left.
        sizes[np.flatnonzero(sizes < 0)[:-1]] = 1
        return self._apply(operator, "Reshape", x, sizes)

    def _reduce(self, operator: Operator, x: Operand) -> Operand:
        kind = "ReduceMean" if operator.kind == "MEAN" else "ReduceMax"
        keeps = int(operator.options(tflite.ReducerOptions).KeepDims())
        return self._apply(operator, kind, x, self._values(operator, 1).ravel(), keepdims=keeps)

    def _pad(self, operator: Operator, x: Operand) -> Operand:
        value = [self._values(operator, 2)] if operator.kind == "PADV2" else []
        return self._apply(operator, "Pad", x, self._values(operator, 1).T.ravel(), *value)

    def _transpose(self, operator: Operator, x: Operand) -> Operand:
        return self._transposed(operator, x, indices(self._values(operator, 1)))

    def _softmax(self, operator: Operator, x: Operand) -> Operand:
        if (beta := operator.options(tflite.SoftmaxOptions).Beta()) != 1:
            x = self._apply(operator, "Mul", x, beta)
        return self._apply(operator, "Softmax", x, axis=-1)

    def _leaky_relu(self, operator: Operator, x: Operand) -> Operand:
        return self._apply(operator, "LeakyRelu", x, alpha=operator.options(tflite.LeakyReluOptions).Alpha())

    def _gelu(self, operator: Operator, x: Operand) -> Operand:
        form = b"tanh" if operator.options(tflite.GeluOptions).Approximate() else b"none"
        return self._apply(operator, "Gelu", x, approximate=form)


_READERS: dict[str, Callable[[TfliteGraph, Operator, Operand], Operand]] = {
    "FULLY_CONNECTED": TfliteGraph._dense,
    **dict.fromkeys(_CONVOLUTIONS, TfliteGraph._conv),
    "SPACE_TO_BATCH_ND": TfliteGraph._spread,
    "BATCH_TO_SPACE_ND": TfliteGraph._dilated,
    "CONCATENATION": TfliteGraph._concatenate,
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D"), TfliteGraph._pool),
    **dict.fromkeys(("ADD", "SUB", "MUL", "DIV"), TfliteGraph._arithmetic),
    **dict.fromkeys(RESHAPING, TfliteGraph._reshape),
    **dict.fromkeys(("MEAN", "REDUCE_MAX"), TfliteGraph._reduce),
    **dict.fromkeys(("PAD", "PADV2"), TfliteGraph._pad),
    "TRANSPOSE": TfliteGraph._transpose,
    "SOFTMAX": TfliteGraph._softmax,
    "LEAKY_RELU": TfliteGraph._leaky_relu,
    "GELU": TfliteGraph._gelu,
}


def _window(
    options: tflite.Conv2DOptions | tflite.DepthwiseConv2DOptions | tflite.Pool2DOptions,
) -> dict[str, object]:
    padding = {tflite.Padding.SAME: b"SAME", tflite.Padding.VALID: b"VALID"}[options.Padding()]
    return {"strides": [options.StrideH(), options.StrideW()], "auto_pad": padding}

"""Reads .tflite into a graph. Each operator becomes the ONNX ones that mean the same."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
import tflite
from flatbuffers.table import Table

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.graph import (
    ZERO_OFFSETS,
    Graph,
    is_same_grid,
    several_inputs,
    unsupported,
)
from chipfit_host.exchange.importing.limits import MOST_OPERATORS, check_count
from chipfit_host.exchange.internals import Shape


def _names_in(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if name.isupper()}


_TYPES = _names_in(tflite.TensorType)
_FUSED = _names_in(tflite.ActivationFunctionType)
_OPERATORS = _names_in(tflite.BuiltinOperator)
_CONSTANT_TYPES = ("FLOAT32", "FLOAT16", "INT8", "INT32", "INT64")
_RESHAPING = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
# LiteRT moves their bytes as they are, so their result must be on the grid of their input.
_KEEP_BYTES = (*_RESHAPING, "TRANSPOSE", "PAD", "PADV2", "MAX_POOL_2D", "AVERAGE_POOL_2D")
# The schema also has TANH and SIGN_BIT, which LiteRT leaves out of these operators without a word.
_FUSED_ACTIVATIONS = ("RELU", "RELU6")
# How many fields of each table of options are read here, or change nothing in real values. The schema only
# ever adds fields at the end, and a file that sets a later one is refused.
_KNOWN_FIELDS = {
    "AddOptions": 2,
    "Conv2DOptions": 7,
    "DepthwiseConv2DOptions": 7,
    "DivOptions": 1,
    "FullyConnectedOptions": 5,
    "GeluOptions": 1,
    "LeakyReluOptions": 1,
    "MulOptions": 1,
    "Pool2DOptions": 6,
    "ReducerOptions": 1,
    "SoftmaxOptions": 1,
    "SubOptions": 2,
}
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]
# Those that need no options: the ONNX operator, and any inputs that it takes after the first.
_PLAIN: dict[str, tuple[str, *tuple[float, ...]]] = {
    "RELU": ("Relu",),
    "RELU6": ("Clip", 0.0, 6.0),
    "HARD_SWISH": ("HardSwish",),
    "LOGISTIC": ("Sigmoid",),
    "TANH": ("Tanh",),
    "LOG_SOFTMAX": ("LogSoftmax",),
    "QUANTIZE": ("Identity",),
    "DEQUANTIZE": ("Identity",),
}


class _Table(Protocol):
    def Init(self, buf: bytes | bytearray, pos: int) -> None: ...


class _WithActivation(Protocol):
    def FusedActivationFunction(self) -> int: ...


# The name of a result that depends on the sample; or else its values.
Operand = str | np.ndarray
_Options = TypeVar("_Options", bound=_Table)
_Part = TypeVar("_Part")


@dataclass
class Operator:
    source: tflite.Operator
    kind: str
    # Tensors, by their index. One that is left out is -1.
    inputs: list[int]
    outputs: list[int]
    title: str

    def options(self, kind: type[_Options]) -> _Options:
        """Its table of options, or one with the defaults."""
        options, table = kind(), self.source.BuiltinOptions()
        if table and self.source.BuiltinOptionsType() != getattr(tflite.BuiltinOptions, kind.__name__):
            raise ValueError(f"the options of its {self.title} are those of another operator")
        if table and (later := _fields_set(table, _KNOWN_FIELDS[kind.__name__])):
            raise self.refusal(f"{self.kind} with field {later[0] + 1} of its {kind.__name__} set")
        options.Init(*((table.Bytes, table.Pos) if table else (b"\4\0\4\0\4\0\0\0", 4)))
        return options

    def refusal(self, what: str) -> ChipfitError:
        return unsupported(what, self.title)


class TfliteGraph(Graph):
    def __init__(self, source: Path) -> None:
        super().__init__()
        self._content = source.read_bytes()
        self._file = tflite.Model.GetRootAs(self._content)
        self._main = _present(self._file.Subgraphs(0), "graph")
        check_count("operators", self._main.OperatorsLength(), MOST_OPERATORS)
        inputs, outputs = _indices(self._main.InputsAsNumpy()), _indices(self._main.OutputsAsNumpy())
        if len(inputs) > 1:
            raise several_inputs(list(map(self._name, inputs)))
        self.input, self.outputs = self._name(inputs[0]), list(map(self._name, outputs))
        # Constants that an operator only converts to floats.
        self._stored_as: dict[int, int] = {}
        operators = list(map(self._operator, range(self._main.OperatorsLength())))
        self._read_input(inputs[0])
        for operator in _needed(operators, outputs):
            if any(self._name(x) in self._flowing for x in operator.inputs):
                self._read(operator)
            elif operator.kind == "DEQUANTIZE":
                self._stored_as[operator.outputs[0]] = operator.inputs[0]
        if not self.nodes:
            raise ChipfitError("it computes nothing from its input.")

    def _tensor(self, index: int) -> tflite.Tensor:
        if not 0 <= index < self._main.TensorsLength():
            raise IndexError(f"there is no tensor {index}")
        return _present(self._main.Tensors(index), "tensors")

    def _name(self, index: int) -> str:
        return f"tensor {index}"

    def _shape(self, index: int) -> Shape:
        return tuple(_indices(self._tensor(index).ShapeAsNumpy()))

    def _open_shape(self, index: int) -> Shape:
        """With -1 for a size that follows from the batch's."""
        return tuple(_indices(self._tensor(index).ShapeSignatureAsNumpy())) or self._shape(index)

    def _type(self, index: int) -> str:
        return _TYPES.get(self._tensor(index).Type(), "unknown")

    def _quantization(self, index: int) -> tflite.QuantizationParameters | None:
        """None for a tensor that has no scales."""
        quantization = self._tensor(index).Quantization()
        if quantization and quantization.DetailsType():
            raise unsupported("quantisation by blocks, or along several axes", self._name(index))
        return quantization if quantization and quantization.ScaleLength() else None

    def _operator(self, place: int) -> Operator:
        source = _present(self._main.Operators(place), "operators")
        code = _present(self._file.OperatorCodes(source.OpcodeIndex()), "operator codes")
        kind = _OPERATORS.get(code.BuiltinCode(), f"number {code.BuiltinCode()}")
        kind = (
            repr(_present(code.CustomCode(), "name for a custom operator")[:60])[1:]
            if kind == "CUSTOM"
            else kind
        )
        inputs, outputs = _indices(source.InputsAsNumpy()), _indices(source.OutputsAsNumpy())
        return Operator(source, kind, inputs, outputs, f"{kind}, operator {place}")

    def _read_input(self, index: int) -> None:
        sizes = [max(size, 0) for size in self._open_shape(index)]
        self._take_input(self._name(index), sizes, [size or "?" for size in sizes])
        self._note_grid(index, "its input")

    def _note_grid(self, index: int, title: str) -> None:
        kind, quantization = self._type(index).lower(), self._quantization(index)
        if kind in ZERO_OFFSETS and quantization and quantization.ScaleLength() == 1:
            zero = quantization.ZeroPoint(0) if quantization.ZeroPointLength() else 0
            self.grids[self._name(index)] = quantization.Scale(0), zero - ZERO_OFFSETS[kind]
        elif kind != "float32":
            raise unsupported(f"activations of type {kind}", title)

    def _read(self, operator: Operator) -> None:
        if operator.kind in _PLAIN:
            result = self._plain(operator, operator.kind, self._operand(operator, 0))
        elif operator.kind in _READERS:
            result = _READERS[operator.kind](self, operator, self._operand(operator, 0))
        else:
            raise operator.refusal(f"layer for the operator {operator.kind}")
        self._add(operator.title, "Identity", [result], self._name(operator.outputs[0]))
        self._note_grid(operator.outputs[0], operator.title)
        taken, given = (self.grids.get(self._name(x[0])) for x in (operator.inputs, operator.outputs))
        if operator.kind in _KEEP_BYTES and taken and given and not is_same_grid(taken, given):
            raise operator.refusal(f"{operator.kind} that changes the scale or zero point")

    def _operand(self, operator: Operator, place: int) -> Operand:
        name = self._name(operator.inputs[place])
        return name if name in self._flowing else self._values(operator, place)

    def _values(self, operator: Operator, place: int) -> np.ndarray:
        index = self._stored_as.get(operator.inputs[place], operator.inputs[place])
        tensor, kind, shape = self._tensor(index), self._type(index), self._shape(index)
        if kind == "UINT8":
            raise operator.refusal("uint8 weights, as TensorFlow 1 made them: convert the model to int8")
        if kind not in _CONSTANT_TYPES or tensor.Sparsity():
            raise operator.refusal(
                "sparse weights" if tensor.Sparsity() else f"weights of type {kind.lower()}"
            )
        content = self._stored_bytes(tensor)
        if not len(content):
            raise operator.refusal(f"{operator.kind} whose input {place + 1} is not a stored constant")
        self._allowance.take(shape)
        values = content.view(kind.lower()).reshape(shape)
        quantization = self._quantization(index)
        if kind == "INT8" and not quantization:
            raise operator.refusal("int8 weights without a scale")
        if "FLOAT" in kind or not quantization:
            return values
        along = [1] * len(shape)
        if quantization.ScaleLength() > 1:
            # Old converters give a bias the axis of its weights.
            along[quantization.QuantizedDimension() if len(shape) > 1 else 0] = -1
        zeros = np.reshape(
            quantization.ZeroPointAsNumpy(), along if quantization.ZeroPointLength() > 1 else ()
        )
        return (values - zeros.astype(np.float64)) * np.reshape(quantization.ScaleAsNumpy(), along)

    def _stored_bytes(self, tensor: tflite.Tensor) -> np.ndarray:
        """A large model keeps its weights after the FlatBuffer, at offsets from the start of the file."""
        buffer = _present(self._file.Buffers(tensor.Buffer()), "buffers")
        # The schema takes an offset of 1 as a placeholder.
        if buffer.Offset() > 1:
            return np.frombuffer(self._content, np.uint8, buffer.Size(), buffer.Offset())
        return np.asarray(buffer.DataAsNumpy() if buffer.DataLength() else [])

    def _product(
        self, operator: Operator, kind: str, x: Operand, weights: np.ndarray, **attributes: object
    ) -> str:
        inputs, quantization = [x, weights], self._quantization(operator.inputs[1])
        if len(operator.inputs) > 2 and operator.inputs[2] >= 0:
            inputs.append(bias := self._values(operator, 2))
            if bias.dtype.kind == "i":
                # It has no scale of its own, and counts in steps of the sum.
                grid = _present(self.grids.get(self._name(operator.inputs[0])), "scale for a bias")
                inputs[2] = bias * grid[0] * _present(quantization, "scale for a bias").ScaleAsNumpy()
        result = self._add(operator.title, kind, inputs, **attributes)
        if quantization:
            self.weight_scales[self.nodes[-1].inputs[1]] = np.asarray(quantization.ScaleAsNumpy())
        return result

    def _plain(self, operator: Operator, kind: str, x: Operand) -> str:
        return self._add(operator.title, _PLAIN[kind][0], [x, *_PLAIN[kind][1:]])

    def _activated(self, operator: Operator, options: _WithActivation, x: str) -> str:
        kind = _FUSED[options.FusedActivationFunction()]
        if kind not in ("NONE", *_FUSED_ACTIVATIONS):
            raise operator.refusal(f"fused activation {kind}")
        return x if kind == "NONE" else self._plain(operator, kind, x)

    def _transposed(self, operator: Operator, x: Operand, order: list[int]) -> str:
        return self._add(operator.title, "Transpose", [x], perm=order)

    def _dense(self, operator: Operator, x: Operand) -> str:
        options, weights = operator.options(tflite.FullyConnectedOptions), self._values(operator, 1)
        if options.WeightsFormat():
            raise operator.refusal("shuffled weights")
        rows = self._add(operator.title, "Reshape", [x, [-1, weights.shape[1]]])
        product = self._product(operator, "Gemm", rows, weights, transB=1)
        return self._activated(operator, options, self._reshape(operator, product))

    def _conv(self, operator: Operator, x: Operand) -> str:
        is_depthwise = operator.kind == "DEPTHWISE_CONV_2D"
        options = operator.options(tflite.DepthwiseConv2DOptions if is_depthwise else tflite.Conv2DOptions)
        weights = self._values(operator, 1).transpose([3, 0, 1, 2] if is_depthwise else _CHANNELS_FIRST)
        settings = _window(options) | {
            "group": self._shape(operator.inputs[0])[3] // weights.shape[1],
            "dilations": [options.DilationHFactor(), options.DilationWFactor()],
        }
        y = self._product(
            operator, "Conv", self._transposed(operator, x, _CHANNELS_FIRST), weights, **settings
        )
        return self._activated(operator, options, self._transposed(operator, y, _CHANNELS_LAST))

    def _pool(self, operator: Operator, x: Operand) -> str:
        options = operator.options(tflite.Pool2DOptions)
        kind = "MaxPool" if operator.kind == "MAX_POOL_2D" else "AveragePool"
        settings = _window(options) | {"kernel_shape": [options.FilterHeight(), options.FilterWidth()]}
        y = self._add(operator.title, kind, [self._transposed(operator, x, _CHANNELS_FIRST)], **settings)
        return self._activated(operator, options, self._transposed(operator, y, _CHANNELS_LAST))

    def _arithmetic(self, operator: Operator, x: Operand) -> str:
        kind = operator.kind.title()
        options = operator.options(getattr(tflite, f"{kind}Options"))
        result = self._add(operator.title, kind, [x, self._operand(operator, 1)])
        return self._activated(operator, options, result)

    def _reshape(self, operator: Operator, x: Operand) -> str:
        sizes = np.array(self._open_shape(operator.outputs[0]), int)
        # With a batch of one, the last open axis takes all that is left.
        sizes[np.flatnonzero(sizes < 0)[:-1]] = 1
        return self._add(operator.title, "Reshape", [x, sizes])

    def _reduce(self, operator: Operator, x: Operand) -> str:
        kind = "ReduceMean" if operator.kind == "MEAN" else "ReduceMax"
        keeps = int(operator.options(tflite.ReducerOptions).KeepDims())
        return self._add(operator.title, kind, [x, self._values(operator, 1).ravel()], keepdims=keeps)

    def _pad(self, operator: Operator, x: Operand) -> str:
        value = [self._values(operator, 2)] if operator.kind == "PADV2" else []
        return self._add(operator.title, "Pad", [x, self._values(operator, 1).T.ravel(), *value])

    def _transpose(self, operator: Operator, x: Operand) -> str:
        return self._transposed(operator, x, _indices(self._values(operator, 1)))

    def _softmax(self, operator: Operator, x: Operand) -> str:
        if (beta := operator.options(tflite.SoftmaxOptions).Beta()) != 1:
            x = self._add(operator.title, "Mul", [x, beta])
        return self._add(operator.title, "Softmax", [x], axis=-1)

    def _leaky_relu(self, operator: Operator, x: Operand) -> str:
        return self._add(
            operator.title, "LeakyRelu", [x], alpha=operator.options(tflite.LeakyReluOptions).Alpha()
        )

    def _gelu(self, operator: Operator, x: Operand) -> str:
        form = b"tanh" if operator.options(tflite.GeluOptions).Approximate() else b"none"
        return self._add(operator.title, "Gelu", [x], approximate=form)


_READERS: dict[str, Callable[[TfliteGraph, Operator, Operand], str]] = {
    "FULLY_CONNECTED": TfliteGraph._dense,
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), TfliteGraph._conv),
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D"), TfliteGraph._pool),
    **dict.fromkeys(("ADD", "SUB", "MUL", "DIV"), TfliteGraph._arithmetic),
    **dict.fromkeys(_RESHAPING, TfliteGraph._reshape),
    **dict.fromkeys(("MEAN", "REDUCE_MAX"), TfliteGraph._reduce),
    **dict.fromkeys(("PAD", "PADV2"), TfliteGraph._pad),
    "TRANSPOSE": TfliteGraph._transpose,
    "SOFTMAX": TfliteGraph._softmax,
    "LEAKY_RELU": TfliteGraph._leaky_relu,
    "GELU": TfliteGraph._gelu,
}


def _needed(operators: list[Operator], outputs: list[int]) -> list[Operator]:
    """The file gives the shape of every result, so what only computes a shape is not."""
    wanted, needed = set(outputs), []
    for operator in reversed(operators):
        if wanted.intersection(operator.outputs):
            wanted.update(operator.inputs[:1] if operator.kind in _RESHAPING else operator.inputs)
            needed.append(operator)
    return needed[::-1]


def _present(part: _Part | None, what: str) -> _Part:
    """The library gives None for a part that is left out."""
    if part is None:
        raise ValueError(f"it has no {what}")
    return part


def _fields_set(table: Table, first: int) -> list[int]:
    """The places of the fields that a table holds, from this place on. Its vtable has a 4-byte header."""
    vtable = table.Pos - struct.unpack_from("<i", table.Bytes, table.Pos)[0]
    count = struct.unpack_from("<H", table.Bytes, vtable)[0] // 2 - 2
    return [place for place in range(first, count) if table.Offset(4 + 2 * place)]


def _indices(vector: np.ndarray | int) -> list[int]:
    """The library gives 0 for a vector that is left out."""
    if not isinstance(vector, np.ndarray):
        return []
    check_count("axes or operands in one list", vector.size, 64)
    return vector.tolist()


def _window(
    options: tflite.Conv2DOptions | tflite.DepthwiseConv2DOptions | tflite.Pool2DOptions,
) -> dict[str, object]:
    padding = {tflite.Padding.SAME: b"SAME", tflite.Padding.VALID: b"VALID"}[options.Padding()]
    return {"strides": [options.StrideH(), options.StrideW()], "auto_pad": padding}

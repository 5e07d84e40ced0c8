"""What any operator of a .tflite file is read with: its options, its operands, and its results' names."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
import tflite
from flatbuffers.table import Table
from numpy.typing import ArrayLike

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.graph import MALFORMED, ZERO_OFFSETS, Graph, unsupported
from chipfit_host.exchange.importing.limits import MOST_OPERATORS, MOST_UNROLLED, Allowance, check_count
from chipfit_host.exchange.importing.meanings import ELEMENT_WISE, MOVING, joined, moved, shape_of
from chipfit_host.exchange.internals import Shape


def _names_in(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if name.isupper()}


_TYPES = _names_in(tflite.TensorType)
_OPERATORS = _names_in(tflite.BuiltinOperator)
FUSED = _names_in(tflite.ActivationFunctionType)
RESHAPING = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
_CONSTANT_TYPES = ("FLOAT32", "FLOAT16", "INT8", "INT32", "INT64")
# How many fields of each table of options are read here, or change nothing in real values. The schema only
# ever adds fields at the end, and a file that sets a later one is refused.
_KNOWN_FIELDS = {
    "AddOptions": 2,
    "CallOnceOptions": 1,
    "ConcatenationOptions": 2,
    "Conv2DOptions": 7,
    "DepthwiseConv2DOptions": 7,
    "DivOptions": 1,
    "FullyConnectedOptions": 5,
    "GatherOptions": 1,
    "GeluOptions": 1,
    "LeakyReluOptions": 1,
    "MulOptions": 1,
    "PackOptions": 2,
    "Pool2DOptions": 6,
    "ReducerOptions": 1,
    "SoftmaxOptions": 1,
    "SplitOptions": 1,
    "StridedSliceOptions": 5,
    "SubOptions": 2,
    "UnidirectionalSequenceLSTMOptions": 5,
    "UnpackOptions": 2,
    "VarHandleOptions": 2,
    "WhileOptions": 2,
}
# What may be done to constants. A loop counts and compares with these.
_FOLDED = ELEMENT_WISE | {"Less": np.less, "And": np.logical_and}


class _Table(Protocol):
    def Init(self, buf: bytes | bytearray, pos: int) -> None: ...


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


class TfliteReader(Graph):
    """A loop is read a round at a time, as if it were unrolled. What depends on no input is worked out."""

    def __init__(self, content: bytes) -> None:
        super().__init__()
        self._content = content
        self._file = tflite.Model.GetRootAs(content)
        # The graph that is being read; and, in a loop, words that tell it and its round from the others.
        self._graph = present(self._file.Subgraphs(0), "graph")
        self._where = self._round = ""
        self._stored: dict[tuple[str, int], np.ndarray] = {}
        # Shapes. The file leaves open how long a loop's list of results is.
        self._worked_out: dict[str, Shape] = {}
        self._operators: dict[str, list[Operator]] = {}
        self._unrolled, self._rounds = Allowance("operators in all rounds of its loops", MOST_UNROLLED), 0

    def _read(self, operator: Operator) -> None:
        raise NotImplementedError

    def _read_graph(self) -> None:
        if self._where not in self._operators:
            check_count("operators", count := self._graph.OperatorsLength(), MOST_OPERATORS)
            outputs = indices(self._graph.OutputsAsNumpy())
            self._operators[self._where] = _needed(list(map(self._operator, range(count))), outputs)
        self._unrolled.take([len(self._operators[self._where]) or 1])
        for operator in self._operators[self._where]:
            self._read(operator)

    def _call(self, caller: Operator, graph: int, operands: Sequence[Operand]) -> list[Operand]:
        """Reads another of the file's graphs, and gives its results."""
        outer, self._rounds = (self._graph, self._where, self._round), self._rounds + 1
        self._graph = present(self._file.Subgraphs(range(self._file.SubgraphsLength())[graph]), "graph")
        self._where, self._round = f" of graph {graph}, in a {caller.kind}", f" of round {self._rounds}"
        for index, operand in zip(indices(self._graph.InputsAsNumpy()), operands, strict=True):
            self._give(caller, index, operand)
        self._read_graph()
        ending = Operator(caller.source, caller.kind, indices(self._graph.OutputsAsNumpy()), [], caller.title)
        results = self._operands(ending)
        self._graph, self._where, self._round = outer
        return results

    def _give(self, operator: Operator, index: int, result: Operand) -> None:
        name = self._name(index)
        if not isinstance(result, str):
            self._constants[name] = result
            return
        self._add(operator.title, "Identity", [result], name)
        if result in self._worked_out:
            self._worked_out[name] = self._worked_out[result]
        elif self._open_shape(index).count(-1) < 2:
            # The one open size is the batch's.
            self._worked_out[name] = self._shape(index)

    def _apply(
        self, operator: Operator, kind: str, *operands: Operand | ArrayLike, **attributes: object
    ) -> Operand:
        """Adds a node; or, if nothing of it depends on the sample, gives its value."""
        name = self._add(operator.title, kind, operands, **attributes)
        node, shapes = (
            self.nodes[-1],
            [self._worked_out.get(x) if isinstance(x, str) else np.shape(x) for x in operands],
        )
        if self.flowing(node):
            # Reading the layers meets the same fault, and names it.
            with suppress(*MALFORMED):
                if None not in shapes and (shape := shape_of(self, node, shapes)) is not None:  # type: ignore
                    self._worked_out[name] = shape
            return name
        self._flowing.remove(self.nodes.pop().output)
        arrays = list(map(np.asarray, operands))
        if kind in MOVING and kind != "Concat":
            return moved(self, node, arrays[0])
        if kind not in ("Concat", "Gemm", *_FOLDED):
            raise operator.refusal(f"way to work out a constant by {operator.kind}")
        given = [x.shape for x in arrays]
        self._allowance.take(shape_of(self, node, given) or np.broadcast_shapes(*given))
        if kind == "Gemm":
            return arrays[0] @ arrays[1].T + sum(arrays[2:])
        return joined(node, arrays) if kind == "Concat" else np.asarray(_FOLDED[kind](*arrays))

    def _true_shape(self, operator: Operator) -> Shape:
        """That of its first operand, for a batch of one."""
        x = self._operand(operator, 0)
        if isinstance(x, str) and x not in self._worked_out:
            raise operator.refusal("way to work out a shape that the file leaves open")
        return self._worked_out[x] if isinstance(x, str) else x.shape

    def _tensor(self, index: int) -> tflite.Tensor:
        if not 0 <= index < self._graph.TensorsLength():
            raise IndexError(f"there is no tensor {index}")
        return present(self._graph.Tensors(index), "tensors")

    def _name(self, index: int) -> str:
        return f"tensor {index}{self._round}"

    def _shape(self, index: int) -> Shape:
        return tuple(indices(self._tensor(index).ShapeAsNumpy()))

    def _open_shape(self, index: int) -> Shape:
        """With -1 for a size that follows from the batch's."""
        return tuple(indices(self._tensor(index).ShapeSignatureAsNumpy())) or self._shape(index)

    def _type(self, index: int) -> str:
        return _TYPES.get(self._tensor(index).Type(), "unknown")

    def _quantization(self, index: int) -> tflite.QuantizationParameters | None:
        """None for a tensor that has no scales."""
        quantization = self._tensor(index).Quantization()
        if quantization and quantization.DetailsType():
            raise unsupported("quantisation by blocks, or along several axes", self._name(index))
        return quantization if quantization and quantization.ScaleLength() else None

    def _operator(self, place: int) -> Operator:
        source = present(self._graph.Operators(place), "operators")
        code = present(self._file.OperatorCodes(source.OpcodeIndex()), "operator codes")
        kind = _OPERATORS.get(code.BuiltinCode(), f"number {code.BuiltinCode()}")
        kind = (
            repr(present(code.CustomCode(), "name for a custom operator")[:60])[1:]
            if kind == "CUSTOM"
            else kind
        )
        inputs, outputs = (
            indices(x, MOST_OPERATORS) for x in (source.InputsAsNumpy(), source.OutputsAsNumpy())
        )
        return Operator(source, kind, inputs, outputs, f"{kind}, operator {place}{self._where}")

    def _note_grid(self, index: int, title: str) -> None:
        kind, quantization = self._type(index).lower(), self._quantization(index)
        if kind in ZERO_OFFSETS and quantization and quantization.ScaleLength() == 1:
            zero = quantization.ZeroPoint(0) if quantization.ZeroPointLength() else 0
            self.grids[self._name(index)] = quantization.Scale(0), zero - ZERO_OFFSETS[kind]
        elif kind != "float32":
            raise unsupported(f"activations of type {kind}", title)

    def _operands(self, operator: Operator) -> list[Operand]:
        return [self._operand(operator, place) for place in range(len(operator.inputs))]

    def _operand(self, operator: Operator, place: int) -> Operand:
        name = self._name(operator.inputs[place])
        return name if name in self._flowing else self._values(operator, place)

    def _values(self, operator: Operator, place: int) -> np.ndarray:
        """A constant: one that has been worked out, or a stored one, which every round of a loop shares."""
        index = operator.inputs[place]
        if (name := self._name(index)) in self._constants:
            return self._constants[name]
        if (key := (self._where, index)) not in self._stored:
            self._stored[key] = self._stored_values(operator, place)
        return self._stored[key]

    def _stored_values(self, operator: Operator, place: int) -> np.ndarray:
        index = operator.inputs[place]
        tensor, kind, shape = self._tensor(index), self._type(index), self._shape(index)
        if kind == "UINT8":
            raise operator.refusal("uint8 weights, as TensorFlow 1 made them: convert the model to int8")
        if kind not in _CONSTANT_TYPES or tensor.Sparsity():
            raise operator.refusal(
                "sparse weights" if tensor.Sparsity() else f"weights of type {kind.lower()}"
            )
        content = self._stored_bytes(tensor)
        if not len(content) and 0 not in shape:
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
        buffer = present(self._file.Buffers(tensor.Buffer()), "buffers")
        # The schema takes an offset of 1 as a placeholder.
        if buffer.Offset() > 1:
            return np.frombuffer(self._content, np.uint8, buffer.Size(), buffer.Offset())
        return np.asarray(buffer.DataAsNumpy() if buffer.DataLength() else np.zeros(0, np.uint8))


def _needed(operators: list[Operator], outputs: list[int]) -> list[Operator]:
    """The file gives the shape of every result, so what only computes a shape is not."""
    wanted, needed = set(outputs), []
    for operator in reversed(operators):
        if wanted.intersection(operator.outputs) or operator.kind in ("CALL_ONCE", "ASSIGN_VARIABLE"):
            wanted.update(operator.inputs[:1] if operator.kind in RESHAPING else operator.inputs)
            needed.append(operator)
    return needed[::-1]


def present(part: _Part | None, what: str) -> _Part:
    """The library gives None for a part that is left out."""
    if part is None:
        raise ValueError(f"it has no {what}")
    return part


def _fields_set(table: Table, first: int) -> list[int]:
    """The places of the fields that a table holds, from this place on. Its vtable has a 4-byte header."""
    vtable = table.Pos - struct.unpack_from("<i", table.Bytes, table.Pos)[0]
    count = struct.unpack_from("<H", table.Bytes, vtable)[0] // 2 - 2
    return [place for place in range(first, count) if table.Offset(4 + 2 * place)]


def indices(vector: np.ndarray | int, most: int = 64) -> list[int]:
    """The library gives 0 for a vector that is left out."""
    if not isinstance(vector, np.ndarray):
        return []
    check_count("axes or operands in one list", vector.size, most)
    return vector.tolist()

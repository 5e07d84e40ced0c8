"""Reads ONNX into a graph."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, defs, external_data_helper, helper, numpy_helper, shape_inference
from onnx.checker import ValidationError

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.exporting.writer import PRODUCER, Writer
from chipfit_host.exchange.importing.graph import (
    FLOATS,
    ZERO_OFFSETS,
    Graph,
    Node,
    is_same_grid,
    unsupported,
)
from chipfit_host.exchange.importing.limits import MOST_BYTES, MOST_OPERATORS, check_count
from chipfit_host.exchange.importing.meanings import RESHAPING
from chipfit_host.exchange.importing.onnx_attributes import check_attributes
from chipfit_host.exchange.importing.own_front_ends import take_front_end
from chipfit_host.exchange.importing.recurrent import RECURRENT
from chipfit_host.exchange.importing.walk import OPERATORS
from chipfit_host.exchange.internals import Grid
from chipfit_host.exchange.notes import read_notes

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
# These become ordinary operators as the file is read.
_COMPOUND = "Scaler LinearClassifier LinearRegressor FeatureVectorizer QuantizeLinear DequantizeLinear"
# What may make constants: the sizes of their inputs and results bound what these cost.
_FOLDED = """
Abs Add And Cast CastLike Ceil Clip Concat Constant ConstantOfShape DequantizeLinear Div Equal Exp Expand
Flatten Floor Gather Greater Identity Less Log Max Min Mod Mul Neg Not Or Pad Pow QuantizeLinear Range
Reciprocal ReduceL2 ReduceMean ReduceProd ReduceSum Relu Reshape Round Shape Sigmoid Sign Size Slice Softplus
Split Sqrt Squeeze Sub Sum Tanh Tile Transpose Unsqueeze Where Gemm MatMul
"""
_MOST_SHAPE_VALUES = 64
# What does the same to bytes as to the values that they stand for; and what does if their zero point is 0.
_KEEP_BYTES = ("Identity", *RESHAPING, "Transpose", "Gather", "Slice", "MaxPool")
_KEEP_ZEROS = ("Relu", "Pad")


class _Bytes(NamedTuple):
    """A result of QuantizeLinear that is not yet dequantised."""

    type: str
    scale: float
    zero: int

    @property
    def grid(self) -> Grid:
        return self.scale, self.zero - ZERO_OFFSETS[self.type]


class OnnxGraph(Graph):
    def __init__(self, source: Path) -> None:
        super().__init__()
        file = self._load(source)
        self.producer = file.producer_name
        # Another producer may use the same keys in its own way.
        self.notes = read_notes(file) if self.producer == PRODUCER else None
        self._opsets = {entry.domain: entry.version for entry in file.opset_import}
        self.opset = self._opsets.get("", self._opsets.get("ai.onnx", 0))
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in file.graph.initializer}
        self._makers = {name: node for node in file.graph.node for name in node.output}
        self._bytes: dict[str, _Bytes] = {}
        self.outputs = [value.name for value in file.graph.output]
        self._used = {*self.outputs, *(name for node in _needed(file.graph) for name in node.input if name)}
        for value in file.graph.input:
            if value.name not in self._constants:
                self._read_input(value, file.graph)
        if self.notes is not None and Writer.INPUT in self.shapes:
            self._read_front_end(file.graph, self.notes.get("front_end"))
        for node in _needed(file.graph):
            if any(entry.HasField("g") for entry in node.attribute):
                raise unsupported("control flow", _title(node))
            if node.op_type not in ("Shape", "Size") and self._flowing.intersection(node.input):
                self._read_node(node)
                self._flowing.update(filter(None, node.output))
        self._join_inputs()

    def _load(self, source: Path) -> onnx.ModelProto:
        try:
            file = onnx.load(source, "protobuf", load_external_data=False)
            if not file.graph.node:
                raise DecodeError
        except DecodeError:
            raise ChipfitError("it is not an ONNX or .tflite file, or is cut short.") from None
        check_count("operators", len(file.graph.node), MOST_OPERATORS)
        given = [entry.t for node in file.graph.node for entry in node.attribute if entry.HasField("t")]
        outside = 0
        try:
            for tensor in (*file.graph.initializer, *given):
                self._allowance.take(tensor.dims)
                if external_data_helper.uses_external_data(tensor):
                    place = external_data_helper.ExternalDataInfo(tensor)
                    outside += place.length or (source.parent / place.location).stat().st_size
                    check_count("bytes of weights or more", outside, MOST_BYTES)
            onnx.load_external_data_for_model(file, str(source.parent))
        except (ValidationError, ValueError, OSError) as error:
            raise ChipfitError(f"its weights are in another file, which must be beside it. {error}") from None
        try:
            onnx.checker.check_model(file)
        except ValidationError as error:
            raise ChipfitError(f"it is not valid ONNX. {str(error).splitlines()[0]}") from None
        return file

    def _read_input(self, value: onnx.ValueInfoProto, graph: onnx.GraphProto) -> None:
        tensor = value.type.tensor_type
        if (kind := _type_name(tensor.elem_type)) not in FLOATS:
            raise ChipfitError(f"its input {value.name!r} is of type {kind}, and chipfit takes floats.")
        sizes = [max(axis.dim_value, 0) for axis in tensor.shape.dim]
        name, shown = value.name, [x.dim_value or x.dim_param or "?" for x in tensor.shape.dim]
        if len(sizes) == 3 and any(x.op_type in RECURRENT and x.input[0] == name for x in graph.node):
            # As in PyTorch without batch_first, the steps come before the batch.
            name, sizes = f"{name} by sample", [sizes[1], sizes[0], sizes[2]]
            self._add(f"input {value.name!r}", "Transpose", [name], value.name, perm=[1, 0, 2])
        self._take_input(name, sizes, shown)

    def _read_front_end(self, graph: onnx.GraphProto, noted: object) -> None:
        batch, *shape = self.shapes[Writer.INPUT]
        if found := take_front_end(graph, tuple(shape), noted):
            self.features, name = found
            self.shapes, self._flowing = {name: (batch, self.features.n_features)}, {name}

    def _read_node(self, source: onnx.NodeProto) -> None:
        """The node, or for a compound operator the ordinary ones that do the same."""
        operator = source.op_type if source.domain in _DOMAINS else f"{source.domain}.{source.op_type}"
        given = attributes_of(source)
        node = Node(operator, list(source.input), source.output[0], given, _title(source))
        if operator in (*OPERATORS, *_COMPOUND.split()):
            domain = "" if source.domain == "ai.onnx" else source.domain
            check_attributes(node, defs.get_schema(operator, self._opsets.get(domain, self.opset), domain))
        if operator == "BatchNormalization" and any(source.output[1:]):
            # Before opset 14, this was how a file said so.
            given["training_mode"] = 1
        if operator != "DequantizeLinear":
            self._follow_bytes(node)
        if operator == "Scaler":
            centred = self._add(node.title, "Sub", [node.inputs[0], given.get("offset", 0.0)])
            self._add(node.title, "Mul", [centred, given.get("scale", 1.0)], node.output)
        elif operator in ("LinearClassifier", "LinearRegressor"):
            self._read_linear(node, source.output[-1])
        elif operator in ("QuantizeLinear", "DequantizeLinear"):
            self._read_quantising(node)
        elif operator in RECURRENT:
            self._read_recurrent(node, *source.output)
        elif operator == "Split":
            for part, name in enumerate(source.output):
                if name in self._used:
                    self._add(
                        node.title, operator, node.inputs, name, **given, part=(part, len(source.output))
                    )
        else:
            if operator == "Cast":
                given["to"] = _type_name(given["to"])
            self.nodes.append(node)

    def _read_recurrent(self, node: Node, sequence: str = "", last: str = "", cell: str = "") -> None:
        """A node for each direction."""
        ways = {b"forward": [False], b"reverse": [True], b"bidirectional": [False, True]}
        reversing, title = ways[node.attributes.get("direction", b"forward")], node.title
        if cell in self._used:
            raise node.refusal("use for the cell of an LSTM, only for its state")
        states = [
            self._add(title, node.operator, node.inputs, **node.attributes | {"direction": direction})
            for direction in enumerate(reversing)
        ]
        if sequence in self._used:
            steps = [self._add(title, "Index", [x], index=(slice(None), None)) for x in states]
            self._add(title, "Concat", steps, sequence, axis=1)
        if last in self._used:
            ends = zip(states, [(0 if reverse else -1, None) for reverse in reversing], strict=True)
            self._add(
                title, "Concat", [self._add(title, "Index", [x], index=at) for x, at in ends], last, axis=0
            )

    def _read_quantising(self, node: Node) -> None:
        """Values stay real in the graph, so all that is left of the operator is a grid."""
        scale, zero = self.constant(node, 1), self.optional_constant(node, 2)
        taken = self._bytes.get(node.inputs[0])
        if zero is not None:
            kind = zero.dtype.name
        elif taken:
            kind = taken.type
        else:
            kind = _type_name(node.attributes.get("output_dtype") or TensorProto.UINT8)
        if scale.size > 1 or scale.dtype != np.float32 or kind not in ZERO_OFFSETS:
            raise node.refusal("quantised activations but of 8 bits, with one float32 scale")
        stated = _Bytes(kind, scale.item(), 0 if zero is None else zero.item())
        if node.operator == "QuantizeLinear":
            self._bytes[node.output] = stated
        elif not (taken and is_same_grid(taken.grid, stated.grid)):
            raise node.refusal("DequantizeLinear with another scale or zero point than its QuantizeLinear")
        self.grids[node.output] = stated.grid
        self._add(node.title, "Identity", node.inputs[:1], node.output)

    def _follow_bytes(self, node: Node) -> None:
        """Refuses arithmetic on quantised bytes, which the graph would do on real values."""
        for taken in filter(None, map(self._bytes.get, node.inputs)):
            if node.operator in _KEEP_BYTES or (node.operator in _KEEP_ZEROS and not taken.zero):
                self._bytes[node.output] = taken
            elif node.operator in OPERATORS and node.operator != "ArgMax":
                raise node.refusal(f"{node.operator} of quantised bytes, before their DequantizeLinear")

    def _read_linear(self, node: Node, probabilities: str) -> None:
        """scikit-learn's linear models."""
        given = node.attributes
        biases = np.array(
            given.get("intercepts") or [0.0] * len(given["coefficients"][: given.get("targets", 1)])
        )
        weights = np.reshape(given["coefficients"], (len(biases), -1))
        transform = given.get("post_transform", b"NONE").decode()
        activation = {"NONE": "Identity", "SOFTMAX": "Softmax", "LOGISTIC": "Sigmoid"}.get(transform)
        if not activation:
            raise node.refusal(f"post_transform {transform}")
        if activation == "Sigmoid" and len(biases) == 2 and not (weights.sum(0).any() or biases.sum()):
            # Two classes are written as a score and its negative.
            weights, biases = weights[1:], biases[1:]
        scores = self._add(node.title, "Gemm", [node.inputs[0], weights, biases], transB=1)
        self._add(node.title, activation, [scores], probabilities)
        if node.operator == "LinearClassifier":
            names = given.get("classlabels_strings") or given.get("classlabels_ints", [])
            best = self._add(node.title, "ArgMax", [scores], axis=1)
            self._add(node.title, "ArrayFeatureExtractor", [names, best], node.output)

    def _join_inputs(self) -> None:
        """Finds the sample, and its columns if each is an input of its own, as for a data frame."""
        names, shapes = list(self.shapes), set(self.shapes.values())
        if not self.nodes:
            raise ChipfitError("it computes nothing from its input.")
        self.input = names[0]
        # Trees find their own columns.
        if len(names) == 1 or self.ensembles():
            return
        join, shape = self.nodes[0], shapes.pop()
        is_join = (
            join.operator in ("Concat", "FeatureVectorizer")
            and abs(join.attributes.get("axis", 1)) == 1
            and set(join.attributes.get("inputdimensions", [1])) == {1}
        )
        if not is_join or sorted(join.inputs) != sorted(names) or shapes or shape[1:] != (1,):
            self._join_in_one_sample(names, names)
            return
        del self.nodes[0]
        self.shapes[join.output] = (shape[0], len(names))
        self.input, self.columns = join.output, join.inputs

    def _evaluate(self, name: str) -> np.ndarray:
        if name in self._flowing:
            # Only Shape and Size ask for this.
            return np.broadcast_to(np.float32(0), self.shapes[name])
        if name not in self._constants:
            node = self._makers[name]
            given = {x: self._evaluate(x) for x in node.input if x}
            if node.op_type not in _FOLDED.split() or node.domain not in _DOMAINS:
                raise unsupported(f"way to work out the constant {name!r}", _title(node))
            try:
                self._constants.update(zip(node.output, self._fold(node, given), strict=False))
            except ChipfitError:
                raise
            except Exception as error:
                raise ChipfitError(f"the constant {name!r} ({node.op_type}) cannot be worked out.") from error
            if node.op_type == "DequantizeLinear":
                self.weight_scales[name] = given[node.input[1]]
        return self._constants[name]

    def _fold(self, node: onnx.NodeProto, given: dict[str, np.ndarray]) -> list[np.ndarray]:
        """A node's results, once their sizes are known to be allowed."""
        from onnx.reference import ReferenceEvaluator

        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in given.items()
        ]
        small = [
            numpy_helper.from_array(x, name) for name, x in given.items() if x.size <= _MOST_SHAPE_VALUES
        ]
        # A lone node would be read by the newest opset, so it gets a graph.
        alone = helper.make_graph([node], "alone", inputs, [], small)
        opsets = [helper.make_opsetid(*entry) for entry in self._opsets.items()]
        inferred = shape_inference.infer_shapes(
            helper.make_model(alone, opset_imports=opsets), strict_mode=True
        )
        results = {value.name: value.type.tensor_type for value in inferred.graph.value_info}
        for result in (results[name] for name in node.output):
            if not (result.HasField("shape") and all(x.HasField("dim_value") for x in result.shape.dim)):
                raise ValueError("its size is not known beforehand")
            self._allowance.take([axis.dim_value for axis in result.shape.dim])
        # It knows these two only from opset 19, which did not change what they mean.
        is_newer = node.op_type.endswith("Linear") and self.opset < 19
        values = ReferenceEvaluator(alone, opsets={"": 19} if is_newer else self._opsets).run(
            node.output[:], given
        )
        return list(map(np.asarray, values))


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}


def _title(node: onnx.NodeProto) -> str:
    return f"{node.op_type} node {node.name or node.output[0]!r}"


def _type_name(code: int) -> str:
    return TensorProto.DataType.Name(code).lower()


def _needed(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    wanted, nodes = {value.name for value in graph.output}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1]

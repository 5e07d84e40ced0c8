"""An ONNX graph as the operations that a sample flows through, and the constants that they use."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.internals import Shape

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


@dataclass
class Node:
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any] = field(default_factory=dict)
    name: str = ""

    def __str__(self) -> str:
        return f"{self.operator} node {self.name or self.output!r}"

    def refusal(self, what: str) -> ChipfitError:
        return ChipfitError(f"chipfit has no {what} ({self}).")


class Graph:
    def __init__(self, file: onnx.ModelProto) -> None:
        self._opsets = {entry.domain: entry.version for entry in file.opset_import}
        self.opset = self._opsets.get("", self._opsets.get("ai.onnx", 0))
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in file.graph.initializer}
        self._makers = {name: node for node in file.graph.node for name in node.output}
        self.outputs = [value.name for value in file.graph.output]
        inputs = [value for value in file.graph.input if value.name not in self._constants]
        # The shapes, batch included, of the results reached so far.
        self.shapes = {value.name: _input_shape(value) for value in inputs}
        self._flowing = set(self.shapes)
        self.nodes: list[Node] = []
        for node in _needed(file.graph):
            if any(entry.HasField("g") for entry in node.attribute):
                raise ChipfitError(f"chipfit has no control flow ({node.op_type} node {node.name!r}).")
            if node.op_type not in ("Shape", "Size") and self._flowing.intersection(node.input):
                self.nodes += self._plain(node)
                self._flowing.update(node.output)
        self.input, self.columns = self._join_inputs()

    def flowing(self, node: Node) -> list[str]:
        """The node's inputs that depend on the sample."""
        return [name for name in node.inputs if name in self._flowing]

    def constant(self, node: Node, place: int) -> Any:
        """One of a node's inputs as an array, or None if it is left out."""
        name = node.inputs[place] if place < len(node.inputs) else ""
        if name in self._flowing:
            raise node.refusal(f"{node.operator} whose input {place + 1} depends on the sample")
        return self._evaluate(name) if name else None

    def setting(self, node: Node, name: str, place: int, default: Any = None) -> Any:
        """What older opsets give as an attribute, and newer ones as an input."""
        value = self.constant(node, place)
        return node.attributes.get(name, default) if value is None else value.tolist()

    def _evaluate(self, name: str) -> np.ndarray:
        if name in self._flowing:
            # Only Shape and Size ask for this.
            return np.broadcast_to(np.float32(0), self.shapes[name])
        if name not in self._constants:
            from onnx.reference import ReferenceEvaluator

            node = self._makers[name]
            given = {x: self._evaluate(x) for x in node.input if x}
            # A lone node would be read by the newest opset, so it gets a graph.
            inputs, outputs = ([onnx.ValueInfoProto(name=x) for x in side] for side in (given, node.output))
            alone = helper.make_graph([node], name, inputs, outputs)
            try:
                results = ReferenceEvaluator(alone, opsets=self._opsets).run(None, given)
            except Exception as error:
                raise ChipfitError(f"the constant {name!r} ({node.op_type}) cannot be worked out.") from error
            self._constants.update(zip(node.output, map(np.asarray, results), strict=False))
        return self._constants[name]

    def _plain(self, source: onnx.NodeProto) -> list[Node]:
        """The node, or for scikit-learn's compound operators the ordinary ones that do the same."""
        operator = source.op_type if source.domain in _DOMAINS else f"{source.domain}.{source.op_type}"
        given = attributes_of(source)
        x, y = source.input[0], source.output[0]

        def step(operator: str, inputs: list[Any], output: str, **attributes: Any) -> Node:
            for place, value in enumerate(inputs[1:], 1):
                inputs[place] = f"{output} constant {place}"
                self._constants[inputs[place]] = np.array(value)
            self._flowing.add(output)
            return Node(operator, inputs, output, attributes, source.name)

        if operator == "Scaler":
            centre = step("Sub", [x, given.get("offset", 0.0)], f"{y} centred")
            return [centre, step("Mul", [centre.output, given.get("scale", 1.0)], y)]
        node = Node(operator, list(source.input), y, given, source.name)
        if operator not in ("LinearClassifier", "LinearRegressor"):
            return [node]

        biases = np.array(given.get("intercepts") or [0.0] * given.get("targets", 1))
        weights = np.reshape(given["coefficients"], (len(biases), -1))
        transform = given.get("post_transform", b"NONE").decode()
        squash = {"NONE": "Identity", "SOFTMAX": "Softmax", "LOGISTIC": "Sigmoid"}.get(transform)
        if not squash:
            raise node.refusal(f"post_transform {transform}")
        if squash == "Sigmoid" and len(biases) == 2 and not (weights.sum(0).any() or biases.sum()):
            # Two classes are written as a score and its negative.
            weights, biases = weights[1:], biases[1:]
        scores = step("Gemm", [x, weights, biases], f"{y} scores", transB=1)
        nodes = [scores, step(squash, [scores.output], source.output[-1])]
        if operator == "LinearClassifier":
            best = step("ArgMax", [scores.output], f"{y} index", axis=1)
            self._constants[f"{y} names"] = np.array(
                given.get("classlabels_strings") or given.get("classlabels_ints", [])
            )
            nodes += [best, Node("ArrayFeatureExtractor", [f"{y} names", best.output], y, {}, source.name)]
        return nodes

    def _join_inputs(self) -> tuple[str, list[str] | None]:
        """The sample, and its columns if each is an input of its own, as for a data frame."""
        names, shapes = list(self.shapes), set(self.shapes.values())
        if not self.nodes:
            raise ChipfitError("it computes nothing from its input.")
        if len(names) == 1:
            return names[0], None
        join, shape = self.nodes.pop(0), shapes.pop()
        is_join = join.operator in ("Concat", "FeatureVectorizer") and join.attributes.get("axis", 1) in (
            1,
            -1,
        )
        if not is_join or sorted(join.inputs) != sorted(names) or shapes or shape[1:] != (1,):
            raise ChipfitError(f"it has several inputs ({', '.join(names)}), and a chipfit model has one.")
        self.shapes[join.output] = (shape[0], len(names))
        return join.output, join.inputs


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}


def _needed(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    wanted, nodes = {value.name for value in graph.output}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1]


def _input_shape(value: onnx.ValueInfoProto) -> Shape:
    tensor = value.type.tensor_type
    if tensor.elem_type not in FLOATS:
        kind = TensorProto.DataType.Name(tensor.elem_type).lower()
        raise ChipfitError(f"its input {value.name!r} is of type {kind}, and chipfit takes floats.")
    sizes = [max(axis.dim_value, 0) for axis in tensor.shape.dim]
    if len(sizes) == 1 and sizes[0]:
        # One sample, with no batch axis.
        return (sizes[0],)
    if not 2 <= len(sizes) <= 4 or not all(sizes[1:]):
        shown = ", ".join(str(axis.dim_value or axis.dim_param or "?") for axis in tensor.shape.dim)
        raise ChipfitError(
            f"its input {value.name!r} has shape ({shown}), and chipfit takes a batch axis and then one to "
            "three axes of fixed size."
        )
    # A board takes one sample at a time, so that is what a free batch size stands for.
    return (sizes[0] or 1, *sizes[1:])

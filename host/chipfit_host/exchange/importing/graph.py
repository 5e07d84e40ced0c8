"""A model from any file, as the operations that a sample flows through and the constants that they use.

Operators have ONNX's names and meanings. Values are real, whatever the file stores.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from chipfit.signal.front_end import FrontEnd
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.limits import MOST_WEIGHTS, Allowance, check_count
from chipfit_host.exchange.internals import Grid, Shape

FLOATS = ("float", "double")
# A grid is that of signed bytes. This is what to take from the zero point of each type.
ZERO_OFFSETS = {"int8": 0, "uint8": 128}
# What chipfit's, NumPy's and FlatBuffers' checks raise for sizes and settings that make no sense.
MALFORMED = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    struct.error,
)


@dataclass
class Node:
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any] = field(default_factory=dict)
    # How its file names it.
    title: str = ""

    def __str__(self) -> str:
        return self.title

    def refusal(self, what: str) -> ChipfitError:
        return unsupported(what, self.title)

    def misfit(self, error: Exception) -> ChipfitError:
        return ChipfitError(f"its {self} does not fit: {error}.")


class Graph:
    """A subclass reads one format."""

    opset = 17
    producer = ""
    input = ""
    # What the user must know to use the model.
    remark = ""
    columns: list[str] | None = None
    # What stands before the input, in an export of chipfit's own.
    features: FrontEnd | None = None

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.outputs: list[str] = []
        # What chipfit's own export noted about the model.
        self.notes: dict[str, Any] | None = None
        # The shapes, batch included, of the results reached so far.
        self.shapes: dict[str, Shape] = {}
        # Of the results that are int8 in the file, and of the weights.
        self.grids: dict[str, Grid] = {}
        self.weight_scales: dict[str, np.ndarray] = {}
        # Of the recurrent layers read so far.
        self.sequence_lengths: list[int] = []
        self._constants: dict[str, np.ndarray] = {}
        self._flowing: set[str] = set()
        # Weights are often stored in one form, and converted to another.
        self._allowance = Allowance("constant values", 2 * MOST_WEIGHTS)

    def flowing(self, node: Node) -> list[str]:
        """The node's inputs that depend on the sample."""
        return [name for name in node.inputs if name in self._flowing]

    def ensembles(self) -> list[Node]:
        return [node for node in self.nodes if node.operator.startswith("TreeEnsemble")]

    def constant(self, node: Node, place: int) -> np.ndarray:
        if (value := self.optional_constant(node, place)) is None:
            raise ValueError(f"its {node} has no input {place + 1}")
        return value

    def optional_constant(self, node: Node, place: int) -> np.ndarray | None:
        """One of a node's inputs as an array, or None if it is left out."""
        name = node.inputs[place] if place < len(node.inputs) else ""
        if name in self._flowing:
            raise node.refusal(f"{node.operator} whose input {place + 1} depends on the sample")
        return self._evaluate(name) if name else None

    def setting(self, node: Node, name: str, place: int, default: object = None) -> Any:
        """What older opsets give as an attribute, and newer ones as an input."""
        value = self.optional_constant(node, place)
        if value is None:
            return node.attributes.get(name, default)
        check_count(f"values as the {name} of its {node}", value.size, 64)
        return value.tolist()

    def _evaluate(self, name: str) -> np.ndarray:
        return self._constants[name]

    def _add(
        self,
        title: str,
        operator: str,
        inputs: Sequence[str | ArrayLike],
        output: str = "",
        /,
        **attributes: object,
    ) -> str:
        """Adds a node whose inputs are names or constants, and gives its result's name."""
        output = output or f"{title} step {len(self.nodes)}"
        names = [x if isinstance(x, str) else f"{output} constant {place}" for place, x in enumerate(inputs)]
        self._constants |= {
            name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name is not x
        }
        self._flowing.add(output)
        self.nodes.append(Node(operator, names, output, attributes, title))
        return output

    def _take_input(self, name: str, sizes: list[int], shown: Sequence[object]) -> None:
        """A free axis has size 0."""
        if len(sizes) != 1 or not sizes[0]:
            if not 2 <= len(sizes) <= 4 or not all(sizes[1:]):
                raise ChipfitError(
                    f"its input {name!r} has shape ({', '.join(map(str, shown))}), and chipfit takes a batch "
                    "axis and then one to three axes of fixed size."
                )
            # A board takes one sample at a time, so that is what a free batch size stands for.
            sizes = [sizes[0] or 1, *sizes[1:]]
        self.shapes[name] = tuple(sizes)
        self._flowing.add(name)

    def _join_in_one_sample(self, names: list[str], titles: list[str]) -> None:
        """Several inputs come one after another, flat."""
        shapes, nodes, self.nodes = [self.shapes[name] for name in names], self.nodes, []
        if len({shape[0] for shape in shapes}) > 1 or min(map(len, shapes)) < 2:
            raise ChipfitError(f"its inputs have shapes {shapes}, which do not all start with the batch.")
        self.input, start = "the sample", 0
        self._flowing.add(self.input)
        for name, shape in zip(names, shapes, strict=True):
            index = slice(None), slice(start, start := start + math.prod(shape[1:]))
            part = self._add(f"input {name!r}", "Index", [self.input], f"{name} flat", index=index)
            self._add(f"input {name!r}", "Reshape", [part, shape], name)
        self.shapes[self.input] = (shapes[0][0], start)
        self.nodes += nodes
        listed = ", then ".join(
            f"{title!r:.60} {shape[1:]}" for title, shape in zip(titles, shapes, strict=True)
        )
        self.remark = f"A sample is its inputs one after another, each flat: {listed}."

    def take_flat(self) -> None:
        """Puts a flat input before the file's own."""
        shape, nodes, self.nodes = self.shapes[self.input], self.nodes, []
        self._add("input", "Reshape", ["the features", shape], self.input)
        self.input = "the features"
        self._take_input(self.input, [shape[0], math.prod(shape[1:])], ())
        self.nodes += nodes

    def _drop_unused(self) -> None:
        wanted, needed = set(self.outputs), []
        for node in reversed(self.nodes):
            if node.output in wanted:
                wanted.update(node.inputs)
                needed.append(node)
        self.nodes = needed[::-1]


def is_same_grid(a: Grid, b: Grid) -> bool:
    return a[1] == b[1] and math.isclose(a[0], b[0], rel_tol=1e-4)


def unsupported(what: str, where: str) -> ChipfitError:
    return ChipfitError(f"chipfit has no {what} ({where}).")


def several_outputs(names: list[str]) -> ChipfitError:
    return ChipfitError(f"it gives {', '.join(names)}, and a chipfit model has one output.")

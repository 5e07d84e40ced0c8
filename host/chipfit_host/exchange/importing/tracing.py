"""Runs a stretch of a graph on one random sample, and keeps where every value came from.

Each value has a number. A result is an array of such numbers, so whatever only moves values is just NumPy.
"""

import bisect
from dataclasses import dataclass

import numpy as np

from chipfit_host.exchange.importing.graph import Graph, Node
from chipfit_host.exchange.importing.limits import MOST_WEIGHTS, Allowance, check_count
from chipfit_host.exchange.importing.meanings import ELEMENT_WISE, PRODUCTS, joined, moved, weights_of
from chipfit_host.exchange.internals import Shape

_WHAT = "values in the steps of its recurrent layers"


@dataclass
class Making:
    """How the values from number `first` on were made. An operand has a row, or a number, for each."""

    operator: str
    first: int
    shape: Shape
    operands: list[np.ndarray]
    weights: np.ndarray


class Trace:
    def __init__(self, graph: Graph, source: str, shape: Shape) -> None:
        self.graph = graph
        self.makings: list[Making] = []
        self.values = np.zeros(0, np.float32)
        self._count, self._random = 0, np.random.default_rng(0)
        # A loop copies the list of its results in every round.
        self._copied = Allowance(_WHAT, 32 * MOST_WEIGHTS)
        self.source = self.unknown(shape)
        self.results = {source: self.source}

    def unknown(self, shape: Shape) -> np.ndarray:
        """New values, which are not worked out."""
        numbers = self._new("", shape)
        self.values[numbers] = self._random.uniform(-1, 1, shape)
        return numbers

    def run(self, node: Node) -> np.ndarray:
        if node.operator in PRODUCTS:
            return self._product(node)
        if node.operator in ELEMENT_WISE:
            operands = [self._operand(node, place) for place in range(len(node.inputs))]
            return self._element_wise(node.operator, operands)
        if node.operator != "Concat":
            return moved(self.graph, node, self.results[node.inputs[0]])
        parts = [self._operand(node, place) for place in range(len(node.inputs))]
        check_count(_WHAT, size := sum(part.size for part in parts), MOST_WEIGHTS)
        self._copied.take([size])
        return joined(node, parts)

    def making_of(self, numbers: np.ndarray) -> tuple[Making, np.ndarray]:
        """And their places in its result. Raises LookupError if they were not made together."""
        at = bisect.bisect(self.makings, numbers.min(), key=lambda making: making.first)
        if at < len(self.makings) and numbers.max() >= self.makings[at].first:
            raise LookupError
        return self.makings[at - 1], numbers - self.makings[at - 1].first

    def _operand(self, node: Node, place: int) -> np.ndarray:
        name = node.inputs[place]
        return (
            self.results[name] if name in self.results else self._constant(self.graph.constant(node, place))
        )

    def _constant(self, values: np.ndarray) -> np.ndarray:
        numbers = self._new("Constant", values.shape)
        self.values[numbers] = values
        return numbers

    def _element_wise(self, operator: str, operands: list[np.ndarray]) -> np.ndarray:
        operands = list(np.broadcast_arrays(*operands))
        numbers = self._new(operator, operands[0].shape, operands)
        self.values[numbers] = ELEMENT_WISE[operator](*(self.values[x] for x in operands))
        return numbers

    def _product(self, node: Node) -> np.ndarray:
        weights, x = weights_of(self.graph, node), self.results[node.inputs[0]]
        numbers = self._new("Gemm", (*x.shape[:-1], len(weights)), [x], weights)
        self.values[numbers] = self.values[x] @ weights.T
        if (bias := self.graph.optional_constant(node, 2)) is None:
            return numbers
        return self._element_wise("Add", [numbers, self._constant(node.attributes.get("beta", 1) * bias)])

    def _new(
        self, operator: str, shape: Shape, operands: list[np.ndarray] | None = None,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:  # fmt: skip
        first, end = self._count, self._count + int(np.prod(shape, dtype=object))
        check_count(_WHAT, end, MOST_WEIGHTS)
        if end > len(self.values):
            self.values = np.resize(self.values, 2 * end)
        self._count = end
        self.makings.append(Making(operator, first, shape, operands or [], np.asarray(weights)))
        return np.arange(first, end, dtype=np.int32).reshape(shape)

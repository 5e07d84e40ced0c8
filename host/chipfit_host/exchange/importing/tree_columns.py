"""What a pipeline does before its trees. Scaling and choosing columns only move the trees' thresholds."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from chipfit.forest.model import MOST_FEATURES
from chipfit_host.exchange.importing.graph import FLOATS, Graph, Node
from chipfit_host.exchange.importing.limits import MOST_WEIGHTS, Allowance, check_count

_ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
_PRECISIONS = {"float": np.float32, "double": np.float64}


class Column(NamedTuple):
    """A feature of the sample, and the steps that it has been through. Each keeps or reverses its order."""

    feature: int
    steps: tuple[Callable[[np.ndarray], np.ndarray], ...] = ()

    def values_at(self, x: np.ndarray) -> np.ndarray:
        for step in self.steps:
            x = step(x)
        return x

    def then(self, step: Callable[[np.ndarray], np.ndarray]) -> "Column":
        return Column(self.feature, (*self.steps, step))


def columns_before(graph: Graph, nodes: list[Node], wanted: str) -> list[Column]:
    """The columns of one of these nodes' results. A sample is all the graph's inputs, side by side."""
    features = count()
    known = {
        name: [Column(next(features)) for _ in range(width)] for name, (_, width) in graph.shapes.items()
    }
    allowance = Allowance("steps on single columns", MOST_WEIGHTS // 16)
    for node in nodes:
        columns = known[node.output] = _columns_of(graph, node, [known[name] for name in graph.flowing(node)])
        check_count("features", len(columns), MOST_FEATURES)
        allowance.take([sum(1 + len(column.steps) for column in columns)])
    return known[wanted]


def _columns_of(graph: Graph, node: Node, given: list[list[Column]]) -> list[Column]:
    columns, settings = given[0], node.attributes
    match node.operator:
        case "Identity":
            return columns
        # A sample has no NaN to replace: a board refuses one that has.
        case "Imputer" if np.isnan(settings.get("replaced_value_float", 0)):
            return columns
        case "Reshape" if graph.constant(node, 1).tolist()[1:] == [len(columns)]:
            return columns
        case "Cast" if settings["to"] in FLOATS:
            return [column.then(_PRECISIONS[settings["to"]]) for column in columns]
        case "Concat" if abs(settings["axis"]) == 1 and len(given) == len(node.inputs):
            check_count("features", sum(map(len, given)), MOST_FEATURES)
            return [column for part in given for column in part]
        case "ArrayFeatureExtractor" | "Gather" if abs(settings.get("axis", node.operator != "Gather")) == 1:
            return [columns[index] for index in graph.constant(node, 1).ravel()]
        case operator if operator in _ARITHMETIC and graph.flowing(node) == node.inputs[:1]:
            terms = np.broadcast_to(graph.constant(node, 1), (1, len(columns)))[0].tolist()
            return [
                column.then(_with(_ARITHMETIC[operator], x)) for column, x in zip(columns, terms, strict=True)
            ]
    raise node.refusal(f"{node.operator} before trees, which can only follow scaling and a choice of columns")


def _with(operator: np.ufunc, term: float) -> Callable[[np.ndarray], np.ndarray]:
    # In the precision of the values, as the file's own runtime would.
    return lambda x: operator(x, x.dtype.type(term))

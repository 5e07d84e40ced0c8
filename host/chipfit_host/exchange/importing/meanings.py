"""What the operators that only move values, and those that make up a recurrent cell, do to NumPy arrays."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from chipfit_host.exchange.importing.graph import Graph, Node
from chipfit_host.exchange.internals import Shape

# For each axis in turn, a place or a run of places. None adds an axis.
Index = tuple[int | slice | None, ...]
# "Index" is what both formats' ways of indexing come to. Its attribute `index` is NumPy's.
INDEXING = ("Index", "Slice", "Gather", "Split")
RESHAPING = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
MOVING = ("Identity", "Transpose", "Concat", *RESHAPING, *INDEXING)
PRODUCTS = ("Gemm", "MatMul")
ELEMENT_WISE: dict[str, Callable[..., np.ndarray]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "Tanh": np.tanh,
    "Relu": lambda x: np.maximum(x, 0),
}


def hollow(shape: Shape) -> np.ndarray:
    """An array that takes no memory."""
    return np.broadcast_to(0, shape)


def along(axis: int, item: int | slice | None) -> Index:
    return (*[slice(None)] * axis, item)


def moved(graph: Graph, node: Node, x: np.ndarray) -> np.ndarray:
    """By any operator of MOVING but Concat."""
    match node.operator:
        case "Identity":
            return x
        case "Transpose":
            return x.transpose(node.attributes.get("perm"))
        case "Reshape":
            sizes = graph.setting(node, "shape", 1)
            keeps = not node.attributes.get("allowzero")
            return x.reshape([x.shape[axis] if keeps and not n else n for axis, n in enumerate(sizes)])
        case "Flatten":
            return x.reshape(math.prod(x.shape[: node.attributes.get("axis", 1)]), -1)
        case "Squeeze":
            axes = graph.setting(node, "axes", 1)
            return x.squeeze(axes and tuple(axes))
        case "Unsqueeze":
            return np.expand_dims(x, graph.setting(node, "axes", 1))
    return np.asarray(x[index_of(graph, node, x.shape)])


def index_of(graph: Graph, node: Node, shape: Shape) -> Index:
    if node.operator == "Index":
        return node.attributes["index"]
    axis = range(len(shape))[node.attributes.get("axis", 0)]
    if node.operator == "Gather":
        places = graph.constant(node, 1)
        if places.size != 1 or places.ndim > 1:
            raise node.refusal("indexing by a list")
        place = range(shape[axis])[places.item()]
        return along(axis, slice(place, place + 1) if places.ndim else place)
    if node.operator == "Split":
        part, parts = node.attributes["part"]
        sizes = graph.setting(node, "split", 1) or [-(-shape[axis] // parts)] * parts
        return along(axis, slice(sum(sizes[:part]), sum(sizes[: part + 1])))
    starts, ends = graph.setting(node, "starts", 1), graph.setting(node, "ends", 2)
    axes = graph.setting(node, "axes", 3, range(len(starts)))
    steps, index = graph.setting(node, "steps", 4, [1] * len(starts)), [slice(None)] * len(shape)
    for axis, *run in zip(axes, starts, ends, steps, strict=True):
        index[axis] = slice(*run)
    return tuple(index)


def weights_of(graph: Graph, node: Node) -> np.ndarray:
    """Of a product, with a row for each output."""
    weight, factor = graph.constant(node, 1), node.attributes.get("alpha", 1)
    if node.attributes.get("transA") or weight.ndim != 2:
        raise node.refusal("product other than of each sample and one matrix")
    weight = weight if node.attributes.get("transB") else weight.T
    return weight if factor == 1 else factor * weight


def shape_of(graph: Graph, node: Node, given: Sequence[Shape]) -> Shape | None:
    """That of a node's result, from those of its operands. None for an operator that is not known here."""
    if node.operator == "Concat":
        shape, axis = list(given[0]), node.attributes["axis"]
        shape[axis] = sum(part[axis] for part in given)
        return tuple(shape)
    if node.operator in MOVING:
        return moved(graph, node, hollow(given[0])).shape
    if node.operator in PRODUCTS:
        return (*given[0][:-1], len(weights_of(graph, node)))
    return np.broadcast_shapes(*given) if node.operator in ELEMENT_WISE else None


def joined(node: Node, parts: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate(parts, node.attributes["axis"])

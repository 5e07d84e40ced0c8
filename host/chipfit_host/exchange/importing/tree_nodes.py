"""The lists of an ONNX ensemble's nodes, as the words that chipfit/forest/kernels.py walks."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from onnx import numpy_helper

from chipfit.forest.kernels import CLASS_BITS, DEEPEST, FEATURE_BITS, LEAF
from chipfit.forest.model import MOST_TREES, dealt
from chipfit_host.exchange.importing.graph import Node
from chipfit_host.exchange.importing.limits import MOST_WEIGHTS, Allowance, check_count
from chipfit_host.exchange.importing.tree_columns import Column

# Whether each kind of split is true below its threshold, at it and above it.
_MODES = {
    b"BRANCH_LEQ": (1, 1, 0),
    b"BRANCH_LT": (1, 0, 0),
    b"BRANCH_GTE": (0, 1, 1),
    b"BRANCH_GT": (0, 0, 1),
}
_MOST_NODES = MOST_WEIGHTS // 8
_LONGEST_JUMP = (1 << 31 - FEATURE_BITS) - 1
# A heap without PSRAM has gaps for blocks of this size. A forest of many more needs PSRAM anyway.
_BLOCK_WORDS, _MOST_BLOCKS = 1024, 32
_SMALLEST_FLOAT, _LARGEST_FLOAT = 0x00800000, 0x7F7FFFFF


class Leaves(NamedTuple):
    """A row for each value that a leaf adds to an output; and what each output starts from."""

    trees: np.ndarray
    nodes: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    start: np.ndarray


class _Split(NamedTuple):
    """Values up to the threshold take the low child. If all take one child, it is both."""

    feature: int
    threshold_bits: int
    low: int
    high: int


def numbers(node: Node, name: str) -> np.ndarray:
    """A list of the node's, which comes as a tensor if it has doubles."""
    if tensor := node.attributes.get(f"{name}_as_tensor"):
        return numpy_helper.to_array(tensor).ravel()
    return np.array(node.attributes.get(name, []))


def blocks_of(ensemble: Node, columns: list[Column], leaves: Leaves) -> tuple[list[array], int, float]:
    """The blocks, the number of trees in them, and the mean depth of a leaf."""
    check_count("nodes in its trees", len(ensemble.attributes.get("nodes_modes", ())), _MOST_NODES)
    check_count("values in its leaves", len(leaves.values), MOST_WEIGHTS)
    nodes = _nodes_of(ensemble, columns)
    check_count("trees", len(nodes), MOST_TREES)
    values: dict[tuple[int, int], dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for tree, node, output, value in zip(*(x.tolist() for x in leaves[:4]), strict=True):
        values[tree, node][output] += value
    allowance, trees, depths = Allowance("words in its trees", MOST_WEIGHTS), [], []
    for tree, splits in nodes.items():
        # The first tree also holds what the outputs start from.
        start = {} if trees else {output: x for output, x in enumerate(leaves.start.tolist()) if x}
        words, leaf_depths = array("i"), []
        for node, depth in _lay_out(splits, words):
            own = values[tree, node]
            leaf = _leaf({output: own.get(output, 0) + start.get(output, 0) for output in own | start})
            allowance.take([len(leaf) + 2])
            words.extend(leaf)
            leaf_depths.append(depth)
        trees.append(words)
        depths.append(np.mean(leaf_depths))
    n_blocks = min(-(-sum(map(len, trees)) // _BLOCK_WORDS), len(trees), _MOST_BLOCKS)
    rest = iter(trees)
    blocks = [array("i", b"".join(next(rest) for _ in range(n))) for n in dealt(len(trees), n_blocks)]
    return blocks, len(trees), float(np.mean(depths))


def _nodes_of(ensemble: Node, columns: list[Column]) -> dict[int, dict[int, _Split | None]]:
    """For each tree its nodes, of which the first is the root. A leaf is None."""
    names = ("treeids", "nodeids", "featureids", "values", "truenodeids", "falsenodeids")
    trees, ids, features, thresholds, if_true, if_false = lists = [
        numbers(ensemble, f"nodes_{x}") for x in names
    ]
    modes = ensemble.attributes.get("nodes_modes", [])
    if not modes or any(len(values) != len(modes) for values in lists):
        raise ValueError("the lists of its nodes are empty, or differ in length")
    if unknown := set(modes) - {*_MODES, b"LEAF"}:
        raise ensemble.refusal(f"splits by category ({min(unknown).decode()}): train on numbers only")
    nodes: dict[int, dict[int, _Split | None]] = defaultdict(dict)
    by_column = defaultdict(list)
    for at, (tree, node, column) in enumerate(
        zip(trees.tolist(), ids.tolist(), features.tolist(), strict=True)
    ):
        nodes[tree][node] = None
        if modes[at] != b"LEAF":
            by_column[column].append(at)
    for column, places in by_column.items():
        if not 0 <= column < len(columns):
            raise ValueError(f"a split is on none of its {len(columns)} features")
        tests = np.array([_MODES[modes[at]] for at in places], bool)
        bits, *outcomes = _boundaries(columns[column], thresholds[places], tests)
        children = [np.where(is_true, if_true[places], if_false[places]) for is_true in outcomes]
        for tree, node, *split in np.column_stack([trees[places], ids[places], bits, *children]).tolist():
            nodes[tree][node] = _Split(columns[column].feature, *split)
    return nodes


def _boundaries(column: Column, thresholds: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each split, the last float that has the outcome of the lowest; and the outcomes of both ends.

    Searching among all floats, with the file's own arithmetic, leaves no sample on the wrong side.
    """

    def bits_of(ranks: np.ndarray) -> np.ndarray:
        return np.where(ranks < 0, -ranks + LEAF, ranks).astype(np.int32)

    def outcomes(ranks: np.ndarray) -> np.ndarray:
        x = column.values_at(bits_of(ranks).view(np.float32))
        return (tests & np.column_stack([x < thresholds, x == thresholds, x > thresholds])).sum(axis=1) > 0

    high = np.full(len(thresholds), _LARGEST_FLOAT, np.int64)
    low = -high
    lowest, highest = outcomes(low), outcomes(high)
    for _ in range(32):
        middle = (low + high) // 2
        is_low = outcomes(middle) == lowest
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    # Some processors take a subnormal number for zero, which would turn `x < 0` into `x <= 0`.
    low = np.where(abs(low) < _SMALLEST_FLOAT, -_SMALLEST_FLOAT * (low < 0), low)
    return bits_of(low), lowest, highest


def _lay_out(splits: dict[int, _Split | None], words: array) -> Iterator[tuple[int, int]]:
    """Adds a tree's splits to the words, in pre-order. Where a leaf belongs, it yields its id and depth."""
    unseen = dict(splits)
    waiting: list[tuple[int, int, int | None]] = [(next(iter(splits)), 0, None)]
    while waiting:
        node, depth, parent = waiting.pop()
        if node not in unseen:
            raise ValueError(f"node {node} of a tree is missing, or has two parents")
        check_count("levels or more in a tree", depth, DEEPEST)
        if (split := unseen.pop(node)) and split.low == split.high:
            waiting.append((split.low, depth, parent))
            continue
        if parent is not None:
            check_count("words in one side of a tree", len(words) - parent, _LONGEST_JUMP)
            words[parent] |= len(words) - parent << FEATURE_BITS
        if split:
            waiting += [(split.high, depth + 1, len(words)), (split.low, depth + 1, None)]
            words.extend((split.feature, split.threshold_bits))
        else:
            yield node, depth


def _leaf(values: dict[int, float]) -> list[int]:
    """It holds the outputs from the first to the last that it adds anything to."""
    outputs = [output for output, value in values.items() if value] or [0]
    first, last = min(outputs), max(outputs)
    held = array("f", [values.get(output, 0) for output in range(first, last + 1)])
    if not np.isfinite(held).all():
        raise ValueError("a leaf holds NaN or infinity")
    return [LEAF | last - first << CLASS_BITS | first, *array("i", held.tobytes())]

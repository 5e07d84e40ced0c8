"""Walks decision trees. They lie one after another in an array of words, each in pre-order.

    split   distance to the right child << 14 | feature, then the threshold. The left child follows
    class   LEAF | the second class's share in 127ths << 24 | second class << 12 | first class
    values  LEAF | more << 12 | first output, then `targets + more` values for that output and the next

LEAF is the sign bit. No index is checked on the way down: `find_roots` has vouched for them all.
"""

from chipfit.kernels.common import not_finite
from chipfit.kernels.language import Floats, Ints, from_bits
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

LEAF = -1 << 31
FEATURE_BITS = 14
CLASS_BITS = 12
WHOLE_SHARE = 127
DEEPEST = 200
_FEATURE = (1 << FEATURE_BITS) - 1
_CLASS = (1 << CLASS_BITS) - 1


def find_roots(
    nodes: Ints, size: int, roots: Ints, trees: int, waiting: Ints, features: int, classes: int, targets: int
) -> int | None:
    """Fails unless the words are exactly so many sound trees. `waiting` has DEEPEST words."""
    at = 0
    for tree in range(trees):
        roots[tree] = at
        depth = 0
        while depth >= 0:
            if at >= size:
                return WRONG_ARGUMENT
            word = nodes[at]
            first, second = word & _CLASS, word >> CLASS_BITS & _CLASS
            floats = 1 if word >= 0 else targets + second if targets else 0
            if at + floats >= size:
                return WRONG_ARGUMENT
            for i in range(floats):
                if from_bits(nodes[at + 1 + i]) * 0.0 != 0.0:
                    return NOT_FINITE
            if word >= 0:
                if word & _FEATURE >= features:
                    return WRONG_ARGUMENT
                if depth == DEEPEST:
                    return WRONG_ARGUMENT
                waiting[depth] = at + (word >> FEATURE_BITS)
                depth += 1
                at += 2
            else:
                if max(first + max(floats - 1, 0), second) >= classes:
                    return WRONG_ARGUMENT
                depth -= 1
                at += 1 + floats
                if depth >= 0:  # noqa: SIM102
                    if waiting[depth] != at:
                        return WRONG_ARGUMENT
    if at != size:
        return WRONG_ARGUMENT


def vote(
    x: Floats, size: int, y: Floats, nodes: Ints, roots: Ints, trees: int, features: int, cleared: int,
    weight: float,
) -> int | None:  # fmt: skip
    """Adds the trees' votes to y, once so many of its values are cleared. A whole vote has that weight."""
    status = _begin(x, size, features, y, cleared)
    if status:
        return status
    for tree in range(trees):
        _add_vote(y, nodes[_leaf_for(x, nodes, roots[tree])], weight)


def average(
    x: Floats, size: int, y: Floats, nodes: Ints, roots: Ints, trees: int, features: int, targets: int,
    cleared: int, weight: float,
) -> int | None:  # fmt: skip
    status = _begin(x, size, features, y, cleared)
    if status:
        return status
    for tree in range(trees):
        at = _leaf_for(x, nodes, roots[tree])
        _add_values(y, nodes[at], nodes, at, targets, weight)


def _add_vote(y: Floats, leaf: int, weight: float) -> None:
    y[leaf & _CLASS] += weight
    if leaf >= LEAF + (1 << 2 * CLASS_BITS):
        part = float(leaf >> 2 * CLASS_BITS & WHOLE_SHARE) * (1.0 / WHOLE_SHARE) * weight
        y[leaf & _CLASS] -= part
        y[leaf >> CLASS_BITS & _CLASS] += part


def _add_values(y: Floats, leaf: int, nodes: Ints, at: int, targets: int, weight: float) -> None:
    output = leaf & _CLASS
    for _ in range(targets + (leaf >> CLASS_BITS & _CLASS)):
        at += 1
        y[output] += from_bits(nodes[at]) * weight
        output += 1


def _begin(x: Floats, size: int, features: int, y: Floats, outputs: int) -> int:
    """Checks the sample, and clears the sums."""
    status = WRONG_ARGUMENT
    if size == features:
        status = NOT_FINITE if not_finite(x, features) != 0.0 else 0
    for i in range(outputs):
        y[i] = 0.0
    return status


def _leaf_for(x: Floats, nodes: Ints, at: int) -> int:
    word = nodes[at]
    while word >= 0:
        value = x[word & _FEATURE]
        threshold = from_bits(nodes[at + 1])
        step = word >> FEATURE_BITS
        step = 2 if value <= threshold else step
        at += step
        word = nodes[at]
    return at

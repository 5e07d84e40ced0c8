"""Turns a module's trees into kernels of nested `if`s, which take a third of the instructions of a walk.

Machine code lies in the internal RAM that Wi-Fi needs too, so only the busiest splits become code. What hangs
below those stays a table. Leaves are added in the library's order, so the scores are the same to the bit.
"""

import runpy
import tempfile
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from textwrap import indent

from chipfit.forest import kernels
from chipfit.forest.kernels import CLASS_BITS, FEATURE_BITS, LEAF
from chipfit.kernels.language import from_bits
from chipfit_host.build.linking import Operations
from chipfit_host.compiler.scopes import helper_of

# About how many bytes of code there may be, and how many a split and the end of a tree take.
_CODE_BYTES, _SPLIT_BYTES, _TREE_BYTES = 24_000, 20, 80
# Python reads no more than 100 levels of indentation.
_DEEPEST = 32
# A call is the kernel, the sample (one argument or two), y, nodes and roots, and then numbers.
_WALKS = (kernels.vote, kernels.average)

_SOURCE = """
from chipfit.forest.kernels import _add_values, _add_vote, _begin, _leaf_for
from chipfit.kernels.language import Floats, Ints, view

def trees(x: Floats, size: int, y: Floats, nodes: Ints, weight: float):
    status = _begin(x, size, {features}, y, {cleared})
    if status:
        return status
    # This is 0. Counting from it keeps the arrays' addresses in registers.
    start = min(size, 0)
{body}
"""


def with_trees_as_code(answers: Sequence[Operations | str]) -> list[Operations | str]:
    """The same answers, with kernels of their own in place of the walks of a forest's blocks."""
    walks = [x for answer in answers if not isinstance(answer, str) for x in answer if x[0] in _WALKS]
    blocks = {id(block.nodes): block for block in map(_Block, walks)}
    # Without the samples, the size of a subtree is the best guess at how many reach it.
    splits = [(size, block, at) for block in blocks.values() for at, size in block.splits()]
    splits.sort(key=lambda split: -split[0])
    room = _CODE_BYTES - _TREE_BYTES * sum(len(block.roots) for block in blocks.values())
    for _, block, at in splits[: max(room // _SPLIT_BYTES, 0)]:
        block.coded.add(at)
    made = {key: block.as_code() for key, block in blocks.items() if block.coded}

    def replaced(operation: list) -> list:
        if operation[0] not in _WALKS or not (own := made.get(id((block := _Block(operation)).nodes))):
            return operation
        kernel, table = own
        return [kernel, *block.sample, block.y, table, block.weight]

    return [answer if isinstance(answer, str) else list(map(replaced, answer)) for answer in answers]


class _Block:
    def __init__(self, walk: list) -> None:
        kernel, *arguments, self.cleared, self.weight = walk
        self.targets: int = arguments.pop() if kernel is kernels.average else 0
        *self.sample, self.y, self.nodes, self.roots, _, self.features = arguments
        # The places of the splits that become code.
        self.coded: set[int] = set()
        # The leaves and subtrees that do not, each kept once, and where they start.
        self._table = array("i")
        self._places: dict[bytes, int] = {}

    def splits(self) -> Iterator[tuple[int, int]]:
        """Where each starts, and the words of its subtree."""
        for root, end in self._trees():
            waiting = [(root, end, 0)]
            while waiting:
                at, end, depth = waiting.pop()
                if self.nodes[at] >= 0 and depth < _DEEPEST:
                    yield at, end - at
                    waiting += [(*child, depth + 1) for child in self._children(at, end)]

    def as_code(self) -> tuple[Callable, array]:
        """A kernel, and the table that it takes."""
        body = "".join(self._tree(root, end) for root, end in self._trees())
        source = _SOURCE.format(features=self.features, cleared=self.cleared, body=indent(body, "    "))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "trees.py")).write_text(source, "utf-8")
            kernel = runpy.run_path(str(path))["trees"]
            # The compiler reads a kernel's file only once.
            helper_of(kernel)
        return kernel, self._table or array("i", [0])

    def _trees(self) -> Iterator[tuple[int, int]]:
        return pairwise([*self.roots, len(self.nodes)])

    def _children(self, at: int, end: int) -> list[tuple[int, int]]:
        right = at + (self.nodes[at] >> FEATURE_BITS)
        return [(at + 2, right), (right, end)]

    def _ends(self, at: int, end: int) -> list[int]:
        """The first word of each leaf or subtree at which the code ends."""
        if at not in self.coded:
            return [self.nodes[at]]
        return [word for child in self._children(at, end) for word in self._ends(*child)]

    def _tree(self, root: int, end: int) -> str:
        words = set(self._ends(root, end))
        if not self.targets and max(words) < LEAF + (1 << 2 * CLASS_BITS):
            # Each leaf is a whole vote, so the code finds the class itself.
            finding = self._finding(root, end, lambda at, _: self.nodes[at] % (1 << CLASS_BITS))
            return finding + "y[start + found] += weight\n"
        code = self._finding(root, end, self._kept) + "at = start + found\n"
        if max(words) >= 0:
            code += "at = _leaf_for(x, nodes, at)\n"
        if not self.targets:
            return code + "_add_vote(y, nodes[at], weight)\n"
        leaf = max(words) if len(words) == 1 and max(words) < 0 else "nodes[at]"
        return code + f"_add_values(y, {leaf}, nodes, at, {self.targets}, weight)\n"

    def _kept(self, at: int, end: int) -> int:
        words = self.nodes[at:end]
        if words.tobytes() not in self._places:
            self._places[words.tobytes()] = len(self._table)
            self._table += words
        return self._places[words.tobytes()]

    def _finding(self, at: int, end: int, number_of: Callable[[int, int], int]) -> str:
        """Statements that set `found` to the number of the place where the code ends."""
        if at not in self.coded:
            return f"found = {number_of(at, end)}\n"
        feature, threshold = self.nodes[at] % (1 << FEATURE_BITS), self.nodes[at + 1]
        # Against one that is not negative, floats compare as their bits do, which is quicker.
        test = f"view(x, Ints)[start + {feature}] {{}} {threshold}"
        if threshold < 0:
            test = f"x[start + {feature}] {{}} {from_bits(threshold)!r}"
        sides = zip(("<=", ">"), self._children(at, end), strict=True)
        # The rarer side has the jump past the other. Where it is one statement, that comes first instead.
        (relation, rare), (other, usual) = sorted(sides, key=lambda side: side[1][1] - side[1][0])
        rarely, usually = (self._finding(*side, number_of) for side in (rare, usual))
        if rare[0] not in self.coded:
            return f"{rarely}if {test.format(other)}:\n{indent(usually, '    ')}"
        return f"if {test.format(relation)}:\n{indent(rarely, '    ')}else:\n{indent(usually, '    ')}"

"""Grows a forest of extremely randomised trees, within a limit of bytes."""

import gc
from array import array

from chipfit import TYPE_CHECKING
from chipfit.declining import learning as declining
from chipfit.declining.model import Decliner
from chipfit.forest import model as forest
from chipfit.learning import growing, matching
from chipfit.learning.extraction import extracted
from chipfit.memory import item_size, zeros
from chipfit.runtime.checks import bad_setting, expect, refusal
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.data.dataset import Block, Dataset

_kernels = load_kernels("forest.learning_kernels")
# A split has 17 bits for the distance to its right child.
_MOST_WORDS_IN_A_TREE = (1 << 17) - 1
_FEWEST_ROWS = 32
_SEEDS = 1 << 30


class Forest(forest.Forest):
    def fit(self, data: "Dataset", balance: bool = False) -> None:
        """Grows new trees from this data alone, in place of any earlier ones."""
        matching.check_dataset(self, data)
        classes, mapping, weights = self._match(data, balance)
        data.check_values()
        budget, decliner = self._share_bytes(classes is not None)
        with extracted(data.scaled_for(self), self.features) as inputs:
            grower = _Grower(self, inputs, mapping, weights, budget)
            self.hold(grower.grow(), data.n_targets)
            self.mean_depth, self.decliner = grower.mean_depth, decliner
            matching.adopt(self, classes, data)
            if decliner:
                declining.teach(self, inputs, mapping)

    def _share_bytes(self, classifies: bool) -> tuple[int, Decliner | None]:
        """The trees' bytes, and a decliner: it gives up centres beyond a quarter, and takes at most half."""
        width, classes = self.n_features, self.n_outputs
        slots = Decliner.slots_for(width, classes)
        if not self.max_bytes:
            return _heap_share(), Decliner(width, classes, slots) if classifies else None
        while slots > 1 and 4 * _decliner_bytes(width, classes, slots) > self.max_bytes:
            slots -= 1
        size = _decliner_bytes(width, classes, slots)
        if not classifies or 2 * size > self.max_bytes:
            return self.max_bytes, None
        return self.max_bytes - size, Decliner(width, classes, slots)

    def _match(self, data: "Dataset", balance: bool) -> tuple[list[str] | None, array, array]:
        """The model's classes, each label's index among them, and each label's weight."""
        if data.n_targets:
            expect(not self.naming.has_names(), "dataset", "labels", "targets")
            expect(data.n_targets == self.n_outputs, "dataset", f"{self.n_outputs} targets", data.n_targets)
            expect(not balance, "balance", "a dataset with labels", "targets")
            return None, zeros(1, "i"), zeros(data.n_targets)
        expect(self.n_outputs > 1, "n_classes", "one for each class", self.n_outputs)
        classes, counts = matching.names_for(self, data.classes), data.counts()
        even_share = len(data) / sum(count > 0 for count in counts)
        weights = array("f", [even_share / count if balance and count else 1 for count in counts])
        return classes, matching.mapping(data.classes, classes, counts), weights

    def add_class(self, name: str) -> int:
        """Adds a class that wins nothing until the forest is grown again. Returns its index."""
        return growing.grow(self, *growing.with_class(self, name))


class _Grower:
    """Splits every node that is more impure than a bar, which it moves so that the trees fill their bytes.

    That grows what splitting the most impure leaf first would, with no queue of leaves.
    """

    def __init__(self, model: Forest, data: "Dataset", mapping: array, weights: array, budget: int) -> None:
        self.data, self.trees, self.seed = data, model.trees, model.seed
        self.leaf_words = 1 + data.n_targets
        # Each tree also has a word for its root.
        self.words = budget // 4 - self.trees
        least = self.trees * (3 + 2 * self.leaf_words)
        if self.words < least:
            needs = 4 * (least + self.trees)
            raise bad_setting(
                "max_bytes", f"max_bytes leaves {budget} bytes for {self.trees} trees, which need {needs}"
            )
        self.mapping, self.weights, self.mean_depth = mapping, weights, 0.0

    def grow(self) -> array:
        nodes, used = self._fill()
        if 8 * used < 7 * len(nodes):
            return nodes[:used]
        # Cut in place, it gives no memory back, but needs no second large block either.
        nodes[used:] = nodes[:0]
        return nodes

    def _fill(self) -> tuple[array, int]:
        data, split_words = self.data, 2 + self.leaf_words
        largest_tree = min(split_words * len(data), _MOST_WORDS_IN_A_TREE)
        nodes = zeros(min(self.words, self.trees * largest_tree), "i")
        pools, scratch = self._pools(), ()
        used, bar = 0, 0.0
        for tree in range(self.trees):
            rows, count, values, answers = next(pools)
            scratch = scratch or self._scratch(count)
            n_stored = min(len(values) // data.n_features, len(answers or ()) // (data.n_targets or 1))
            samples = (
                values,
                item_size(data.typecode),
                data.offset,
                data.n_features,
                answers,
                data.n_targets,
            )
            samples += (len(self.mapping), rows, count, n_stored, self.weights, self.mapping)
            share = (len(nodes) - used) // (self.trees - tree)
            room = min(share + share // 2 if tree < self.trees - 1 else share, largest_tree)
            grow = (_kernels.grow, memoryview(nodes)[used:], room) + samples + scratch
            seed = (self.seed + tree * 104729) % _SEEDS
            while not (size := execute(grow + (bar, seed))):
                bar = max(1.5 * bar, 0.02 * count * split_words / share)
            if size < 0:
                raise refusal(size)
            used += size
            self.mean_depth += scratch[-1][0] / (count * self.trees)
            bar *= max(size / min(share, 0.8 * largest_tree), 0.5)
        return nodes, used

    def _scratch(self, rows: int) -> tuple:
        width, n_targets = self.data.n_features, self.data.n_targets
        tries = width if n_targets else int(width**0.5 + 0.001)
        tallies, waiting = zeros(3 * len(self.mapping), "i"), zeros(2 * forest.DEEPEST, "i")
        return zeros(rows), zeros(width, "i"), tries, tallies, zeros(n_targets or 1), waiting, zeros(1)

    def _pools(self) -> "Iterator[Block]":
        """The samples for each tree: all of them, or else as many as fit, and others for the next tree."""
        data = self.data
        row_bytes = data.n_features * item_size(data.typecode) + 12
        parts = 1 if data.values is not None else -(-2 * len(data) * row_bytes // (3 * _heap_share()))
        while True:
            try:
                cursor = data.cursor(-(-len(data) // parts))
                break
            except MemoryError:
                if len(data) // parts < _FEWEST_ROWS:
                    raise
                parts += 1 + parts // 3
        seed = self.seed
        while True:
            for pool in cursor.blocks(seed if parts > 1 else None):
                yield pool
                while pool[1] == len(data):
                    yield pool
            seed = (seed + 1) % _SEEDS


def _decliner_bytes(width: int, classes: int, slots: int) -> int:
    """Its centres and variances, what it keeps for each feature and class, and its marks of seen samples."""
    return 4 * ((slots + 1) * classes * width + 7 * width + (slots + 12) * classes) + 310


def _heap_share() -> int:
    """At most a fifth of the whole heap. A power of two, so that what else is in use changes no result."""
    heap = gc.mem_free() + gc.mem_alloc() if hasattr(gc, "mem_free") else 1 << 26
    share = 1024
    while 10 * share <= heap:
        share *= 2
    return share

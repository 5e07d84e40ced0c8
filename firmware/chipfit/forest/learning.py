"""Grows a forest of extremely randomised trees, within a limit of bytes."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.declining import learning as declining
from chipfit.declining.model import Decliner
from chipfit.forest import model as forest
from chipfit.learning import growing, matching
from chipfit.learning.extraction import extracted
from chipfit.memory import HAS_SMALL_HEAP, ROOM, collect_on_small_heap, item_size, shortage, zeros
from chipfit.runtime.checks import bad_setting, expect, refusal, size_of
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from chipfit.data.dataset import Block, Dataset
    from chipfit.declining.intervals import ErrorBars
    from chipfit.searching.trial import Task
    from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("forest.learning_kernels")
_DEFAULT_BYTES, _BLOCK_BYTES = ROOM // 4, ROOM // 32
# A tree is never split between blocks, so a forest that chooses their number keeps each within this.
_TREE_BYTES = ROOM // 16
# What the rows that a tree grows on may take, if the dataset stays in flash.
_POOL_BYTES = ROOM // 5
# A split has 17 bits for the distance to its right child.
_MOST_WORDS_IN_A_TREE = (1 << 17) - 1
_FEWER_TREES = (12, 6, 3)
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 500
# A forest's errors fall with about this power of its samples: less if they are noisy, more if clean.
_LEARNING_CURVE = 0.15
# With fewer samples, the default bytes hold whole trees.
_ENOUGH_TO_FILL = 200
_SEEDS = 1 << 30
_INTERVALS, _VALIDATION = "declining.learning_intervals", "learning.validation"


class Forest(forest.Forest):
    @classmethod
    def blank(cls, shape: tuple, n_outputs: int, features: "FrontEnd | None", **options: "Any") -> "Forest":
        trees, max_bytes, seed = options.get("trees"), options.get("max_bytes"), options.get("seed", 0)
        width = features.n_features if features else size_of(shape)
        return cls(width, n_outputs, trees, max_bytes, None, features, seed)

    @classmethod
    def candidates(cls, task: "Task") -> list[dict]:
        is_tight = task.is_limited or (HAS_SMALL_HEAP and len(task.data) >= _ENOUGH_TO_FILL)
        return [
            {"size": str(trees), "effort": trees, "options": {"trees": trees, "max_bytes": None}}
            for trees in (forest.USUAL_TREES,) + (6,) * is_tight + (100,) * (not HAS_SMALL_HEAP)
        ]

    def recipe(self) -> tuple[str, dict]:
        trees = None if self.chooses_trees else self.trees
        return self.kind, {"trees": trees, "max_bytes": self.max_bytes, "seed": self.seed}

    def adapt(self, data: "Dataset") -> None:
        raise ValueError("a forest cannot go on learning: fit() it to both the old samples and the new")

    def fit(self, data: "Dataset", balance: bool = False) -> None:
        """Grows new trees from this data alone, in place of any earlier ones.

        For amounts it first grows a forest on most of the data, whose errors on the rest give the intervals.
        """
        matching.check_dataset(self, data)
        classes, mapping, weights = self._match(data, balance)
        data.check_values()
        budget, decliner = self._share_bytes(classes is not None)
        with extracted(data.scaled_for(self), self.features) as inputs:
            grower = _Grower(self.seed, mapping, weights, budget)
            try:
                blocks, trees, bars = self._grow(grower, inputs, classes, balance)
            except MemoryError:
                raise shortage(budget, f"Use a max_bytes below {budget}, less data in RAM") from None
            self.hold(blocks, trees, data.n_targets)
            # Imported trees may have had another.
            self.output_activation = ""
            self.mean_depth, self.remark, self.decliner = grower.mean_depth, grower.remark, decliner
            self.error_bars = bars
            matching.adopt(self, classes, data)
            if decliner:
                declining.teach(self, inputs, mapping)

    def _grow(
        self, grower: "_Grower", inputs: "Dataset", classes: list[str] | None, balance: bool
    ) -> "tuple[list[array], int, ErrorBars | None]":
        """The blocks, the number of trees in them, and a regression's error bars."""
        trees = forest.USUAL_TREES if self.chooses_trees else self.trees
        has_bars, weights = bool(inputs.n_targets and getattr(self, "declines", True)), []

        def trial(trees: int) -> "tuple[float, ErrorBars | None]":
            weights[:] = weights or module(_VALIDATION).loss_weights(inputs, balance)
            return self._trial(grower, inputs, classes, weights, trees, has_bars)

        # Each trial comes first, so that two forests are never in memory at once.
        trials = {trees: trial(trees)} if has_bars else {}
        blocks = grower.grow(inputs, trees)
        # In the same bytes, clean data does best with a few deep trees, and noisy data with many.
        fewer = [count for count in _FEWER_TREES if grower.budget <= count * _TREE_BYTES]
        if grower.was_cut and self.chooses_trees and fewer:
            blocks.clear()
            for count in [trees] + fewer:
                trials[count] = trials.get(count) or trial(count)
            trees = min([trees] + fewer, key=lambda count: trials[count][0])
            blocks = grower.grow(inputs, trees)
        return blocks, trees, trials[trees][1] if has_bars else None

    def _trial(
        self, grower: "_Grower", inputs: "Dataset", classes: list[str] | None, weights: list[float],
        trees: int, has_bars: bool,
    ) -> "tuple[float, ErrorBars | None]":  # fmt: skip
        """The loss and error bars on held-out samples. Every tree sees all others, so none is out of bag."""
        by = "auto" if inputs.groups or inputs.hop else "random"
        train, held_out = inputs.split(min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(inputs)), self.seed, by)
        bars = module(_INTERVALS).taught(self, inputs) if has_bars else None
        if not len(held_out):
            return 0, bars
        trial, blocks = forest.Forest(self.n_features, self.n_outputs), grower.grow(train, trees)
        trial.classes = classes
        trial.hold(blocks, trees, train.n_targets)
        if bars:
            module(_INTERVALS).measure(bars, trial, held_out, (len(train) / len(inputs)) ** _LEARNING_CURVE)
        loss = module(_VALIDATION).mean_loss(trial, held_out, weights)
        # MicroPython's collector takes any stale word for a reference, which must not keep a whole forest.
        blocks.clear()
        trial.grown()[0].clear()
        trial.forget_programs()
        return loss, bars

    def _share_bytes(self, classifies: bool) -> tuple[int, Decliner | None]:
        """The trees' bytes, and a decliner: it gives up centres beyond a quarter, and takes at most half."""
        width, classes = self.n_features, self.n_outputs
        slots = Decliner.slots_for(width, classes)
        if not self.max_bytes:
            return _DEFAULT_BYTES, Decliner(width, classes, slots) if classifies else None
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
        weights = array("f", module(_VALIDATION).loss_weights(data, True) if balance else [1] * len(counts))
        return classes, matching.mapping(data.classes, classes, counts), weights

    def add_class(self, name: str) -> int:
        """Adds a class that wins nothing until the forest is grown again. Returns its index."""
        if self.output_activation:
            raise ValueError(
                "boosted trees have no score for a new class: fit a new Forest to all the classes"
            )
        return growing.grow(self, *growing.with_class(self, name))


class _Grower:
    """Splits every node that is more impure than a bar, which it moves so that the trees fill their bytes.

    That grows what splitting the most impure leaf first would, with no queue of leaves.
    """

    # Of the last forest that it grew.
    mean_depth, was_cut, remark = 0.0, False, ""

    def __init__(self, seed: int, mapping: array, weights: array, budget: int) -> None:
        self.seed, self.mapping, self.weights, self.budget = seed, mapping, weights, budget

    def grow(self, data: "Dataset", trees: int) -> list[array]:
        """The blocks of a forest."""
        collect_on_small_heap()
        most_bytes = min(self.budget, 4 * trees * _largest_tree(data))
        grown, trees_a_block = self._trees(data, trees), max(_BLOCK_BYTES * trees // most_bytes, 1)
        counts = forest.dealt(trees, -(-trees // trees_a_block))
        return [_joined([next(grown) for _ in range(count)]) for count in counts]

    def _trees(self, data: "Dataset", trees: int) -> "Iterator[array]":
        leaf_words, largest_tree = 1 + data.n_targets, _largest_tree(data)
        # Each tree also has a word for its root.
        words, least = self.budget // 4 - trees, trees * (3 + 2 * leaf_words)
        if words < least:
            needs = f"{trees} trees, which need {4 * (least + trees)}"
            raise bad_setting("max_bytes", f"max_bytes leaves {self.budget} bytes for {needs}")
        nodes = zeros(min(3 * words // (2 * trees), words, largest_tree), "i")
        pools, scratch, bar = self._pools(data), (), 0.0
        self.mean_depth, self.was_cut = 0.0, False
        for tree in range(trees):
            rows, count, values, answers = next(pools)
            scratch = scratch or self._scratch(data, count)
            n_stored = min(len(values) // data.n_features, len(answers or ()) // (data.n_targets or 1))
            inputs = (values, item_size(data.typecode), data.offset, data.n_features)
            outputs = (answers, data.n_targets, len(self.mapping))
            samples = inputs + outputs + (rows, count, n_stored, self.weights, self.mapping)
            share = words // (trees - tree)
            room = min(share + share // 2 if tree < trees - 1 else share, len(nodes))
            seed = (self.seed + tree * 104729) % _SEEDS
            while not (size := execute((_kernels.grow, nodes, room) + samples + scratch + (bar, seed))):
                bar = max(1.5 * bar, 0.02 * count * (2 + leaf_words) / share)
                self.was_cut = True
            if size < 0:
                raise refusal(size)
            words -= size
            self.mean_depth += scratch[-1][0] / (count * trees)
            self.remark = self._remark(trees, count, len(data))
            bar *= max(size / min(share, 0.8 * largest_tree), 0.5)
            yield nodes[:size]

    def _remark(self, trees: int, rows: int, of_rows: int) -> str:
        cuts = [f"its {trees} trees are pruned to {self.budget} bytes"] * self.was_cut
        cuts += [f"each tree grew on about {rows} of the {of_rows} samples"] * (rows < of_rows)
        if not cuts:
            return ""
        return f"The forest was cut to fit: {', and '.join(cuts)}. With more memory it may be more accurate."

    def _scratch(self, data: "Dataset", rows: int) -> tuple:
        width, n_targets = data.n_features, data.n_targets
        tries = width if n_targets else int(width**0.5 + 0.001)
        tallies, waiting = zeros(3 * len(self.mapping), "i"), zeros(2 * forest.DEEPEST, "i")
        return zeros(rows), zeros(width, "i"), tries, tallies, zeros(n_targets or 1), waiting, zeros(1)

    def _pools(self, data: "Dataset") -> "Iterator[Block]":
        """The samples for each tree: all of them, or else as many as fit, and others for the next tree."""
        row_bytes = data.n_features * item_size(data.typecode) + 12
        parts = 1 if data.values is not None else min(-(-len(data) * row_bytes // _POOL_BYTES), len(data))
        cursor, seed = data.cursor(-(-len(data) // parts)), self.seed
        while True:
            for pool in cursor.blocks(seed if parts > 1 else None):
                yield pool
                while pool[1] == len(data):
                    yield pool
            seed = (seed + 1) % _SEEDS


def _joined(trees: list[array]) -> array:
    for tree in trees[1:]:
        trees[0].extend(tree)
    return trees[0]


def _largest_tree(data: "Dataset") -> int:
    """In words, with a leaf for each sample."""
    return min((3 + data.n_targets) * len(data), _MOST_WORDS_IN_A_TREE)


def _decliner_bytes(width: int, classes: int, slots: int) -> int:
    """Its centres and variances, what it keeps for each feature and class, and its marks of seen samples."""
    return 4 * ((slots + 1) * classes * width + 7 * width + (slots + 12) * classes) + 310

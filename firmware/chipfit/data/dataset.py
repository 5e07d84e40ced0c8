"""Samples with their labels or targets, in RAM or in a file."""

import os
from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.memory import ROOM, zeros
from chipfit.runtime.checks import (
    LARGEST,
    MOST_CLASSES,
    NOTES,
    class_names,
    expect,
    real,
    refusal,
    size_of,
    whole,
)
from chipfit.runtime.program import Given, Program, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from chipfit.data.batches import Batches, Fetched, Rows
    from chipfit.data.stream import Stream
    from chipfit.engine.tape import Count, Tensor
    from chipfit.model import Model
    from chipfit.runtime.samples import Sample
    from chipfit.storage.reading import Extent

    # (order, count, values, answers): `count` rows of those arrays, in that order.
    Block = tuple[array, int, array, array | None]

kernels = load_kernels("data.kernels")
# The sides of a split.
KEPT = 1
HELD_OUT = 2
# Samples that take more than this stay in their file, and are streamed through a pool.
MOST_BYTES_IN_RAM = ROOM // 4
POOL_BYTES = 16384
_GATHER = {"f": "gather_floats", "H": "gather_shorts", "B": "gather_bytes"}
_ALL_ROWS = (zeros(1, "B"), 0, 0)
_LARGEST_SEED = (1 << 30) - 1


class Dataset:
    columns: list[str] | None = None
    target_columns: list[str] | None = None
    hop = trigger = trigger_db = rate_hz = None
    reading: dict | None = None
    # The stored samples. Whole numbers are kept in 8 or 16 bits, less an offset.
    values: array | None = None
    typecode, offset = "f", 0
    # Where they are in a file, if they came from one. With no `values`, they are streamed from there.
    extent: "Extent | None" = None
    # An array('H') of labels, or an array('f') of `n_targets` values a sample, or None.
    answers: array | None = None
    n_targets = 0
    # For each stored row the number of its recording, wearer or device, if rows are related in that way.
    groups: array | None = None
    classes: list[str]
    shape: tuple[int, ...]
    n_features = n_stored = 0
    # Which stored rows are this dataset's: a byte for each row, the step to the next, and the byte's value.
    membership = _ALL_ROWS
    # Whether `append` may grow the arrays in place.
    owns_arrays = False
    _count = 0
    _seed: int | None = None
    _batches: "Batches | None" = None

    def __init__(
        self, X: "Sequence[Sample] | Sequence[Sequence[Sample]] | Sequence[float] | Rows",
        labels: "Sequence[int | str] | None" = None, *,
        targets: "Sequence[float] | Sequence[Sequence[float]] | None" = None,
        shape: "int | Sequence[int] | None" = None, classes: "Sequence[str] | None" = None,
        groups: "Sequence[int | str] | None" = None,
    ) -> None:  # fmt: skip
        from chipfit.data.building import build

        build(self, X, labels, targets, shape, classes, groups)

    @staticmethod
    def of(shape: tuple, rows: int, like: "Dataset | None" = None, **fields: object) -> "Dataset":
        """From arrays that are already in the stored form, unchecked."""
        data = object.__new__(Dataset)
        if like is not None:
            data.take_notes(like)
        data.hold(shape, rows, **fields)
        return data

    def take_notes(self, other: "Dataset") -> None:
        for name in NOTES + ("classes", "n_targets"):
            if (note := getattr(other, name)) is not None:
                setattr(self, name, note)

    def hold(self, shape: tuple, rows: int, **fields: object) -> None:
        """Makes it a dataset of all the stored rows, with these attributes."""
        self.shape, self.n_features = shape, size_of(shape)
        self.n_stored = self._count = rows
        self._batches, self.membership = None, _ALL_ROWS
        for name in fields:
            setattr(self, name, fields[name])

    def part(self, sides: array, side: int, count: int) -> "Dataset":
        """The `count` stored rows for which `sides` holds this byte. It shares this dataset's arrays."""
        data, fields = object.__new__(Dataset), self.__dict__
        for name in fields:
            setattr(data, name, fields[name])
        data.membership, data._count, data.owns_arrays = (sides, 1, side), count, False
        data._batches = data._seed = None
        return data

    def __len__(self) -> int:
        return self._count

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def has_labels(self) -> bool:
        return self.answers is not None and not self.n_targets

    def counts(self) -> array:
        """The number of samples in each class."""
        counts = zeros(len(self.classes), "i")
        if self.has_labels():
            rows = min(self.n_stored, len(self.answers or ()))
            tally = Program((kernels.tally, Given("H"), counts, len(counts), rows) + self.membership)
            expect(not run(tally.code, self.answers), "labels", "a class for each", self.classes)
        return counts

    def class_sizes(self) -> array:
        """As `counts`, but without labels all rows are one class."""
        return self.counts() if self.has_labels() else array("i", (self._count,))

    def check_fits(self, model: "Model") -> None:
        wanted = model.input_shape
        is_flat_for_it = len(self.shape) == 1 and not (model.is_signal and wanted[0] > 1)
        fits = self.shape == wanted or (
            self.n_features == size_of(wanted) and (is_flat_for_it or len(wanted) == 1)
        )
        if not fits:
            expect(False, "dataset", f"samples of shape {wanted}", self.shape)
        if self.columns and model.columns and sorted(self.columns) == sorted(model.columns):
            expect(list(self.columns) == list(model.columns), "columns", model.columns, self.columns)

    def scaled_for(self, model: "Model | None") -> "Dataset":
        """Itself; or, if it holds pixels that the model takes in another range, a view that scales them."""
        return module("runtime.pixels").scaled_view(self, model) if model and model.byte_scaling else self

    def is_scaled(self) -> bool:
        return isinstance(self.offset, tuple)

    def check_values(self) -> None:
        """Refuses values that would stop learning halfway. A user's flat array may have been edited."""
        check = Program((kernels.moderate, Given("f")))
        if self.values is not None and len(self.values) < self.n_stored * self.n_features:
            raise ValueError("the dataset's array has been made shorter")
        if self.typecode == "f":
            for values in (self.values,) if self.values else (block[2] for block in self.blocks(1)):
                if status := run(check.code, values):
                    raise refusal(status)
        if self.n_targets and (status := run(check.code, self.answers)):
            raise refusal(status)

    def split(self, test_ratio: float, seed: int = 42, by: str = "random") -> "tuple[Dataset, Dataset]":
        """(train, test), with each class in proportion. Both share this dataset's samples.

        `by` may also be "time", "groups", "distinct", which keeps equal rows together, or "auto".
        """
        real("test_ratio", test_ratio, 0, 1)
        whole("seed", seed, 0, _LARGEST_SEED)
        if by != "random":
            from chipfit.data.subsets import split

            return split(self, test_ratio, seed, by)
        sides, left = zeros(self.n_stored, "B"), self.class_sizes()
        wanted = shares(left, test_ratio)
        held_out = sum(wanted)
        labels, step = (self.answers, 1) if self.has_labels() else (zeros(1, "H"), 0)
        deal = (kernels.deal, Given("H"), step, sides, wanted, left, self.n_stored)
        run(Program(deal + self.membership + (seed,)).code, labels)
        return self.part(sides, KEPT, self._count - held_out), self.part(sides, HELD_OUT, held_out)

    def folds(self, count: int = 5, seed: int = 42, by: str = "auto") -> "list[tuple[Dataset, Dataset]]":
        """(train, validation) for each fold of a cross-validation. With few groups there are fewer folds."""
        from chipfit.data.subsets import folds

        return folds(self, count, whole("seed", seed, 0, _LARGEST_SEED), by)

    def subset(self, rows: "Iterable[int]") -> "Dataset":
        """The samples at these places, in this dataset's order. It shares them."""
        from chipfit.data.subsets import subset

        return subset(self, rows)

    def shuffle(self, seed: int) -> None:
        """Starts `next_batch` again, in the order that this seed gives."""
        self._seed = whole("seed", seed, 0, _LARGEST_SEED)
        self.reset()

    def reset(self) -> None:
        if self._batches is not None:
            self._batches.restart(self._seed)

    def next_batch(self, size: int) -> "Fetched | None":
        """(x, y), or None at the end. The last batch may be short."""
        if self._batches is None:
            from chipfit.data.batches import Batches

            self._batches = Batches(self, whole("size", size), self._seed)
        return self._batches.next(size)

    def cursor(self, batch: int, pool_bytes: int = POOL_BYTES) -> "Cursor | Stream":
        """Its `blocks(seed)` makes a pass, which no other cursor disturbs.

        Every block but the last holds whole batches. From a file, a block is about `pool_bytes`.
        """
        if self.values is not None:
            return Cursor(self)
        from chipfit.data.stream import Stream

        return Stream(self, batch, pool_bytes)

    def blocks(self, batch: int, seed: int | None = None) -> "Iterable[Block]":
        """One pass, with a cursor of its own."""
        return self.cursor(batch, POOL_BYTES // 4).blocks(seed)

    def fetching(self, x: array, rows: int) -> tuple[list[tuple], array]:
        """Operations that are given a block's order, a place in it and its values, and fill x from there."""
        picked = zeros(rows, "i")
        return [(kernels.pick, Given("i"), Given(), picked, rows), self.gathering(x, picked, rows)], picked

    def gathering(self, x: "array | Tensor", picked: array, rows: "int | Count") -> tuple:
        """An operation that is given a block's values, and copies the picked rows to x as floats."""
        gather, width = getattr(kernels, _GATHER[self.typecode]), whole("n_features", self.n_features)
        if self.is_scaled():
            return module("runtime.pixels").record_gathering(x, picked, rows, width, self.offset)
        return gather, Given(self.typecode), x, picked, rows, width, self.offset

    def samples(self) -> "Iterator[tuple[array, Any]]":
        """Each sample in turn, in one reused array; with its label, its targets or None."""
        x, width = zeros(self.n_features), self.n_targets
        program = Program(*self.fetching(x, 1)[0])
        for order, count, values, answers in self.blocks(1):
            for place in range(count):
                if status := run(program.code, order, place, values):
                    raise refusal(status)
                row = order[place]
                yield x, answers and (answers[row * width : (row + 1) * width] if width else answers[row])

    def release(self) -> bool:
        """Streams the samples from now on, if they came from a file, and says whether it does."""
        if self.values is None or self.extent is None or not self.extent.is_unchanged():
            return False
        self.values = None
        return True

    def append(
        self, x: "Sample", y: "str | float | Sequence[float] | None" = None, group: int | None = None
    ) -> None:
        """Adds a sample with its label or targets. A new name adds a class."""
        from chipfit.data.building import append

        append(self, x, y, group)

    def save(self, path: str) -> None:
        from chipfit.data.packing import save

        save(self, path)

    @staticmethod
    def from_fields(stored: dict) -> "Dataset":
        shape, rows = tuple(stored["shape"]), whole("rows", stored["rows"], 0)
        n_targets, extent = whole("n_targets", stored["n_targets"], 0, MOST_CLASSES), stored["values"]
        is_known = len(shape) < 4 and (shape or not rows) and extent.typecode in "fHB"
        expect(is_known, "shape", "that of samples", shape)
        extent.check(rows * size_of(shape), extent.typecode)
        # The file may be opened again after an `os.chdir`.
        extent.path = absolute_path(str(extent.path))
        classes = class_names(stored["classes"], whole("classes", len(stored["classes"]), 0, MOST_CLASSES))
        data = Dataset.of(shape, rows, classes=classes, n_targets=n_targets, extent=extent)
        data.typecode, data.offset = extent.typecode, whole("offset", stored["offset"], -1 << 24)
        if n_targets or stored["answers"]:
            data.answers = stored["answers"].read(rows * (n_targets or 1), "f" if n_targets else "H")
        if stored.get("groups"):
            data.groups = stored["groups"].read(rows, "H")
        # Counting refuses a label that has no class.
        data.counts()
        if extent.size <= MOST_BYTES_IN_RAM:
            data.values = extent.read(extent.count, extent.typecode)
        return data


class Cursor:
    """Passes over samples in RAM, which are all one block."""

    def __init__(self, data: Dataset) -> None:
        assert data.values is not None
        self._order = order = Order(len(data), data.membership)
        self._blocks = ((order.arranged(), len(data), data.values, data.answers),)
        self._seed = None

    def blocks(self, seed: int | None = None) -> "Iterable[Block]":
        if seed != self._seed:
            self._order.arranged(seed)
            self._seed = seed
        return self._blocks


class Order:
    """The numbers of the first `count` rows that are members. Every epoch runs its program again."""

    def __init__(self, count: int, membership: tuple = _ALL_ROWS) -> None:
        self._rows = rows = zeros(count, "i")
        self._count = count
        listing = (kernels.members, rows, Given()) + membership
        self._program = Program(listing, (kernels.shuffle, rows, Given(), Given()))

    def __len__(self) -> int:
        return self._count

    def arranged(self, seed: int | None = None, most: int = LARGEST) -> array:
        """Shuffled if there is a seed, in one reused array."""
        count = most if most < self._count else self._count
        run(self._program.code, count, 0 if seed is None else count, seed or 0)
        return self._rows


def shares(sizes: array, ratio: float) -> array:
    """How many of each class to hold out. Fractions carry over, and each class keeps a sample."""
    wanted, due = sizes[:], 0.001
    for label, count in enumerate(sizes):
        due += count * ratio
        wanted[label] = max(min(int(due + 0.5), count - 1), 0)
        due = min(due - wanted[label], 1)
    return wanted


def absolute_path(path: str) -> str:
    if hasattr(os, "path"):
        return os.path.abspath(path)  # type: ignore
    # MicroPython has no os.path.
    return path if path.startswith("/") else os.getcwd().rstrip("/") + "/" + path

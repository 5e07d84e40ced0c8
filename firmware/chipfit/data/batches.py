"""Batches as a hand-written loop sees them."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import POOL_BYTES, Dataset, kernels
from chipfit.memory import zeros
from chipfit.runtime.checks import refusal, whole
from chipfit.runtime.program import Given, Program, run

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import overload

    from _typeshed import MaybeNone

    from chipfit.data.dataset import Block

    # Only a dataset without answers gives None, so an editor should not make every loop test for it.
    Fetched = tuple["Rows", "Labels | Rows | MaybeNone"]
    _Indices = list[int]
else:
    _Indices = list

# In floats. A larger one would seldom find a gap in a crowded heap.
_SHELF = 256


class Rows:
    """A sequence of rows in one flat array('f'). Indexing gives a copy of a row."""

    def __init__(self, values: array, width: int) -> None:
        # A view, once a Lender has taken its array back.
        self.values: array | memoryview = values
        self.width = width

    def flat(self) -> array:
        if isinstance(self.values, memoryview):
            values = zeros(len(self.values))
            memoryview(values)[:] = self.values
            self.values = values
        return self.values

    def __len__(self) -> int:
        return len(self.values) // self.width

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, row: int) -> "array[float]": ...
        @overload
        def __getitem__(self, row: slice) -> "list[array[float]]": ...

    def __getitem__(self, row: int | slice) -> "array[float] | list[array[float]]":
        place = range(len(self))[row]
        if isinstance(place, range):
            return [self[index] for index in place]
        return self.flat()[place * self.width : (place + 1) * self.width]

    def __iter__(self) -> "Iterator[array[float]]":
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return repr([list(row) for row in self])


class Lender:
    """Gives out Rows in one reused array.

    To allocate more than 16 bytes, MicroPython may search its whole heap, which costs as much as a small
    network's step. So the values of earlier Rows, which the user may still hold, move to a shelf that has
    room for several.
    """

    def __init__(self, width: int, kind: "type[Rows]" = Rows) -> None:
        self._width, self._kind = width, kind
        self._size, self._used = 0, _SHELF
        self._lent = kind(zeros(0), width)
        self._store: array | None = None

    def lend(self, rows: int, source: memoryview | None = None) -> Rows:
        """Rows that hold a copy of the source; or without one, are for the caller to fill."""
        size, start = rows * self._width, self._used
        if size != self._size:
            self._values, self._size = zeros(size), size
        elif size > _SHELF // 2:
            # A slice is the quickest way to a new array.
            self._values = self._values[:]
        elif self._lent.values is self._values:
            # Otherwise the last call was interrupted, and lent nothing.
            if start + size > _SHELF:
                self._store, start = zeros(_SHELF) if self._store is None else self._store[:], 0
                self._shelf = memoryview(self._store)
            self._used = start + size
            kept = self._shelf[start : self._used]
            kept[:] = self._values
            self._lent.values = kept
        if source is not None:
            memoryview(self._values)[:] = source
        self._lent = self._kind(self._values, self._width)
        return self._lent


class Labels(_Indices):
    """Class indices that remember their names, so that a model can match them to its own."""

    classes: list[str]
    # The same as a plain list, which is what the native entry reads.
    plain: list[int]


class Batches:
    """The place that `next_batch` has reached in a dataset."""

    def __init__(self, data: Dataset, size: int, seed: int | None) -> None:
        self._data, self._size = data, size
        self._cursor = data.cursor(size, POOL_BYTES // 2)
        # For a full batch and a short one.
        self._fetchers: dict[int, _Fetcher] = {}
        self.restart(seed)

    def restart(self, seed: int | None) -> None:
        self._seed, self._blocks = seed, None
        self._place = self._count = 0

    def next(self, size: int) -> "Fetched | None":
        if size is not self._size:
            self._size = whole("size", size)
        if self._place == self._count and not self._has_more():
            return None
        batch = self._fetch(size)
        return batch if self._place < self._count else self._completed(batch)

    def _completed(self, batch: "Fetched") -> "Fetched":
        """From a file, a batch of another size than the first may lie in two blocks."""
        x, y = batch
        while (missing := self._size - len(x)) and self._has_more():
            more_x, more_y = self._fetch(missing)
            x.values = x.flat() + more_x.flat()
            if isinstance(y, Labels) and isinstance(more_y, Labels):
                y.extend(more_y.plain)
                y.plain += more_y.plain
            elif isinstance(y, Rows) and isinstance(more_y, Rows):
                y.values = y.flat() + more_y.flat()
        return batch

    def _has_more(self) -> bool:
        if self._place == self._count:
            self._blocks = self._blocks or iter(self._cursor.blocks(self._seed))
            for block in self._blocks:
                self._block, self._place, self._count = block, 0, block[1]
                break
        return self._place < self._count

    def _fetch(self, most: int) -> "Fetched":
        first = self._place
        rows = most if most < self._count - first else self._count - first
        if rows not in self._fetchers:
            if len(self._fetchers) > 1:
                del self._fetchers[min(self._fetchers)]
            self._fetchers[rows] = _Fetcher(self._data, rows)
        self._place += rows
        return self._fetchers[rows].fetch(self._block, first)


class _Fetcher:
    """Copies a number of rows out of a block, with their answers."""

    def __init__(self, data: Dataset, rows: int) -> None:
        self._data, self._x, self._y = data, zeros(rows * data.n_features), None
        operations, picked = data.fetching(self._x, rows)
        if data.n_targets:
            self._y = zeros(rows * data.n_targets)
            operations.append((kernels.gather_floats, Given("f"), self._y, picked, rows, data.n_targets, 0))
        elif data.has_labels():
            self._y = zeros(rows, "H")
            operations.append((kernels.gather_labels, Given("H"), self._y, picked, rows))
        self._program = Program(*operations)

    def fetch(self, block: "Block", first: int) -> "Fetched":
        if status := run(self._program.code, block[0], first, block[2], block[3]):
            raise refusal(status)
        return Rows(self._x[:], self._data.n_features), self._answers()

    def _answers(self) -> Labels | Rows | None:
        if self._y is None:
            return None
        if self._data.n_targets:
            return Rows(self._y[:], self._data.n_targets)
        labels = Labels()
        labels.classes, labels.plain = self._data.classes, list(self._y)
        # This copies a list at once, where `Labels(list)` would append item by item.
        labels.extend(labels.plain)
        return labels

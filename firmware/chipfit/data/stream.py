"""Reads a dataset that stays in its file, a pool of rows at a time.

A seek costs as much as reading many rows, so rows come in runs. Each pool takes its runs from all over the
file and is then shuffled. Runs are short if the file may be sorted, so that batches are still mixed.
"""

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset, Order
from chipfit.memory import item_size, zeros
from chipfit.runtime.checks import refusal
from chipfit.runtime.program import Given, Program, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from chipfit.data.dataset import Block

_kernels = load_kernels("data.copying_kernels")
_MOVE = {"f": "move_floats", "H": "move_shorts", "B": "move_bytes"}
# How many runs fill a pool.
_RUNS_IF_SORTED = 24
_RUNS_IF_MIXED = 2
_SEEDS = 1 << 29


class Stream:
    """A Cursor over a file. It allocates when it is made, so that a lack of memory shows before a pass."""

    def __init__(self, data: Dataset, batch: int, pool_bytes: int) -> None:
        assert data.extent is not None
        width, n_targets = data.n_features, data.n_targets
        self._extent, self._answers, self._width = data.extent, data.answers, width
        self._count, self._n_stored = len(data), data.n_stored
        self._row_bytes = width * item_size(data.typecode)
        capacity = max(min(pool_bytes // self._row_bytes, len(data) + batch - 1) // batch, 1) * batch
        self._values = zeros(capacity * width, data.typecode)
        self._order, self._picked = Order(capacity), zeros(capacity, "i")
        # Longer runs in a very long file, to keep their list short.
        runs = _RUNS_IF_MIXED if _is_mixed(data) else _RUNS_IF_SORTED
        self._run_length = max(capacity // runs, data.n_stored // 1024, 1)
        self._runs = Order(-(-data.n_stored // self._run_length))
        self._pick = Program(
            (_kernels.rows_on_side, self._picked, Given(), Given(), Given()) + data.membership
        )
        self._close_gaps = self._mover(self._values, data.typecode, width)
        self._pooled_answers = None
        if data.answers:
            typecode = "f" if n_targets else "H"
            self._pooled_answers = zeros(capacity * (n_targets or 1), typecode)
            self._fetch_answers = self._mover(self._pooled_answers, typecode, n_targets or 1)

    def _mover(self, pool: object, typecode: str, width: int) -> Program:
        move = getattr(_kernels, _MOVE[typecode])
        return Program((move, Given(typecode), Given(), Given(), Given(), pool, self._picked, width))

    def blocks(self, seed: int | None = None) -> "Iterator[Block]":
        capacity = len(self._order)
        runs, length = (
            ((0,), self._n_stored) if seed is None else (self._runs.arranged(seed), self._run_length)
        )
        runs, row, end = iter(runs), 0, 0
        for left in range(self._count, 0, -capacity):
            filled, wanted = 0, min(left, capacity)
            # The file may be replaced between pools, and only opening it again shows that.
            with self._extent.open() as file:
                while filled < wanted:
                    if row == end:
                        row = next(runs) * length
                        end = min(row + length, self._n_stored)
                    count = run(self._pick.code, row, end, capacity - filled)
                    row = self._read(file, filled, count) if count else end
                    filled += count
            order = self._order.arranged(None if seed is None else seed % _SEEDS + left, wanted)
            yield order, wanted, self._values, self._pooled_answers

    def _read(self, file: "BinaryIO", at: int, count: int) -> int:
        """Reads from the first picked row to the last, and keeps those picked. Gives the row that follows."""
        first, end = self._picked[0], self._picked[count - 1] + 1
        file.seek(self._extent.start + first * self._row_bytes)
        file.readinto(memoryview(self._values)[at * self._width : (at + end - first) * self._width])
        if end - first > count:
            run(self._close_gaps.code, self._values, at - first, at, count)
        if self._pooled_answers and (status := run(self._fetch_answers.code, self._answers, 0, at, count)):
            raise refusal(status)
        return end


def _is_mixed(data: Dataset) -> bool:
    """Whether the label changes at least every third row, as it does in a file in random order."""
    changes = Program((_kernels.label_changes, Given("H")))
    return data.has_labels() and 3 * run(changes.code, data.answers) > data.n_stored

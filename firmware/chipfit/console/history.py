"""What has become of the samples of a store that has been mended.

A move is one line of the store's log, so it happens whole or not at all. After a tab each, it has: how many
samples it moves; the number of the one, or 0 for a whole class; the old label; and the new one, which is
empty to forget them.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.console.store import MOVE, UNDO, Store
from chipfit.memory import zeros

if TYPE_CHECKING:
    from collections.abc import Iterator


def standing_moves(store: Store) -> list[tuple[int, int, str]]:
    """Those that were not taken back: for each its place in the log, the rows by then, and its line."""
    moves = []
    for place, (rows, line) in enumerate(store.log()):
        if line.startswith(MOVE):
            moves.append((place, rows, line))
        elif line.startswith(UNDO + MOVE):
            moves.pop()
    return moves


def row_labels(store: Store) -> tuple[list[str], array]:
    """Labels, and each row's index among them. A forgotten row has the first, which is empty."""
    indices, found = {"": 0}, zeros(store.rows, "H")
    standing = {move[0] for move in standing_moves(store)} if store.moves else ()
    for place, (rows, line) in enumerate(store.log()):
        if place in standing:
            number, old, new = line.split(MOVE)[2:]
            before, after = indices[old], indices.setdefault(new, len(indices))
            for row in (int(number) - 1,) if int(number) else range(rows):
                if found[row] == before:
                    found[row] = after
        elif line >= " " and rows <= store.rows:
            found[rows - 1] = indices.setdefault(line, len(indices))
    return sorted(indices, key=lambda name: indices[name]), found


def labels(store: Store) -> "Iterator[tuple[int, str]]":
    names, found = row_labels(store)
    return enumerate(names[index] for index in found if index)


def _kept_runs(store: Store) -> list[tuple[int, int, int]]:
    """Where each run of kept rows starts and ends among them, and how many rows are forgotten before it."""
    runs, start, end, forgotten = [], 0, 0, 0
    for index in row_labels(store)[1]:
        if index:
            end += 1
            continue
        if start < end:
            runs.append((start, end, forgotten))
        start, forgotten = end, forgotten + 1
    return runs + [(start, end, forgotten)]


class KeptValues:
    """Reads the store's values as if the forgotten rows were not there."""

    def __init__(self, store: Store) -> None:
        self._runs = store.kept_runs = store.kept_runs or _kept_runs(store)
        self._file, self._row_bytes, self._place = store.open_rows(), store.row_bytes(), 0

    def __enter__(self) -> "KeptValues":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def seek(self, byte: int) -> None:
        self._place = byte // self._row_bytes

    def readinto(self, floats: "array | memoryview") -> None:
        width, first = self._row_bytes // 4, self._place
        self._place += len(floats) // width
        for start, end, forgotten in self._runs:
            start, end = max(start, first), min(end, self._place)
            if start < end:
                self._file.seek((start + forgotten) * self._row_bytes)
                self._file.readinto(memoryview(floats)[(start - first) * width : (end - first) * width])  # type: ignore

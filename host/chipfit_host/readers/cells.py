"""A column's cells, kept as compactly as the file had them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import TypeVar

BLOCK = 1024
CELL_END = "\r"  # no cell holds one, since it ends a line
T = TypeVar("T")


class Cells:
    """Each block of cells is one string, since a list of strings would take ten times the memory."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        self.blocks: list[str] = []
        self._starts = [0]
        remaining = iter(cells)
        while block := list(islice(remaining, BLOCK)):
            self.add_block(block)

    def add_block(self, cells: Sequence[str]) -> None:
        self.blocks.append(CELL_END.join(cells))
        self._starts.append(len(self) + len(cells))

    def extend(self, other: "Cells") -> None:
        self.blocks += other.blocks
        self._starts += [len(self) + start for start in other._starts[1:]]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split(CELL_END) for block in self.blocks)

    def __getitem__(self, row: int) -> str:
        block = bisect_right(self._starts, row) - 1
        return _unpacked(self.blocks[block])[row - self._starts[block]]

    def sample(self) -> list[str]:
        """Some cells from all over the column, stripped, and none of them empty."""
        blocks = [block for block in self.blocks if block.strip()]
        cells = CELL_END.join(spread(blocks, 8)).split(CELL_END)
        return list(spread(list(filter(None, map(str.strip, cells)))))


class ListCells(Cells):
    """Each cell is a list of numbers, and all are equally long."""


@lru_cache(1)
def _unpacked(block: str) -> list[str]:
    return block.split(CELL_END)


def spread(items: Sequence[T], most: int = 40) -> Sequence[T]:
    """About `most` items from all over a file, so that a guess costs the same at any length."""
    if len(items) <= most:
        return items
    # Golden-ratio steps: a fixed stride could land on the blank line of every recording.
    return [items[at] for at in sorted({int(n * 0.6180339887 % 1 * len(items)) for n in range(most)})]


def mostly(findings: Iterable[object]) -> bool:
    votes = list(map(bool, findings))
    return 2 * sum(votes) > len(votes)

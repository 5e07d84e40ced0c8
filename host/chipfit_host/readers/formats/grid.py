"""What every format yields: columns of cells, and the account of every line that is not a row."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.cells import BLOCK, CELL_END, Cells
from chipfit_host.readers.limits import MOST_COLUMNS, check_limit
from chipfit_host.readers.options import ModelInputs

DIVIDER = re.compile(r"[-=*_~#+:`.,;|\"\s\x00\x1a]*")
"""A blank line, a spreadsheet's empty row, or a ruler such as -,-,- or =====."""

_HEADING = re.compile(r"\s*(?:-{3}|={3}|\*{3})")


class Place(NamedTuple):
    path: Path
    line: int

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}"


class Skipped(NamedTuple):
    path: Path
    line: int
    reason: str


class Role(Enum):
    FEATURE = auto()
    LABEL = auto()
    TARGET = auto()
    GROUP = auto()


@dataclass
class Grid:
    path: Path
    names: Sequence[str] | None
    columns: "list[Cells | array[float]]"  # a binary format gives numbers at once
    lines: Sequence[int]  # of each row; where a format has no lines, the rows' numbers
    recording_starts: Sequence[int] = (0,)
    header_line: int | None = None
    skipped: list[Skipped] = field(default_factory=list)
    stamps: Cells | None = None  # the times that a monitor put before the lines
    rate_hz: float | None = None
    part: str = ""  # the name of the worksheet, or of the block in a JSON document
    changes: list[str] = field(default_factory=list)  # sentences on what was done to the file's values
    # Only some formats know each column's role, and the shape and notes of their samples.
    roles: Sequence[Role | None] | None = None
    own_inputs: ModelInputs | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Sequence[int]) -> "Grid":
        """`rows` ascend, and may repeat."""

        def picked(cells: Cells) -> Cells:
            return type(cells)(map(cells.__getitem__, rows))

        columns = [
            picked(column) if isinstance(column, Cells) else array("d", map(column.__getitem__, rows))
            for column in self.columns
        ]
        lines, stamps = [self.lines[row] for row in rows], self.stamps and picked(self.stamps)
        starts = sorted({bisect_left(rows, start) for start in self.recording_starts} - {len(rows)})
        return replace(self, columns=columns, lines=lines, stamps=stamps, recording_starts=starts)


class Rows:
    """Collects a text's rows for a Grid. A plain line is kept whole until then, which saves memory."""

    def __init__(self, path: Path, separator: str | None = None) -> None:
        self.path, self._separator = path, separator
        self.names: list[str] | None = None
        self.header_line: int | None = None
        self.rows: list[str | list[str]] = []
        self.lines = array("I")
        self.skipped: list[Skipped] = []
        self._gaps: dict[int, int] = {}  # row -> the dividing lines above it

    def __len__(self) -> int:
        return len(self.rows)

    def cells(self, row: str | list[str]) -> list[str]:
        if not isinstance(row, str):
            return row
        return (row if self._separator == CELL_END else row.replace('"', "")).split(self._separator)

    def column(self, at: int) -> list[str]:
        return [self.cells(row)[at].strip() for row in self.rows]

    def add(self, line: int, row: str | list[str]) -> None:
        self.rows.append(row)
        self.lines.append(line)

    def add_gap(self) -> None:
        self._gaps[len(self)] = self._gaps.get(len(self), 0) + 1

    def skip(self, line: int, reason: str) -> None:
        self.skipped.append(Skipped(self.path, line, reason))

    def skip_text(self, line: int, text: str) -> None:
        self.skip(line, "text")
        if _HEADING.match(text):
            self.add_gap()

    def drop(self, row: int, reason: str) -> None:
        """Removes and reports the first row (0) or the last (-1)."""
        self.skip(self.lines.pop(row), reason)
        self.rows.pop(row)
        if row == 0:
            self._gaps = {at - 1: size for at, size in self._gaps.items()}

    def error(self, line: int, message: str) -> ChipfitError:
        return ChipfitError(f"{Place(self.path, line)}: {message}")

    def grid(self) -> Grid:
        width = len(self.cells(self.rows[0])) if self.rows else 0
        check_limit(self.path, width, "columns", MOST_COLUMNS)
        columns = [Cells() for _ in range(width)]
        step = max(min(BLOCK, 64 * BLOCK // max(width, 1)), 64)
        for start in range(0, len(self), step):
            block = map(self.cells, self.rows[start : start + step])
            for column, cells in zip(columns, zip(*block, strict=True), strict=True):
                column.add_block(cells)
        starts, skipped = self._recording_starts(), sorted(self.skipped)
        return Grid(self.path, self.names, [*columns], self.lines, starts, self.header_line, skipped)

    def _recording_starts(self) -> list[int]:
        """In a double-spaced file, only a gap that is wider than the usual one parts recordings."""
        gaps = {row: size for row, size in self._gaps.items() if 0 < row < len(self)}
        double_spaced = len(gaps) > 0.8 * (len(self) - 1)
        usual = min(gaps.values(), default=0) if double_spaced else 0
        return [0, *(row for row, size in gaps.items() if size > usual)]


def is_divider(text: str) -> bool:
    return bool(DIVIDER.fullmatch(text))

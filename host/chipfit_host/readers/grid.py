"""One file's rows of cells, and the account of every line that is not one."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from chipfit_host.errors import ChipfitError

_RULER = re.compile(r"[-=*_~#+:`.,;|\"\s\x00\x1a]*")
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


@dataclass
class Grid:
    path: Path
    names: list[str] | None = None
    header_line: int | None = None
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    gaps: dict[int, int] = field(default_factory=dict)  # row -> the dividing lines above it
    skipped: list[Skipped] = field(default_factory=list)

    def add_row(self, line: int, cells: list[str]) -> None:
        self.rows.append(cells)
        self.lines.append(line)

    def add_gap(self) -> None:
        self.gaps[len(self.rows)] = self.gaps.get(len(self.rows), 0) + 1

    def skip(self, line: int, reason: str) -> None:
        self.skipped.append(Skipped(self.path, line, reason))

    def skip_text(self, line: int, text: str) -> None:
        self.skip(line, "text")
        if _HEADING.match(text):
            self.add_gap()

    def drop_row(self, row: int, reason: str) -> None:
        self.skip(self.lines.pop(row), reason)
        self.rows.pop(row)
        if row == 0:
            self.gaps = {at - 1: size for at, size in self.gaps.items()}

    def error(self, line: int, message: str) -> ChipfitError:
        return ChipfitError(f"{Place(self.path, line)}: {message}")

    def recording_starts(self) -> list[int]:
        """In a double-spaced file, only a gap that is wider than the usual one parts recordings."""
        gaps = {row: size for row, size in self.gaps.items() if 0 < row < len(self.rows)}
        double_spaced = len(gaps) > 0.8 * (len(self.rows) - 1)
        usual = min(gaps.values(), default=0) if double_spaced else 0
        return [0, *(row for row, size in gaps.items() if size > usual)]


def is_divider(text: str) -> bool:
    """A blank line, a spreadsheet's empty row, or a ruler such as -,-,- or =====."""
    return bool(_RULER.fullmatch(text))

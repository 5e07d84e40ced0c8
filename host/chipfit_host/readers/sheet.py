"""Files joined into one sheet of columns, before any column has a role."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import names
from chipfit_host.readers.column import Column
from chipfit_host.readers.cutoff import drop_cut_rows
from chipfit_host.readers.files import DataFile, Paths, find_files
from chipfit_host.readers.grid import Grid, Place, Skipped
from chipfit_host.readers.layout import read_delimited
from chipfit_host.readers.numbers import parse_columns
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.pairs import holds_pairs, read_pairs
from chipfit_host.readers.text import SAVE_AS_UTF8, listing, read_lines, show


@dataclass
class Sheet:
    files: list[DataFile]
    named: bool
    columns: list[Column] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    file_starts: list[int] = field(default_factory=list)
    recording_starts: list[int] = field(default_factory=list)
    header_lines: list[int | None] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    @property
    def title(self) -> str:
        return str(self.files[0].path) + (f" and {len(self.files) - 1} more" if self.files[1:] else "")

    def file_of(self, row: int) -> int:
        return bisect_right(self.file_starts, row) - 1

    def place(self, row: int) -> Place:
        return Place(self.files[self.file_of(row)].path, self.lines[row])

    def find(self, name: str) -> Column | None:
        at = names.find(name, [column.name for column in self.columns]) if self.named else None
        return None if at is None else self.columns[at]

    def pick(self, option: str, reference: str) -> Column:
        """The column that an option names or numbers."""
        column = self.find(names.tidy(reference))
        if column:
            return column
        if reference.isdecimal() and 1 <= int(reference) <= len(self.columns):
            return self.columns[int(reference) - 1]
        choice = listing([column.name for column in self.columns], 12) + ", or " if self.named else ""
        raise ChipfitError(
            f"{option} {show(reference)}: {self.title} has no such column. "
            f"Give {choice}a number from 1 to {len(self.columns)}."
        )


def read_sheet(paths: Paths, options: ReadOptions) -> Sheet:
    files = find_files(paths)
    grids = [_read_grid(file.path, options) for file in files]
    # A file without a header takes the names of the first that has one.
    lead = next((grid for grid in grids if grid.names), grids[0])
    sheet = Sheet(files, named=lead.names is not None)
    for grid in grids:
        if grid.names is None and len(grid.rows[0]) != len(lead.rows[0]):
            raise grid.error(
                grid.lines[0],
                f"{counted(len(grid.rows[0]), 'column')}, but {lead.path} has {len(lead.rows[0])}.",
            )
        _append(sheet, grid, grid.names or lead.names or [""] * len(grid.rows[0]), options)
    return sheet


def _read_grid(path: Path, options: ReadOptions) -> Grid:
    lines = read_lines(path)
    grid = read_pairs(path, lines) if holds_pairs(lines) else read_delimited(path, lines, options)
    if not grid.rows:
        if not any(map(str.strip, lines)):
            raise ChipfitError(f"{path} is empty.")
        advice = f" It is not plain text. {SAVE_AS_UTF8}" if any("\x00" in line for line in lines) else ""
        raise ChipfitError(f"{path} has no rows of numbers.{advice}")
    drop_cut_rows(grid, lines)
    return grid


def _append(sheet: Sheet, grid: Grid, header: Sequence[str], options: ReadOptions) -> None:
    start = len(sheet.lines)
    sheet.file_starts.append(start)
    sheet.recording_starts += [start + row for row in grid.recording_starts()]
    sheet.header_lines.append(grid.header_line)
    sheet.lines += grid.lines
    sheet.skipped += sorted(grid.skipped)

    own_names = names.unique_names(header)
    exact = {column.name: column for column in sheet.columns}
    unclaimed = {names.loose(name): exact[name] for name in sorted(exact.keys() - own_names)}
    cells_by_column = list(zip(*grid.rows, strict=True))
    numbers_by_column = parse_columns(cells_by_column, options.decimal)
    for at, name in enumerate(own_names):
        column = exact.get(name) or unclaimed.pop(names.loose(name), None)
        if column is None:
            column = Column(name, len(sheet.columns) + 1, bool(header[at]))
            sheet.columns.append(column)
            _pad(column, start, sheet.files[0].path)
        column.cells += cells_by_column[at]
        column.numbers += numbers_by_column[at]
    for column in sheet.columns:
        _pad(column, len(sheet.lines), grid.path)


def _pad(column: Column, length: int, lacking: Path) -> None:
    if missing := length - len(column.cells):
        column.cells += [""] * missing
        column.numbers += array("d", [math.nan]) * missing
        column.absent_from.append(lacking)

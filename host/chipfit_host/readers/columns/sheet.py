"""Files joined into one sheet of columns, before any column has a role."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, repeat
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import names
from chipfit_host.readers.cells import Cells
from chipfit_host.readers.columns import sensors
from chipfit_host.readers.columns.column import Column, columns_of
from chipfit_host.readers.columns.file_classes import with_class_by_pattern
from chipfit_host.readers.columns.files import DataFile, Paths, find_files
from chipfit_host.readers.columns.label_lists import apply_label_lists
from chipfit_host.readers.columns.lists import with_lists
from chipfit_host.readers.columns.parts import parts_of
from chipfit_host.readers.formats import read_grids
from chipfit_host.readers.formats.grid import Grid, Place, Skipped
from chipfit_host.readers.limits import MOST_COLUMNS, check_limit
from chipfit_host.readers.numbers import parse_columns
from chipfit_host.readers.options import ModelInputs, ReadOptions
from chipfit_host.readers.text import listing, show


@dataclass
class Places:
    """Where each row is."""

    paths: list[Path] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])  # each file's first row, and then the end
    lines: list[Sequence[int]] = field(default_factory=list)
    rows: Sequence[int] | None = None  # of the sheet, if a table has not all of them in order

    def __len__(self) -> int:
        return self.starts[-1] if self.rows is None else len(self.rows)

    def __getitem__(self, row: int) -> Place:
        row = range(len(self))[row] if self.rows is None else self.rows[row]
        file = self.file_of(row)
        return Place(self.paths[file], self.lines[file][row - self.starts[file]])

    def file_of(self, sheet_row: int) -> int:
        return bisect_right(self.starts, sheet_row) - 1


@dataclass
class Sheet:
    options: ReadOptions  # without --label and --group, if they named columns of a list of labels
    paths: list[Path]  # every file that was found, read or not
    files: list[DataFile]
    passed_over: dict[str, str]  # the names of files, worksheets and blocks, with the reasons
    named: bool
    header_line: int | None
    rate_hz: float | None
    own_inputs: ModelInputs | None
    columns: list[Column] = field(default_factory=list)
    places: Places = field(default_factory=Places)
    recording_starts: list[int] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    stamps: Column | None = None
    stated_rates: dict[int, float] = field(default_factory=dict)  # in Hz, by each file's first row

    def __len__(self) -> int:
        return len(self.places)

    @property
    def title(self) -> str:
        paths = {file.path for file in self.files}
        return str(*paths) if len(paths) == 1 else counted(len(paths), "file")

    @property
    def has_file_classes(self) -> bool:
        """Whether the files' names or folders differ in more than a number at their end."""
        return len({file.class_name.rstrip(" _-0123456789") or file.class_name for file in self.files}) > 1

    @property
    def rows_by_file(self) -> list[range]:
        return [range(*ends) for ends in pairwise(self.places.starts)]

    def file_of(self, row: int) -> DataFile:
        return self.files[self.places.file_of(row)]

    def for_each_row(self, by_file: Sequence[str]) -> list[str]:
        return list(chain.from_iterable(map(repeat, by_file, map(len, self.rows_by_file))))

    def name_of(self, column: Column) -> str:
        return column.name if column.named or self.named else f"column {column.number}"

    def find(self, name: str) -> Column | None:
        at = names.find(name, [column.name for column in self.columns]) if self.named else None
        return None if at is None else self.columns[at]

    def pick(self, option: str, reference: str) -> list[Column]:
        """The column that an option names or numbers; of a column of lists, every item."""
        if column := self.find(names.tidy(reference)):
            return [column]
        picked = [column for column in self.columns if reference in (str(column.number), column.list_name)]
        if picked:
            return picked
        choice = listing([column.name for column in self.columns], 12) + ", or " if self.named else ""
        raise ChipfitError(
            f"{option} {show(reference)}: {self.title} has no such column. "
            f"Give {choice}a number from 1 to {self.columns[-1].number}."
        )


def read_sheet(paths: Paths, options: ReadOptions, model: ModelInputs | None = None) -> Sheet:
    found = find_files(paths)
    others, options = (found, options) if options.label_from else apply_label_lists(found, options)
    has_list = any(file.is_listed for file in others)
    files, passed_over = [], {}
    for file in others:
        if file.is_side or (has_list and not file.is_listed):
            passed_over[file.path.name] = "not the readings" if file.is_side else "not in the list of labels"
        else:
            files.append(file)
    files = sensors.chosen_files(files, options)
    if options.label_from:
        files = [with_class_by_pattern(file, options.label_from) for file in files]
    parts = parts_of(files, read_grids([file.path for file in files], options, model), options, passed_over)
    parts = [(file, with_lists(grid, options)) for file, grid in parts]
    parts = [(file, sensors.join_rows(grid, options, len(parts) > 1)) for file, grid in parts]
    files, grids = zip(*sensors.join_files(parts, options), strict=True)
    # A file without a header takes the names of the first that has one.
    lead = next((grid for grid in grids if grid.names), grids[0])
    sheet = Sheet(
        options,
        [file.path for file in found],
        list(files),
        passed_over,
        named=bool(lead.names and (lead.names[0] or not lead.own_inputs)),
        header_line=grids[0].header_line,
        rate_hz=grids[0].rate_hz,
        own_inputs=grids[0].own_inputs,
    )
    for grid in grids:
        if grid.names is None and len(grid.columns) != len(lead.columns):
            raise ChipfitError(
                f"{Place(grid.path, grid.lines[0])}: {counted(len(grid.columns), 'column')}, "
                f"but {lead.path} has {len(lead.columns)}."
            )
        _append(sheet, grid, columns_of(grid, grid.names or lead.names, options.decimal))
    if all(grid.stamps for grid in grids):
        stamps = Cells(stamp for grid in grids for stamp in grid.stamps or ())
        sheet.stamps = Column("the lines' times", 0, True, parse_columns([stamps], "point")[0], stamps)
    return sheet


def _append(sheet: Sheet, grid: Grid, columns: Sequence[Column]) -> None:
    start = len(sheet)
    sheet.places.paths.append(grid.path)
    sheet.places.lines.append(grid.lines)
    sheet.places.starts.append(start + len(grid))
    sheet.recording_starts += [start + row for row in grid.recording_starts]
    sheet.skipped += grid.skipped
    sheet.changes += [change for change in grid.changes if change not in sheet.changes]
    if grid.rate_hz:
        sheet.stated_rates[start] = grid.rate_hz
    if not start:
        sheet.columns += columns
        return
    exact = {column.name: column for column in sheet.columns}
    others = sorted(exact.keys() - {column.name for column in columns})
    unclaimed = {names.loose(name): exact[name] for name in others}
    for new in columns:
        column = exact[new.name] if new.name in exact else unclaimed.pop(names.loose(new.name), None)
        if column is None:
            column = Column(new.name, sheet.columns[-1].number + 1, new.named, array("d"))
            sheet.columns.append(column)
            _pad(column, start, sheet.places.paths[0])
        column.extend(new)
    check_limit(sheet.title, len(sheet.columns), "columns", MOST_COLUMNS)
    for column in sheet.columns:
        _pad(column, len(sheet), grid.path)


def _pad(column: Column, length: int, lacking: Path) -> None:
    if missing := length - len(column.numbers):
        column.extend(Column("", 0, False, array("d", [math.nan]) * missing, Cells([""] * missing)))
        column.absent_from.append(lacking)

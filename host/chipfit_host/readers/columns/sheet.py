"""Files joined into one sheet of columns, before any column has a role."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, repeat, zip_longest
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import names
from chipfit_host.readers.cells import Cells
from chipfit_host.readers.columns import sensors
from chipfit_host.readers.columns.column import Column, columns_of
from chipfit_host.readers.columns.file_classes import with_class_by_pattern
from chipfit_host.readers.columns.files import SIDE_FILE, SPLIT_NAME, DataFile, Paths, find_files
from chipfit_host.readers.columns.label_lists import apply_label_lists
from chipfit_host.readers.columns.lists import with_lists
from chipfit_host.readers.formats import read_grids
from chipfit_host.readers.formats.grid import Grid, Place, Role, Skipped
from chipfit_host.readers.limits import MOST_COLUMNS, check_limit
from chipfit_host.readers.numbers import is_date, parse_columns
from chipfit_host.readers.options import ModelInputs, ReadOptions
from chipfit_host.readers.text import listing, show

_ROWS_OF_DETAILS = 3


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
    options: ReadOptions  # less those that a list of labels has used
    paths: list[Path]  # every file that was found, read or not
    files: list[DataFile]
    passed_over: dict[str, str]  # the names of files, worksheets and blocks, with the reasons
    named: bool
    header_line: int | None
    rate_hz: float | None
    settled: ModelInputs | None
    columns: list[Column] = field(default_factory=list)
    places: Places = field(default_factory=Places)
    recording_starts: list[int] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    stamps: Column | None = None

    def __len__(self) -> int:
        return len(self.places)

    @property
    def title(self) -> str:
        return str(self.places.paths[0]) + (f" and {len(self.files) - 1} more" if self.files[1:] else "")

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
        if picked := [
            column for column in self.columns if reference in (str(column.number), column.list_name)
        ]:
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
    files = [file for file in others if (file.is_listed if has_list else not file.is_side)]
    reason = "not in the list of labels" if has_list else "not the readings"
    passed_over = {
        file.path.name: reason for file in others if (has_list or file.is_side) and not file.is_listed
    }
    files = sensors.chosen_files(files, options)
    if options.label_from:
        files = [with_class_by_pattern(file, options.label_from) for file in files]
    parts = _parts(files, read_grids([file.path for file in files], options, model), options, passed_over)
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
        named=bool(
            lead.names
            and any(
                name
                for name, role in zip_longest(lead.names, lead.roles or ())
                if role in (None, Role.FEATURE)
            )
        ),
        header_line=grids[0].header_line,
        rate_hz=grids[0].rate_hz,
        settled=grids[0].settled,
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


def _parts(
    files: Sequence[DataFile], grids: Sequence[Grid], options: ReadOptions, passed_over: dict[str, str]
) -> list[tuple[DataFile, Grid]]:
    """The grids that hold readings, each with its file. The others are added to `passed_over`."""
    by_path: dict[Path, list[Grid]] = {file.path: [] for file in files}
    for grid in filter(None, grids):
        by_path[grid.path].append(grid)
    largest, parts, unread = max(grids, key=len), [], []
    for file in files:
        own = by_path[file.path]
        if len(own) > 1:
            parts += _inner_parts(file, own, options, passed_over)
        elif own and not (file.is_found and not file.sensor and _holds_details(own[0], largest)):
            parts.append((file, own[0]))
        else:
            unread.append(file)
    classes = {file.class_name for file, _ in parts}
    for file in unread:
        # An app leaves files empty, but a class must not vanish.
        if not (file.is_found and file.class_name in classes):
            is_empty = not file.path.is_file() or file.path.stat().st_size < 3
            raise ChipfitError(f"{file.path} {'is empty' if is_empty else 'has no rows of readings'}.")
        passed_over[file.path.name] = "no readings"
    return parts


def _holds_details(grid: Grid, readings: Grid) -> bool:
    """Of the device or of the run: a few rows with other columns."""
    return len(grid) <= min(_ROWS_OF_DETAILS, len(readings) / 4) and _columns_differ(grid, readings)


def _columns_differ(one: Grid, other: Grid) -> bool:
    if not (one.names and other.names):
        return len(one.columns) != len(other.columns)
    return len({*one.names, *other.names}) > max(len(one.names), len(other.names))


def _inner_parts(
    file: DataFile, grids: Sequence[Grid], options: ReadOptions, passed_over: dict[str, str]
) -> list[tuple[DataFile, Grid]]:
    """A file's worksheets or blocks are taken as a folder's files are: as classes, takes or sensors."""
    largest, by_title = max(grids, key=lambda grid: len(grid) * len(grid.columns)), dict[str, Grid]()
    for grid in grids:
        title = grid.part or ""
        path = Path(f"{file.path}[{title}]")
        is_minor = len(grid) <= max(len(largest) / 4, 1) and not (names.is_sensor(title) or options.sensors)
        if grid is not largest and (
            SIDE_FILE.fullmatch(title) or (is_minor and _columns_differ(grid, largest))
        ):
            passed_over[path.name] = "other columns than the readings"
        else:
            by_title[title] = replace(
                grid, path=path, skipped=[entry._replace(path=path) for entry in grid.skipped]
            )
    are_sensors = len(by_title) > 1 and (
        any(_columns_differ(grid, largest) for grid in by_title.values())
        or all(names.is_sensor(title.rpartition("_")[2]) for title in by_title)
    )
    splits = [SPLIT_NAME.fullmatch(title) for title in by_title]
    parts = []
    for (title, grid), split in zip(by_title.items(), splits, strict=True):
        if are_sensors:
            parts.append((replace(file, sensor=title), grid))
        elif split and all(splits) and len(splits) > 1:
            parts.append((replace(file, is_test=bool(split["test"])), grid))
        else:
            is_class = len(by_title) > 1 and not (
                names.is_take(title) or names.is_weekday(title) or is_date(title)
            )
            parts.append((replace(file, class_in_name=title) if is_class else file, grid))
    chosen = (
        {own.sensor for own in sensors.chosen_files([own for own, _ in parts], options)}
        if are_sensors
        else None
    )
    return [part for part in parts if chosen is None or part[0].sensor in chosen]


def _append(sheet: Sheet, grid: Grid, columns: Sequence[Column]) -> None:
    start = len(sheet)
    sheet.places.paths.append(grid.path)
    sheet.places.lines.append(grid.lines)
    sheet.places.starts.append(start + len(grid))
    sheet.recording_starts += [start + row for row in grid.recording_starts]
    sheet.skipped += grid.skipped
    if not start:
        sheet.columns += columns
        return
    exact = {column.name: column for column in sheet.columns}
    others = sorted(exact.keys() - {column.name for column in columns})
    unclaimed = {names.loose(name): exact[name] for name in others}
    for new in columns:
        column = exact[new.name] if new.name in exact else unclaimed.pop(names.loose(new.name), None)
        if column is None:
            column = replace(
                new, number=sheet.columns[-1].number + 1, numbers=array("d"), written=None, absent_from=[]
            )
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

"""Which files, worksheets and blocks of JSON hold readings, and of which class or sensor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.columns import sensors
from chipfit_host.readers.columns.files import SIDE_FILE, SPLIT_NAME, DataFile
from chipfit_host.readers.formats.grid import Grid
from chipfit_host.readers.numbers import is_date
from chipfit_host.readers.options import ReadOptions

_ROWS_OF_DETAILS = 3

Part = tuple[DataFile, Grid]


def parts_of(
    files: Sequence[DataFile], grids: Sequence[Grid], options: ReadOptions, passed_over: dict[str, str]
) -> list[Part]:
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
    """Whether the grid is a few rows with other columns, as details of the device or the run are."""
    return len(grid) <= min(_ROWS_OF_DETAILS, len(readings) / 4) and _columns_differ(grid, readings)


def _columns_differ(one: Grid, other: Grid) -> bool:
    if not (one.names and other.names):
        return len(one.columns) != len(other.columns)
    return len({*one.names, *other.names}) > max(len(one.names), len(other.names))


def _inner_parts(
    file: DataFile, grids: Sequence[Grid], options: ReadOptions, passed_over: dict[str, str]
) -> list[Part]:
    """A file's worksheets or blocks are taken as a folder's files are: as classes, takes or sensors."""
    largest, by_title = max(grids, key=lambda grid: (len(grid), len(grid.columns))), dict[str, Grid]()
    for grid in grids:
        title, path = grid.part, Path(f"{file.path}[{grid.part}]")
        is_minor = len(grid) <= max(len(largest) / 4, _ROWS_OF_DETAILS) and _columns_differ(grid, largest)
        is_sensor = names.is_sensor(title) or options.sensors
        if grid is not largest and (SIDE_FILE.fullmatch(title) or (is_minor and not is_sensor)):
            passed_over[path.name] = "not the readings"
        else:
            skipped = [entry._replace(path=path) for entry in grid.skipped]
            by_title[title] = replace(grid, path=path, skipped=skipped)
    if len(by_title) == 1:
        return [(file, grid) for grid in by_title.values()]
    differ = any(_columns_differ(grid, largest) for grid in by_title.values())
    if differ or all(names.is_sensor(title.rpartition("_")[2]) for title in by_title):
        chosen = sensors.chosen_files([replace(file, sensor=title) for title in by_title], options)
        return [(own, by_title[own.sensor or ""]) for own in chosen]
    if all(map(SPLIT_NAME.fullmatch, by_title)):
        return [(replace(file, is_test="test" in title.lower()), grid) for title, grid in by_title.items()]
    return [
        (file if _is_take(title) else replace(file, class_in_name=title), grid)
        for title, grid in by_title.items()
    ]


def _is_take(title: str) -> bool:
    return names.is_take(title) or names.is_weekday(title) or is_date(title)

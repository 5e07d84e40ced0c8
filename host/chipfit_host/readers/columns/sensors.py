"""Several sensors, in files of their own or in interleaved rows, joined into one reading a row."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.cells import Cells, spread
from chipfit_host.readers.columns.clock import find_clock
from chipfit_host.readers.columns.column import Column, columns_of, never_falls
from chipfit_host.readers.columns.files import DataFile
from chipfit_host.readers.formats.grid import Grid, Skipped
from chipfit_host.readers.numbers import stands_for_number
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.text import listing, show

_MOST_SENSORS = 12
_ROWS_THAT_SHOW_A_CYCLE = 48


def chosen_files(files: Sequence[DataFile], options: ReadOptions) -> list[DataFile]:
    """The files that --sensor picks. Sensors may share column names, so their files are never stacked."""
    sensors = sorted({file.sensor for file in files if file.sensor})
    if len(set(map(str.casefold, sensors))) > 1 and not options.sensors:
        raise ChipfitError(
            f"The data at {files[0].path} is of different sensors: {listing(sensors, 12)}. "
            "Pick one with --sensor NAME, or repeat the option to join several."
        )
    if not sensors or not options.sensors:
        return [replace(file, sensor=None) for file in files]
    wanted = _chosen_sensors(sensors, options, files[0].path)
    return [file for file in files if file.sensor in (None, *wanted)]


def join_files(parts: Sequence[tuple[DataFile, Grid]], options: ReadOptions) -> list[tuple[DataFile, Grid]]:
    """Joins the files of the different sensors of each take into one grid."""
    sensors = sorted({file.sensor for file, _ in parts if file.sensor})
    if len(sensors) < 2:
        return list(parts)
    takes: dict[str, dict[str, tuple[DataFile, Grid]]] = {}
    for file, grid in parts:
        takes.setdefault(file.take, {})[file.sensor or ""] = file, grid
    joined = []
    for take in takes.values():
        file = next(iter(take.values()))[0]
        if lacking := [sensor for sensor in sensors if sensor not in take]:
            raise ChipfitError(f"{file.path} has no file of {listing(lacking)} to be joined with.")
        joined.append((file, _joined({sensor: take[sensor][1] for sensor in sensors}, None, options)))
    return joined


def join_rows(grid: Grid, options: ReadOptions, among_files: bool) -> Grid:
    """ACC,1,2,3 and GYR,4,5,6 become one row."""
    tagging = [
        at for at in range(min(len(grid.columns), 4)) if _are_sensor_tags(grid, at, options, among_files)
    ]
    if not tagging:
        return grid
    at, rows = tagging[0], defaultdict[str, list[int]](list)
    for row, tag in enumerate(grid.columns[at]):
        rows[str(tag).strip()].append(row)
    # A rare tag is a status line's, or a damaged one.
    common = sorted(tag for tag, own in rows.items() if tag and len(own) > 1)
    sensors = _chosen_sensors(common, options, grid.path) if options.sensors else common
    strays = [grid.lines[row] for tag in rows.keys() - common for row in rows[tag]]
    skipped = grid.skipped + [Skipped(grid.path, line, "of no sensor") for line in strays]
    header = grid.names and [name for place, name in enumerate(grid.names) if place != at]
    untagged = replace(grid, names=header, columns=grid.columns[:at] + grid.columns[at + 1 :])
    places = {sensor: rows[sensor] for sensor in sensors}
    are_interleaved = max(own[0] for own in places.values()) <= min(own[-1] for own in places.values())
    grids = {sensor: untagged.take(own) for sensor, own in places.items()}
    joined = _joined(grids, places if are_interleaved else None, options)
    return replace(joined, skipped=sorted(skipped))


def _are_sensor_tags(grid: Grid, at: int, options: ReadOptions, among_files: bool) -> bool:
    cells, name = grid.columns[at], grid.names[at] if grid.names else ""
    if not isinstance(cells, Cells) or any(grid.roles or ()) or options.label in (name, str(at + 1)):
        return False
    head = list(map(str.strip, islice(cells, _ROWS_THAT_SHOW_A_CYCLE)))
    if any(map(stands_for_number, spread(head, 3))) or names.is_metadata(name):
        return False
    tags = sorted(set(cells.sample()))
    if not 2 <= len(tags) <= _MOST_SENSORS or len(cells) < 2 * len(tags):
        return False
    if 3 * sum(map(names.is_sensor, tags)) >= 2 * len(tags):
        return True
    if options.sensors and all(names.find(sensor, tags) is not None for sensor in options.sensors):
        return True
    # Classes can alternate too, but not inside files whose names already give the classes.
    take_turns = head[len(tags) :] == head[: -len(tags)]
    are_initials = {"A", "G"} <= set(map(str.upper, tags)) <= {"A", "G", "M"}
    is_tag = names.is_sensor_column(name) if name else at < 2 and (among_files or are_initials)
    return take_turns and is_tag and at < len(grid.columns) - 1


def _chosen_sensors(sensors: Sequence[str], options: ReadOptions, path: object) -> list[str]:
    wanted, spellings = set(), list(map(names.loose, sensors))
    for name in options.sensors:
        starting = [at for at, sensor in enumerate(spellings) if sensor.startswith(names.loose(name))]
        at = starting[0] if len(starting) == 1 else names.find(name, sensors)
        if at is None:
            raise ChipfitError(f"{path} is not of the sensor {show(name)}, but of {listing(sensors, 12)}.")
        wanted.add(sensors[at])
    return sorted(wanted)


def _joined(grids: dict[str, Grid], places: dict[str, list[int]] | None, options: ReadOptions) -> Grid:
    """Each reading of the fastest sensor with the nearest of the others, by `places` or else in time."""
    most = max(map(len, grids.values()))
    lead = next(sensor for sensor, grid in grids.items() if len(grid) >= 0.9 * most)
    times = places or _times(grids, options)
    columns = {
        sensor: columns_of(grid.take(_nearest(times[sensor], times[lead])), grid.names, options.decimal)
        for sensor, grid in grids.items()
    }
    # The lead's times and labels stand for all. A last column that all agree on is a label too.
    ends = [own[-1] for own in columns.values()]
    labels = ends if all(end.is_class_numbers and end.numbers == ends[0].numbers for end in ends) else []
    joined: dict[str, Column] = {}
    for sensor, own in columns.items():
        measured = [column for column in own if _is_measured(column) and column not in labels]
        prefix = f"{sensor}_" if len(grids) > 1 or not grids[sensor].names else ""
        for number, column in enumerate(measured, 1):
            joined[f"{prefix}{column.name if column.named else number}"] = column
    others = [column for column in columns[lead] if column not in joined.values() and not column.is_empty]
    joined |= {"time" if not column.named and _is_time(column) else column.name: column for column in others}
    order = sorted(joined, key=lambda name: not _is_time(joined[name]))
    values = [joined[name].written or joined[name].numbers for name in order]
    skipped = [entry for grid in grids.values() for entry in grid.skipped]
    return replace(grids[lead], names=order, columns=values, skipped=skipped)


def _is_measured(column: Column) -> bool:
    is_about = names.is_metadata(column.name) or names.is_id(column.name)
    return not (is_about or column.is_text or column.is_empty or _is_time(column))


def _is_time(column: Column) -> bool:
    return names.is_time(column.name) or column.is_dates or column.counts_up(regression=False)


def _times(grids: dict[str, Grid], options: ReadOptions) -> dict[str, Sequence[float]]:
    times: dict[str, Sequence[float]] = {}
    for sensor, grid in grids.items():
        columns = filter(_is_time, columns_of(grid, grid.names, options.decimal))
        clock = find_clock(islice(columns, 1), [range(len(grid))])
        if clock and never_falls(clock.times):
            times[sensor] = clock.times
    if len(times) == len(grids) and max(own[0] for own in times.values()) <= min(
        own[-1] for own in times.values()
    ):
        return times
    lengths = list(map(len, grids.values()))
    if max(lengths) - min(lengths) > 1 + 0.01 * max(lengths):
        path, sizes = next(iter(grids.values())).path, listing(list(map(str, lengths)))
        raise ChipfitError(
            f"{path}: {listing(list(grids))} cannot be joined, as they have no clock in common "
            f"and {sizes} rows. Pick one with --sensor."
        )
    return {sensor: range(len(grid)) for sensor, grid in grids.items()}


def _nearest(times: Sequence[float], wanted: Sequence[float]) -> Sequence[int]:
    """The row nearest each wanted time. A tie goes to the later row if this sensor started later."""
    if times is wanted:
        return range(len(times))
    follows, rows = times[0] > wanted[0], []
    for time in wanted:
        after = min(bisect_left(times, time), len(times) - 1)
        before = max(after - 1, 0)
        lateness = (times[after] - time) - (time - times[before])
        rows.append(after if lateness < 0 or (lateness == 0 and follows) else before)
    return rows

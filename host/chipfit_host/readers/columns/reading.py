"""From files to a Table: checks every cell that is used, and finds the recordings."""

import math
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.columns import labels as label_rules
from chipfit_host.readers.columns.clock import find_clock
from chipfit_host.readers.columns.column import Column
from chipfit_host.readers.columns.file_classes import classes_of, without_lone_folder
from chipfit_host.readers.columns.files import Paths
from chipfit_host.readers.columns.gaps import bad_rows, clear_markers
from chipfit_host.readers.columns.roles import Roles, guess_roles
from chipfit_host.readers.columns.sheet import Sheet, read_sheet
from chipfit_host.readers.columns.table import LeftOut, Table
from chipfit_host.readers.formats import medium_of
from chipfit_host.readers.formats.grid import Skipped
from chipfit_host.readers.limits import MOST_CLASSES, check_limit
from chipfit_host.readers.options import Medium, ModelInputs, ReadOptions
from chipfit_host.readers.text import CONTROL, NOT_TEXT, listing, show


def read_table(paths: Paths, options: ReadOptions | None = None, *, labelled: bool = True) -> Table:
    """Reads a file, several files or a folder. With `labelled=False`, as for novelty, labels are left out."""
    sheet = read_sheet(paths, options or ReadOptions())
    roles = guess_roles(sheet, labelled)
    if roles.label and not roles.label.role:
        label_rules.refuse_amounts(sheet.title, roles.label)
    if sheet.options.horizon:
        if not roles.targets:
            raise ChipfitError("--horizon forecasts an amount. Name its column with --target.")
        # A target's present value is the best feature for forecasting it.
        roles.restore(roles.targets)
    names_matter = len(sheet.files) > 1 or _has_several_takes_a_file(sheet)
    by_file = labelled and (roles.has_label_pattern or (not roles.has_answer and names_matter))
    table = build_table(sheet, roles, new_file_classes(sheet) if by_file else None)
    if roles.label and table.labels and sheet.options.label is None and not roles.label.role:
        label_rules.refuse_near_twins(table.labels, table.places.__getitem__, roles.label)
    return table


def _has_several_takes_a_file(sheet: Sheet) -> bool:
    return medium_of(sheet.files[0].path) == Medium.SOUND and len(sheet.recording_starts) > len(sheet.files)


def new_file_classes(sheet: Sheet) -> list[str] | None:
    options, is_table = sheet.options, medium_of(sheet.files[0].path) == Medium.TABLE
    is_cut = options.oldest_first or _has_several_takes_a_file(sheet)
    one_sample_each = len(sheet) == len(sheet.files) if is_table else not is_cut
    files = sheet.files if options.label_from else without_lone_folder(sheet.files)
    return classes_of(files, options.numbered, one_sample_each)


def build_table(sheet: Sheet, roles: Roles, file_classes: Sequence[str] | None) -> Table:
    options, features = sheet.options, list(roles.features)
    _check_columns(sheet, roles)
    clear_markers([*features, *roles.targets], options.missing)
    for file, name in zip(sheet.files, file_classes or (), strict=False):
        # Python holds the bytes of a name that it cannot decode as surrogates.
        if not name or any("\ud800" <= letter <= "\udfff" for letter in name):
            raise ChipfitError(f"The name {show(str(file.path))} gives no class in UTF-8. Rename the file.")
    labels = label_rules.class_names(roles.label) if roles.label else None
    bad = bad_rows(sheet, roles, labels)
    groups = label_rules.class_names(roles.group) if roles.group else None
    if groups is None and len({file.group for file in sheet.files}) > 1:
        groups = sheet.for_each_row([file.group or "" for file in sheet.files])

    recordings = _recordings(sheet, roles.recording)
    clock = find_clock([*roles.times, *filter(None, [sheet.stamps])], recordings)
    order = clock.order if clock and (options.oldest_first or options.horizon) else None
    in_order = [sorted(rows, key=order.__getitem__) for rows in recordings] if order else recordings
    kept = [[row for row in rows if row not in bad] for rows in in_order] if bad else in_order
    kept = list(filter(None, kept))
    rows = array("I", chain.from_iterable(kept)) if bad or order else None

    def numbers(values: "array[float]") -> "array[float]":
        return values if rows is None else array(values.typecode, map(values.__getitem__, rows))

    def texts(values: list[str] | None) -> list[str] | None:
        return values if rows is None or values is None else list(map(values.__getitem__, rows))

    # A stored forecast has its targets already, in columns of their own.
    forecast = [features.index(column) for column in roles.targets if column in roles.features]
    targets = [_future_values(features[at], in_order, groups, options.horizon or 0) for at in forecast]
    medium = medium_of(sheet.files[0].path)
    origin = sheet.own_inputs or ModelInputs(
        (),
        medium=medium,
        sensors=options.sensors,
        missing=options.missing,
        horizon=options.horizon,
        forecast=forecast,
        as_takes=options.as_takes and medium == Medium.SOUND,
    )
    table = Table(
        title=sheet.title,
        files=sheet.paths,
        columns=[column.name for column in features] if sheet.named else None,
        features=[numbers(column.numbers) for column in features],
        places=replace(sheet.places, rows=rows),
        recordings=[range(*ends) for ends in pairwise([0, *accumulate(map(len, kept))])],
        origin=replace(origin, label_from=options.label_from or origin.label_from),
        options=options,
        label=roles.label and sheet.name_of(roles.label),
        labels=texts(sheet.for_each_row(file_classes) if file_classes else labels),
        labels_are_listed=sheet.files[0].is_listed,
        target_columns=list(map(sheet.name_of, roles.targets)),
        target_values=list(map(numbers, targets or [column.numbers for column in roles.targets])),
        group=roles.group and sheet.name_of(roles.group),
        groups=texts(groups),
        test_recordings=[at for at, own in enumerate(kept) if sheet.file_of(own[0]).is_test],
        clock=clock,
        rate_hz=options.rate_hz or sheet.rate_hz or (clock and clock.rate_hz),
        stated_rates=sheet.stated_rates,
        header_line=sheet.header_line,
        skipped=_skipped(sheet, bad),
        left_out=_left_out(sheet, roles),
        changes=sheet.changes,
    )
    check_limit(table.title, len(table.classes or ()), "classes", MOST_CLASSES)
    return table


def _skipped(sheet: Sheet, bad: dict[int, str]) -> list[Skipped]:
    skipped = sheet.skipped + [Skipped(*sheet.places[row], reason) for row, reason in bad.items()]
    order = {path: at for at, path in enumerate(sheet.places.paths)}
    return sorted(skipped, key=lambda entry: (order.get(entry.path, 0), entry.line))


def _left_out(sheet: Sheet, roles: Roles) -> list[LeftOut]:
    columns = sorted(roles.left_out, key=lambda column: column.number)
    reasons = {sheet.name_of(c): roles.left_out[c] for c in columns if c.named or not c.is_empty}
    return [LeftOut(*entry) for entry in (reasons | sheet.passed_over).items()]


def _check_columns(sheet: Sheet, roles: Roles) -> None:
    if not roles.features:
        reasons = [f"{column} ({reason})" for column, reason in roles.left_out.items()]
        advice = f" Left out: {listing(reasons)}. --keep COLUMN makes one a feature." if reasons else ""
        raise ChipfitError(f"{sheet.title} has no column of features.{advice}")
    for column in [*roles.features, *roles.targets, *filter(None, [roles.label])]:
        if column.absent_from:
            raise ChipfitError(
                f"{column.absent_from[0]} has no {column}, unlike other files. "
                f"Add it, or pass --ignore {column.reference}."
            )
        if CONTROL.search(column.name) and not column.role:
            raise ChipfitError(
                f"{sheet.title}, line {sheet.header_line or 1}: the name of {column} {NOT_TEXT}."
            )


def _recordings(sheet: Sheet, column: Column | None) -> list[range]:
    starts, file_of = set(sheet.recording_starts), sheet.places.file_of
    if column:
        # The number may be written only on a recording's first row.
        changes, before = [], None
        for row, cell in enumerate(map(str.strip, column.cells)):
            if cell and cell != before:
                changes.append(row)
                before = cell
        marked = {file_of(row) for row in [*changes, *starts] if column.cells[row].strip()}
        starts = {*sheet.places.starts, *changes[1:], *(row for row in starts if file_of(row) not in marked)}
    return [range(*ends) for ends in pairwise(sorted(starts | {len(sheet)}))]


def _future_values(
    column: Column, recordings: Sequence[Sequence[int]], groups: Sequence[str] | None, horizon: int
) -> "array[float]":
    """For each row, the value so many rows later in its recording and its group; or NaN."""
    values = array("d", [math.nan]) * len(column.numbers)
    for recording in recordings:
        by_group = defaultdict[str, list[int]](list)
        for row in recording:
            by_group[groups[row] if groups else ""].append(row)
        for rows in by_group.values():
            for row, later in zip(rows, rows[horizon:], strict=False):
                values[row] = column.numbers[later]
    return values

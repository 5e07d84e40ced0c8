"""From files to a Table: checks every cell that is used, and finds the recordings."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import labels as label_rules
from chipfit_host.readers.column import Column
from chipfit_host.readers.files import Paths
from chipfit_host.readers.grid import Skipped
from chipfit_host.readers.numbers import is_ambiguous, why_unusable
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.roles import Roles, guess_roles
from chipfit_host.readers.sheet import Sheet, read_sheet
from chipfit_host.readers.table import LeftOut, Table
from chipfit_host.readers.text import NOISE, SAVE_AS_UTF8, listing, show


def read_table(paths: Paths, options: ReadOptions | None = None, *, labelled: bool = True) -> Table:
    """Reads a file, several files or a folder. With `labelled=False`, as for novelty, labels are left out."""
    options = options or ReadOptions()
    sheet = read_sheet(paths, options)
    roles = guess_roles(sheet, options, labelled)
    if roles.label:
        label_rules.refuse_amounts(sheet.title, roles.label)
    by_file = labelled and not roles.has_answer and len(sheet.files) > 1
    table = build_table(sheet, roles, options, by_file)
    if roles.label and table.labels and options.label is None:
        label_rules.refuse_near_twins(table.labels, table.places.__getitem__, roles.label)
    return table


def build_table(sheet: Sheet, roles: Roles, options: ReadOptions, label_by_file: bool) -> Table:
    _check_columns(sheet, roles)
    labels = label_rules.class_names(roles.label) if roles.label else None
    bad = _bad_rows(sheet, roles, labels, options)
    rows = [row for row in range(len(sheet.lines)) if row not in bad]
    for start, stop in pairwise([*sheet.file_starts, len(sheet.lines)]):
        if all(row in bad for row in range(start, stop)):  # or a whole class would vanish
            raise ChipfitError(f"{sheet.place(start)}: {bad[start]}, and every other row is bad too.")
    if label_by_file:
        labels = _labels_from_file_names(sheet)

    def numbers(column: Column) -> "array[float]":
        return array("d", map(column.numbers.__getitem__, rows)) if bad else column.numbers

    def name(column: Column) -> str:
        return column.name if sheet.named else f"column {column.number}"

    order = {file.path: at for at, file in enumerate(sheet.files)}
    skipped = sheet.skipped + [Skipped(*sheet.place(row), reason) for row, reason in bad.items()]
    return Table(
        files=list(order),
        columns=[column.name for column in roles.features] if sheet.named else None,
        features=list(map(numbers, roles.features)),
        places=list(map(sheet.place, rows)),
        recordings=_recordings(sheet, roles.recording, rows),
        label=name(roles.label) if roles.label else None,
        labels=[labels[row] for row in rows] if labels else None,
        target_columns=list(map(name, roles.targets)),
        target_values=list(map(numbers, roles.targets)),
        header_line=sheet.header_lines[0],
        skipped=sorted(skipped, key=lambda entry: (order[entry.path], entry.line)),
        left_out=[
            LeftOut(name(column), roles.left_out[column])
            for column in sheet.columns
            if column in roles.left_out and (column.named or not column.is_empty)
        ],
    )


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
        if NOISE.search(column.name):
            raise ChipfitError(
                f"{sheet.title}, line {sheet.header_lines[0] or 1}: the column name {show(column.name)} "
                f"is not UTF-8 text. {SAVE_AS_UTF8}"
            )


def _bad_rows(sheet: Sheet, roles: Roles, labels: list[str] | None, options: ReadOptions) -> dict[int, str]:
    """The rows that --skip-bad-rows drops, with the reasons. Without it the first of them is an error."""
    found: dict[int, tuple[str, str]] = {}
    for column in roles.features + roles.targets:
        other_role = f"--label {column.reference}, " * (not roles.has_answer and column is roles.features[-1])
        advice = f"Mend the line, or pass {other_role}--ignore {column.reference} or --skip-bad-rows."
        for row in column.bad_rows:
            problem = f"{column} {why_unusable(column.cells[row], column.numbers[row])}"
            if is_ambiguous(column.cells[row]):
                raise ChipfitError(f"{sheet.place(row)}: {problem}. Pass --decimal point or --decimal comma.")
            found.setdefault(row, (problem, advice))
    problems = {name: label_rules.label_problem(name) for name in set(labels or ())}
    for row, name in enumerate(labels or ()):
        if problems[name]:
            found.setdefault(row, (f"{roles.label} {problems[name]}", label_rules.label_advice(name)))
    if found and not options.skip_bad_rows:
        problem, advice = found[min(found)]
        others = f" ({len(found):,} rows are bad)" if len(found) > 1 else ""
        raise ChipfitError(f"{sheet.place(min(found))}: {problem}{others}. {advice}")
    return {row: problem for row, (problem, _) in found.items()}


def _labels_from_file_names(sheet: Sheet) -> list[str]:
    labels = []
    for file, (start, stop) in zip(
        sheet.files, pairwise([*sheet.file_starts, len(sheet.lines)]), strict=True
    ):
        # Python holds the bytes of a name that it cannot decode as surrogates.
        if not file.class_name or any("\ud800" <= letter <= "\udfff" for letter in file.class_name):
            raise ChipfitError(f"The name {show(str(file.path))} gives no class in UTF-8. Rename the file.")
        labels += [file.class_name] * (stop - start)
    return labels


def _recordings(sheet: Sheet, column: Column | None, rows: Sequence[int]) -> list[range]:
    starts = set(sheet.recording_starts)
    if column:
        # The number may be written only on a recording's first row.
        marks = [(row, cell) for row, cell in enumerate(map(str.strip, column.cells)) if cell]
        changes = [row for (_, before), (row, cell) in pairwise(marks) if cell != before]
        marked_files = {sheet.file_of(row) for row, _ in marks}
        unmarked = [row for row in starts if sheet.file_of(row) not in marked_files]
        starts = {*sheet.file_starts, *changes, *unmarked}
    edges = sorted({bisect_left(rows, start) for start in starts} | {len(rows)})
    return [range(start, stop) for start, stop in pairwise(edges)]

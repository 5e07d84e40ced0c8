"""Cells that hold no usable number: which are filled, which cost their row, and which are errors."""

from collections import Counter
from collections.abc import Sequence

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.columns.column import Column
from chipfit_host.readers.columns.labels import label_problem
from chipfit_host.readers.columns.roles import Roles
from chipfit_host.readers.columns.sheet import Sheet
from chipfit_host.readers.numbers import is_ambiguous, is_missing, parse_number, why_unusable


def clear_markers(columns: Sequence[Column], markers: Sequence[str]) -> None:
    values = {parse_number(marker, "point") for marker in markers}
    for column in columns:
        if markers and not column.is_flags:
            column.clear([row for row, value in enumerate(column.numbers) if value in values])


def bad_rows(sheet: Sheet, roles: Roles, labels: list[str] | None) -> dict[int, str]:
    """The rows to drop, with the reasons. Raises for a cell that the options neither drop nor fill."""
    options = sheet.options
    dropped: dict[int, str] = {}
    refused: dict[int, tuple[str, str]] = {}
    gaps = Counter[int]()
    for column in dict.fromkeys([*roles.features, *roles.targets]):
        is_feature = column in roles.features
        other_role = f"--label {column.reference}, " * (not roles.has_answer and column is roles.last)
        unusable = []
        for row in column.bad_rows:
            cell = column.cells[row].strip()
            is_marked = cell in options.missing or row in column.cleared
            is_gap = is_marked or is_missing(cell)
            if is_gap and options.fills_gaps and is_feature:
                gaps[row] += 1
                unusable.append(row)
                continue
            problem = f"{column} {'is missing' if is_marked else why_unusable(cell, column.numbers[row])}"
            if is_ambiguous(cell) and not is_marked:
                raise ChipfitError(
                    f"{sheet.places[row]}: {problem}. Pass --decimal point or --decimal comma."
                )
            if is_gap and options.fills_gaps:
                dropped.setdefault(row, f"{column} is missing")
            else:
                filling = "--fill, " * (is_gap and is_feature)
                refused.setdefault(row, (problem, f"{filling}{other_role}--ignore {column.reference} or "))
        if len(unusable) == len(sheet) and len(sheet) > 1:
            raise ChipfitError(
                f"{sheet.title}: {column} is missing in every row. Pass --ignore {column.reference}."
            )
        column.clear(unusable)
    if len(roles.features) > 1 or not options.horizon:
        dropped |= {
            row: "every feature is missing" for row, count in gaps.items() if count == len(roles.features)
        }
    # --missing is for readings: a sensor's -1 for none says nothing about a class called -1.
    problems = {name: label_problem(name) for name in set(labels or ())}
    for row, name in enumerate(labels or ()) if any(problems.values()) and not sheet.own_inputs else ():
        if problems[name] and options.fills_gaps:
            dropped.setdefault(row, f"{roles.label} {problems[name]}")
        elif problems[name]:
            refused.setdefault(row, (f"{roles.label} {problems[name]}", ""))
    if refused and not options.skip_bad_rows:
        place, (problem, advice) = sheet.places[min(refused)], refused[min(refused)]
        others = f" ({len(refused):,} rows are bad)" if len(refused) > 1 else ""
        raise ChipfitError(f"{place}: {problem}{others}. Mend the line, or pass {advice}--skip-bad-rows.")
    dropped |= {row: problem for row, (problem, _) in refused.items()}
    for rows in sheet.rows_by_file:
        if all(row in dropped for row in rows):  # or a whole class would vanish
            raise ChipfitError(
                f"{sheet.places[rows[0]]}: {dropped[rows[0]]}, and every other row is bad too."
            )
    return dropped

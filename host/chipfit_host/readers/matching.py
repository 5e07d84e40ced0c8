"""Reads data for a model that exists: its columns and classes are found by name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import names
from chipfit_host.readers.column import Column
from chipfit_host.readers.files import Paths
from chipfit_host.readers.labels import class_names
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.reading import build_table
from chipfit_host.readers.roles import (
    COUNTS_UP,
    Roles,
    leave_out_bookkeeping,
    leave_out_text,
    roles_from_options,
    take_named_label,
)
from chipfit_host.readers.sheet import Sheet, read_sheet
from chipfit_host.readers.table import Table
from chipfit_host.readers.text import listing, show

_FEW_ROWS = 20


@dataclass(frozen=True)
class ModelInputs:
    """What a model takes and gives."""

    shape: tuple[int, ...]  # (features,) or (channels, length)
    columns: Sequence[str] | None = None
    classes: Sequence[str] | None = None
    n_targets: int = 0
    target_columns: Sequence[str] | None = None  # without names, targets are the columns that are left over
    hop: int | None = None  # of a sliding window; None if each recording is one sample

    @property
    def widths(self) -> list[int]:
        """The columns that data can have: one for each channel, or for each value of a sample."""
        return sorted({self.shape[0], math.prod(self.shape)})


def read_for_model(
    paths: Paths,
    model: ModelInputs,
    options: ReadOptions | None = None,
    *,
    labelled: bool = True,
    new_classes: bool = False,
) -> Table:
    """A table with the model's columns in the model's order.

    `labelled=False` is for predicting: labels and targets are neither needed nor read. `new_classes` is for
    training on, and lets labels that the model lacks pass.
    """
    options = options or ReadOptions()
    sheet = read_sheet(paths, options)
    roles = roles_from_options(sheet, options)
    by_name = _find_by_name(sheet, roles, model.columns) if sheet.named and model.columns else None
    for column in by_name or ():
        roles.take(column)
    if model.n_targets and not roles.targets:
        named = map(sheet.find, model.target_columns or ())
        roles.targets = [roles.take(column) for column in named if column and column in roles.features]
    if not model.n_targets:
        take_named_label(roles)
    leave_out_bookkeeping(sheet, roles, regression=bool(model.n_targets))
    if by_name is None:
        _match_by_position(sheet, roles, model)
    else:
        _match_the_rest(roles, model, by_name)

    if not labelled or not (model.classes or model.n_targets):
        roles.left_out |= dict.fromkeys(filter(None, [roles.label, *roles.targets]), "the answer")
        roles.label, roles.targets = None, []
        return build_table(sheet, roles, options, label_by_file=False)
    by_file = _check_answers(sheet, roles, model, new_classes)
    table = build_table(sheet, roles, options, by_file)
    if table.labels and model.classes:
        table.labels = _as_the_model_spells_them(table, table.labels, model.classes, new_classes)
    return table


def _find_by_name(sheet: Sheet, roles: Roles, wanted: Sequence[str]) -> list[Column]:
    exact = {column.name: column for column in sheet.columns}
    found: dict[Column, str] = {}
    missing = []
    for name in wanted:
        column = exact.get(name) or sheet.find(name)
        if column is None or column in found or (column.name != name and column.name in wanted):
            missing.append(name)
        elif column not in roles.features:
            why = "it is empty" if column.is_empty else "an option gives it another role"
            raise ChipfitError(f"{sheet.title}: the model needs {column}, but {why}.")
        else:
            found[column] = name
    if missing:
        raise ChipfitError(
            f"{sheet.title} lacks {counted(len(missing), 'column')} that the model needs: "
            f"{listing(missing)}. It has {listing(list(exact), 12)}."
        )
    for column, name in found.items():
        column.name = name
    return list(found)


def _match_the_rest(roles: Roles, model: ModelInputs, features: list[Column]) -> None:
    if model.classes and not roles.has_answer:
        known = [column for column in roles.features if _holds_classes(column, model.classes)]
        last = max(features + roles.features, key=lambda column: column.number)
        if known:
            roles.label = roles.take(known[-1])
        elif last in roles.features and last.is_names:
            roles.label = roles.take(last)
    leave_out_text(roles)
    if not roles.has_answer and not model.target_columns and len(roles.features) == model.n_targets:
        roles.targets, roles.features = roles.features, []
    roles.left_out |= dict.fromkeys(roles.features, "not in the model")
    roles.features = features


def _match_by_position(sheet: Sheet, roles: Roles, model: ModelInputs) -> None:
    if model.classes and not roles.has_answer:
        words = [column for column in roles.undecided if column.is_text]
        known = [column for column in words if _holds_classes(column, model.classes)]
        if known or (words and words[-1] is roles.features[-1]):
            roles.label = roles.take((known or words)[-1])
    leave_out_text(roles)
    # In a few rows a feature can rise as steadily as a clock. The model's width tells them apart.
    clocks = [column for column, reason in roles.left_out.items() if reason == COUNTS_UP]
    for restored in ([], clocks if len(sheet.lines) < _FEW_ROWS else []):
        columns = sorted(roles.features + restored, key=lambda column: column.number)
        answers = 0 if roles.has_answer or len(columns) in model.widths else model.n_targets or 1
        if len(columns) - answers not in model.widths:
            continue
        if answers and model.n_targets:
            roles.targets = columns[-answers:]
        elif answers and (columns[-1].is_class_numbers or _holds_classes(columns[-1], model.classes or ())):
            roles.label = columns[-1]
        elif answers:
            continue
        roles.features = columns[: len(columns) - answers]
        roles.left_out = {column: why for column, why in roles.left_out.items() if column not in restored}
        return
    wanted = f" ({listing(list(model.columns))})" if model.columns else ""
    advice = " Leave columns out with --ignore." if len(roles.features) > model.widths[0] else ""
    raise ChipfitError(
        f"{sheet.place(0)}: {counted(len(roles.features), 'column')} of features, but the model takes "
        f"{' or '.join(map(str, model.widths))}{wanted}.{advice}"
    )


def _holds_classes(column: Column, classes: Sequence[str]) -> bool:
    known = set(map(names.loose, classes))
    found = [names.loose(name) in known for name in set(class_names(column)) if name]
    return any(found) if column.is_text else bool(found) and 2 * sum(found) > len(found)


def _check_answers(sheet: Sheet, roles: Roles, model: ModelInputs, new_classes: bool) -> bool:
    """Whether the files' names are the labels. Raises if the data lacks what the model gives."""
    if model.n_targets:
        if len(roles.targets) != model.n_targets:
            wanted = f" ({listing(list(model.target_columns))})" if model.target_columns else ""
            raise ChipfitError(
                f"The model predicts {counted(model.n_targets, 'amount')}{wanted}, but {sheet.title} gives "
                f"{len(roles.targets)}. Name each column with --target."
            )
    elif model.classes and roles.targets:
        raise ChipfitError("The model predicts classes, not amounts. Pass --label instead of --target.")
    elif model.classes and not roles.label:
        unknown = [file for file in sheet.files if names.find(file.class_name, model.classes) is None]
        if unknown and not new_classes:
            raise ChipfitError(
                f"{unknown[0].path} has no label column, and its name is none of the model's classes "
                f"({listing(list(model.classes))}). Name the column with --label."
            )
        return True
    return False


def _as_the_model_spells_them(
    table: Table, labels: list[str], classes: Sequence[str], new_classes: bool
) -> list[str]:
    spelling = {}
    for name in dict.fromkeys(labels):
        at = names.find(name, classes)
        if at is None and not new_classes:
            raise ChipfitError(
                f"{table.places[labels.index(name)]}: the model has no class {show(name)}. "
                f"It knows {listing(list(classes), 12)}."
            )
        # A is a class of its own beside a, as it is when a model is first trained.
        spelling[name] = name if at is None or (new_classes and len(name) == 1) else classes[at]
    return [spelling[name] for name in labels]

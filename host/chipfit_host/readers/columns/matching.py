"""Reads data for a model that exists: its columns and classes are found by name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import names
from chipfit_host.readers.abbreviations import checksum
from chipfit_host.readers.columns.column import Column
from chipfit_host.readers.columns.file_classes import (
    ADVICE,
    class_by_pattern,
    classes_among,
    without_lone_folder,
)
from chipfit_host.readers.columns.files import Paths
from chipfit_host.readers.columns.labels import class_name
from chipfit_host.readers.columns.reading import build_table, new_file_classes
from chipfit_host.readers.columns.roles import (
    COUNTS_UP,
    Roles,
    given_roles,
    leave_out_bookkeeping,
    leave_out_statuses,
    leave_out_text,
    take_inner_label,
    take_named_label,
    take_one_hot_label,
)
from chipfit_host.readers.columns.sheet import Sheet, read_sheet
from chipfit_host.readers.columns.table import Table
from chipfit_host.readers.datafiles import is_cfit
from chipfit_host.readers.options import ModelInputs, ReadOptions
from chipfit_host.readers.text import listing, show

_FEW_ROWS = 20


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
    training on, and lets labels that the model lacks pass; its classes may then be an empty list.
    """
    sheet = read_sheet(paths, _as_for_training(options or ReadOptions(), model), model)
    roles = given_roles(sheet)
    is_forecast = bool(model.horizon) and not sheet.own_inputs
    if is_forecast:  # a forecast's targets are among its features
        roles.restore(roles.targets)
        roles.targets = []
    wanted = replace(model, n_targets=0, target_columns=None) if is_forecast else model
    by_name = _find_by_name(sheet, roles, model.columns) if sheet.named and model.columns else None
    for column in by_name or ():
        roles.take(column)
    _find_targets(sheet, roles, wanted)
    if not model.n_targets:
        take_named_label(roles)
    leave_out_bookkeeping(sheet, roles, regression=bool(model.n_targets))
    known = model.classes or ()
    in_files = _classes_in_files(sheet, model) if known else []
    if any(names.find(name, known) is not None for name in in_files) or sheet.has_file_classes:
        leave_out_statuses(roles, known)
    if by_name is None:
        _match_by_position(sheet, roles, wanted)
    else:
        _match_other_columns(roles, wanted, by_name)
    if is_forecast:
        features = list(roles.features)
        roles.targets = [features[at] for at in model.forecast]

    if not labelled or (model.classes is None and not model.n_targets):
        answers = [column for column in (roles.label, *roles.targets) if column]
        roles.left_out |= {column: "the answer" for column in answers if column not in roles.features}
        roles.label, roles.targets = None, []
        return build_table(sheet, roles, None)
    _check_answers(sheet, roles, model)
    if roles.label or roles.targets:
        in_files = None
    elif not known:
        in_files = new_file_classes(sheet)
    elif not new_classes:
        _refuse_unknown_files(sheet, in_files, known)
    table = build_table(sheet, roles, in_files)
    if table.labels and model.classes:
        labels = _in_model_spelling(table, table.labels, model.classes, new_classes)
        return replace(table, labels=labels)
    return table


def _as_for_training(options: ReadOptions, model: ModelInputs) -> ReadOptions:
    if options.horizon not in (None, model.horizon):
        ahead = f"{counted(model.horizon, 'row')} ahead" if model.horizon else "nothing"
        raise ChipfitError(f"The model forecasts {ahead}. Leave out --horizon.")
    return replace(
        options,
        horizon=model.horizon,
        sensors=options.sensors or model.sensors,
        missing=list(dict.fromkeys([*model.missing, *options.missing])),
        fill=options.fill or (model.fills is not None and not options.skip_bad_rows),
        oldest_first=model.hop is not None,
    )


def _find_targets(sheet: Sheet, roles: Roles, model: ModelInputs) -> None:
    named = model.target_columns or ()
    if not roles.targets:
        found = map(sheet.find, named if model.n_targets else ())
        roles.targets = [roles.take(column) for column in found if column and column in roles.features]
    elif len(named) > 1:
        order = [names.find(name, [column.name for column in roles.targets]) for name in named]
        if len(set(order) - {None}) == len(roles.targets):
            roles.targets = [roles.targets[at] for at in order if at is not None]


def _find_by_name(sheet: Sheet, roles: Roles, wanted: Sequence[str]) -> list[Column]:
    exact = {column.name: column for column in reversed(sheet.columns)}
    found: dict[Column, str] = {}
    alike = defaultdict[str, list[Column]](list)
    for column in sheet.columns:
        alike[names.loose(column.name)].append(column)
    missing, claimed = [], set(wanted)
    for name in wanted:
        column, *others = [exact[name]] if name in exact else alike[names.loose(name)] or [None]
        if column is None or others or column in found or (column.name != name and column.name in claimed):
            missing.append(name)
        elif column not in roles.features:
            why = "it is empty" if column.is_empty else "an option gives it another role"
            raise ChipfitError(f"{sheet.title}: the model needs {column}, but {why}.")
        else:
            found[column] = name
    if missing:
        raise ChipfitError(
            f"{sheet.title} lacks {counted(len(missing), 'column')} that the model needs: "
            f"{listing(missing)}. It has {listing([column.name for column in sheet.columns], 12)}."
        )
    for column, name in found.items():
        column.name = name
    return list(found)


def _match_other_columns(roles: Roles, model: ModelInputs, features: list[Column]) -> None:
    if model.classes is not None and not (roles.has_answer or take_one_hot_label(roles, roles.features)):
        known = [column for column in roles.features if _holds_classes(column, model.classes)]
        last = max([*features, *roles.features], key=lambda column: column.number)
        if known:
            roles.label = roles.take(known[-1])
        elif last in roles.features and (last.is_names or (last.is_class_numbers and not model.classes)):
            roles.label = roles.take(last)
    leave_out_text(roles)
    if not roles.has_answer and not model.target_columns and len(roles.features) == model.n_targets:
        roles.targets, roles.features = list(roles.features), {}
    roles.left_out |= dict.fromkeys(roles.features, "not in the model")
    roles.features = dict.fromkeys(features)


def _match_by_position(sheet: Sheet, roles: Roles, model: ModelInputs) -> None:
    if model.classes is not None and not roles.has_answer:
        words = [column for column in roles.undecided if column.is_text]
        known = [column for column in words if _holds_classes(column, model.classes)]
        if known or (words and (words[-1] is roles.last or (not sheet.named and words[-1].is_names))):
            take_inner_label(roles, (known or words)[-1])
    leave_out_text(roles)
    if model.classes is not None and not roles.has_answer and len(roles.features) not in model.widths:
        take_one_hot_label(roles, roles.features)
    # In a few rows a feature can rise as steadily as a clock. The model's width tells them apart.
    clocks = [column for column, reason in roles.left_out.items() if reason == COUNTS_UP]
    for restored in ([], clocks if len(sheet) < _FEW_ROWS else []):
        columns = sorted([*roles.features, *restored], key=lambda column: column.number)
        answers = 0 if roles.has_answer or len(columns) in model.widths else model.n_targets or 1
        if len(columns) - answers not in model.widths:
            continue
        if answers and model.n_targets:
            roles.targets = columns[-answers:]
        elif answers and (columns[-1].is_class_numbers or _holds_classes(columns[-1], model.classes or ())):
            roles.label = columns[-1]
        elif answers:
            continue
        roles.features = dict.fromkeys(columns[: len(columns) - answers])
        crc = checksum([column.name for column in roles.features])
        if sheet.named and model.columns_crc not in (None, crc):
            raise ChipfitError(f"{sheet.title}: its columns are not the model's, or not in the same order.")
        roles.left_out = {column: why for column, why in roles.left_out.items() if column not in restored}
        return
    wanted = f" ({listing(list(model.columns))})" if model.columns else ""
    advice = " Leave columns out with --ignore." if len(roles.features) > model.widths[0] else ""
    raise ChipfitError(
        f"{sheet.places[0]}: {counted(len(roles.features), 'column')} of features, but the model takes "
        f"{' or '.join(map(str, model.widths))}{wanted}.{advice}"
    )


def _holds_classes(column: Column, classes: Sequence[str]) -> bool:
    if not column.is_text and not column.is_whole and len(set(column.sample)) > len(classes):
        return False
    known = set(map(names.loose, classes))
    found = [names.loose(class_name(cell)) in known for cell in column.distinct]
    return any(found) if column.is_text else bool(found) and 2 * sum(found) > len(found)


def _check_answers(sheet: Sheet, roles: Roles, model: ModelInputs) -> None:
    if is_cfit(sheet.files[0].path) and (len(roles.targets) != model.n_targets or not roles.has_answer):
        wanted = counted(model.n_targets, "amount") if model.n_targets else "classes"
        raise ChipfitError(f"The model predicts {wanted}, which {sheet.title} does not give.")
    if model.n_targets and len(roles.targets) != model.n_targets:
        wanted = f" ({listing(model.target_columns)})" if model.target_columns else ""
        raise ChipfitError(
            f"The model predicts {counted(model.n_targets, 'amount')}{wanted}, but {sheet.title} gives "
            f"{len(roles.targets)}. Name each column with --target."
        )
    if roles.targets and not model.n_targets:
        raise ChipfitError("The model predicts classes, not amounts. Pass --label instead of --target.")


def _classes_in_files(sheet: Sheet, model: ModelInputs) -> list[str]:
    """By the pattern that the model was trained with, if it fits every file and finds a known class."""
    files, known = sheet.files, model.classes or ()
    if not sheet.options.label_from:
        found = [class_by_pattern(file, model.label_from) or "" for file in files] if model.label_from else []
        if all(found) and any(name in known for name in found):
            return found
        files = without_lone_folder(files, known)
    return classes_among(files, known, sheet.options.numbered)


def _refuse_unknown_files(sheet: Sheet, classes: Sequence[str], known: Sequence[str]) -> None:
    for file, name in zip(sheet.files, classes, strict=True):
        if names.find(name, known) is None:
            raise ChipfitError(
                f"{file.path} has no label column, and its name is none of the model's classes "
                f"({listing(known)}). Name the column with --label. {ADVICE}"
            )


def _in_model_spelling(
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

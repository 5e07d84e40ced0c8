"""Decides what each column is: a feature, the label, a target, the recording, or left out."""

from dataclasses import dataclass, field

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.column import Column
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.sheet import Sheet
from chipfit_host.readers.text import listing

COUNTS_UP = "counts up like a clock"


@dataclass
class Roles:
    features: list[Column]  # until the roles are settled, every column that has no other
    kept: list[Column] = field(default_factory=list)
    label: Column | None = None
    targets: list[Column] = field(default_factory=list)
    recording: Column | None = None
    left_out: dict[Column, str] = field(default_factory=dict)

    @property
    def undecided(self) -> list[Column]:
        return [column for column in self.features if column not in self.kept]

    @property
    def has_answer(self) -> bool:
        return self.label is not None or bool(self.targets)

    def take(self, column: Column) -> Column:
        self.features.remove(column)
        return column

    def leave_out(self, column: Column, reason: str) -> None:
        self.left_out[self.take(column)] = reason


def guess_roles(sheet: Sheet, options: ReadOptions, labelled: bool) -> Roles:
    roles = roles_from_options(sheet, options)
    take_named_label(roles)
    leave_out_bookkeeping(sheet, roles, regression=bool(roles.targets))
    if not roles.has_answer:
        _take_last_column(sheet, roles, labelled)
    leave_out_text(roles)
    if roles.label and not labelled:
        roles.left_out[roles.label], roles.label = "a label", None
    return roles


def roles_from_options(sheet: Sheet, options: ReadOptions) -> Roles:
    given: dict[Column, str] = {}
    labels = [] if options.label is None else [options.label]
    by_option = {
        "--label": labels,
        "--target": options.target,
        "--ignore": options.ignore,
        "--keep": options.keep,
    }
    for option, references in by_option.items():
        for reference in references:
            column = sheet.pick(option, reference)
            if given.setdefault(column, option) != option:
                raise ChipfitError(f"Both {given[column]} and {option} name {column}.")
    roles = Roles(list(sheet.columns))
    for column, option in given.items():
        if option == "--label":
            roles.label = roles.take(column)
        elif option == "--target":
            roles.targets.append(roles.take(column))
        elif option == "--ignore":
            roles.leave_out(column, "--ignore")
        else:
            roles.kept.append(column)
    for column in roles.undecided:
        if column.is_empty:
            roles.leave_out(column, "empty")
    return roles


def take_named_label(roles: Roles) -> None:
    """A second such column, like class_id beside class, would give the answer away."""
    sure = [column for column in roles.undecided if names.is_label(column.name)]
    likely = [
        column
        for column in roles.undecided
        if names.is_likely_label(column.name) and (column.is_names or column.is_class_numbers)
    ]
    sure.sort(key=lambda column: (" " in names.words(column.name), not column.is_text))
    for column in sure + [column for column in likely if column not in sure]:
        if roles.has_answer:
            roles.leave_out(column, "named like a label")
        else:
            roles.label = roles.take(column)


def leave_out_bookkeeping(sheet: Sheet, roles: Roles, regression: bool) -> None:
    """On a file sorted by class, a time or an id would give a perfect score and a useless model."""
    for column in roles.undecided:
        if names.is_recording(column.name) and roles.recording is None and column.repeats:
            roles.recording = roles.take(column)
        elif sheet.named and column.number == 1 and not column.named and not column.repeats:
            roles.leave_out(column, "row names")  # as pandas and R write them
        elif names.is_time_or_id(column.name) or names.is_recording(column.name) or column.is_dates:
            roles.leave_out(column, "a time or an id")
        elif names.is_remark(column.name):
            roles.leave_out(column, "remarks")
    for column in roles.undecided:
        if column.counts_up(regression) and sum(not other.is_text for other in roles.features) > 1:
            roles.leave_out(column, COUNTS_UP)


def leave_out_text(roles: Roles) -> None:
    for column in roles.undecided:
        if column.is_text:
            roles.leave_out(column, "text")


def _take_last_column(sheet: Sheet, roles: Roles, labelled: bool) -> None:
    if len(roles.features) < 2 or roles.features[-1] in roles.kept:
        return
    last = roles.features[-1]
    if last.is_names or (last.is_class_numbers and not names.is_axis(last.name)):
        roles.label = roles.take(last)
    elif labelled and last.is_few_amounts and not names.is_axis(last.name):
        values, name = listing(list(map(str, last.whole_values))), last.reference
        raise ChipfitError(
            f"{sheet.place(0)}: {last} holds {values}, which may be classes or amounts. Pass --label {name} "
            f"for classes, --target {name} to predict the amount, or --keep {name} if it is a feature."
        )

"""Decides whether each column is a feature, an answer, a group, a clock or left out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.columns.column import Column
from chipfit_host.readers.columns.labels import label_of_one_hot, one_hot_run
from chipfit_host.readers.columns.sheet import Sheet
from chipfit_host.readers.formats.grid import Role
from chipfit_host.readers.limits import SHORTEST_SIGNAL
from chipfit_host.readers.text import listing

COUNTS_UP = "counts up like a clock"
_ROWS_OF_A_SUBJECT = 10
_REGISTER = re.compile(r"0[xb][\da-f]+", re.I)


@dataclass
class Roles:
    features: dict[Column, None]  # in order; until the roles are settled, every column that has no other
    kept: set[Column] = field(default_factory=set)
    label: Column | None = None
    targets: list[Column] = field(default_factory=list)
    recording: Column | None = None
    group: Column | None = None
    times: list[Column] = field(default_factory=list)
    left_out: dict[Column, str] = field(default_factory=dict)
    has_label_pattern: bool = False  # so no column is the label

    @property
    def undecided(self) -> list[Column]:
        return [column for column in self.features if column not in self.kept and not column.list_name]

    @property
    def last(self) -> Column | None:
        return next(reversed(self.features), None)

    @property
    def has_answer(self) -> bool:
        return self.label is not None or bool(self.targets) or self.has_label_pattern

    def take(self, column: Column) -> Column:
        del self.features[column]
        return column

    def restore(self, columns: Iterable[Column]) -> None:
        """Makes these columns features again, in the file's order."""
        self.features = dict.fromkeys(sorted([*self.features, *columns], key=lambda column: column.number))

    def leave_out(self, column: Column, reason: str) -> None:
        self.left_out[self.take(column)] = reason


def guess_roles(sheet: Sheet, labelled: bool) -> Roles:
    roles = given_roles(sheet)
    take_named_label(roles)
    has_empty_label = any(names.is_label(column.name) and column.is_empty for column in roles.left_out)
    leave_out_bookkeeping(sheet, roles, regression=bool(roles.targets))
    if not (roles.has_answer or has_empty_label or sheet.files[0].is_listed):
        _guess_label(sheet, roles, labelled)
    leave_out_text(roles)
    if roles.label and not labelled:
        roles.left_out[roles.label], roles.label = "a label", None
    return roles


def given_roles(sheet: Sheet) -> Roles:
    """The roles that the options and the format give."""
    options = sheet.options
    given: dict[Column, tuple[str, Role | None]] = {}
    for option, role, references in (
        ("--label", Role.LABEL, [] if options.label is None else [options.label]),
        ("--target", Role.TARGET, options.target),
        ("--group", Role.GROUP, [] if options.group is None else [options.group]),
        ("--ignore", None, options.ignore),
        ("--keep", Role.FEATURE, options.keep),
    ):
        for column in (column for reference in references for column in sheet.pick(option, reference)):
            if (earlier := given.setdefault(column, (option, role))[0]) != option:
                raise ChipfitError(f"Both {earlier} and {option} name {column}.")
    known = {column: column.role for column in sheet.columns if column.role}
    roles = Roles(dict.fromkeys(sheet.columns), has_label_pattern=bool(options.label_from))
    for column, role in (known | {column: role for column, (_, role) in given.items()}).items():
        if role == Role.LABEL:
            roles.label = roles.take(column)
        elif role == Role.TARGET:
            roles.targets.append(roles.take(column))
        elif role == Role.GROUP:
            roles.group = roles.take(column)
        elif role == Role.FEATURE:
            roles.kept.add(column)
        else:
            roles.leave_out(column, "--ignore")
    for column in roles.undecided:
        if column.is_empty:
            roles.leave_out(column, "empty")
        elif sheet.named and not column.named and column.is_sparse:
            roles.leave_out(column, "stray cells beside the table")
    return roles


def take_named_label(roles: Roles) -> None:
    """Finds the label by its name. A second, like class_id beside class, would give the answer away."""
    if not roles.has_answer:
        take_one_hot_label(roles, [column for column in roles.undecided if names.mentions_label(column.name)])
    sure = [column for column in roles.undecided if names.is_label(column.name)]
    likely = [column for column in roles.undecided if _is_likely_label(column) and column not in sure]
    sure.sort(key=lambda column: (" " in names.words(column.name), not column.is_text))
    for column in sure + likely:
        if roles.has_answer:
            roles.leave_out(column, "named like a label")
        else:
            roles.label = roles.take(column)


def leave_out_bookkeeping(sheet: Sheet, roles: Roles, regression: bool) -> None:
    """On a file sorted by class, a time or an id would give a perfect score and a useless model."""
    for column in roles.undecided:
        if names.is_recording(column.name) and roles.recording is None and column.repeats:
            roles.recording = roles.take(column)
        elif _are_subjects(column) and roles.group is None and len(column.distinct) > 1:
            roles.group = roles.take(column)
        elif names.is_time(column.name) or column.is_dates:
            roles.leave_out(column, "a time or an id")
            roles.times.append(column)
        elif sheet.named and column.number == 1 and not column.named and not column.repeats:
            roles.leave_out(column, "row names")  # as pandas and R write them
        elif names.is_id(column.name) or names.is_recording(column.name) or _are_subjects(column):
            roles.leave_out(column, "a time or an id")
        elif names.is_remark(column.name):
            roles.leave_out(column, "remarks")
    numeric = sum(not column.is_text for column in roles.features)
    for column in roles.undecided:
        is_second = not regression and any(map(column.correlates_with_clock, roles.times[:1]))
        if numeric > 1 and (is_second or column.counts_up(regression)):
            roles.leave_out(column, COUNTS_UP)
            roles.times.append(column)
            numeric -= 1
    # The other numbers of a packet, such as its length and its channel, tell one session from another.
    lengths = Counter(column.list_name for column in roles.features if column.list_name)
    if max(lengths.values(), default=0) >= SHORTEST_SIGNAL:
        for column in roles.undecided:
            if not column.is_text and not (column is roles.last and column.is_class_numbers):
                roles.leave_out(column, "beside a list of readings")


def leave_out_statuses(roles: Roles, known: Collection[str] = ()) -> None:
    """For files whose names give classes: a word that never changes, a register or an address is no label."""
    for column in roles.undecided:
        if column.is_text and not any(cell in known for cell in column.distinct) and _is_status(column):
            roles.leave_out(column, "a status")


def _is_status(column: Column) -> bool:
    return len(column.distinct) == 1 or all(map(_REGISTER.fullmatch, column.sample))


def take_one_hot_label(roles: Roles, columns: Iterable[Column]) -> bool:
    """Makes one label of the last of these columns, if they have a single 1 in every row."""
    run = one_hot_run([column for column in columns if column not in roles.kept])
    if run:
        roles.label = label_of_one_hot(list(map(roles.take, run)))
    return bool(run)


def leave_out_text(roles: Roles) -> None:
    for column in roles.undecided:
        if column.is_text:
            roles.leave_out(column, "text")


def take_inner_label(roles: Roles, label: Column) -> None:
    """In `33,Jogging,0.1,0.2`, a number before the label that seldom changes is who was measured."""
    roles.label = roles.take(label)
    first, last = next(iter(roles.undecided), None), roles.last
    if first and last and not first.named and first.number < label.number < last.number and first.is_whole:
        most_changes = min(label.changes, len(label.numbers) // _ROWS_OF_A_SUBJECT - 1)
        roles.group = roles.group or (roles.take(first) if first.changes <= most_changes else None)


def _is_likely_label(column: Column) -> bool:
    if names.mentions_label(column.name):
        return column.is_names or (bool(column.whole_values) and column.repeats)
    return names.is_likely_label(column.name) and (column.is_names or column.is_class_numbers)


def _are_subjects(column: Column) -> bool:
    is_id = names.is_group(column.name) and (column.is_text or (column.is_whole and not column.is_flags))
    return is_id and len(column.distinct) < len(column.numbers)


def _guess_label(sheet: Sheet, roles: Roles, labelled: bool) -> None:
    """The last column; or where no header says otherwise, any column of names."""
    if sheet.has_file_classes:
        leave_out_statuses(roles)
    last = roles.last if len(roles.features) > 1 and roles.last in roles.undecided else None
    if last and last.is_names:
        roles.label = roles.take(last)
        return
    who = sheet.columns[-1]
    is_last_of_all = who is roles.group and not sheet.options.group and len(sheet.files) == 1
    if is_last_of_all and who.is_names and not names.is_id(who.name):
        roles.label, roles.group = who, None  # the task can only be to tell speakers or devices apart
        return
    if last and last.named and names.is_measurement(last.name):
        last = None
    elif take_one_hot_label(roles, list(roles.features)[1:]):
        return
    elif last and last.is_flags and sheet.has_file_classes:
        last = None
    choices = [] if sheet.named else [column for column in roles.undecided if _are_inner_classes(column)]
    if last and last.is_class_numbers:
        if choices and _are_same_classes(choices[0], last):
            roles.leave_out(last, "a second label")
        else:
            choices.append(last)
    if labelled and len(choices) > 1:
        options = " or ".join(f"--label {column.number}" for column in choices)
        raise ChipfitError(f"{sheet.places[0]}: several columns could hold the classes. Pass {options}.")
    if choices:
        take_inner_label(roles, choices[-1])
    elif labelled and last and last.is_classes_or_amounts:
        values, name = listing(list(map(str, last.whole_values))), last.reference
        raise ChipfitError(
            f"{sheet.places[0]}: {last} holds {values}, which may be classes or amounts. Pass --label {name} "
            f"for classes, --target {name} to predict the amount, or --keep {name} if it is a feature."
        )


def _are_inner_classes(column: Column) -> bool:
    return column.is_names and column.repeats and len(column.distinct) > 1


def _are_same_classes(one: Column, other: Column) -> bool:
    return len(set(zip(one.cells, other.cells, strict=True))) == len(one.distinct) == len(other.distinct)

"""A hold-out that scores as new data will: nothing in it has a near copy on the training side."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.columns.table import numbered
from chipfit_host.readers.options import Medium, SplitKind
from chipfit_host.readers.samples import Indices, Mask, Samples
from chipfit_host.readers.samples.series import classes_drift, neighbours_are_alike
from chipfit_host.readers.samples.shares import (
    in_time,
    last_in_time,
    overlapping,
    places_in_class,
    whole_units,
)
from chipfit_host.readers.text import listing

GROUP = "group"
_STRETCHES = 10
_FEWEST_RECORDINGS = 3  # of a class, for validation to do without stretches of time
_DRIFT = (
    "But each class was recorded once, and its readings never stop drifting, so no test within this data "
    "can tell a class from the drift."
)


class Split(NamedTuple):
    training: Samples
    test: Samples
    kind: str  # random, time, group or none
    reason: str
    is_independent: bool = True  # False if even the best split of this data flatters


class _Plan(NamedTuple):
    kind: str
    why: str
    units: Indices  # for each sample its subject or its recording
    subjects: list[str] | None = None  # their names, if that is what the units are

    def of(self, is_chosen: Mask) -> "_Plan":
        return self._replace(units=self.units[is_chosen])


def hold_out(samples: Samples, seed: int = 0, share: float = 0.2) -> tuple[Samples, Samples]:
    """(training, test). The test side is empty if no class can spare a sample."""
    return split_samples(samples, seed=seed, share=share)[:2]


def split_samples(
    samples: Samples,
    kind: str = SplitKind.AUTO,
    seed: int = 0,
    *,
    share: float = 0.2,
    learn_only: str | None = None,
) -> Split:
    """With `learn_only` the other classes are not learnt, so all their samples are tested."""
    kind, classes, nothing = SplitKind(kind), samples.classes or [], np.zeros(len(samples), bool)
    is_unlearnt = samples.strata != classes.index(learn_only) if learn_only in classes else nothing
    is_set_aside = np.isin(_recordings(samples), samples.table.test_recordings) & (kind == SplitKind.AUTO)
    pool = samples.take(rows := np.flatnonzero(~is_unlearnt & ~is_set_aside))
    if not len(pool):
        raise ChipfitError(f"{samples.table.title} leaves no sample to train on.")
    originals, is_training = _first_equals(pool), np.ones(len(pool), bool)
    plan = _plan(pool, originals, SplitKind.AUTO if kind == SplitKind.NONE else kind)
    if kind == SplitKind.NONE:
        is_test, used, reason = nothing, "none", "Nothing is held out, as --split none asks."
    elif is_set_aside.any():
        is_test, used, reason = is_set_aside, GROUP, "Split by folder: the test folder is held out."
    else:
        is_test = is_unlearnt.copy()
        is_training, is_test[rows], used, reason = _both_sides(pool, originals, plan, share, seed)
    training = _with_groups(pool.take(np.flatnonzero(is_training)), plan.of(is_training))
    notes = {"fills": training.medians()} if samples.needs_training_fills else {}
    sides = training.with_inputs(**notes), samples.take(np.flatnonzero(is_test)).with_inputs(**notes)
    if used == SplitKind.TIME and classes_drift(pool, plan.units):
        return Split(*sides, used, f"{reason} {_DRIFT}", is_independent=False)
    return Split(*sides, used, reason)


def _plan(samples: Samples, originals: Indices, kind: SplitKind) -> _Plan:
    table, is_auto, recordings = samples.table, kind == SplitKind.AUTO, _recordings(samples)
    is_rows = bool((samples.stops - samples.starts == 1).all())
    plan = _Plan(GROUP, "recording", recordings)
    if table.groups and (is_auto or table.options.group):
        own = list(map(table.groups.__getitem__, samples.starts.tolist()))
        if len(subjects := list(dict.fromkeys(own))) > 1:
            plan = _Plan(GROUP, listing([table.group or "subject"]), numbered(own, subjects), subjects)
    if kind == SplitKind.TIME:
        return plan._replace(kind=kind, why="as --split time asks")
    if is_auto and not plan.subjects and (why := _why_in_time(samples, originals, is_rows)):
        return plan._replace(kind=SplitKind.TIME, why=why)
    if plan.subjects or (samples.hop and not is_rows):
        return plan
    whole = "image" if samples.medium == Medium.IMAGES else "recording"
    why = "nothing ties the rows to a time or a group" if is_rows else f"each {whole} is one sample"
    units = np.arange(len(samples)) if is_rows else recordings
    return _Plan(SplitKind.RANDOM, f"since {why}" if is_auto else "as --split random asks", units)


def _why_in_time(samples: Samples, originals: Indices, is_rows: bool) -> str | None:
    table = samples.table
    if samples.horizon:
        return "as a forecast must be"
    if is_rows and table.clock:
        return f"since {listing([table.clock.column.name])} is a clock"
    if is_rows and table.origin.split == SplitKind.TIME:
        return "since the dataset was made from a log"
    if is_rows and neighbours_are_alike(samples.take(np.flatnonzero(originals == np.arange(len(samples))))):
        return "since neighbouring rows are alike, as in a log"
    return None


def _both_sides(
    samples: Samples, originals: Indices, plan: _Plan, share: float, seed: int
) -> tuple[Mask, Mask, str, str]:
    """Both sides, the kind of split that gave them, and why. A copy follows its original."""
    is_original, is_test = originals == np.arange(len(samples)), np.zeros(len(samples), bool)
    distinct = samples.take(np.flatnonzero(is_original))
    is_test[is_original], kind, reason = _held_out(distinct, plan.of(is_original), share, seed)
    is_in_tested_unit = np.isin(plan.units, plan.units[is_test])
    is_test = is_test[originals]
    is_training = ~overlapping(samples, is_test)
    if plan.subjects and kind == GROUP:
        # A copy whose subject is on the other side belongs to neither.
        is_training = np.where(is_in_tested_unit, is_training & is_original, ~is_test)
        is_test &= is_in_tested_unit
    if not is_training.any():
        raise ChipfitError(f"{samples.table.title} is too short to hold any of it out. Pass --split none.")
    return (
        is_training,
        is_test,
        kind,
        reason if is_original.all() else f"{reason} Equal rows stay on one side.",
    )


def _held_out(samples: Samples, plan: _Plan, share: float, seed: int) -> tuple[Mask, str, str]:
    labels, units = samples.strata, plan.units
    if plan.kind == SplitKind.TIME:
        is_test, end = last_in_time(samples, units, share, keep_whole=bool(plan.subjects))
        return is_test, "time", f"Split in time, {plan.why}: {end} is held out."
    is_test = whole_units(labels, units, share, seed)
    if plan.kind == SplitKind.RANDOM:
        return is_test, "random", f"Split at random, {plan.why}: about {share:.0%} is held out."
    held, end = np.unique(units[is_test]), ""
    # Only the unit that holds all of some class is ever parted, and then in time.
    classes, homes = _class_unit_pairs(labels, units)
    is_partable = np.isin(units, homes[np.bincount(classes)[classes] == 1])
    if len(parted := np.flatnonzero(is_partable & ~np.isin(labels, labels[is_test]))):
        is_test[parted], end = last_in_time(samples.take(parted), units[parted], share, keep_whole=False)
    if not len(held):
        return is_test, "time", f"Split in time, since no {plan.why} can be spared whole: {end} is held out."
    which = f" ({listing([plan.subjects[unit] for unit in held])})" if plan.subjects else ""
    count = f"{len(held)} of {len(np.unique(units))}{which} {'are' if len(held) > 1 else 'is'} held out"
    rest = f", and the end of each class that has only one {plan.why}" if end else ""
    return is_test, GROUP, f"Split by {plan.why}, since the samples of one are alike: {count}{rest}."


def _with_groups(samples: Samples, plan: _Plan) -> Samples:
    """Adds groups for validation: subjects or recordings, or stretches of time if a class has too few."""
    if plan.kind == SplitKind.RANDOM:
        return replace(samples, is_split=True).with_inputs(split=None)
    labels = samples.strata
    is_whole = np.bincount(_class_unit_pairs(labels, plan.units)[0])[labels] >= (
        2 if plan.subjects else _FEWEST_RECORDINGS
    )
    stretches = places_in_class(labels, in_time(samples)) * _STRETCHES // np.bincount(labels)[labels]
    groups = np.unique(np.where(is_whole, plan.units + _STRETCHES, stretches), return_inverse=True)[1]
    meaning = GROUP if plan.kind == GROUP and is_whole.all() else SplitKind.TIME
    return replace(samples, groups=groups, is_split=True).with_inputs(split=meaning)


def _class_unit_pairs(labels: Indices, units: Indices) -> tuple[Indices, Indices]:
    """The classes and the units of all pairs that share a sample."""
    return np.divmod(np.unique(labels * (units.max() + 1) + units), units.max() + 1)


def _first_equals(samples: Samples) -> Indices:
    """For each sample, the first that equals it.

    If few samples are possible, as with two switches, new data repeats them too, so none counts as a copy.
    """
    _, firsts, copies = np.unique(samples.fingerprints(), return_index=True, return_inverse=True)
    possible = 1.0
    for column in samples.readings.T if len(firsts) < len(samples) else ():
        levels = np.unique(column[~np.isnan(column)]).astype(float)
        possible *= np.ptp(levels) / np.diff(levels).min() + 1 if len(levels) > 1 else 1
        if possible > len(samples) ** (samples.readings.shape[1] / samples.model_inputs.size):
            return firsts[copies]
    return np.arange(len(samples))


def _recordings(samples: Samples) -> Indices:
    return np.searchsorted([rows.stop for rows in samples.table.recordings], samples.starts, "right")

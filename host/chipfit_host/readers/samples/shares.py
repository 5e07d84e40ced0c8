"""Which samples make up a share of the data: whole units at random, or the end."""

import random
from collections import Counter, defaultdict

import numpy as np

from chipfit_host.readers.samples import Indices, Mask, Samples, covered

_RARE = 10


def whole_units(labels: Indices, units: Indices, share: float, seed: int) -> Mask:
    """Takes each unit that brings the classes nearer their share, but never a class's last."""
    distinct, sizes = np.unique(units), np.bincount(labels)
    shuffled = np.array(random.Random(seed).sample(range(len(distinct)), len(distinct)))
    wanted = np.maximum(np.round(share * sizes), 1).astype(int)
    if len(distinct) == len(units):  # the same, without a loop over half a million rows
        return places_in_class(labels, shuffled) < np.minimum(wanted, sizes - 1)[labels]
    members: dict[int, dict[int, int]] = defaultdict(dict)
    for (unit, label), size in Counter(zip(units.tolist(), labels.tolist(), strict=True)).items():
        members[unit][label] = size
    remaining = Counter(label for own in members.values() for label in own)
    lacking, held = wanted.tolist(), []
    for unit in distinct[shuffled].tolist():
        own = members[unit]
        gain = sum(abs(lacking[label]) - abs(lacking[label] - size) for label, size in own.items())
        is_needed = gain > 0 or any(lacking[label] == wanted[label] for label in own)
        if is_needed and all(remaining[label] > 1 for label in own):
            held.append(unit)
            for label, size in own.items():
                lacking[label] -= size
                remaining[label] -= 1
    return np.isin(units, held)


def last_in_time(samples: Samples, units: Indices, share: float, keep_whole: bool) -> tuple[Mask, str]:
    """The end of the data; or of each class, if the classes were recorded one after the other."""
    labels, order = samples.strata, in_time(samples)
    if keep_whole:
        _, appearances, numbers = np.unique(units[order], return_index=True, return_inverse=True)
        order = order[np.argsort(appearances[numbers], kind="stable")]
    end, words = _end_of(order, units, share, keep_whole), "the end"
    sizes = np.bincount(labels)
    in_end = np.bincount(labels[end], minlength=len(sizes))
    is_lopsided = (2 * in_end > sizes) | ((20 * in_end < sizes) & (sizes >= _RARE))
    if is_lopsided.any() and np.count_nonzero(sizes) > 1 and not keep_whole:
        runs = np.empty_like(labels)
        runs[order] = starts_a_run(labels[order], units[order]).cumsum()
        by_class = np.split(order[np.argsort(labels[order], kind="stable")], sizes.cumsum()[:-1])
        end, words = np.concatenate([_end_of(own, runs, share) for own in by_class]), "the end of each class"
    # Each class keeps its first sample, which what is tested must not overlap.
    is_kept = places_in_class(labels, order) == 0
    return np.isin(np.arange(len(samples)), end) & ~overlapping(samples, is_kept), words


def _end_of(members: Indices, units: Indices, share: float, keep_whole: bool = False) -> Indices:
    """The last share; or the last units, if they make up something like it."""
    start = len(members) - max(round(share * len(members)), 1)
    edges = np.flatnonzero(np.diff(units[members])) + 1
    if len(edges):
        edge = edges[np.abs(edges - start).argmin()]
        start = edge if keep_whole or share / 2 <= 1 - edge / len(members) <= 0.5 else start
    return members[start:]


def starts_a_run(labels: Indices, units: Indices) -> Mask:
    return (np.diff(labels, prepend=-1) != 0) | (np.diff(units, prepend=-1) != 0)


def overlapping(samples: Samples, is_chosen: Mask) -> Mask:
    """The samples that share a row with a chosen one. A forecast's rows reach to its target."""
    length = len(samples.table)
    stops = np.minimum(samples.stops + (samples.horizon or 0), length)
    before = np.concatenate([[0], covered(samples.starts[is_chosen], stops[is_chosen], length).cumsum()])
    return before[stops] > before[samples.starts]


def places_in_class(labels: Indices, order: Indices) -> Indices:
    """For each sample, how many of its class come before it in that order."""
    sizes, places = np.bincount(labels), np.empty_like(order)
    by_class = order[np.argsort(labels[order], kind="stable")]
    places[by_class] = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return places


def in_time(samples: Samples) -> Indices:
    table = samples.table
    if not (times := table.clock and table.clock.order):
        return np.arange(len(samples))
    rows = samples.starts if table.places.rows is None else np.asarray(table.places.rows)[samples.starts]
    return np.argsort(np.asarray(times)[rows], kind="stable")

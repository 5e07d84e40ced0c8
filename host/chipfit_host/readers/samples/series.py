"""Whether rows are a series in time although no clock says so, and whether that series drifts."""

import numpy as np
from numpy.typing import NDArray

from chipfit_host.readers.samples import Floats, Indices, Samples
from chipfit_host.readers.samples.shares import starts_a_run

_FEWEST_ROWS = 20
_ALIKE, _ALIKE_IN_RUNS, _ONE_IS_ALIKE = 0.5, 0.2, 0.9  # correlations between one row and the next
# A random walk gets four times as far in a quarter of its length as in a 64th; a steady signal no further.
_NEAR, _FAR, _DRIFTING = 64, 4, 2
_MOST_COLUMNS, _RUNS, _RUN_LENGTH = 64, 50, 200


def neighbours_are_alike(samples: Samples) -> bool:
    """Whether neighbours are more alike than other rows of their class, sorting and sweeps aside."""
    if len(samples) < _FEWEST_ROWS:
        return False
    rows = np.arange(len(samples))
    rows = rows[rows // _RUN_LENGTH % -(-len(rows) // (_RUNS * _RUN_LENGTH)) == 0]
    chosen, labels = samples.take(rows), samples.strata[rows]
    step = -(-samples.model_inputs.size // _MOST_COLUMNS)
    values = np.concatenate([block[:, ::step] for block in chosen.blocks()])
    levels = [np.unique(column, return_inverse=True)[1] for column in values.T]
    if _is_a_sweep(levels):
        return False
    ranks = np.column_stack([_ranks_within(column, labels) for column in levels])
    ranks = ranks[:, ranks.any(axis=0)]
    # Sorting by a column makes rows alike that are some way apart too. In a log the nearest are most alike.
    answers = [] if chosen.targets is None else list(chosen.targets.T)
    is_sorted = [_is_sorted(column, labels) for column in [*ranks.T, *answers]]
    ranks = ranks[:, ~np.array(is_sorted[: ranks.shape[1]], bool)]
    near = np.square(np.diff(ranks, axis=0)).mean(axis=0)
    lag = max(len(ranks) // 50, 8)
    usual = np.square(ranks[lag:] - ranks[:-lag]).mean(axis=0) if any(is_sorted) else 2 * ranks.var(axis=0)
    likeness = 1 - near / np.maximum(usual, 1e-30)
    if not len(likeness):
        return False
    # Where answers come in runs, less likeness gives them away, and so does one slow column.
    runs = np.count_nonzero(np.diff(labels)) + 1
    has_runs = _changes_slowly(chosen.targets) if chosen.targets is not None else 10 * runs < len(labels)
    needed = _ALIKE_IN_RUNS if has_runs and runs > 2 * len(set(labels.tolist())) else _ALIKE
    by_chance = 3 / np.sqrt(len(ranks))
    return bool(likeness.mean() > max(needed, by_chance) or (has_runs and likeness.max() > _ONE_IS_ALIKE))


def classes_drift(samples: Samples, recordings: Indices) -> bool:
    """Whether most classes are one stretch of time, in which readings differ the more the further apart."""
    labels = samples.strata
    starts = np.flatnonzero(starts_a_run(labels, recordings))
    counts = np.bincount(labels[starts])
    is_lone, stops = counts[labels[starts]] == 1, np.append(starts[1:], len(labels))
    drifting = 0
    for start, stop in zip(starts[is_lone], stops[is_lone], strict=True):
        if stop - start >= _NEAR:
            readings = np.nan_to_num(samples.readings[samples.firsts[start:stop]]).astype(float)
            lags = len(readings) // _NEAR, len(readings) // _FAR
            near, far = (np.abs(readings[lag:] - readings[:-lag]).mean(axis=0) for lag in lags)
            drifting += 2 * (far > _DRIFTING * near).sum() > (far > 0).sum()
    return bool(np.count_nonzero(counts) > 1 and 2 * drifting >= np.count_nonzero(counts))


def _ranks_within(levels: Indices, labels: Indices) -> NDArray[np.float64]:
    """Each value's rank minus its class's mean rank. Unlike values, ranks are not swayed by a glitch."""
    sizes = np.bincount(levels)
    ranks = (sizes.cumsum() - sizes / 2)[levels]
    return ranks - (np.bincount(labels, ranks) / np.maximum(np.bincount(labels), 1))[labels]


def _is_sorted(column: NDArray[np.floating], labels: Indices) -> bool:
    steps = np.diff(column[np.argsort(labels, kind="stable")])[np.diff(np.sort(labels)) == 0]
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_a_sweep(levels: list[Indices]) -> bool:
    """An experiment holds each setting for a while, and steps one again and again through the same values."""
    steps = [np.diff(column) for column in levels]
    is_held = [(step == 0).mean() > 0.6 for step in steps]
    is_swept = [
        max((step == 1).mean(), (step == -1).mean()) > 0.45
        and 3 * column.max() < len(column)
        and abs(np.sign(step).mean()) > 0.2
        for step, column in zip(steps, levels, strict=True)
    ]
    return any(is_swept) and all(map(np.logical_or, is_held, is_swept))


def _changes_slowly(targets: Floats) -> bool:
    steps = np.square(np.diff(targets, axis=0), dtype=float).mean()
    return bool(steps < 2 * (1 - _ALIKE) * targets.var(axis=0, dtype=float).mean())

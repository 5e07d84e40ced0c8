"""Rows that are signals: a column for each reading, as in c0_t0, c0_t1 or ax0, ay0, ax1, ay1."""

import re
from dataclasses import replace

import numpy as np

from chipfit_host.readers.abbreviations import NUMBERED
from chipfit_host.readers.columns.table import Table
from chipfit_host.readers.limits import SHORTEST_SIGNAL

_TIME_STEP = re.compile(r"(?<![a-z])(t|time|sample|step)[ _]?$", re.I)
_MOST_CHANNELS = 16
_SHORTEST_UNNAMED = 64
_ROWS = 200
# How much neighbouring columns may differ, against distant ones.
_MOST_NEAR_TO_FAR, _MOST_NEAR_TO_FAR_IN_CHANNELS = 0.3, 0.7


def signals_in_rows(table: Table, channels: int | None) -> tuple[Table, tuple[int, int]] | None:
    """The table with one channel after the other, and a sample's shape. None if its rows are no signals."""
    width = len(table.features)
    runs = _numbered_runs(table.columns) if table.columns else {"": list(range(width))}
    order = [at for run in runs.values() for at in run]
    if channels is None and not _are_signals(table, runs):
        return None
    if table.columns and len(runs) == (channels or len(runs)) and order != sorted(order):
        table = replace(
            table, columns=[table.columns[at] for at in order], features=[table.features[at] for at in order]
        )
    channels = channels or len(runs)
    return table, (channels, width // channels)


def _numbered_runs(columns: list[str]) -> dict[str, list[int]]:
    """The columns of each name, if all are numbered alike and upwards."""
    runs: dict[str, list[int]] = {}
    numbers: dict[str, list[int]] = {}
    for at, name in enumerate(columns):
        if not (parts := NUMBERED.fullmatch(name)):
            return {}
        runs.setdefault(stem := parts[3] + parts[1], []).append(at)
        numbers.setdefault(stem, []).append(int(parts[2]))
    first, *others = numbers.values()
    return runs if first == sorted(first) and all(len(other) == len(first) for other in others) else {}


def _are_signals(table: Table, runs: dict[str, list[int]]) -> bool:
    if not 0 < len(runs) <= _MOST_CHANNELS or (length := len(table.features) // len(runs)) < SHORTEST_SIGNAL:
        return False
    if all(map(_TIME_STEP.search, runs)):
        return True
    if len(table) < 8 or (len(runs) == 1 and length < _SHORTEST_UNNAMED):
        return False
    rows = np.nan_to_num(table.values[:: -(-len(table) // _ROWS)]).astype(float)
    signals = ((rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-30))[:, list(runs.values())]
    near, far = (np.abs(signals[..., lag:] - signals[..., :-lag]).mean() for lag in (1, length // 3))
    return bool(near < far * (_MOST_NEAR_TO_FAR if len(runs) == 1 else _MOST_NEAR_TO_FAR_IN_CHANNELS))

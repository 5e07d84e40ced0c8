"""The forecast that a value will be what it was at the same time a day earlier. A model has to beat it."""

import math

import numpy as np
from numpy.typing import NDArray

from chipfit_host.readers import Samples
from chipfit_host.readers.columns.table import Table, numbered
from chipfit_host.training.scores import AmountScore, Score

_DAY_SECONDS = 86_400


def daily_score(samples: Samples) -> AmountScore | None:
    """None unless these are forecasts, several a day, and most of them have a day's readings behind them.

    Beyond a horizon of a day, it goes back as many days as it must to a reading that is known.
    """
    table, horizon, unchanged = samples.table, samples.horizon, samples.unchanged
    if not (horizon and table.rate_hz and len(samples)) or unchanged is None or table.origin.shape:
        return None
    step = 1 / table.rate_hz
    if step > 0.51 * _DAY_SECONDS:
        return None
    seconds, series, now = _seconds(table, step), _series(table), samples.stops - 1
    days_back = math.ceil((horizon - 0.5) * step / _DAY_SECONDS)
    then = seconds[now] + horizon * step - days_back * _DAY_SECONDS
    earlier = np.full(len(samples), -1)
    for one in np.unique(series[now]):
        rows, own = np.flatnonzero((series == one) & ~np.isnan(seconds)), series[now] == one
        rows = rows[np.argsort(seconds[rows], kind="stable")]
        # As in a window, a missing reading is the one before it.
        earlier[own] = np.append(-1, rows)[np.searchsorted(seconds[rows], then[own] + step / 2)]
    readings = samples.readings[earlier][:, samples.model_inputs.forecast]
    is_known = ((earlier >= 0) & (earlier <= now))[:, None] & ~np.isnan(readings)
    if is_known.mean() < 0.5:
        return None
    true, said = np.asarray(samples.targets, np.float64), np.where(is_known, readings, unchanged)
    return AmountScore(table.target_columns, true, said.astype(np.float64))


def comparison(result: Score, daily: AmountScore) -> str:
    is_better = isinstance(result, AmountScore) and result.mae.mean() < daily.mae.mean()
    verdict = "better" if is_better else "no better"
    return f'"The same time a day earlier" has {daily.headline()}, so the forecast is {verdict} than that.\n'


def _seconds(table: Table, step: float) -> NDArray[np.float64]:
    """Of each row, by the clock if there is one, since rows may be missing."""
    if not table.clock:
        return step * np.arange(len(table), dtype=np.float64)
    times = np.asarray(table.clock.times, np.float64)
    times = times if table.places.rows is None else times[np.asarray(table.places.rows)]
    steps = np.diff(times)
    return times * step / np.median(steps[steps > 0]) if (steps > 0).any() else times * np.nan


def _series(table: Table) -> NDArray[np.intp]:
    """A number for each row, which it shares with the others of its recording and its group."""
    recordings = np.repeat(range(len(table.recordings)), list(map(len, table.recordings)))
    groups = list(dict.fromkeys(table.groups or ()))
    return recordings * len(groups) + numbered(table.groups, groups) if table.groups else recordings

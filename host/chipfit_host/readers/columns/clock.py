"""What a column of times tells: how fast the readings came, and in which order."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import pairwise
from statistics import fmean, median

from chipfit_host.readers import names
from chipfit_host.readers.cells import spread
from chipfit_host.readers.columns.column import Column

_UNITS = {
    r"ns|nanos\w*": 1e-9,
    r"[uµμ]s|usecs?|micros\w*": 1e-6,
    r"ms|msecs?|millis\w*": 1e-3,
    r"s|secs?|seconds": 1.0,
    r"min|minutes": 60.0,
}
_LIKELY_UNITS = {"seconds": 1.0, "milliseconds": 1e-3}
_UNIX_TIMES = (1e9, 4e9)  # in seconds
_SPREADSHEET_DAYS = (40_000, 60_000)  # dates since 2009, as numbers
_RUNS, _RUN_LENGTH, _SHORT_RUN_LENGTH = 5, 30, 10


class Clock:
    """A column of times, judged from a few runs of rows, since parsing dates is slow."""

    def __init__(self, column: Column, recordings: Sequence[range]) -> None:
        self.column = column
        self._recordings = recordings
        self._longest = max(recordings, key=len)
        runs = _runs_of(self._longest, _RUN_LENGTH)
        self._time: Callable[[int], float] = column.numbers.__getitem__
        if column.is_dates:
            # 01/02 is read in the way that leaves the smaller jumps.
            readings = (_date_reader(column, day_first) for day_first in (False, True))
            self._time = min(readings, key=lambda time: sum(map(abs, _steps_of(runs, time))))
        self._steps = _steps_of(runs, self._time)

    @property
    def is_in_order(self) -> bool:
        """Whether the times rise, apart from restarts. Dates that cannot be parsed count as rising."""
        return 9 * sum(step < 0 for step in self._steps) <= max(sum(step >= 0 for step in self._steps), 9)

    @property
    def _is_newest_first(self) -> bool:
        return not self.is_in_order and 10 * sum(step > 0 for step in self._steps) <= len(self._steps)

    @property
    def measures_time(self) -> bool:
        """Whether the column is a clock, rather than a row's number or a measured duration."""
        if self.column.is_dates or self._unix_unit:
            return len(set(self.column.sample)) > 1
        is_counter = set(self._steps) <= {1} and not names.is_time(self.column.name)
        runs = any(self._steps) or abs(self._span) > 0
        runs = runs and (self.is_in_order or self._is_newest_first)
        return runs and (not is_counter or self._named_unit is not None)

    @cached_property
    def times(self) -> Sequence[float]:
        """Every row's time, in the column's own unit."""
        return list(map(self._time, range(len(self.column.numbers))))

    @property
    def order(self) -> Sequence[float] | None:
        """A sort key that puts the rows oldest first; None if they are in that order."""
        if self.is_in_order:
            return None
        return range(len(self.column.numbers), 0, -1) if self._is_newest_first else self.times

    @property
    def rate_hz(self) -> float | None:
        step = self._usual_step
        seconds = step * (self._stated_unit or _LIKELY_UNITS.get(self.assumed_unit, 0))
        return float(f"{1 / seconds:.4g}") if 1e-9 < seconds < 1e9 else None

    def relative_rates(self) -> Iterator[tuple[int, float]]:
        """For each recording whose clock is steady: its first row, and its rate over the longest one's."""
        for rows in self._recordings if self._usual_step else ():
            if rows != self._longest and len(rows) >= 2 * _SHORT_RUN_LENGTH:
                step = _steady_step(_steps_of(_runs_of(rows, _SHORT_RUN_LENGTH), self._time))
                if step:
                    yield rows[0], self._usual_step / step

    @property
    def assumed_unit(self) -> str:
        """Of a clock that states none: fractions are seconds, and small steps are millis().

        A step of exactly 60 or 300 is as likely to be a logger's seconds, so it has no unit.
        """
        step = self._usual_step
        if self._stated_unit or not step % 60:
            return ""
        return "seconds" if step < 1 and not self.column.is_whole else "milliseconds" * (1.5 < step < 999)

    @cached_property
    def _usual_step(self) -> float:
        """In the column's own unit; 0 if it has too few steps, or they are out of order."""
        if len(self._steps) < 3 or not (self.is_in_order or self._is_newest_first):
            return 0
        # A coarse clock, or one that stamps in bursts, shows only in the long run.
        return _steady_step(self._steps) or abs(self._span) / (len(self._longest) - 1)

    @property
    def _span(self) -> float:
        return self._time(self._longest[-1]) - self._time(self._longest[0])

    @property
    def _stated_unit(self) -> float | None:
        """In seconds, if the column's name tells it, or its values are dates."""
        if self.column.is_dates:
            return 1
        if known := self._named_unit or self._unix_unit:
            return known
        is_day = _SPREADSHEET_DAYS[0] < self.column.numbers[0] < _SPREADSHEET_DAYS[1]
        return 86400 if is_day and self._usual_step <= 1 else None

    @property
    def _named_unit(self) -> float | None:
        words = re.findall(r"[^\d ]+", names.words(self.column.name, with_unit=True))
        return next(
            (unit for name, unit in _UNITS.items() for word in words if re.fullmatch(name, word)), None
        )

    @property
    def _unix_unit(self) -> float | None:
        first, (earliest, latest) = self.column.numbers[0], _UNIX_TIMES
        return next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if earliest < first * unit < latest), None)


def find_clock(columns: Iterable[Column], recordings: Sequence[range]) -> Clock | None:
    """The clock among these columns; of several, one that gives the rate."""
    clocks = [clock for column in columns if (clock := Clock(column, recordings)).measures_time]
    return max(clocks, key=lambda clock: clock.rate_hz or 0, default=None)


def _runs_of(rows: range, length: int) -> list[range]:
    return [rows[at : at + length] for at in spread(range(0, len(rows), length), _RUNS)]


def _steps_of(runs: Iterable[range], time: Callable[[int], float]) -> list[float]:
    steps = (after - before for run in runs for before, after in pairwise(map(time, run)))
    return list(filter(math.isfinite, steps))


def _steady_step(steps: Sequence[float]) -> float:
    """Their mean size, apart from pauses; 0 unless most are alike."""
    sizes = list(map(abs, steps))
    usual = median(sizes or [0])
    steady = [size for size in sizes if abs(size - usual) <= 0.5 * usual]
    return fmean(steady) if usual and len(steady) >= 0.8 * len(sizes) else 0


def _date_reader(column: Column, day_first: bool) -> Callable[[int], float]:
    from dateutil import parser

    @cache
    def seconds(cell: str) -> float:
        with suppress(ValueError, ArithmeticError), warnings.catch_warnings(action="ignore"):
            moment = parser.parse(cell, default=datetime(2000, 1, 1), dayfirst=day_first)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return math.nan

    return lambda row: seconds(column.cells[row])

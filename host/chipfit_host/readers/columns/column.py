"""One column, and what its values look like."""

import math
import operator
import re
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import correlation

from chipfit_host.readers import names
from chipfit_host.readers.cells import Cells, ListCells, mostly, spread
from chipfit_host.readers.formats.grid import Grid, Role
from chipfit_host.readers.numbers import (
    FLOAT32_MAX,
    MAC_ADDRESS,
    are_flags,
    is_date,
    is_number,
    list_items,
    parse_columns,
    stands_for_number,
)
from chipfit_host.readers.text import show

_MOST_CLASS_NUMBERS = 50
_MOST_LONE_NAMES = 8  # more, with nearly one for each row, are serial numbers or remarks
_MOST_AMOUNTS = 12
_STEPS_THAT_SHOW_A_CLOCK = 2000


@dataclass(eq=False)
class Column:
    name: str
    number: int
    named: bool
    numbers: "array[float]" = field(repr=False)  # NaN where there is none
    written: Cells | None = field(default=None, repr=False)  # None if the format has numbers, not text
    role: Role | None = None  # if the format says
    list_name: str | None = None  # if this is one item of a column of lists, whose number it shares
    absent_from: list[Path] = field(default_factory=list)
    cleared: set[int] = field(default_factory=set, repr=False)

    def __str__(self) -> str:
        return f"column {show(self.name) if self.named else self.number}"

    def extend(self, other: "Column") -> None:
        if self.written is not None or other.written is not None:
            self.cells.extend(other.cells)
        self.numbers += other.numbers

    def clear(self, rows: Sequence[int]) -> None:
        """Makes these rows missing."""
        for row in rows:
            self.numbers[row] = math.nan
        self.cleared.update(rows)
        if rows:
            vars(self).pop("bad_rows", None)

    @property
    def cells(self) -> Cells:
        if self.written is None:
            self.written = Cells(repr(value).removesuffix(".0") for value in self.numbers)
        return self.written

    @property
    def reference(self) -> str:
        """The column as an option takes it."""
        return self.name if self.named and re.fullmatch(r"\w[\w.-]*", self.name) else str(self.number)

    @cached_property
    def bad_rows(self) -> Sequence[int]:
        """The rows that hold no number that float32 can."""
        if sum(map(abs, self.numbers)) <= FLOAT32_MAX:  # one quick pass clears most columns
            return ()
        return array("I", [row for row, value in enumerate(self.numbers) if not abs(value) <= FLOAT32_MAX])

    @cached_property
    def sample(self) -> list[str]:
        return self.cells.sample()

    @cached_property
    def distinct(self) -> Counter[str]:
        """How often each cell occurs, apart from empty ones."""
        return Counter(filter(None, map(str.strip, self.cells)))

    @property
    def is_empty(self) -> bool:
        return bool(self.bad_rows) and not self.sample

    @property
    def is_sparse(self) -> bool:
        return bool(self.bad_rows) and 2 * self.distinct.total() < len(self.numbers)

    @cached_property
    def is_dates(self) -> bool:
        return bool(self.bad_rows) and mostly(map(is_date, self.sample))

    @property
    def is_flags(self) -> bool:
        return self.written is not None and are_flags(self.sample)

    @cached_property
    def is_text(self) -> bool:
        """Words. A column of damaged or oddly written numbers is not text, and reading it is an error."""
        if 2 * len(self.bad_rows) <= len(self.numbers) or self.is_empty:
            return False
        if 2 * sum(map(is_number, self.sample)) >= len(self.sample):
            return False
        if not mostly(map(stands_for_number, self.sample)):
            return True
        # Names such as 1st or none look like numbers too, but repeat among others that do not.
        has_letters = all(re.search(r"[^\W\d]", cell) for cell in self.sample)
        return has_letters and not any(map(is_number, self.sample)) and self.repeats

    @property
    def repeats(self) -> bool:
        return 2 * len(self.distinct) <= self.distinct.total()

    @property
    def is_names(self) -> bool:
        """Text that could name classes, unlike serial numbers, addresses or remarks."""
        if not self.is_text or self.is_sparse or all(map(MAC_ADDRESS.fullmatch, self.sample)):
            return False
        return self.repeats or len(self.distinct) <= _MOST_LONE_NAMES

    @cached_property
    def is_whole(self) -> bool:
        return all(value.is_integer() or math.isnan(value) for value in spread(self.numbers, 200))

    @cached_property
    def whole_values(self) -> list[int]:
        """The different values, if they are a few whole numbers."""
        values = {value for value in self.numbers if not math.isnan(value)} if self.is_whole else set()
        if len(values) > _MOST_CLASS_NUMBERS or not all(value.is_integer() for value in values):
            return []
        return sorted(map(int, values))

    @property
    def is_class_numbers(self) -> bool:
        """Whether the values could number classes, as 0, 1, 2 or 1, 2, 4 or -1, 1 do."""
        values = self.whole_values
        if not 2 <= len(values) < len(self.numbers) or values[0] not in (-1, 0, 1):
            return False
        return values[-1] <= 1.5 * len(values) and (self.repeats or len(values) <= 3)

    @property
    def is_classes_or_amounts(self) -> bool:
        """Whether the values are a few like 0, 50, 100, 200. A band like 44 to 48 is a steady sensor."""
        values = self.whole_values
        if not 2 <= len(values) <= _MOST_AMOUNTS or not self.repeats or self.is_class_numbers:
            return False
        least = min(map(abs, values))
        is_band = least >= 10 and values[-1] - values[0] < max(1.5 * len(values), least / 10)
        return not is_band or self.changes < 2 * len(values)

    @cached_property
    def changes(self) -> int:
        """How many cells differ from the one above."""
        return sum(map(operator.ne, self.cells, islice(self.cells, 1, None)))

    def counts_up(self, regression: bool) -> bool:
        """Whether the values are a clock's or a counter's. A named column needs stronger evidence."""
        if self.bad_rows or len(self.numbers) < 4 or not never_falls(self.numbers[:50], 0.7):
            return False
        hinted = self.named and names.is_perhaps_clock(self.name)
        if self.named and not hinted and (regression or names.is_axis(self.name) or len(self.numbers) < 10):
            return False  # a swept input looks just like a counter
        is_unix_time = self.numbers[0] > 1e9
        has_run = len(self.numbers) >= 20 and self.numbers[0] < self.numbers[-1]
        if (hinted or is_unix_time) and has_run and never_falls(self.numbers):
            return True  # a coarse clock repeats its values
        if sum(map(operator.lt, self.numbers, self.numbers[1:])) < 0.9 * (len(self.numbers) - 1):
            return False  # a tenth of the steps may fall, since a clock may restart
        head = self.numbers[:_STEPS_THAT_SHOW_A_CLOCK]
        steps = sorted(after - before for before, after in pairwise(head) if after > before) or [0]
        if hinted or (self.is_whole and steps[0] == steps[-1] == 1 and (self.number == 1 or len(steps) >= 9)):
            return True
        usual = steps[len(steps) // 2]
        is_steady = sum(abs(step - usual) <= 0.25 * usual for step in steps) >= 0.8 * len(steps)
        is_long = len(steps) >= 20 and not self.named
        if self.number == 1:
            return is_steady or (is_long and self.is_whole) or (len(steps) >= 9 and is_unix_time)
        return (is_long and is_steady and self.is_whole) or (len(steps) >= 9 and is_unix_time)

    def correlates_with_clock(self, clock: "Column") -> bool:
        """Whether this is a second clock, which ticks as the first does in whatever unit."""
        if self.bad_rows or len(self.numbers) < 8 or (self.named and names.is_measurement(self.name)):
            return False
        own = self.numbers[:_STEPS_THAT_SHOW_A_CLOCK]
        if sum(map(operator.lt, own, own[1:])) < 0.9 * (len(own) - 1):
            return False
        other = range(len(own)) if clock.bad_rows else clock.numbers[: len(own)]
        return min(other) < max(other) and correlation(own, other) > 0.9995


def columns_of(grid: Grid, header: Sequence[str] | None, decimal: str | None) -> list[Column]:
    header = header or [""] * len(grid.columns)
    parsed = iter(parse_columns([cells for cells in grid.columns if type(cells) is Cells], decimal))
    columns = []
    for at, (name, values) in enumerate(zip(names.unique_names(header), grid.columns, strict=True)):
        named, role = bool(header[at]), grid.roles[at] if grid.roles else None
        if isinstance(values, ListCells):
            items = array("d", chain.from_iterable(map(list_items, values)))
            length = len(items) // len(values)
            columns += [
                Column(f"{name}_{n + 1}", at + 1, named, items[n::length], list_name=name)
                for n in range(length)
            ]
        else:
            numbers, written = (next(parsed), values) if isinstance(values, Cells) else (values, None)
            columns.append(
                Column(header[at] or name if role else name, at + 1, named, numbers, written, role)
            )
    return columns


def never_falls(values: Sequence[float], share: float = 1) -> bool:
    return sum(map(operator.le, values, values[1:])) >= share * (len(values) - 1)

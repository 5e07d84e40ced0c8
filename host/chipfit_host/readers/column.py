"""One column, and what its values look like."""

import math
import re
from array import array
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from chipfit_host.readers import names
from chipfit_host.readers.numbers import FLOAT32_MAX, is_number, stands_for_number
from chipfit_host.readers.records import spread
from chipfit_host.readers.text import show

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_OR_TIME = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{2,4}}(?![\d.,])|\d\d?:\d\d"
    rf"|\d\d?[ -]{_MONTH}[ -]\d\d|{_MONTH} \d\d?,? \d{{4}}",
    re.I,
)
_MOST_CLASSES = 50
_MOST_AMOUNTS = 12


@dataclass(eq=False)
class Column:
    name: str
    number: int
    named: bool
    cells: list[str] = field(default_factory=list, repr=False)
    numbers: "array[float]" = field(default_factory=lambda: array("d"), repr=False)  # NaN where there is none
    absent_from: list[Path] = field(default_factory=list)

    def __str__(self) -> str:
        return f"column {show(self.name) if self.named else self.number}"

    @property
    def reference(self) -> str:
        """The column as an option takes it."""
        return self.name if self.named and re.fullmatch(r"\w[\w.-]*", self.name) else str(self.number)

    @cached_property
    def bad_rows(self) -> list[int]:
        """The rows that hold no number that float32 can."""
        if math.hypot(*self.numbers) <= FLOAT32_MAX:  # one quick pass clears most columns
            return []
        return [row for row, value in enumerate(self.numbers) if not abs(value) <= FLOAT32_MAX]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]

    @property
    def is_empty(self) -> bool:
        return bool(self.bad_rows) and not self.filled

    @cached_property
    def is_dates(self) -> bool:
        return bool(self.bad_rows) and _mostly(
            [bool(_DATE_OR_TIME.match(cell)) for cell in spread(self.filled)]
        )

    @cached_property
    def is_text(self) -> bool:
        """Words. A column of damaged or oddly written numbers is not text, and reading it is an error."""
        if 2 * len(self.bad_rows) <= len(self.cells) or self.is_empty:
            return False
        sample = spread(self.filled)
        if 2 * sum(map(is_number, sample)) >= len(sample):
            return False
        # Names such as 1st or none look like numbers too, but repeat among others that do not.
        damaged = _mostly([stands_for_number(cell) for cell in sample])
        return not damaged or (self.repeats and not any(map(is_number, sample)) and self._has_letters)

    @property
    def _has_letters(self) -> bool:
        return all(re.search(r"[^\W\d]", cell) for cell in spread(self.filled))

    @property
    def repeats(self) -> bool:
        return 2 * len(set(self.filled)) <= len(self.filled)

    @property
    def is_names(self) -> bool:
        """Text that could name classes, unlike serial numbers or remarks."""
        is_sparse = 2 * len(self.filled) < len(self.cells)
        return self.is_text and not is_sparse and (self.repeats or len(set(self.filled)) <= _MOST_CLASSES)

    @cached_property
    def whole_values(self) -> list[int]:
        """The different values, if they are a few whole numbers."""
        values = {value for value in self.numbers if not math.isnan(value)}
        if len(values) > _MOST_CLASSES or not all(value.is_integer() for value in values):
            return []
        return sorted(map(int, values))

    @property
    def is_class_numbers(self) -> bool:
        """Such as 0, 1, 2 or 1, 2, 4 or -1, 1."""
        values = self.whole_values
        if not 2 <= len(values) < len(self.cells) or values[0] not in (-1, 0, 1):
            return False
        return values[-1] <= 1.5 * len(values) and (self.repeats or len(values) <= 3)

    @property
    def is_few_amounts(self) -> bool:
        """Such as 0, 50, 100, 200."""
        return 2 <= len(self.whole_values) <= _MOST_AMOUNTS and self.repeats and not self.is_class_numbers

    def counts_up(self, regression: bool) -> bool:
        """Whether the values are a clock's or a counter's. It takes more to overrule a name than none."""
        hinted = self.named and names.is_perhaps_clock(self.name)
        if self.named and not hinted and (regression or names.is_axis(self.name) or len(self.cells) < 10):
            return False  # a swept input looks just like a counter
        if self.bad_rows or len(self.cells) < 4:
            return False
        is_unix_time = self.numbers[0] > 1e9
        if (hinted or is_unix_time) and len(self.cells) >= 20 and _never_falls(self.numbers):
            return True  # a coarse clock repeats its values
        if not (_rises(self.numbers[:50], 0.7) and _rises(self.numbers, 0.9)):  # a clock may restart
            return False
        steps = sorted(after - before for before, after in pairwise(self.numbers) if after > before)
        usual = steps[len(steps) // 2]
        is_whole = all(value.is_integer() for value in self.numbers)
        if hinted or (is_whole and steps[0] == steps[-1] == 1 and (self.number == 1 or len(steps) >= 9)):
            return True
        is_steady = sum(abs(step - usual) <= 0.25 * usual for step in steps) >= 0.8 * len(steps)
        is_long = is_whole and len(steps) >= 20 and not self.named
        return (self.number == 1 and (is_steady or is_long)) or (len(steps) >= 9 and is_unix_time)


def _mostly(findings: list[bool]) -> bool:
    return 2 * sum(findings) > len(findings)


def _never_falls(values: "array[float]") -> bool:
    return values[0] < values[-1] and all(after >= before for before, after in pairwise(values))


def _rises(values: "array[float]", share: float) -> bool:
    return sum(after > before for before, after in pairwise(values)) >= share * (len(values) - 1)

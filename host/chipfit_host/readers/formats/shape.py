"""The shape of a table's rows, and how well a line fits it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from chipfit_host.readers import names
from chipfit_host.readers.cells import spread
from chipfit_host.readers.formats.grid import is_divider
from chipfit_host.readers.formats.records import split
from chipfit_host.readers.numbers import is_number, is_reading, looks_numeric, stands_for_number
from chipfit_host.readers.text import CONTROL

COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]{3})|//|%)\s*")
PLAIN_NAME = re.compile(r"[^\W\d]\w*(?: ?[(\[].*[)\]])?")
_TWO_WORDS = re.compile(r"[^\W\d]{2}:? +[^\W\d]{2}")
_PROSE = re.compile(r"\w{4}[.!]$|\.\.\.|:$|^\d+ \w|^[=*`]{3}|\w:\d(?![^(]*\))")
_CELLS_IN_A_SAMPLE = 40_000


class Record(NamedTuple):
    line: int
    text: str
    cells: list[str]


class Shape:
    """How wide the rows are and which of their cells hold numbers, judged from a sample."""

    def __init__(self, texts: Sequence[str], separator: str) -> None:
        """`texts` are without dividers."""
        self.separator = separator
        widest = max((text.count(separator) for text in spread(texts)), default=0) + 1
        chosen = spread(texts, min(max(_CELLS_IN_A_SAMPLE // widest, 5), 40))
        self.sample = sample = [split(text, separator) for text in chosen]
        is_numeric = {cell: is_reading(cell) for cell in {cell for cells in sample for cell in cells}}
        rows = [cells for cells in sample if any(map(is_numeric.__getitem__, cells))]
        votes: dict[int, float] = defaultdict(float)
        for at, cells in enumerate(rows):
            may_be_cut_off = at in (0, len(rows) - 1)
            numbers = sum(map(is_numeric.__getitem__, cells))
            votes[len(cells)] += numbers * numbers / len(cells) * (1 if may_be_cut_off else 2)
        header = next(filter(are_plain_names, reversed(sample)), [])
        votes[len(header)] *= 2
        self.width = max(votes, key=lambda width: (votes[width], width), default=0)
        columns = list(zip(*(cells for cells in rows if len(cells) == self.width), strict=True))
        used = [at for at, cells in enumerate(columns) if 2 * sum(map(is_filled, cells)) >= len(cells)]
        self.numeric = [
            at for at in used if 2 * sum(map(is_numeric.__getitem__, columns[at])) >= len(columns[at])
        ]
        usual = {at for at in used if 2 * sum(len(cells) > at for cells in rows) >= len(rows)}
        self.used = sorted(usual.union(self.numeric))
        if len(header) > self.width:
            longer = (split(text, separator) for text in texts if text.count(separator) >= len(header) - 1)
            if any(len(cells) == len(header) and self._has_numbers(cells) for cells in longer):
                self.width = len(header)  # most rows leave out the last cells, such as a note

    def record(self, line: int, text: str) -> Record:
        return Record(line, text, split(text, self.separator))

    def plain_row(self) -> re.Pattern[str]:
        """Matches most rows and no other line, and only what needs no csv parser to be split."""
        mark = re.escape(self.separator)
        number = rf" *[-+]?\d++(?:[.{',' * (self.separator != ',')}]\d++)?(?:[eE][-+]?\d+)?"
        # Spaces part the words of sentences too, so there every number is checked.
        checked = set(self.numeric if self.separator == " " else self.numeric[:1])
        if self.separator == " ":
            start, mark, cell, end = " *", " +", r'[^\s"]++', " *"
        else:
            free = rf'[^{mark}"\x00-\x08\x0a-\x1f\x7f-\x9f]*+'
            start, cell, end, number = "", f'(?:"{free}"|{free})', "", f'(?:{number} *|"{number}")'
        first, *others = (number if at in checked else cell for at in range(self.width))
        runs = "".join(f"(?:{mark}{kind}){{{len(list(run))}}}" for kind, run in groupby(others))
        return re.compile(rf"(?!\s*[#%/]){start}{first}{runs}{end}")

    def _has_numbers(self, cells: Sequence[str]) -> bool:
        return bool(self.numeric) and all(is_reading(cells[at]) for at in self.numeric)

    def fit(self, cells: list[str]) -> list[str] | None:
        """The cells at the table's width, if only empty ones at the end differ."""
        if len(cells) == self.width:
            return cells
        if any(map(is_filled, cells[self.width :])) or len(cells) <= max(self.used, default=0):
            return None
        return (cells + [""] * self.width)[: self.width]

    def is_whole_row(self, record: Record) -> bool:
        cells = self.fit(record.cells)
        return cells is not None and self._has_numbers(cells)

    def is_row(self, record: Record) -> bool:
        """A row of data, perhaps with bad cells, as opposed to a sentence that happens to be as wide."""
        cells = self.fit(record.cells)
        if cells is None or not self.numeric or not any(is_filled(cells[at]) for at in self.used):
            return False
        if is_number(cells[self.numeric[0]]) and self.separator != " ":
            return True
        filled = [cells[at] for at in self.numeric if is_filled(cells[at])]
        numbers = sum(stands_for_number(cell) and not _TWO_WORDS.search(cell) for cell in filled)
        if numbers == len(filled):
            return True
        words = " ".join(filled) if self.separator == " " else filled[0]
        return numbers > 0 and (2 * numbers > len(filled) or not _TWO_WORDS.search(words))

    def is_units(self, record: Record) -> bool:
        return any(map(names.is_unit, record.cells)) and not any(map(is_reading, record.cells))

    def is_mostly_numbers(self, record: Record) -> bool:
        filled = list(filter(is_filled, record.cells))
        numbers = sum(map(looks_numeric, filled))
        starts_as_a_row = bool(filled) and is_number(filled[0]) and self.separator != " "
        return starts_as_a_row or 2 * numbers > len(filled)

    def header_cells(self, record: Record) -> list[str] | None:
        # A sketch may print its header with another separator than its rows.
        written = re.split(r"[,;\t]", record.text) if len(record.cells) == 1 < self.width else record.cells
        cells = list(map(names.tidy, written))
        if cells and (comment := COMMENT.match(cells[0])):  # as NumPy writes a header
            if cells[0][comment.end() :]:
                cells[0] = cells[0][comment.end() :]
            elif len(cells) > self.width:
                del cells[0]
        return self.fit(cells)

    def header_score(self, record: Record) -> float:
        """How much a line looks like the names of the columns, rather than a title, groups or units."""
        cells = self.header_cells(record)
        if (
            cells is None
            or is_divider(record.text)
            or 3 * len(CONTROL.findall(record.text)) > len(record.text)
        ):
            return 0
        named = [cells[at] for at in self.used if cells[at]]
        index_only = len(named) == len(self.used) - 1 and not cells[0]  # as pandas writes a header
        if 2 * len(named) <= len(self.used) and not index_only:
            return 0
        if any(is_number(cell) for cell in named) or any(map(_PROSE.search, named)):
            return 0
        if all(stands_for_number(cells[at]) for at in self.numeric) and not all(map(is_reading, named)):
            return 0
        return 0.5 + sum(1 - 0.1 * (" " in cell) for cell in set(named) if not names.is_unit(cell))


def is_filled(cell: str) -> bool:
    return bool(cell) and not cell.isspace()


def are_plain_names(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and all(PLAIN_NAME.fullmatch(cell.strip()) for cell in cells)

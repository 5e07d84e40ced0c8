"""Lines into cells: finds the separator and runs the csv parser."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from chipfit_host.readers.numbers import is_reading
from chipfit_host.readers.text import NOISE

SEPARATORS = "\t;|, "
_EXCEL_HINT = re.compile(r'"?sep=([^"\w])"?[,;\t]*', re.I)
_MOST_LINES_IN_A_CELL = 20
_CELLS_THAT_VOTE = 12
T = TypeVar("T")


class Record(NamedTuple):
    line: int
    text: str
    cells: list[str]


def spread(items: Sequence[T], most: int = 40) -> Sequence[T]:
    """About `most` items from all over a file, so that a guess costs the same at any length."""
    if len(items) <= most:
        return items
    # Golden-ratio steps: a fixed stride could land on the blank line of every recording.
    return [items[at] for at in sorted({int(n * 0.6180339887 % 1 * len(items)) for n in range(most)})]


def split(line: str, separator: str, strict: bool = False) -> list[str]:
    line = line.strip() if separator == " " else line
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=strict), [])
    except csv.Error:
        return [] if strict else [line]


def find_separator(lines: Sequence[str]) -> str:
    """Each line votes for the separator that puts most of its digits into numbers."""
    if hint := _EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]
    votes = Counter[str]()
    for line in spread([line for line in lines if line.strip()]):
        head = line[: 40 * _CELLS_THAT_VOTE]
        digits = {mark: _digits_in_numbers(head, mark) for mark in SEPARATORS if mark in head or mark == " "}
        best = max(digits, key=digits.__getitem__)
        if digits[best]:
            # A lone number may be the remains of a row, and a label with its number a title.
            cells = split(head, best)[:_CELLS_THAT_VOTE]
            votes[best] += sum(map(is_reading, cells)) + (len(cells) > 1)
    return max(SEPARATORS, key=votes.__getitem__) if votes else ","


def _digits_in_numbers(line: str, separator: str) -> int:
    cells = split(line, separator)[:_CELLS_THAT_VOTE]
    numbers = [cell for cell in cells if is_reading(cell)]
    if separator == " ":
        # Sentences, dates and rows with another separator have spaces too.
        words = [cell for cell in cells if cell not in numbers]
        if len(words) > len(numbers) + 1 or any(re.search(r".[,;|\t]|[,;|\t].", word) for word in words):
            return 0
    return sum(map(str.isdigit, "".join(numbers)))


def read_records(lines: Sequence[str], separator: str) -> Iterator[Record]:
    """Where there are quotes it parses line by line, so that a stray one cannot swallow the rows below."""
    at = 1 if _EXCEL_HINT.fullmatch(lines[0]) else 0
    if separator != " " and not any('"' in line or len(line) > csv.field_size_limit() for line in lines):
        rows = csv.reader(lines[at:], delimiter=separator, skipinitialspace=True)
        yield from map(Record, itertools.count(at + 1), lines[at:], rows)
        return
    while at < len(lines):
        length = _lines_in_record(lines, at, separator) if lines[at].count('"') % 2 else 1
        text = "\n".join(lines[at : at + length])
        yield Record(at + 1, text, split(text, separator))
        at += length


def _lines_in_record(lines: Sequence[str], at: int, separator: str) -> int:
    if split(lines[at], separator, strict=True):  # the quote is an inch mark inside a cell
        return 1
    for end in range(at + 1, min(at + _MOST_LINES_IN_A_CELL, len(lines))):
        if lines[end].count('"') % 2:
            text = "\n".join(lines[at : end + 1])
            is_one_record = not NOISE.search(text) and len(split(text, separator, strict=True)) > 1
            return end + 1 - at if is_one_record else 1
    return 1

"""Lines into cells: finds the separator and runs the csv parser."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from chipfit_host.readers.cells import spread
from chipfit_host.readers.numbers import LIST, SHORTEST_BARE_LIST, is_reading
from chipfit_host.readers.text import CONTROL

SEPARATORS = "\t;|, "
EXCEL_HINT = re.compile(r'"?sep=([^"\w])"?[,;\t]*', re.I)
# Bytes that a serial line garbled: control codes, or accented letters where a number should be.
_LETTER = r"[\xc0-\xd6\xd8-\xf6\xf8-\u02dc]"
NOISE = re.compile(rf"{CONTROL.pattern}|[\xfe\xff]|{_LETTER}(?:[-.\d]|{_LETTER}{{2}})|[.\d]{_LETTER}")
_MOST_LINES_IN_A_CELL, _MOST_LINES_IN_A_LIST = 20, 1000
_CELLS_THAT_VOTE = 12


def split(line: str, separator: str, strict: bool = False) -> list[str]:
    line = line.strip() if separator == " " else line
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=strict), [])
    except csv.Error:
        return [] if strict else [line]


def find_separator(lines: Sequence[str], has_lists: bool) -> str:
    """Each line votes for the separator that puts most of its digits into numbers."""
    votes = Counter[str]()
    # The marks inside a list say nothing about those between the cells.
    for line in spread(LIST.sub("0", "\n".join(lines)).split("\n") if has_lists else lines):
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
        if len(cells) >= SHORTEST_BARE_LIST and "," in cells[0] and "," not in "".join(cells[1:]):
            return 0  # 3,70 80 82 ... is a cell and a list, since decimal commas would recur
    return sum(map(str.isdigit, "".join(numbers)))


def with_lists_quoted(lines: Sequence[str], separator: str) -> list[str]:
    """So that each list is one cell, even if its start or its end was cut off."""
    mark = re.escape(separator)
    cell = re.compile(rf'"[^"]*+"?|(?<![^{mark} ])({LIST.pattern}|\[[^\]]*+$)(?= *(?:{mark}|$))')
    quoted = [cell.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], line) for line in lines]
    if "]" in quoted[0] and "[" not in quoted[0]:
        quoted[0] = '"{}"'.format(quoted[0].replace('"', ""))
    return quoted


def join_quoted_lines(lines: Sequence[str], separator: str) -> tuple[Sequence[int], Sequence[str]]:
    """Each record's line and text. A stray quote cannot swallow the rows below, as it would in one parse."""
    if not any('"' in line and line.count('"') % 2 for line in lines):
        return range(1, len(lines) + 1), lines
    numbers, texts, at = [], [], 0
    while at < len(lines):
        length = _lines_in_record(lines, at, separator) if lines[at].count('"') % 2 else 1
        numbers.append(at + 1)
        texts.append("\n".join(lines[at : at + length]))
        at += length
    return numbers, texts


def _lines_in_record(lines: Sequence[str], at: int, separator: str) -> int:
    if split(lines[at], separator, strict=True):  # the quote is an inch mark inside a cell
        return 1
    # NumPy prints a long list on many lines.
    most = _MOST_LINES_IN_A_LIST if '"[' in lines[at] else _MOST_LINES_IN_A_CELL
    for end in range(at + 1, min(at + most, len(lines))):
        if lines[end].count('"') % 2:
            text = "\n".join(lines[at : end + 1])
            is_one_record = not NOISE.search(text) and len(split(text, separator, strict=True)) > 1
            return end + 1 - at if is_one_record else 1
    return 1

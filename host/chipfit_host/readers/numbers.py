"""Numbers as sensors, spreadsheets and people write them."""

import math
import re
from array import array
from collections.abc import Sequence
from contextlib import suppress

from chipfit_host.readers.cells import CELL_END, Cells, mostly
from chipfit_host.readers.text import show

FLOAT32_MAX = 3.4028235e38

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_THOUSANDS_SPACES = " \u00a0\u2009\u202f'\u2019"
# All the thousands of a number are set off by the same mark.
_WHOLE = r"(?:\d+|[1-9]\d{{0,2}}([{}])\d{{3}}(?:\1\d{{3}})*)"
_GRAMMARS = {
    "point": re.compile(rf"[-+]?(?:{_WHOLE.format(',' + _THOUSANDS_SPACES)}(?:\.\d*)?|\.\d+){_EXPONENT}"),
    "comma": re.compile(rf"[-+]?{_WHOLE.format('.' + _THOUSANDS_SPACES)}(?:,\d+)?{_EXPONENT}"),
}
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_TO_PYTHON = {
    "point": str.maketrans("", "", "," + _THOUSANDS_SPACES),
    "comma": str.maketrans(",", ".", "." + _THOUSANDS_SPACES),
}
_NO_VALUE = re.compile(r"[-+]?(?:nan|inf|infinity|ovf)|n/?a|null|none|#[A-Z/0]+[!?]?|[-?\u2013\u2014]", re.I)
_NUMBER_START = re.compile(r"[-+(\u2212$€£<>~]{0,2}\.?\d")
# After a sign, a word may say what is measured: 52% damp.
_UNIT = re.compile(
    r"(?<=[\d.])\s?((?:[%‰°º℃℉]|deg\b)\w? [^\W\d]{1,12}"
    r"|(?![eE][-+]?\d*$)(?:[^\W\d_]|[%‰°*℃℉\u3380-\u33df])[^\s\d,;]{0,6}[23]?)$"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_OR_TIME = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?:\d{1,4}([-/.])\d\d?\1\d{1,4}(?![\d.]|,\d)|\d\d?:\d\d?(?:\b|[ap]m)|\d{8}T\d"
    rf"|\d\d?\.?[ -]{_MONTH}[ -]\d\d|{_MONTH} +\d\d?,? \d\d[\d:])",
    re.I,
)
MAC_ADDRESS = re.compile(r"\b[\da-f]{2}(?:[:-][\da-f]{2}){5}\b", re.I)
_FLAT_LIST = r'[\[({]\s*[-+.\d][^\[\](){}"]*+[\])}]'
LIST = re.compile(rf"{_FLAT_LIST}|\[(?:\s*{_FLAT_LIST},?)++\s*\]")
SHORTEST_BARE_LIST = 8  # fewer numbers without brackets may be a date, or one number with its thousands
_LIST_MARKS = str.maketrans(dict.fromkeys("[](){},;|", " "))
_FLAGS = {
    word: float(truth)
    for truth, words in enumerate(
        ["false no off low falsch faux falso", "true yes on high wahr vrai verdadero"]
    )
    for word in words.split()
}


def is_number(cell: str) -> bool:
    cell = _tidy(cell)
    return bool(_GRAMMARS["point"].fullmatch(cell) or _GRAMMARS["comma"].fullmatch(cell))


def is_reading(cell: str) -> bool:
    """A number, perhaps with its unit, or a list of numbers in brackets."""
    return is_number(cell) or is_list(cell) or is_number(_UNIT.sub("", cell.strip()))


def is_list(cell: str) -> bool:
    return bool(LIST.fullmatch(cell.strip())) and len(list_items(cell)) > 1


def list_items(cell: str) -> "array[float]":
    """Empty unless every item is a number."""
    return _parse_plain(CELL_END.join(cell.translate(_LIST_MARKS).split())) or array("d")


def stands_for_number(cell: str) -> bool:
    """Whether a number was meant, even if it is damaged or marked as missing."""
    cell = cell.strip()
    return bool(_NUMBER_START.match(cell) or _NO_VALUE.fullmatch(cell)) or is_list(cell)


def looks_numeric(cell: str) -> bool:
    """A reading, or one damaged word such as 1.2.3, but no sentence that starts with a number."""
    return is_reading(cell) or (" " not in cell and stands_for_number(cell))


def is_missing(cell: str) -> bool:
    return not cell.strip() or bool(_NO_VALUE.fullmatch(cell.strip()))


def is_date(cell: str) -> bool:
    """Whether the cell starts with a date or a time of day."""
    return bool(_DATE_OR_TIME.match(cell))


def are_flags(cells: Sequence[str]) -> bool:
    """Whether every cell is a word such as True, False, on or off."""
    written = [cell.casefold() for cell in cells if not is_missing(cell)]
    return bool(written) and all(cell in _FLAGS for cell in written)


def is_ambiguous(cell: str) -> bool:
    return bool(_AMBIGUOUS.fullmatch(_tidy(cell)))


def why_unusable(cell: str, value: float) -> str:
    if not cell.strip():
        return "is empty"
    if is_ambiguous(cell):
        return f"holds {show(cell)}, whose mark may set off decimals or thousands"
    if abs(value) > FLOAT32_MAX and is_reading(cell):
        return f"holds {show(cell)}, which is beyond float32"
    return f"holds {show(cell)}, which is not a {'finite ' * (_parse_plain(cell) is not None)}number"


def parse_columns(columns: Sequence[Cells], decimal: str | None) -> list["array[float]"]:
    """One file's cells as numbers, with NaN for each cell that is none.

    1,234 and 1.234 are read as `decimal` says, else as the rest of the column or of the file is written.
    """
    columns = list(map(_without_unit, columns))
    marks = [{decimal or "point"}] * len(columns)
    if not decimal and any(map(_has_commas, columns)):
        marks = list(map(_decimal_marks, columns))
    in_file = set[str]().union(*marks)
    settled = [next(iter(found)) if len(found := own or in_file) == 1 else None for own in marks]
    return list(map(_parse_column, columns, settled))


def parse_number(cell: str, mark: str | None) -> float:
    cell = _tidy(cell)
    if not _AMBIGUOUS.fullmatch(cell):
        mark = next((mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(cell)), None)
    return float(cell.translate(_TO_PYTHON[mark])) if mark else math.nan


def _parse_column(cells: Cells, mark: str | None) -> "array[float]":
    numbers, sample = array("d"), None
    for block in cells.blocks:
        plain = block if mark == "point" else block.replace(",", ".") if mark and "." not in block else ""
        if parsed := _parse_plain(plain):
            numbers += parsed
            continue
        sample = cells.sample() if sample is None else sample
        if mostly(map(is_date, sample)):
            return array("d", [math.nan]) * len(cells)
        if are_flags(sample):
            return array("d", [_FLAGS.get(cell.strip().casefold(), math.nan) for cell in cells])
        written = block.split(CELL_END)
        values = {cell: parse_number(cell, mark) for cell in set(written)}
        numbers.extend(map(values.__getitem__, written))
    return numbers


def _parse_plain(block: str) -> "array[float] | None":
    with suppress(ValueError):
        # float() reads 1_2 as 12.
        return None if "_" in block else array("d", list(map(float, block.split(CELL_END))))


def _tidy(cell: str) -> str:
    return cell.strip().replace("\u2212", "-")


def _without_unit(cells: Cells) -> Cells:
    """Drops a unit only if the whole column has it: 5 g among 2 kg must not pass."""
    unit = _UNIT.search(next(filter(None, map(str.strip, cells)), ""))
    if unit and all(cell.endswith(unit[1]) or is_missing(cell) for cell in map(str.strip, cells)):
        return Cells(cell.strip().removesuffix(unit[1]) for cell in cells)
    return cells


def _has_commas(cells: Cells) -> bool:
    blocks = (block for block in cells.blocks if "," in block)
    return any("," in cell and is_number(cell) for block in blocks for cell in set(block.split(CELL_END)))


def _decimal_marks(cells: Cells) -> set[str]:
    """The decimal marks that cells of this column prove, as 0,5 proves the comma."""
    marks = set()
    for block in cells.blocks:
        for cell in set(block.split(CELL_END)) if "," in block or "." in block else ():
            fitting = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(_tidy(cell))]
            marks.update(fitting if len(fitting) == 1 else ())
        if marks:
            break
    return marks

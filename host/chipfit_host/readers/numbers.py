"""Numbers as sensors, spreadsheets and people write them."""

import math
import re
from array import array
from collections.abc import Sequence

from chipfit_host.readers.text import show

FLOAT32_MAX = 3.4028235e38

_EXPONENT = r"(?:[eE][-+]?\d+)?"
_GAPS = " \u00a0\u202f'\u2019"
_WITH_POINT = re.compile(
    rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[,{_GAPS[1:]}]\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}"
)
_WITH_COMMA = re.compile(rf"[-+]?(?:\d+|[1-9]\d{{0,2}}(?:[.{_GAPS[1:]}]\d{{3}})+)(?:,\d+)?{_EXPONENT}")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_TO_PYTHON = {
    "point": str.maketrans("", "", "," + _GAPS),
    "comma": str.maketrans(",", ".", "." + _GAPS),
}
_NO_VALUE = re.compile(r"[-+]?(?:nan|inf|infinity|ovf)|n/?a|null|none|#[A-Z/0]+[!?]?|[-?]", re.I)
_NUMBER_START = re.compile(r"[-+(\u2212$€£<>~]{0,2}\.?\d")
_UNIT = re.compile(r"(?<=[\d.]) ?((?![eE][-+]?\d*$)(?:[^\W\d_]|[%°*])[^\s\d,;]{0,6}[23]?)$")


def is_number(cell: str) -> bool:
    cell = _tidy(cell)
    return bool(_WITH_POINT.fullmatch(cell) or _WITH_COMMA.fullmatch(cell))


def is_reading(cell: str) -> bool:
    """A number, perhaps with its unit."""
    return is_number(cell) or is_number(_UNIT.sub("", cell.strip()))


def stands_for_number(cell: str) -> bool:
    """Whether a number was meant, even if it is damaged or marked as missing."""
    cell = cell.strip()
    return bool(_NUMBER_START.match(cell) or _NO_VALUE.fullmatch(cell))


def is_ambiguous(cell: str) -> bool:
    return bool(_EITHER_WAY.fullmatch(_tidy(cell)))


def why_unusable(cell: str, value: float) -> str:
    if not cell.strip():
        return "is empty"
    if is_ambiguous(cell):
        return f"holds {show(cell)}, whose mark may set off decimals or thousands"
    if abs(value) > FLOAT32_MAX and is_reading(cell):
        return f"holds {show(cell)}, which is beyond float32"
    return f"holds {show(cell)}, which is not a {'finite ' * _is_float(cell)}number"


def parse_columns(columns: Sequence[Sequence[str]], decimal: str | None) -> list["array[float]"]:
    """One file's cells as numbers, with NaN for each cell that is none.

    1,234 and 1.234 are read as `decimal` says, else as the rest of the column or of the file is written.
    """
    plain = [None if decimal == "comma" else _parse_plain(cells) for cells in columns]
    bare = {at: _without_unit(cells) for at, cells in enumerate(columns) if plain[at] is None}
    marks = {at: _decimal_marks(cells) for at, cells in bare.items()}
    has_commas = any("," in cell and is_number(cell) for cells in bare.values() for cell in set(cells))
    if has_commas:
        bare |= {at: _without_unit(cells) for at, cells in enumerate(columns) if at not in bare}
        marks |= {at: _decimal_marks(cells) for at, cells in bare.items() if at not in marks}
    in_file = set[str]().union(*marks.values()) if has_commas else {"point"}
    parsed = []
    for at, numbers in enumerate(plain):
        if numbers is None or has_commas:
            found = {decimal} if decimal else marks[at] or in_file
            mark = next(iter(found)) if len(found) == 1 else None
            values = {cell: _parse(cell, mark) for cell in set(bare[at])}
            numbers = array("d", map(values.__getitem__, bare[at]))
        parsed.append(numbers)
    return parsed


def _tidy(cell: str) -> str:
    return cell.strip().replace("\u2212", "-")


def _is_float(cell: str) -> bool:
    return _parse_plain([cell]) is not None


def _parse_plain(cells: Sequence[str]) -> "array[float] | None":
    try:
        numbers = array("d", list(map(float, cells)))
    except ValueError:
        return None
    return None if "_" in "".join(cells) else numbers  # float() reads 1_2 as 12


def _without_unit(cells: Sequence[str]) -> list[str]:
    """Drops a unit only if the whole column has it: 5 g among 2 kg must not pass."""
    tidy = list(map(_tidy, cells))
    unit = _UNIT.search(next(filter(None, tidy), ""))
    if unit and all(cell.endswith(unit[1]) or not cell or _NO_VALUE.fullmatch(cell) for cell in tidy):
        return [cell.removesuffix(unit[1]).rstrip() for cell in tidy]
    return tidy


def _only_mark(cell: str) -> str | None:
    """The decimal mark with which alone this cell is a number."""
    point, comma = _WITH_POINT.fullmatch(cell), _WITH_COMMA.fullmatch(cell)
    return None if bool(point) == bool(comma) else "point" if point else "comma"


def _decimal_marks(cells: Sequence[str]) -> set[str]:
    return {mark for mark in map(_only_mark, set(cells)) if mark}


def _parse(cell: str, mark: str | None) -> float:
    if not _EITHER_WAY.fullmatch(cell):
        mark = "point" if _WITH_POINT.fullmatch(cell) else "comma" if _WITH_COMMA.fullmatch(cell) else None
    return float(cell.translate(_TO_PYTHON[mark])) if mark else math.nan

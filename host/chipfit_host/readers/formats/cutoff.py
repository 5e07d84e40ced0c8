"""First and last rows that were cut off, and yet have every separator."""

import re
from collections.abc import Sequence

from chipfit_host.readers.cells import spread
from chipfit_host.readers.formats.grid import Rows
from chipfit_host.readers.numbers import is_number

_DECIMALS = re.compile(r"\s*[-+]?\d*\.(\d+)\s*")
_ROWS_THAT_SHOW_A_FORMAT = 20


def drop_cut_rows(rows: Rows, last_line: int) -> None:
    for row in (-1, 0):
        if len(rows) > 2 and _is_padded(rows, row):
            rows.drop(row, "cut off")
    if len(rows) > 2 and rows.lines[-1] == last_line:  # no line end follows
        *others, last = rows.column(-1)
        if _is_truncated(last, others):
            rows.drop(-1, "cut off")
    if len(rows) > 2 and rows.lines[0] == 1 and rows.names is None:
        first = rows.cells(rows.rows[0])[0].strip()
        if not first or (first.isdigit() and first != "0"):
            others = rows.column(0)[1:]
            if _fixed_decimals(others) if first else all(others):
                rows.drop(0, "cut off")


def _is_padded(rows: Rows, row: int) -> bool:
    """A spreadsheet fills a short row up with empty cells, where no other row has any."""
    cells = [cell.strip() for cell in rows.cells(rows.rows[row])]
    length = max((at + 1 for at, cell in enumerate(cells) if cell), default=0)
    if length == len(cells):
        return False
    others = [rows.cells(other)[length:] for other in spread(rows.rows[1:-1], 200)]
    lacking = [column for column in zip(*others, strict=True) if any(map(str.strip, column))]
    # A row that lacks only its label, or a first row that lacks one value, may be meant.
    is_short = len(lacking) > 1 or (len(lacking) == 1 and row == -1 and is_number(lacking[0][0]))
    return is_short and all(cell.strip() for column in lacking for cell in column)


def _is_truncated(cell: str, others: Sequence[str]) -> bool:
    if not all(others):
        return False
    if not is_number(others[-1]):
        return others[-1].startswith(cell) and cell not in others
    if not is_number(cell):
        return is_number(cell + "0")
    if cell.lstrip("-").isdecimal() and len(others) >= _ROWS_THAT_SHOW_A_FORMAT:
        fewest_digits = min(len(re.split(r"\D", other.lstrip("-+"))[0]) for other in others)
        return len(cell.lstrip("-")) < fewest_digits or bool(_fixed_decimals(others))
    return len(cell.partition(".")[2]) < _fixed_decimals(others)


def _fixed_decimals(cells: Sequence[str]) -> int:
    """How many decimals a program printed in every one of these cells, or 0."""
    if len(cells) < _ROWS_THAT_SHOW_A_FORMAT:
        return 0
    lengths = {len(match[1]) if match else 0 for match in map(_DECIMALS.fullmatch, cells)}
    # A spreadsheet drops final zeros, so without one the equal lengths may be chance.
    return lengths.pop() if len(lengths) == 1 and any(cell.endswith("0") for cell in cells) else 0

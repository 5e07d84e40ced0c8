"""First and last rows that were cut inside a cell, and so still have every separator."""

import re
from collections.abc import Sequence

from chipfit_host.readers.grid import Grid
from chipfit_host.readers.numbers import is_number

_DECIMALS = re.compile(r"\s*[-+]?\d*\.(\d+)\s*")
_ROWS_THAT_SHOW_A_FORMAT = 20


def drop_cut_rows(grid: Grid, lines: Sequence[str]) -> None:
    if len(grid.rows) > 2 and grid.lines[-1] == len(lines):  # no line end follows
        *others, last = (row[-1].strip() for row in grid.rows)
        if _lacks_its_end(last, others):
            grid.drop_row(-1, "cut off")
    if len(grid.rows) > 2 and grid.lines[0] == 1 and grid.names is None:
        first, *others = (row[0].strip() for row in grid.rows)
        if (not first and all(others)) or (first.isdigit() and first != "0" and _fixed_decimals(others)):
            grid.drop_row(0, "cut off")


def _lacks_its_end(cell: str, others: Sequence[str]) -> bool:
    if not all(others):
        return False
    if not is_number(others[-1]):
        return others[-1].startswith(cell) and cell not in others
    if not is_number(cell):
        return is_number(cell + "0")
    return len(cell.partition(".")[2]) < _fixed_decimals(others)


def _fixed_decimals(cells: Sequence[str]) -> int:
    """How many decimals a program printed in every one of these cells, or 0."""
    if len(cells) < _ROWS_THAT_SHOW_A_FORMAT:
        return 0
    lengths = {len(match[1]) if match else 0 for match in map(_DECIMALS.fullmatch, cells)}
    # A spreadsheet drops final zeros, so without one the equal lengths may be chance.
    return lengths.pop() if len(lengths) == 1 and any(cell.endswith("0") for cell in cells) else 0

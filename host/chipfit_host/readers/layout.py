"""Sorts the lines of a file of separated values into header, rows, dividers and the rest."""

import re
from collections.abc import Sequence
from pathlib import Path

from chipfit_host.plural import counted
from chipfit_host.readers.grid import Grid, is_divider
from chipfit_host.readers.header import find_header, late_header, refuse_misfit_header
from chipfit_host.readers.numbers import is_number
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.records import Record, find_separator, read_records
from chipfit_host.readers.shape import COMMENT, Shape, is_filled
from chipfit_host.readers.text import NOISE

_TOTAL = re.compile(r"\W*(?:grand )?(?:totals?|sum|summe|mean|average)\W*", re.I)
_ONE_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+\s*")


def read_delimited(path: Path, lines: Sequence[str], options: ReadOptions) -> Grid:
    separator = find_separator(lines)
    filled = [line for line in lines if not is_divider(line)]
    in_doubt = separator == "," and all(map(_ONE_DECIMAL_COMMA.fullmatch, filled[1:]))
    if in_doubt and options.decimal == "comma":
        separator = ";"
    elif separator == "," and 2 * sum(line.endswith(";") for line in filled) > len(filled):
        lines = [line.removesuffix(";") for line in lines]  # a terminator, not part of the last cell
    grid = Grid(path)
    records = list(read_records(lines, separator))
    shape = Shape(records, separator)
    first = next((at for at, record in enumerate(records) if shape.is_whole_row(record)), None)
    if first is None:
        first = next((at for at, record in enumerate(records) if shape.is_row(record)), None)
    if first is None:
        return grid
    header = find_header(records, first, shape, options)
    if header is None:
        refuse_misfit_header(grid, records, first, shape, in_doubt and not options.decimal)
        grid.names = late_header(records[first:], shape)
    else:
        grid.names, grid.header_line = shape.header_cells(records[header]), records[header].line
        for record in records[:header]:
            if shape.is_mostly_numbers(record):
                grid.skip(record.line, "above the header")
    _collect_rows(grid, records[0 if header is None else header + 1 :], shape, options)
    return grid


def _collect_rows(grid: Grid, records: Sequence[Record], shape: Shape, options: ReadOptions) -> None:
    misfits: list[Record] = []
    for record in records:
        line, text, cells = record
        if shape.is_plain_row(record):
            grid.add_row(line, cells)
        elif is_divider(text):
            grid.add_gap()
        elif grid.names and _repeats_header(grid, record, shape):
            grid.skip(line, "repeated header")
            grid.add_gap()
        elif NOISE.search(text) and not shape.is_whole_row(record):
            grid.skip(line, "line noise")
        elif COMMENT.match(text) and not shape.is_whole_row(record):
            grid.skip(line, "comment")
        elif grid.names and not grid.rows and shape.is_units(record):
            grid.skip(line, "units")
        elif shape.is_row(record):
            grid.add_row(line, shape.fit(cells) or [])
        elif shape.is_mostly_numbers(record):
            misfits.append(record)
        else:
            grid.skip_text(line, text)
    _skip_misfits(grid, misfits, shape, options)
    _drop_totals(grid)


def _repeats_header(grid: Grid, record: Record, shape: Shape) -> bool:
    header = grid.names or []
    if len(record.cells) > shape.numeric[0] and is_number(record.cells[shape.numeric[0]]):
        return False
    cells = shape.header_cells(record) or []
    if cells != header and sorted(cells) == sorted(header):
        raise grid.error(
            record.line, "the columns change their order here. Give each part a file of its own."
        )
    return cells == header


def _skip_misfits(grid: Grid, misfits: Sequence[Record], shape: Shape, options: ReadOptions) -> None:
    """A log is cut off where it starts, stops or restarts. Elsewhere a misfit is an error."""
    numbers = {*grid.lines, *(record.line for record in misfits)}
    for line, _, cells in misfits:
        at_an_edge = line - 1 not in numbers or line + 1 not in numbers
        opens_a_log = not grid.names and bool(grid.lines) and line < grid.lines[0]
        problem = f"{counted(len(cells), 'value')} where other rows have {shape.width}"
        if (at_an_edge and len(cells) < shape.width) or opens_a_log:
            grid.skip(line, "cut off")
        elif options.skip_bad_rows:
            grid.skip(line, problem)
        else:
            raise grid.error(line, f"{problem}. Mend the line, or pass --skip-bad-rows.")


def _drop_totals(grid: Grid) -> None:
    while len(grid.rows) > 2:
        column, title = next(
            ((at, cell) for at, cell in enumerate(grid.rows[-1]) if is_filled(cell)), (0, "")
        )
        if not _TOTAL.fullmatch(title) or any(row[column] == title for row in grid.rows[:-1]):
            return
        grid.drop_row(-1, "totals")

"""Sorts the lines of a file of separated values into header, rows, dividers and the rest."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import filterfalse, islice
from pathlib import Path

from chipfit_host.plural import counted
from chipfit_host.readers.cells import mostly, spread
from chipfit_host.readers.formats.grid import DIVIDER, Rows, is_divider
from chipfit_host.readers.formats.header import find_header, late_header, refuse_misfit_header
from chipfit_host.readers.formats.records import (
    EXCEL_HINT,
    NOISE,
    find_separator,
    join_quoted_lines,
    split,
    with_lists_quoted,
)
from chipfit_host.readers.formats.shape import COMMENT, Record, Shape, is_filled
from chipfit_host.readers.limits import MOST_COLUMNS, check_limit
from chipfit_host.readers.numbers import LIST, is_list, is_number, is_reading
from chipfit_host.readers.options import ReadOptions

_TOTAL = re.compile(r"\W*(?:grand )?(?:totals?|sum|summe|mean|average)\W*", re.I)
_ONE_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+\s*")


def read_delimited(path: Path, lines: Sequence[str], options: ReadOptions) -> Rows:
    if hint := EXCEL_HINT.fullmatch(lines[0]):
        lines = ["", *lines[1:]]
    filled = list(filterfalse(DIVIDER.fullmatch, lines))
    has_lists = any(map(is_list, LIST.findall("\n".join([*filled[:200], *spread(filled)]))))
    separator = hint[1] if hint else find_separator(filled, has_lists)
    widths = (len(split(line, separator)) for line in filled[:3] if len(line) > MOST_COLUMNS)
    check_limit(path, max(widths, default=0), "columns", MOST_COLUMNS)
    in_doubt = separator == "," and all(map(_ONE_DECIMAL_COMMA.fullmatch, islice(filled, 1, None)))
    if in_doubt and options.decimal == "comma":
        separator = ";"
    elif mend := _line_repair(spread(filled), separator):
        lines = list(map(mend, lines))
    lines = with_lists_quoted(lines, separator) if has_lists else lines
    numbers, texts = join_quoted_lines(lines, separator)
    shape = Shape(list(filterfalse(DIVIDER.fullmatch, texts)), separator)
    rows = Rows(path, None if separator == " " else separator)
    top = _records_to_first_row(numbers, texts, shape, shape.is_whole_row) or _records_to_first_row(
        numbers, texts, shape, shape.is_row
    )
    if not top:
        return rows
    header = find_header(top, texts[len(top) :], shape, options)
    start = 0 if header is None else header + 1
    is_plain = list(map(bool, map(shape.plain_row().fullmatch, texts)))
    if header is None:
        refuse_misfit_header(rows, top, shape, in_doubt and not options.decimal)
        others = [shape.record(0, texts[at]) for at in range(len(top), len(texts)) if not is_plain[at]]
        rows.names = late_header(others, shape)
    else:
        rows.names, rows.header_line = shape.header_cells(top[header]), top[header].line
        for record in filter(shape.is_mostly_numbers, top[:header]):
            rows.skip(record.line, "above the header")
    misfits: list[Record] = []
    for line, text, plain in islice(zip(numbers, texts, is_plain, strict=True), start, None):
        if plain:
            rows.add(line, text)
        else:
            _classify_line(rows, shape.record(line, text), shape, misfits)
    _skip_misfits(rows, misfits, shape, options)
    _drop_totals(rows)
    return rows


def _line_repair(sample: Sequence[str], separator: str) -> Callable[[str], str] | None:
    """A function that removes a terminator from each line or pads it to one width, if the lines need it."""
    if separator == "," and mostly(line.endswith(";") for line in sample):
        return lambda line: line.removesuffix(";")  # a terminator, not part of the last cell
    # ACC,1,2,3 and TEMP,21: each sensor's rows have a width of their own.
    rows = [line.split(separator) for line in sample]
    tagged = [(tag, len(cells)) for cells in rows if (tag := _tag(cells))]
    kinds = [kind for kind, seen in Counter(tagged).items() if seen > 2]
    widths = dict(kinds)
    if separator == " " or len(kinds) > len(widths) or len(set(widths.values())) < 2:
        return None

    def pad(line: str) -> str:
        cells = line.split(separator)
        is_whole = widths.get(_tag(cells)) == len(cells)
        return line + separator * (max(widths.values()) - len(cells)) if is_whole else line

    return pad


def _tag(cells: Sequence[str]) -> str:
    """The word before a row's numbers, or after its time."""
    is_row = len(cells) > 1 and is_reading(cells[-1])
    return next((cell for cell in cells[:2] if is_row and re.match(r"\s*\$?[^\W\d]", cell)), "")


def _records_to_first_row(
    numbers: Sequence[int], texts: Sequence[str], shape: Shape, is_row: Callable[[Record], bool]
) -> list[Record]:
    records = map(shape.record, numbers, texts) if shape.numeric else ()
    length = next((at + 1 for at, record in enumerate(records) if is_row(record)), 0)
    return list(map(shape.record, numbers[:length], texts))


def _classify_line(rows: Rows, record: Record, shape: Shape, misfits: list[Record]) -> None:
    line, text, cells = record
    if is_divider(text):
        rows.add_gap()
    elif rows.names and _repeats_header(rows, record, shape):
        rows.skip(line, "repeated header")
        rows.add_gap()
    elif NOISE.search(text) and not shape.is_whole_row(record) and not _is_noise_in_words(record, shape):
        rows.skip(line, "line noise")
    elif COMMENT.match(text) and not shape.is_whole_row(record):
        rows.skip(line, "comment")
    elif rows.names and not rows and shape.is_units(record):
        rows.skip(line, "units")
    elif shape.is_row(record):
        rows.add(line, shape.fit(cells) or [])
    elif shape.is_mostly_numbers(record):
        misfits.append(record)
    else:
        rows.skip_text(line, text)


def _is_noise_in_words(record: Record, shape: Shape) -> bool:
    """Whether the odd letters are all in cells of text, where they may be a label in another language."""
    cells = shape.fit(record.cells)
    return (
        bool(cells) and record.text.isprintable() and not any(NOISE.search(cells[at]) for at in shape.numeric)
    )


def _repeats_header(rows: Rows, record: Record, shape: Shape) -> bool:
    header = rows.names or []
    if len(record.cells) > shape.numeric[0] and is_number(record.cells[shape.numeric[0]]):
        return False
    cells = shape.header_cells(record) or []
    if cells != header and sorted(cells) == sorted(header):
        raise rows.error(
            record.line, "the columns change their order here. Give each part a file of its own."
        )
    return cells == header


def _skip_misfits(rows: Rows, misfits: Sequence[Record], shape: Shape, options: ReadOptions) -> None:
    """A log is cut off where it starts, stops or restarts. Elsewhere a misfit is an error."""
    numbers = {*rows.lines, *(record.line for record in misfits)} if misfits else set()
    for line, _, cells in misfits:
        at_an_edge = line - 1 not in numbers or line + 1 not in numbers
        opens_a_log = not rows.names and bool(rows) and line < rows.lines[0]
        problem = f"{counted(len(cells), 'value')} where other rows have {shape.width}"
        if (at_an_edge and len(cells) < shape.width) or opens_a_log:
            rows.skip(line, "cut off")
        elif options.skip_bad_rows:
            rows.skip(line, problem)
        else:
            raise rows.error(line, f"{problem}. Mend the line, or pass --skip-bad-rows.")


def _drop_totals(rows: Rows) -> None:
    while len(rows) > 2:
        cells = enumerate(rows.cells(rows.rows[-1]))
        column, title = next(((at, cell.strip()) for at, cell in cells if is_filled(cell)), (0, ""))
        if not _TOTAL.fullmatch(title) or title in rows.column(column)[:-1]:
            return
        rows.drop(-1, "totals")

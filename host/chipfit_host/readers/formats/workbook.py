"""Excel and OpenDocument workbooks. A worksheet has titles and totals as CSV does, so it becomes that."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, product
from pathlib import Path
from string import ascii_uppercase
from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.formats.grid import Grid
from chipfit_host.readers.formats.lines import lines_of
from chipfit_host.readers.formats.plain import read_lines
from chipfit_host.readers.limits import MOST_VALUES, check_limit
from chipfit_host.readers.options import ReadOptions

_WIDEST_GAP = 100  # of empty rows or columns
_COLUMNS = [bytes(name) for length in range(4) for name in product(ascii_uppercase.encode(), repeat=length)]
_ADDRESS = re.compile(rb'(<(?:\w+:)?(?:c|row)\b[^<>]*? r=")([A-Z]{0,3})(\d{1,9})')
_MANY_EMPTY_ROWS = re.compile(rb'number-rows-repeated="\d{3,}(?="[^<>]*>(\s*<[^<>]*/>)*\s*</\w+:table-row>)')


def read_workbook(path: Path, options: ReadOptions) -> list[Grid]:
    """A grid for each worksheet."""
    try:
        book = CalamineWorkbook.from_filelike(_without_wide_gaps(path))
        texts = {
            name: _text(book.get_sheet_by_name(name, load_merged_cells=False).to_python(False))
            for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise ChipfitError(
            f"{path} is no workbook that can be read ({error}). Unpack it if it is a zip."
        ) from None
    sheets = {name: read_lines(path, lines_of(text), options) for name, text in texts.items()}
    return [replace(grid, part=name + grid.part) for name, grids in sheets.items() for grid in grids]


def _without_wide_gaps(path: Path) -> BinaryIO:
    """The library fills the whole rectangle around a worksheet's cells, however far off a stray one lies."""
    original, copy = io.BytesIO(path.read_bytes()), io.BytesIO()
    if not original.getvalue().startswith(b"PK"):  # an .xls, whose rectangle is at most 65,536 by 256
        return original
    with zipfile.ZipFile(original) as book, zipfile.ZipFile(copy, "w") as narrowed:
        size = sum(entry.file_size for entry in book.infolist())
        check_limit(path, size, "bytes unpacked", 8 * MOST_VALUES)
        for name in book.namelist():
            content = book.read(name)
            if name == "content.xml":  # OpenDocument
                content = _MANY_EMPTY_ROWS.sub(b'number-rows-repeated="%d' % _WIDEST_GAP, content)
            narrowed.writestr(name, _narrowed(path, content) if "worksheets/" in name else content)
    return io.BytesIO(copy.getvalue())


def _narrowed(path: Path, sheet: bytes) -> bytes:
    """An Excel worksheet with its cells moved up and left across each wide gap."""
    letters, numbers = set[bytes](), set[int]()
    for cell in _ADDRESS.finditer(sheet):
        letters.add(cell[2])
        numbers.add(int(cell[3]))
    columns = _closed_up(at for at, name in enumerate(_COLUMNS) if name in letters)
    rows = _closed_up(numbers)
    check_limit(path, max(columns.values(), default=0) * max(rows.values(), default=0), "cells", MOST_VALUES)
    if all(old == new for old, new in [*columns.items(), *rows.items()]):
        return sheet
    renamed = {_COLUMNS[old]: _COLUMNS[new] for old, new in columns.items()}
    return _ADDRESS.sub(lambda at: b"%s%s%d" % (at[1], renamed[at[2]], rows[int(at[3])]), sheet)


def _closed_up(places: Iterable[int]) -> dict[int, int]:
    old = sorted(places)
    return dict(zip(old, accumulate(min(b - a, _WIDEST_GAP) for a, b in pairwise([0, *old])), strict=True))


def _text(rows: Sequence[Sequence[object]]) -> str:
    """A lone column may hold whole lines, as it does when a log is pasted into a worksheet."""
    if all(len(row) == 1 for row in rows):
        return "".join(f"{_cell(row[0])}\n" for row in rows)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return " ".join(str(value).split())

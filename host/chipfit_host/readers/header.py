"""Finds the line that names the columns, among titles, banners and units."""

from collections.abc import Sequence

from chipfit_host.plural import counted
from chipfit_host.readers import names
from chipfit_host.readers.grid import Grid, is_divider
from chipfit_host.readers.numbers import is_number, is_reading, stands_for_number
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.records import Record, spread
from chipfit_host.readers.shape import PLAIN_NAME, Shape, are_plain_names, is_filled


def find_header(records: Sequence[Record], first: int, shape: Shape, options: ReadOptions) -> int | None:
    scores = {at: shape.header_score(records[at]) for at in range(first)}
    best = max(reversed(scores), key=scores.__getitem__, default=None)
    if best is not None and scores[best]:
        return best
    nearby = range(max(first - 1, 0), first + 1)
    return next((at for at in nearby if _is_header_of_numbers(records[at:], shape, options)), None)


def _is_header_of_numbers(records: Sequence[Record], shape: Shape, options: ReadOptions) -> bool:
    """Names can be numbers: wavelengths, or the 0, 1, 2 that pandas gives to unnamed columns."""
    cells = shape.header_cells(records[0])
    below = [row.cells for row in records[1:] if len(row.cells) == shape.width]
    if not cells or not below:
        return False
    numeric = [cells[at] for at in shape.numeric]
    if all(map(is_reading, numeric)) and not any(map(is_number, numeric)):  # 410nm, 435nm
        return all(is_number(below[0][at]) for at in shape.numeric)
    counted = list(filter(None, cells))
    if len(counted) > 2 and counted == list(map(str, range(len(counted)))):
        return all("." in "".join(row) for row in spread(below))
    wholes = [int(cell) for cell in numeric if cell.isdecimal() and len(cell) < 10]
    ascend = len(wholes) > max(2, len(numeric) - 2) and wholes == sorted(set(wholes))
    for at, cell in enumerate(cells):
        is_label = cell in (options.label, *options.target) or cell.casefold() in ("label", "class", "target")
        if cell and not is_number(cell) and (is_label or ascend):
            values = {names.tidy(row[at]) for row in below}
            if cell not in values and (is_label or 4 * len(values) <= len(below)):
                return True
    return False


def late_header(records: Sequence[Record], shape: Shape) -> list[str] | None:
    """A log may open with rows from before the board restarted and printed its header."""
    if shape.separator == " ":
        return None
    for _, text, cells in records:
        is_names = len(cells) == shape.width and are_plain_names(cells) and len(set(cells)) == len(cells)
        if is_names and " " not in text and not any(map(stands_for_number, cells)):
            return list(map(names.tidy, cells))
    return None


def refuse_misfit_header(
    grid: Grid, records: Sequence[Record], first: int, shape: Shape, may_be_one_column: bool
) -> None:
    above = next((record for record in reversed(records[:first]) if not is_divider(record.text)), None)
    if above is None or shape.separator == " ":
        return
    cells = [cell.strip() for cell in above.cells if is_filled(cell)]
    if len(cells) == shape.width or not all(map(PLAIN_NAME.fullmatch, cells)):
        return
    row = records[first]
    if len(cells) > 1:
        raise grid.error(
            above.line,
            f"the header names {counted(len(cells), 'column')}, but line {row.line} has "
            f"{counted(len(row.cells), 'value')}. Mend the header or remove it.",
        )
    if may_be_one_column:
        raise grid.error(
            row.line,
            f"{row.text.strip()} may be one number or two. "
            "Pass --decimal comma for one, or --decimal point for two.",
        )

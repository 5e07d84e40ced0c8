"""Cells that hold a list of readings, as an ESP32 prints Wi-Fi channel data: `-50,16,[21 -30 -23 28]`."""

from collections import Counter
from dataclasses import replace
from itertools import islice

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import names
from chipfit_host.readers.cells import Cells, ListCells, mostly
from chipfit_host.readers.formats.grid import Grid, Place, Skipped
from chipfit_host.readers.limits import MOST_COLUMNS, check_limit
from chipfit_host.readers.numbers import SHORTEST_BARE_LIST, is_list, list_items
from chipfit_host.readers.options import ReadOptions


def with_lists(grid: Grid, options: ReadOptions) -> Grid:
    """Marks the columns of lists, and leaves out the rows whose list was cut off."""
    columns, problems = list(grid.columns), dict[int, str]()
    for at, cells in enumerate(grid.columns):
        name = grid.names[at] if grid.names else ""
        if not isinstance(cells, Cells) or grid.own_inputs or not any(map(_holds_list, islice(cells, 5))):
            continue
        has_other_role = {name, str(at + 1)} & {options.label, options.group, *options.ignore}
        if has_other_role or names.is_label(name) or not mostly(map(_holds_list, cells.sample())):
            continue
        lengths = [len(list_items(cell)) for cell in cells]
        usual = max(Counter(lengths).items(), key=lambda seen: seen[::-1])[0]
        check_limit(grid.path, len(columns) + usual, "columns", MOST_COLUMNS)
        columns[at] = ListCells(cells)
        for row, cell in enumerate(cells):
            is_open = cell.count("[") != cell.count("]")
            if is_open or (lengths[row] < usual and row == len(grid) - 1):
                problems[row] = "cut off"
            elif lengths[row] != usual:
                problems[row] = f"a list of {counted(lengths[row], 'number')} where other rows have {usual}"
                if not options.skip_bad_rows:
                    place = Place(grid.path, grid.lines[row])
                    raise ChipfitError(f"{place}: {problems[row]}. Mend the line, or pass --skip-bad-rows.")
    if len(problems) == len(grid):
        raise ChipfitError(f"{grid.path} has no row whose list is whole.")
    skipped = [Skipped(grid.path, grid.lines[row], problem) for row, problem in problems.items()]
    grid = replace(grid, columns=columns, skipped=grid.skipped + skipped)
    return grid.take([row for row in range(len(grid)) if row not in problems]) if problems else grid


def _holds_list(cell: str) -> bool:
    return is_list(cell) or len(list_items(cell)) >= SHORTEST_BARE_LIST

"""A label column's cells as class names."""

import math
import operator
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from os.path import commonprefix

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.cells import Cells
from chipfit_host.readers.columns.column import Column
from chipfit_host.readers.formats.grid import Place, Role
from chipfit_host.readers.text import CONTROL, NOT_TEXT, show

_NO_LABEL = re.compile(r"|nan|n/a|#(?:N/A|[A-Z/0]+[!?])", re.I)
_WHOLE_AS_FLOAT = re.compile(r"[-+]?\d+(?:[.,]0+|[.,]\d+[eE][-+]\d+)")


def class_names(column: Column) -> list[str]:
    """Labels stay as written, except that the 1.0 of a program that prints floats is the class 1."""
    spelling = {cell: cell if column.role else class_name(cell) for cell in set(column.cells)}
    return list(map(spelling.__getitem__, column.cells))


def class_name(cell: str) -> str:
    name = names.tidy(cell)
    if _WHOLE_AS_FLOAT.fullmatch(name) and (value := float(name.replace(",", "."))).is_integer():
        return str(int(value))
    return name


def one_hot_run(columns: Sequence[Column]) -> Sequence[Column]:
    """The last columns, if every row has a 1 in exactly one of them and there are two classes."""
    totals: Iterable[float] = repeat(0)
    for at in reversed(range(len(columns))):
        if columns[at].bad_rows or columns[at].whole_values not in ([0], [0, 1]):
            break
        totals = list(map(operator.add, totals, columns[at].numbers))
        if set(totals) == {1}:
            return columns[at:]
    return []


def label_of_one_hot(run: Sequence[Column]) -> Column:
    """y_walk and y_run give the classes walk and run. Columns without names give 0, 1 and so on."""
    start = len(re.sub(r"[^\W_]*$", "", commonprefix([column.name for column in run])))  # noqa: RUF071
    classes = [c.name[start:] if c.named and not c.list_name else str(at) for at, c in enumerate(run)]
    cells = Cells(classes[row.index(1)] for row in zip(*(column.numbers for column in run), strict=True))
    name = run[0].list_name or f"{run[0].name} to {run[-1].name}"
    return Column(name, run[0].number, True, array("d", [math.nan]) * len(cells), cells, Role.LABEL)


def label_problem(name: str) -> str | None:
    if _NO_LABEL.fullmatch(name):
        return f"holds {show(name)} instead of a label" if name else "is empty"
    return f"holds {show(name)}, which {NOT_TEXT}" if CONTROL.search(name) else None


def refuse_near_twins(labels: Sequence[str], place: Callable[[int], Place], column: Column) -> None:
    """Walk beside walk is more often a slip than a class. Single letters are exempt."""
    commonest: dict[str, str] = {}
    for name, _ in Counter(labels).most_common():
        twin = commonest.setdefault(names.loose(name), name)
        if twin != name and len(name) > 1:
            raise ChipfitError(
                f"{place(labels.index(name))}: the label {show(name)} is almost {show(twin)}. "
                f"Spell them alike, or pass --label {column.reference} to keep them as two classes."
            )


def refuse_amounts(title: str, column: Column) -> None:
    if not column.bad_rows and len(column.distinct) > 20 and not column.repeats:
        raise ChipfitError(
            f"{title}: {column} holds {len(column.distinct):,} different numbers, too many to be classes. "
            f"Pass --target {column.reference} to predict the amount."
        )

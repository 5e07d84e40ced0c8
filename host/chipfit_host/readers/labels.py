"""A label column's cells as class names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.column import Column
from chipfit_host.readers.grid import Place
from chipfit_host.readers.text import NOISE, SAVE_AS_UTF8, show

_NO_LABEL = re.compile(r"|nan|n/a|#(?:N/A|[A-Z/0]+[!?])", re.I)
_WHOLE_AS_FLOAT = re.compile(r"[-+]?\d+(?:[.,]0+|[.,]\d+[eE][-+]\d+)")


def class_names(column: Column) -> list[str]:
    """Labels stay as written, except that the 1.0 of a program that prints floats is the class 1."""
    spelling = {}
    for cell, value in dict(zip(column.cells, column.numbers, strict=True)).items():
        name = names.tidy(cell)
        spelling[cell] = str(int(value)) if value.is_integer() and _WHOLE_AS_FLOAT.fullmatch(name) else name
    return [spelling[cell] for cell in column.cells]


def label_problem(name: str) -> str | None:
    if _NO_LABEL.fullmatch(name):
        return f"holds {show(name)} instead of a label" if name else "is empty"
    return f"holds {show(name)}, which is not UTF-8 text" if NOISE.search(name) else None


def label_advice(name: str) -> str:
    return SAVE_AS_UTF8 if NOISE.search(name) else "Mend the line, or pass --skip-bad-rows."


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
    values = set(column.numbers)
    if not column.bad_rows and len(values) > 20 and not column.repeats:
        raise ChipfitError(
            f"{title}: {column} holds {len(values):,} different numbers, too many to be classes. "
            f"Pass --target {column.reference} to predict the amount."
        )

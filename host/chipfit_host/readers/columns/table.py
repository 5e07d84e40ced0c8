"""What reading gives: checked features and their labels or targets, with an account of what was left out."""

import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers.cells import spread
from chipfit_host.readers.columns.clock import Clock
from chipfit_host.readers.columns.sheet import Places
from chipfit_host.readers.columns.wild import wild_values
from chipfit_host.readers.formats.grid import Place, Skipped
from chipfit_host.readers.options import Medium, ModelInputs, ReadOptions
from chipfit_host.readers.text import listing

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class LeftOut(NamedTuple):
    column: str
    reason: str


@dataclass
class Table:
    title: str
    files: list[Path]
    columns: list[str] | None  # of the features; None if the file names none
    features: list["array[float]"] = field(repr=False)  # one array a column; NaN where a cell is to be filled
    places: Places = field(repr=False)
    recordings: list[range] = field(repr=False)  # together, every row
    origin: ModelInputs  # what a model is to remember; with a shape if the format settles what a sample is
    options: ReadOptions
    label: str | None  # the label's column; None if there is none, or the files' names are the labels
    labels: list[str] | None = field(repr=False)
    labels_are_listed: bool
    target_columns: list[str]
    target_values: list["array[float]"] = field(repr=False)  # NaN where a forecast has no future
    group: str | None  # the column of subjects; None if there is none, or folders are the groups
    groups: list[str] | None = field(repr=False)
    test_recordings: list[int]  # those in a folder called test
    clock: Clock | None
    rate_hz: float | None
    stated_rates: dict[int, float]  # as the sheet has them
    header_line: int | None  # of the first file
    skipped: list[Skipped]
    left_out: list[LeftOut]
    changes: list[str]  # as the grids tell them

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def values(self) -> "NDArray[np.float32]":
        """Rows by features."""
        return _matrix(self.features)

    @cached_property
    def targets(self) -> "NDArray[np.float32] | None":
        """Rows by targets."""
        return _matrix(self.target_values) if self.target_values else None

    @cached_property
    def classes(self) -> list[str] | None:
        """In the order first seen."""
        return None if self.labels is None else list(dict.fromkeys(self.labels))

    @cached_property
    def label_indices(self) -> "NDArray[np.intp]":
        """For each row, into `classes`."""
        return numbered(self.labels or (), self.classes or ())

    def relative_rates(self) -> Iterator[tuple[Place, float]]:
        """Where recordings start, and their rates over the table's, as far as headers or the clock tell."""
        places = replace(self.places, rows=None)
        if first := self.stated_rates.get(0):
            yield from ((places[row], rate / first) for row, rate in self.stated_rates.items())
        elif self.clock:
            yield from ((places[row], ratio) for row, ratio in self.clock.relative_rates())

    def require_answers(self) -> None:
        """Raises unless there are targets or two classes, as training a new model needs."""
        if self.target_values or len(self.classes or ()) > 1:
            return
        if self.classes:
            raise ChipfitError(
                f"{self.title}: the only class is {listing(self.classes)}, and training needs two."
            )
        if self.origin.medium != Medium.TABLE:
            raise ChipfitError(f"{self.title}: nothing names the classes. Give each class a folder.")
        text = [column for column, reason in self.left_out if reason == "text"]
        hint = f" (there is text in {listing(text)})" if text else ""
        raise ChipfitError(
            f"{self.title} has no label column. Name one with --label COLUMN{hint}, name an amount to "
            "predict with --target COLUMN, or give one file for each class."
        )

    def describe(self) -> str:
        """A line on how the data was read, and one for each kind of thing to know. Plain text, not markup."""
        read = f"{self.title}: {self._size()}"
        if len(self.recordings) > len(self.files) or len(self.recordings) > len(self.places.paths):
            read += f" in {counted(len(self.recordings), 'recording')}"
        if self.groups:
            read += f"; {counted(len(set(self.groups)), 'group')} from {listing([self.group or 'the files'])}"
        if self.classes:
            source = self.label or ("a list" if self.labels_are_listed else "the file names")
            read += (
                f"; {counted(len(self.classes), 'class')} from {listing([source])} ({listing(self.classes)})."
            )
        elif self.target_columns:
            ahead = f", {counted(self.origin.horizon, 'row')} ahead" if self.origin.horizon else ""
            read += f"; target {listing(self.target_columns)}{ahead}."
        else:
            read += "; no label."
        omissions = self._omissions()
        left_out = f"Left out: {'; '.join(omissions)}." if omissions else ""
        return "\n".join(filter(None, [read, *self.changes, left_out, self._gaps(), self._wild()]))

    def _size(self) -> str:
        if self.origin.medium == Medium.IMAGES:
            return counted(len(self.recordings), "image")
        if self.origin.medium == Medium.SOUND and self.rate_hz:
            return f"{len(self) / self.rate_hz:,.4g} s of sound in {counted(len(self.features), 'channel')}"
        columns = listing(self.columns) if self.columns else "no header"
        return f"{counted(len(self), 'row')} of {counted(len(self.features), 'feature')} ({columns})"

    def _omissions(self) -> list[str]:
        columns: dict[str, dict[str, None]] = {}
        for column, reason in self.left_out:
            columns.setdefault(reason, {})[column] = None
        omissions = [f"{listing(list(names))} ({reason})" for reason, names in columns.items()]
        if self.header_line and self.header_line > 1:
            omissions.append(f"{counted(self.header_line - 1, 'line')} above the header")
        lines: dict[str, list[str]] = {}
        for path, line, reason in self.skipped:
            lines.setdefault(reason, []).append(f"{path.name}:{line}" if self.places.paths[1:] else str(line))
        return omissions + [
            f"{'lines' if numbers[1:] else 'line'} {listing(numbers, 4)} ({reason})"
            for reason, numbers in lines.items()
        ]

    @cached_property
    def missing_cells(self) -> int:
        return sum(sum(map(math.isnan, column)) for column in self.features) if self.options.fills_gaps else 0

    def _gaps(self) -> str:
        return f"Filled: {counted(self.missing_cells, 'missing cell')}." if self.missing_cells else ""

    def _wild(self) -> str:
        if self.origin.medium != Medium.TABLE:
            return ""
        titles = self.columns or [f"feature {at + 1}" for at in range(len(self.features))]
        columns = list(zip([*titles, *self.target_columns], self.features + self.target_values, strict=True))
        homes: dict[float, dict[str, array[float]]] = {}
        for title, values in spread(columns, 200):
            for value in wild_values(values):
                homes.setdefault(value, {}).setdefault(title, values)
        found = []
        for value, home in list(homes.items())[:3]:
            count = sum(values.count(value) for values in home.values())
            first = self.places[min(values.index(value) for values in home.values())]
            where = first if self.places.paths[1:] else f"line {first.line}"
            found.append(f"{value:.9g} in {listing(list(home), 4)} ({counted(count, 'cell')}, from {where})")
        if not found:
            return ""
        advice = f" If such a value means no reading, pass --missing {next(iter(homes)):.9g}."
        return f"Wild values: {'; '.join(found)}.{advice * (not self.origin.shape)}"

    def inspect(self) -> dict[str, object]:
        """What `chipfit inspect --json` prints."""
        return {
            "columns": self.columns,
            "rows": len(self.recordings if self.origin.medium == Medium.IMAGES else self),
            "first_row": [None if math.isnan(column[0]) else column[0] for column in self.features],
            "label": self.label,
            "classes": self.classes,
            "targets": self.target_columns or None,
            "group": self.group,
            "rate_hz": self.rate_hz,
            "missing_cells": self.missing_cells,
            "recordings": len(self.recordings),
            "header_line": self.header_line,
            "skipped_lines": [skipped.line for skipped in self.skipped],
            "skipped": [{"file": str(path), "line": line, "reason": why} for path, line, why in self.skipped],
            "left_out": [left_out._asdict() for left_out in self.left_out],
        }


def numbered(texts: Sequence[str], names: Sequence[str]) -> "NDArray[np.intp]":
    import numpy as np

    numbers = {name: at for at, name in enumerate(names)}
    return np.fromiter(map(numbers.__getitem__, texts), np.intp, len(texts))


def _matrix(columns: Sequence["array[float]"]) -> "NDArray[np.float32]":
    import numpy as np  # takes longer to import than most files take to read

    matrix = np.empty((len(columns[0]), len(columns)), np.float32)
    for at, column in enumerate(columns):
        matrix[:, at] = np.frombuffer(column, column.typecode)
    return matrix

"""What reading gives: checked features and their labels or targets, with an account of what was left out."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers.grid import Place, Skipped
from chipfit_host.readers.text import listing

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class LeftOut(NamedTuple):
    column: str
    reason: str


@dataclass
class Table:
    files: list[Path]
    columns: list[str] | None  # of the features; None if the file names none
    features: list["array[float]"] = field(repr=False)  # one array a column
    places: list[Place] = field(repr=False)  # where each row is
    recordings: list[range] = field(repr=False)  # together, every row
    label: str | None = None  # the label's column; None if there is none, or the files' names are the labels
    labels: list[str] | None = field(default=None, repr=False)
    target_columns: list[str] = field(default_factory=list)
    target_values: list["array[float]"] = field(default_factory=list, repr=False)
    header_line: int | None = None  # of the first file
    skipped: list[Skipped] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)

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

    @property
    def title(self) -> str:
        return str(self.files[0]) if len(self.files) == 1 else counted(len(self.files), "file")

    def require_answers(self) -> None:
        """Raises unless there are targets or two classes, as training a new model needs."""
        if self.target_values or len(self.classes or ()) > 1:
            return
        if self.classes:
            raise ChipfitError(
                f"{self.title}: the only class is {listing(self.classes)}, and training needs two."
            )
        text = [column for column, reason in self.left_out if reason == "text"]
        hint = f" (there is text in {listing(text)})" if text else ""
        raise ChipfitError(
            f"{self.title} has no label column. Name one with --label COLUMN{hint}, name an amount to "
            "predict with --target COLUMN, or give one file for each class."
        )

    def describe(self) -> str:
        """A line on how the data was read, and a second if anything was left out. Plain text, not markup."""
        columns = listing(self.columns) if self.columns else "no header"
        size = f"{counted(len(self), 'row')} of {counted(len(self.features), 'feature')}"
        read = f"{self.title}: {size} ({columns})"
        if len(self.recordings) > len(self.files):
            read += f" in {counted(len(self.recordings), 'recording')}"
        if self.classes:
            source = listing([self.label]) if self.label else "the file names"
            read += f"; {counted(len(self.classes), 'class')} from {source} ({listing(self.classes)})."
        else:
            read += f"; target {listing(self.target_columns)}." if self.target_columns else "; no label."
        omissions = self._omissions()
        return f"{read}\nLeft out: {'; '.join(omissions)}." if omissions else read

    def _omissions(self) -> list[str]:
        columns: dict[str, list[str]] = {}
        for column, reason in self.left_out:
            columns.setdefault(reason, []).append(column)
        omissions = [f"{listing(names)} ({reason})" for reason, names in columns.items()]
        if self.header_line and self.header_line > 1:
            omissions.append(f"{counted(self.header_line - 1, 'line')} above the header")
        lines: dict[str, list[str]] = {}
        for path, line, reason in self.skipped:
            lines.setdefault(reason, []).append(f"{path.name}:{line}" if self.files[1:] else str(line))
        return omissions + [
            f"{'lines' if numbers[1:] else 'line'} {listing(numbers, 4)} ({reason})"
            for reason, numbers in lines.items()
        ]

    def inspect(self) -> dict[str, Any]:
        """What `chipfit inspect --json` prints."""
        return {
            "columns": self.columns,
            "rows": len(self),
            "first_row": [column[0] for column in self.features],
            "label": self.label,
            "classes": self.classes,
            "targets": self.target_columns or None,
            "recordings": len(self.recordings),
            "header_line": self.header_line,
            "skipped_lines": [skipped.line for skipped in self.skipped],
            "skipped": [{"file": str(path), "line": line, "reason": why} for path, line, why in self.skipped],
            "left_out": [left_out._asdict() for left_out in self.left_out],
        }


def _matrix(columns: Sequence["array[float]"]) -> "NDArray[np.float32]":
    import numpy as np  # takes longer to import than most files take to read

    return np.array([np.frombuffer(column) for column in columns], np.float32).T.copy()

"""Labelled stretches of a recording."""

import math
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.formats.lines import read_text
from chipfit_host.readers.text import show


class Span(NamedTuple):
    start_s: float
    end_s: float
    name: str


def read_audacity(path: Path) -> list[Span]:
    """A label that was never given a name has an empty one."""
    spans = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        # A backslash starts the frequencies of the label above.
        if not line.strip() or line.startswith("\\"):
            continue
        cells = line.split(maxsplit=2)
        try:
            start, end = (float(time.replace(",", ".")) for time in cells[:2])
        except ValueError:
            start = end = math.nan
        if not 0 <= start <= end < math.inf:
            raise ChipfitError(
                f"{path}, line {number}: expected a start and an end in seconds, and a name, "
                f"as Audacity exports labels, not {show(line)}."
            )
        spans.append(Span(start, end, names.tidy("".join(cells[2:]))))
    return sorted(spans)


def extend(spans: list[Span], labels: Sequence[str], first: int, rate_hz: float) -> None:
    """Adds the runs in a column of labels, which starts at reading `first`."""
    for name, run in groupby(labels):
        start_s = first / rate_hz
        first += sum(1 for _ in run)
        if spans and spans[-1][1:] == (start_s, name):
            start_s = spans.pop().start_s
        if name:
            spans.append(Span(start_s, first / rate_hz, name))

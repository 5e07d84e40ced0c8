"""Predictions as CSV that a spreadsheet opens safely."""

import csv
import io
import re
from collections.abc import Sequence

from chipfit_host.readers import Place

Prediction = str | float | Sequence[float] | None

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,10}")  # a spreadsheet shows these as they are
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_CONVERTED = re.compile(rf"[$€£(.]?\d[-+\d.,:/%eE) ]*|true|false|{_MONTH}[-/ ]?\d+|\d+[-/ ]?{_MONTH}", re.I)
# A spreadsheet that expects semicolons or tabs starts a new cell after each.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[-=+@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r'])")


def spreadsheet_text(text: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run, or turn into a date or a number."""
    if _PLAIN_INTEGER.fullmatch(text):
        return text
    return "'" + text if _CONVERTED.fullmatch(text) else _FORMULA_START.sub(r"\1'", text)


def predictions_csv(
    predictions: Sequence[Prediction],
    places: Sequence[Place],
    names: Sequence[str] | None = None,
    scores: Sequence[float] | None = None,
    declined: Sequence[bool] | None = None,
    intervals: Sequence[Sequence[float] | None] | None = None,
    explanations: Sequence[Sequence[tuple[str | int, float]]] | None = None,
) -> str:
    """A row for each sample: its first line, and its class (empty for None) or amounts, headed by `names`."""
    rows = [_cells(prediction) for prediction in predictions]
    width = len(rows[0]) if rows else 1
    names = names or (["prediction"] if width == 1 else [f"prediction_{n}" for n in range(1, width + 1)])
    if scores is not None:
        names = [*names, "score"]
        rows = [cells + _cells(score) for cells, score in zip(rows, scores, strict=True)]
    if declined is not None:
        names = [*names, "declined"]
        rows = [[*cells, str(int(flag))] for cells, flag in zip(rows, declined, strict=True)]
    if intervals is not None:
        names = [*names, *interval_names(names)]
        rows = [
            cells + (_cells(ends) if ends else [""] * 2 * width)
            for cells, ends in zip(rows, intervals, strict=True)
        ]
    if explanations is not None:
        names = [*names, "furthest"]
        rows = [cells + _cells(_in_words(found)) for cells, found in zip(rows, explanations, strict=True)]
    several_files = len({place.path for place in places}) > 1
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["file"] * several_files + ["line", *map(spreadsheet_text, names)])
    for (path, line), cells in zip(places, rows, strict=True):
        writer.writerow([*([spreadsheet_text(str(path))] if several_files else []), line, *cells])
    return text.getvalue()


def interval_names(names: Sequence[str]) -> list[str]:
    return [f"{name}_{end}" if names[1:] else end for end in ("low", "high") for name in names]


def _in_words(explanation: Sequence[tuple[str | int, float]]) -> str:
    return ", ".join(f"{name} ({deviations:+.1f})" for name, deviations in explanation)


def events_csv(events: Sequence[tuple[float, str]]) -> str:
    text = io.StringIO()
    rows = [(seconds, spreadsheet_text(name)) for seconds, name in events]
    csv.writer(text, lineterminator="\n").writerows([("seconds", "event"), *rows])
    return text.getvalue()


def _cells(prediction: Prediction) -> list[str]:
    if prediction is None or isinstance(prediction, str):
        return [spreadsheet_text(prediction or "")]
    return [f"{value:.7g}" for value in ([prediction] if isinstance(prediction, int | float) else prediction)]

"""JSON: one document or one a line, with its readings in a block or in batches at any depth."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.cells import CELL_END, mostly, spread
from chipfit_host.readers.formats.grid import Grid, Rows, is_divider
from chipfit_host.readers.numbers import parse_number, stands_for_number

Json = dict[str, "Json"] | list["Json"] | str | None  # numbers stay as they were written
Reading = dict[str, str]
Batch = list[Reading]

_DOCUMENT = re.compile(r'\s*(?:\{\s*"|\[\s*[-\d{\[])')
_INDENTED = re.compile(r'^[{\[](?= *\n[ \t]+[-"{\[\d])', re.M)
# "acc": [1, 2, 3] and {"acc": {...}, "gyro": {...}} are one reading. Longer ones are series.
_LONGEST_VECTOR, _MOST_SENSORS = 16, 6
_INTERVALS = {"interval ms": 1e3, "interval us": 1e6, "interval s": 1, "period ms": 1e3}
_RATE = re.compile(r"(sampl(e|ing) )?(rate|frequency)( hz)?|fs")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_document(path: Path, text: str) -> Grid | None:
    """None for other text, and for a document on each line. Rows are numbered by reading, not by line."""
    if not _DOCUMENT.match(text) and not _INDENTED.search(text, 0, 2000):
        return None
    # An indented document may have a comment or a fence around it, and a log may have many.
    starts = [match.start() for match in _INDENTED.finditer(text)]
    try:
        documents = [_DECODER.raw_decode(text, start)[0] for start in starts] or [_DECODER.decode(text)]
        document = documents[0] if len(documents) == 1 else documents
        batches = _Search(document, _LONGEST_VECTOR).batches(document, {})
        if sum(map(len, batches)) < 2:  # a whole file is no single reading, so its short lists are columns
            batches = _Search(document, 1).batches(document, {})
        return replace(
            _grid(Rows(path, CELL_END), ((None, batch) for batch in batches)), rate_hz=_rate(document)
        )
    except RecursionError:
        raise ChipfitError(f"{path} is nested too deeply.") from None
    except json.JSONDecodeError as error:
        if starts or (path.suffix.lower() == ".json" and error.msg != "Extra data" and _DOCUMENT.match(text)):
            raise Rows(path).error(error.lineno, f"the JSON is damaged ({error.msg}).") from None
    return None


def holds_documents(lines: Sequence[str]) -> bool:
    sample = spread(list(filter(None, lines)))
    return mostly(_batches_in(line) for line in sample if re.search(r"\d", line))


def read_documents(path: Path, lines: Sequence[str]) -> Grid:
    rows = Rows(path, CELL_END)

    def batches() -> Iterator[tuple[int, Batch]]:
        for number, line in enumerate(lines, 1):
            if found := _batches_in(line):
                yield from ((number, batch) for batch in found)
            elif is_divider(line):
                rows.add_gap()
            elif _DOCUMENT.match(line):
                rows.skip(number, "JSON without a whole reading")
            else:
                rows.skip_text(number, line)

    return _grid(rows, batches())


def _batches_in(line: str) -> list[Batch]:
    """Only those that hold a number, as a status message does not."""
    with suppress(json.JSONDecodeError, RecursionError):
        document = _DECODER.decode(line.rstrip(", ")) if _DOCUMENT.match(line) and "{" in line else None
        batches = _Search(document, _LONGEST_VECTOR).batches(document, {})
        return [batch for batch in batches if batch and any(map(stands_for_number, batch[0].values()))]
    return []


def _grid(rows: Rows, batches: Iterable[tuple[int | None, Batch]]) -> Grid:
    columns: dict[str, None] = {}
    for line, batch in batches:
        if len(batch) > 1 and any(map(names.is_label, batch[0])):
            rows.add_gap()
        for reading in batch:
            columns |= dict.fromkeys(reading)
            rows.add(line or len(rows) + 1, CELL_END.join(reading.get(name, "") for name in columns))
    rows.rows = [row + CELL_END * (len(columns) - 1 - row.count(CELL_END)) for row in map(str, rows.rows)]
    rows.names = None if all(name.isdecimal() or not name for name in columns) else list(columns)
    return rows.grid()


class _Search:
    """For the readings in a document."""

    def __init__(self, document: Json, longest_vector: int) -> None:
        self._headings = {len(found): found for found in _headings(document)}
        self._longest_vector = longest_vector

    def batches(self, node: Json, context: Reading) -> list[Batch]:
        node = _unkeyed(node)
        if isinstance(node, dict):
            return self._in_object({key: _unkeyed(value) for key, value in node.items()}, context)
        if not isinstance(node, list) or not node:
            return []
        rows: list[list[Json]] = [item if isinstance(item, list) else [item] for item in node]
        if not _is_plain_list(rows[-1]):
            batches = [batch for item in node for batch in self.batches(item, context)]
            return [[batch[0] for batch in batches]] if all(len(batch) == 1 for batch in batches) else batches
        keys = self._headings.get(len(rows[0])) or list(map(str, range(max(map(len, rows)))))
        if own := _heading(rows[0]):
            keys, rows = own, rows[1:]
        return [[context | dict(zip(keys, map(_text, row), strict=False)) for row in rows]]

    def _in_object(self, node: dict[str, Json], context: Reading) -> list[Batch]:
        if (own := self._flat(node, "")) is not None:
            return [[context | own]]
        # Beside a block, only what says whose readings they are belongs to them.
        about = {
            key: value for key, value in node.items() if names.is_metadata(key) or names.is_sensor_column(key)
        }
        context = context | {key: _text(value) for key, value in about.items() if isinstance(value, str)}
        parts = {key: value for key, value in node.items() if not _heading(value)}
        parts = parts if any(isinstance(value, dict | list) for value in parts.values()) else node
        blocks = [self.batches(value, context) for value in parts.values() if not _is_plain_list(value)]
        series = {key: value for key, value in parts.items() if _is_plain_list(value)}
        longest = max(map(len, series.values()), default=0)
        keys = [key for key, value in series.items() if len(value) == longest]
        rows = zip(*(series[key] for key in keys), strict=True)
        keys = self._headings.get(1, keys) if len(keys) == 1 else keys
        blocks.append([[context | dict(zip(keys, map(_text, row), strict=True)) for row in rows]])
        return max(blocks, key=lambda batches: sum(map(len, batches)))

    def _flat(self, node: Json, name: str) -> Reading | None:
        """An object's values by their paths, or None if it holds a block of readings."""
        node = _unkeyed(node)
        if isinstance(node, dict):
            items = list(node.items())
        elif not isinstance(node, list):
            return {name: _text(node)}
        elif _is_plain_list(node) and len(node) <= self._longest_vector and not names.is_perhaps_clock(name):
            items = [(str(at), value) for at, value in enumerate(node, 1)]
        else:
            return None
        flat: Reading = {}
        for key, value in items:
            if (inner := self._flat(value, f"{name}_{key}" if name else key)) is None:
                return None
            flat |= inner
        return flat


def _unkeyed(node: Json) -> Json:
    """A list in place of rows by their numbers, as pandas writes them, or by their ids, as Firebase does."""
    if not isinstance(node, dict) or len(node) <= _MOST_SENSORS:
        return node
    forms = {tuple(value) if isinstance(value, dict) else () for value in node.values()}
    is_by_id = len(forms) == 1 and any(not key.isdecimal() for key in forms.pop())
    return list(node.values()) if is_by_id or all(map(str.isdecimal, node)) else node


def _is_plain_list(node: Json) -> TypeGuard[list[Json]]:
    return isinstance(node, list) and not any(isinstance(item, dict | list) for item in node)


def _headings(node: Json) -> Iterator[list[str]]:
    for value in node.values() if isinstance(node, dict) else ():
        yield from [found] if (found := _heading(value)) else _headings(value)


def _heading(node: Json) -> list[str] | None:
    """["x", "y"] or [{"name": "x"}, {"name": "y"}], as opposed to a column of labels or of numbers."""
    if not isinstance(node, list):
        return None
    found = [item.get("name") if isinstance(item, dict) else item for item in node]
    words = [item for item in found if isinstance(item, str) and not stands_for_number(item)]
    return words if len(set(words)) == len(node) else None


def _rate(node: Json) -> float | None:
    for key, value in node.items() if isinstance(node, dict) else ():
        if isinstance(value, str) and 1e-6 < (number := parse_number(value, "point")) < 1e9:
            if names.words(key) in _INTERVALS:
                return _INTERVALS[names.words(key)] / number
            if _RATE.fullmatch(names.words(key)):
                return number
        elif rate := _rate(value):
            return rate
    return None


def _text(value: Json) -> str:
    return "" if value is None else str(value).replace(CELL_END, " ")

"""JSON: one document or one a line, with its readings in a block or in batches at any depth."""

import json
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, TypeGuard

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.cells import CELL_END, spread
from chipfit_host.readers.formats.grid import Grid, Rows, is_divider
from chipfit_host.readers.numbers import parse_number, stands_for_number

Json = dict[str, "Json"] | list["Json"] | str | None  # numbers stay as they were written
Reading = dict[str, str]


class Batch(NamedTuple):
    readings: list[Reading]
    keys: tuple[str, ...]  # the keys that lead to it; batches under the same keys are one block


_DOCUMENT = re.compile(r'\s*(?:\{\s*"|\[\s*[-\d{\[])')
_INDENTED = re.compile(r'^[{\[](?= *\n[ \t]+[-"{\[\d])', re.M)
# "acc": [1, 2, 3] and {"acc": {...}, "gyro": {...}} are one reading. Longer ones are series.
_LONGEST_VECTOR, _MOST_SENSORS = 16, 6
_INTERVALS = {"interval ms": 1e3, "interval us": 1e6, "interval s": 1, "period ms": 1e3}
_RATE = re.compile(r"(sampl(e|ing) )?(rate|frequency)( hz)?|fs")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def read_document(path: Path, text: str, any_values: bool = False) -> list[Grid] | None:
    """A grid for each block, its rows numbered by reading. None for other text, and for a document a line."""
    if not _DOCUMENT.match(text) and not _INDENTED.search(text, 0, 2000):
        return None
    # An indented document may have a comment or a fence around it, and a log may have many.
    starts = [match.start() for match in _INDENTED.finditer(text)]
    try:
        documents = [_DECODER.raw_decode(text, start)[0] for start in starts] or [_DECODER.decode(text)]
        document = documents[0] if len(documents) == 1 else documents
        batches = _batches(document, _LONGEST_VECTOR, any_values)
        # If that makes the whole file one reading, its short lists may be columns.
        if sum(len(batch.readings) for batch in batches) < 2:
            batches = _batches(document, 1, any_values)
        grids = _grids(path, ((None, batch) for batch in batches), Rows(path, CELL_END))
        return [replace(grid, rate_hz=_rate(document)) for grid in grids]
    except RecursionError:
        raise ChipfitError(f"{path} is nested too deeply.") from None
    except json.JSONDecodeError as error:
        if starts or (path.suffix.lower() == ".json" and error.msg != "Extra data" and _DOCUMENT.match(text)):
            raise Rows(path).error(error.lineno, f"the JSON is damaged ({error.msg}).") from None
    return None


def holds_documents(lines: Sequence[str]) -> bool:
    sample = [line for line in spread(list(filter(None, lines))) if re.search(r"\d", line)]
    return 2 * sum(len(line) for line in sample if _batches_in(line)) > sum(map(len, sample))


def read_documents(path: Path, lines: Sequence[str]) -> list[Grid]:
    first = Rows(path, CELL_END)

    def batches() -> Iterator[tuple[int, Batch]]:
        for number, line in enumerate(lines, 1):
            if found := _batches_in(line):
                yield from ((number, batch) for batch in found)
            elif is_divider(line):
                first.add_gap()
            elif _DOCUMENT.match(line):
                first.skip(number, "JSON without a whole reading")
            else:
                first.skip_text(number, line)

    return _grids(path, batches(), first)


def _batches_in(line: str) -> list[Batch]:
    with suppress(json.JSONDecodeError, RecursionError):
        if _DOCUMENT.match(line) and "{" in line:
            return _batches(_DECODER.decode(line.rstrip(", ")), _LONGEST_VECTOR)
    return []


def _batches(document: Json, longest_vector: int, any_values: bool = False) -> list[Batch]:
    """Unless `any_values`, only those that hold a number, as a status message does not."""
    batches = _BlockFinder(document, longest_vector).batches(document, {}, ())
    return [batch for batch in batches if batch.readings and (any_values or _holds_number(batch))]


def _holds_number(batch: Batch) -> bool:
    return any(stands_for_number(value) for reading in batch.readings for value in reading.values())


def _grids(path: Path, batches: Iterable[tuple[int | None, Batch]], first: Rows) -> list[Grid]:
    """`first` collects the first block, and has the account of the lines that belong to none."""
    blocks: dict[tuple[str, ...], tuple[Rows, dict[str, None]]] = {}
    for line, (readings, keys) in batches:
        if keys not in blocks:
            blocks[keys] = Rows(path, CELL_END) if blocks else first, {}
        rows, columns = blocks[keys]
        if len(readings) > 1 and any(map(names.is_label, readings[0])):
            rows.add_gap()
        for reading in readings:
            columns |= dict.fromkeys(reading)
            rows.add(line or len(rows) + 1, CELL_END.join(reading.get(name, "") for name in columns))
    grids, levels = [], list(map(set, zip_longest(*blocks)))
    for keys, (rows, columns) in blocks.items():
        rows.rows = [row + CELL_END * (len(columns) - 1 - row.count(CELL_END)) for row in map(str, rows.rows)]
        rows.names = None if all(name.isdecimal() or not name for name in columns) else list(columns)
        own_keys = [key for key, level in zip(keys, levels, strict=False) if len(level) > 1]
        grids.append(replace(rows.grid(), part="_".join(own_keys)))
    return grids or [first.grid()]


class _BlockFinder:
    """Finds the readings in a document."""

    def __init__(self, document: Json, longest_vector: int) -> None:
        self._headings = {len(found): found for found in _headings(document)}
        self._longest_vector = longest_vector

    def batches(self, node: Json, context: Reading, keys: tuple[str, ...]) -> list[Batch]:
        """`context` is what the objects around `node` say about all its readings."""
        node = _keyed_rows_as_list(node)
        if isinstance(node, dict):
            return self._in_object(
                {key: _keyed_rows_as_list(value) for key, value in node.items()}, context, keys
            )
        if not isinstance(node, list) or not node:
            return []
        rows: list[list[Json]] = [item if isinstance(item, list) else [item] for item in node]
        if not _is_plain_list(rows[-1]):
            batches = [batch for item in node for batch in self.batches(item, context, keys)]
            if all(len(batch.readings) == 1 and batch.keys == keys for batch in batches):
                return [Batch([batch.readings[0] for batch in batches], keys)]
            return batches
        columns = self._headings.get(len(rows[0])) or list(map(str, range(max(map(len, rows)))))
        if own := _heading(rows[0]):
            columns, rows = own, rows[1:]
        return [Batch([context | dict(zip(columns, map(_text, row), strict=False)) for row in rows], keys)]

    def _in_object(self, node: dict[str, Json], context: Reading, keys: tuple[str, ...]) -> list[Batch]:
        if (own := self._flat(node, "")) is not None:
            return [Batch([context | own], keys)]
        # Of the single values beside a block, only those that say whose readings they are belong to it.
        context = context | {
            key: _text(value)
            for key, value in node.items()
            if isinstance(value, str) and (names.is_metadata(key) or names.is_sensor_column(key))
        }
        parts = {key: value for key, value in node.items() if _holds_list(value) and not _heading(value)}
        batches, by_length = list[Batch](), defaultdict[int, dict[str, list[Json]]](dict)
        for key, value in sorted((parts or node).items(), key=lambda part: _is_about_a_block(part[0], node)):
            if _is_about_a_block(key, node) and _annotate(batches, key, value):
                continue
            if _is_plain_list(value):
                by_length[len(value)][key] = value
            else:
                batches += self.batches(value, context, (*keys, key))
        for length, series in by_length.items():
            columns = [key for key in node if key in series]
            rows, own_keys = zip(*map(series.__getitem__, columns), strict=True), (*keys, columns[0])
            if len(series) == 1 and length in self._headings and 1 not in self._headings:
                columns, rows = self._headings[length], series.values()  # one reading of several sensors
            elif len(series) == 1:
                columns = self._headings.get(1, columns)
            readings = [context | dict(zip(columns, map(_text, row), strict=True)) for row in rows]
            batches.append(Batch(readings, own_keys))
        return batches

    def _flat(self, node: Json, name: str) -> Reading | None:
        """An object's values by their paths, or None if it holds a block of readings."""
        node = _keyed_rows_as_list(node)
        if isinstance(node, dict):
            items = list(node.items())
        elif not isinstance(node, list) or (_is_plain_list(node) and "csi" in names.words(name).split()):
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


def _is_about_a_block(key: str, siblings: Container[str]) -> bool:
    is_answer = key in ("y", "Y") and "z" not in siblings
    return is_answer or names.is_metadata(key) or names.is_time(key.removesuffix("s")) or names.is_id(key)


def _annotate(batches: Sequence[Batch], key: str, values: Json) -> bool:
    """Adds a list of labels or times to the block beside it, if it has one for each reading or batch."""
    if not isinstance(values, list) or any(isinstance(value, dict) for value in values):
        return False
    name = "label" if key in ("y", "Y") and _is_plain_list(values) else key
    by_batch = [batch.readings for batch in batches]
    for owners in [[reading] for readings in by_batch for reading in readings], by_batch:
        if len(owners) == len(values):
            for readings, value in zip(owners, values, strict=True):
                for reading in readings:
                    reading[name] = _text(value)
            return True
    return False


def _holds_list(node: Json) -> bool:
    node = _keyed_rows_as_list(node)
    return isinstance(node, list) or (isinstance(node, dict) and any(map(_holds_list, node.values())))


def _keyed_rows_as_list(node: Json) -> Json:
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
    if isinstance(value, list):
        return f"[{' '.join(map(_text, value))}]"
    return "" if value is None else str(value).replace(CELL_END, " ")

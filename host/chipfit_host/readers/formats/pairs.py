"""Logs of `name: value` or `name=value` pairs, with a reading on one line or spread over several."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from chipfit_host.readers.cells import CELL_END, spread
from chipfit_host.readers.formats.grid import Rows, is_divider
from chipfit_host.readers.names import unique_names
from chipfit_host.readers.numbers import MAC_ADDRESS, is_date, is_reading, looks_numeric, stands_for_number
from chipfit_host.readers.text import CONTROL

Pairs = dict[str, str]
Kind = frozenset[str]

_ASSIGNMENT = re.compile(r"=|:(?!\d\d)|(?<!\b\d)(?<!\b\d\d)(?<!\dT\d\d):")  # not the colons of 10:15:02
_NAME = re.compile(r"[^\W\d][^,;|\t]{0,39}")
_FIELD_END = re.compile(r"[,;|\t]|  ")
_VALUE_END = re.compile(r"[,;|\s]+")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_PRINTED_DICT = str.maketrans("", "", "{}\"'")
# What may stand before the pairs: a time, then tags such as [INFO] [Knob] or `IMU:`.
_TIME = re.compile(
    r"\[?((?:[A-Z][a-z]{2},? +){0,2}\d[-+\d/.:TZ ]*(?<![-: ])(?:,\d{3})?(?: ?[AP]M)?)[-\],;|>:\s]+"
)
_TAG = re.compile(
    r"[\[<(]([^\]>)]{1,30})[\]>)][-,;|>:\s]*|([^\W\d]\w*)(?:\s*(?:[,;|:]|->)| -)\s*(?=[^\W\d]\w*\s*[:=])"
)


def holds_pairs(lines: Sequence[str]) -> bool:
    """Whether lines of pairs that repeat outnumber the lines that could be a table's rows."""
    kinds, rows = Counter[Kind](), 0
    for line in spread(list(filter(None, lines))):
        if pairs := _parse(line):
            kinds[frozenset(pairs)] += 1
        else:
            cells = _VALUE_END.split(line.replace('"', "").strip(), maxsplit=8)
            rows += is_reading(cells[0]) or 2 * sum(map(is_reading, cells)) >= len(cells)
    return max(kinds.values(), default=0) > rows


def read_pairs(path: Path, lines: Sequence[str]) -> Rows:
    order: dict[Kind, tuple[Kind, list[str]]] = {}  # as the first line of each kind has its names
    kinds, values = [], []
    for pairs in map(_parse, lines):
        kind, names = order.setdefault(frozenset(pairs), (frozenset(pairs), list(pairs)))
        kinds.append(kind)
        values.append(CELL_END.join(pairs[name] for name in names))
    cycle = _find_cycle(lines, kinds)
    rows = Rows(path, CELL_END)
    rows.names = [name for kind in cycle for name in order[kind][1]]
    pending: list[int] = []  # the lines so far of the reading in progress

    def abandon() -> None:
        for at in pending:
            rows.skip(at + 1, "part of a reading")
        pending.clear()

    for at, (line, kind) in enumerate(zip(lines, kinds, strict=True)):
        if kind in cycle:
            if kind != cycle[len(pending)]:
                abandon()
            pending.append(at)
            if kind != cycle[len(pending) - 1]:
                abandon()
            elif len(pending) == len(cycle):
                rows.add(pending[0] + 1, CELL_END.join(values[part] for part in pending))
                pending.clear()
        elif is_divider(line):
            rows.add_gap()
        elif CONTROL.search(line):
            rows.skip(at + 1, "line noise")
        elif kind:
            rows.skip(at + 1, "other names than the usual ones")
        else:
            rows.skip_text(at + 1, line)
    abandon()
    return rows


def _find_cycle(lines: Sequence[str], kinds: Sequence[Kind]) -> list[Kind]:
    """The kinds of line that make up one reading, in their order."""
    counts = Counter(filter(None, kinds))
    most = max(counts.values())
    if most == 1:
        return [max(counts, key=len)]
    common = [kind for kind, seen in counts.items() if seen > 1 and seen >= min(0.8 * most, most - 1)]
    cycle = [kind for kind in common if not any(kind < other for other in common)]
    # A log can start in mid-reading. Blank lines show where readings really start.
    openers = Counter(kind for line, kind in zip(lines, kinds[1:], strict=False) if is_divider(line))
    first = cycle.index(max(cycle, key=openers.__getitem__))
    return cycle[first:] + cycle[:first]


def _parse(line: str) -> Pairs:
    """A line's pairs, or none unless it is all pairs and holds a number."""
    if (":" not in line and "=" not in line) or CONTROL.search(line):
        return {}
    line = MAC_ADDRESS.sub(lambda address: address[0].replace(":", "-"), line)
    lead, line = _split_lead(line.translate(_PRINTED_DICT).strip().removeprefix(">"))
    first, *pieces = _ASSIGNMENT.split(line)
    if not pieces:
        return {}
    names, values = [first.strip()], []
    for piece in pieces[:-1]:
        value, name = _value_and_next_name(piece)
        values.append(value)
        names.append(name)
    values.append(pieces[-1])
    if not all(map(_NAME.fullmatch, names)):
        return {}
    columns, cells = [], []
    for name, value in zip(names, values, strict=True):
        parts = _split_value(value.strip(" \t,;|"))
        columns += [name] if len(parts) == 1 else [f"{name}_{n}" for n in range(1, len(parts) + 1)]
        cells += parts
    if any(_FIELD_END.search(cell) and not is_reading(cell) for cell in cells):
        return {}
    has_number = any(map(looks_numeric, cells))
    return dict(zip(_unique((*lead, *columns)), [*lead.values(), *cells], strict=True)) if has_number else {}


_unique = lru_cache(64)(unique_names)


def _split_lead(line: str) -> tuple[Pairs, str]:
    lead = {}
    if (time := _TIME.match(line)) and (line[0] == "[" or line[0].isdigit() or is_date(time[1])):
        lead["time"], line = time[1], line[time.end() :]
    while tag := _TAG.match(line):
        lead["tag"], line = tag[1] or tag[2], line[tag.end() :]
    return lead, line


def _value_and_next_name(piece: str) -> tuple[str, str]:
    piece = piece.strip(" ")
    *_, name = _FIELD_END.split(piece)
    if name == piece or not _NAME.fullmatch(name.strip()):
        name = piece.rpartition(" ")[2]
    return piece.removesuffix(name), name.strip()


def _split_value(value: str) -> list[str]:
    """`acc: 1, 2, 3` is three columns."""
    parts = _VALUE_END.split(value.strip("()[] "))
    if len(parts) > 1 and not _DECIMAL_COMMA.fullmatch(value):
        if all(map(stands_for_number, parts)) and is_reading(parts[0]):
            return parts
        if len(parts) > 2 and all(map(is_reading, parts[:-1])):  # a unit follows
            return parts[:-1]
    return [" ".join(value.split())]

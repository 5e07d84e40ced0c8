"""A file that lists the recordings beside it with their labels, as annotations.csv and info.labels do."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.cells import Cells, mostly, spread
from chipfit_host.readers.columns.files import DataFile
from chipfit_host.readers.columns.labels import class_name, label_problem
from chipfit_host.readers.formats import MEDIA, TEXT_SUFFIXES
from chipfit_host.readers.formats.documents import read_document
from chipfit_host.readers.formats.lines import read_text
from chipfit_host.readers.formats.records import SEPARATORS, split
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.text import listing

_LIST_NAME = re.compile(r"label|annotation|meta|manifest|index|classes|^y(_|$)", re.I)
_FILE_NAME = re.compile(rb"\w(?:%s)\b" % "|".join(map(re.escape, MEDIA)).encode(), re.I)


def apply_label_lists(files: list[DataFile], options: ReadOptions) -> tuple[list[DataFile], ReadOptions]:
    """The other files with the classes that lists give them, and the options that no list has used."""
    by_stem = defaultdict(list)
    for file in files:
        by_stem[file.path.stem] += [] if file.is_side else [file]
    listed: dict[Path, DataFile] = {}
    lists, left = set(), options
    for source in filter(_may_be_a_list, files if len(files) > 2 else ()):
        rows = _rows(source.path)
        named = [_files_named(cells, source, by_stem) for cells in zip(*spread(rows, 200), strict=False)]
        counts = [len(set(filter(None, column))) for column in named]
        if max(counts, default=0) < 2:
            continue
        at = counts.index(max(counts))
        entries = _files_named([row[at] for row in rows], source, by_stem)
        label, group = _pick_columns(source.path, None if entries[0] else rows[0], len(counts), at, options)
        if label is None:
            continue
        lists.add(source.path)
        left = replace(left, label=None, group=left.group if group is None else None)
        for row, file in zip(rows, entries, strict=True):
            if file and not label_problem(name := class_name(row[label])):
                if file.path in listed and listed[file.path].class_name != name:
                    raise ChipfitError(f"{source.path} gives {file.path.name} several labels. Give it one.")
                who = file.group if group is None else row[group]
                listed[file.path] = replace(file, given_class=name, is_listed=True, group=who)
    return [listed.get(file.path, file) for file in files if file.path not in lists], left


def _may_be_a_list(file: DataFile) -> bool:
    is_text = file.path.suffix.lower() in (*TEXT_SUFFIXES, ".labels")
    if not (file.is_found and is_text and os.access(file.path, os.R_OK) and file.path.is_file()):
        return False
    with file.path.open("rb") as opened:
        return bool(_LIST_NAME.search(file.path.name)) or len(_FILE_NAME.findall(opened.read(2048))) > 1


def _rows(path: Path) -> list[list[str]]:
    text = read_text(path)
    if grid := max(read_document(path, text, any_values=True) or [], key=len, default=None):
        columns = [list(cells) for cells in grid.columns if isinstance(cells, Cells)]
        rows = [list(grid.names or [""] * len(columns)), *map(list, zip(*columns, strict=True))]
        # As {"a.wav": "yes", "b.wav": "no"}, a list is one row.
        return list(map(list, zip(*rows, strict=True))) if len(grid) == 1 else rows
    lines = list(filter(str.strip, text.split("\n")))
    separator = next((mark for mark in SEPARATORS if mostly(mark in line for line in lines)), ",")
    rows = [list(map(str.strip, split(line, separator))) for line in lines]
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows]


def _files_named(
    cells: Sequence[str], source: DataFile, by_stem: dict[str, list[DataFile]]
) -> list[DataFile | None]:
    """The file that each cell names. Without a suffix, a reading of 1 would name 1.csv in any table."""
    files: list[DataFile | None] = []
    is_called_a_list = _LIST_NAME.search(source.path.name)
    for path in (PurePosixPath(cell.replace("\\", "/")) for cell in cells):
        stem = path.stem if path.suffix.lower() in MEDIA else path.name if is_called_a_list else ""
        found = [file for file in by_stem.get(stem, ()) if file is not source]
        if len(found) > 1:
            folder = os.path.normpath(source.path.parent / path.parent)
            found = [file for file in found if os.path.normpath(file.path.parent) == folder]
        files.append(found[0] if found else None)
    return files


def _pick_columns(
    path: Path, header: list[str] | None, width: int, files_at: int, options: ReadOptions
) -> tuple[int | None, int | None]:
    """The label's column and the group's."""
    titles = header or [str(at + 1) for at in range(width)]
    group = next((at for at, name in enumerate(titles) if names.is_group(name)), None)
    if options.group:
        group = names.find(options.group, titles)
    if options.label:
        return names.find(options.label, titles), group
    others = [at for at in range(len(titles)) if at not in (files_at, group)]
    for is_named in (names.is_label, names.is_likely_label, names.mentions_label):
        if named := [at for at in others if is_named(titles[at])]:
            return named[0], group
    if len(others) > 1:
        choices = listing([titles[at] for at in others])
        raise ChipfitError(f"{path} lists the files. Name its column of classes ({choices}) with --label.")
    return next(iter(others), None), group

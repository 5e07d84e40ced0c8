"""Which files a path stands for, and the class that each one's name gives."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.names import tidy

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_DATA_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".log", ".dat", ".jsonl")
_NOT_DATA = re.compile(r"[.~]|__|(readme|licen[cs]e|copying|notes)\b", re.I)
_CLASS_END = re.compile(r"(?<=\D)\.|(?<=\d)\.(?!\d{1,3}(?!\d))")  # wave.1700000000, but not 0.5kg


class DataFile(NamedTuple):
    path: Path
    class_name: str


def find_files(paths: Paths) -> list[DataFile]:
    files: dict[str, DataFile] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        for file in _in_folder(path) if os.path.isdir(path) else [_named_for_itself(path)]:
            # Read twice, a file's rows would fall on both sides of the hold-out.
            files.setdefault(os.path.realpath(file.path), file)
    if not files:
        raise ChipfitError("No data file was given.")
    return list(files.values())


def _named_for_itself(path: Path) -> DataFile:
    return DataFile(path, tidy(_CLASS_END.split(path.stem)[0]))


def _in_folder(folder: Path) -> list[DataFile]:
    files = []
    for entry in _entries(folder):
        if entry.is_dir():
            files += [DataFile(path, tidy(entry.name)) for path in _entries(entry) if _is_data(path)]
        elif _is_data(entry):
            files.append(_named_for_itself(entry))
    if not files:
        raise ChipfitError(f"{folder} holds no data files ({', '.join(_DATA_SUFFIXES)}).")
    return files


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not _NOT_DATA.match(path.name))
    except OSError as error:
        raise ChipfitError(f"Cannot read {folder}: {error.strerror}.") from None


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in _DATA_SUFFIXES and not path.is_dir()

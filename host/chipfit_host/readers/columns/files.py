"""Which files a path stands for, and what each one's place says about it."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.formats import MEDIA, medium_of
from chipfit_host.readers.options import Medium

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

SIDE_FILE = re.compile(
    r"meta(?: ?data\b.*)?|annotations?|tags|manifest|config\w*|settings|summary|package", re.I
)
_NOT_DATA = re.compile(r"[.~]|__|(readme|licen[cs]e|copying|notes)\b.*\.(txt|log)$", re.I)
_CLASS_END = re.compile(r"(?<=\D)\.|(?<=\d)\.(?!\d{1,3}(?!\d))")  # wave.1700000000, but not 0.5kg
_TIMESTAMP = re.compile(
    r"[ _-]*(?<!\d)(?:(?:19|20)\d\d[-_.]?\d\d[-_.]?\d\d(?:[ _T-]*\d\d(?:[-_.:]?\d\d){1,2}\d*)?|\d{10,})"
)
SPLIT_NAME = re.compile(r"train(?:ing)?|val(?:id|idation)?|(?P<test>test(?:ing)?)", re.I)
_SUBJECT = re.compile(rf"(?:{names.SUBJECT})[ _-]?\d+", re.I)
_SENSOR = re.compile(rf"(?<![a-z])({names.MOTION_SENSOR})(?![a-z])(?:[ _-]*[\d.]+ ?Hz)?", re.I)


@dataclass(frozen=True)
class DataFile:
    path: Path
    class_in_name: str = ""  # it may still hold the number of a take
    given_class: str | None = None  # by a folder, a list or --label-from
    is_listed: bool = False
    is_found: bool = False  # in a folder, and not named by the user
    is_side: bool = False  # no readings, but saved beside them
    group: str | None = None
    is_test: bool = False  # in a folder called test, beside others
    sensor: str | None = None
    take: str = ""  # equal for the files of different sensors that were recorded together

    @property
    def class_name(self) -> str:
        return self.given_class or self.class_in_name


def find_files(paths: Paths) -> list[DataFile]:
    """The files of readings, and then the side files."""
    given = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    # By their real paths: read twice, a file's rows would fall on both sides of the hold-out.
    places: dict[str, tuple[Path, Sequence[str] | None]] = {}
    side_files = []
    for path in given:
        found, others = _in_folder(path) if os.path.isdir(path) else ([(path, None)], [])
        side_files += [DataFile(other, is_found=True, is_side=True) for other in others]
        for place in found:
            places.setdefault(os.path.realpath(place[0]), place)
    if not places:
        raise ChipfitError("No data file was given.")
    sensors = _sensors([(path, folders or ()) for path, folders in places.values()])
    has_sensors = len(set(map(str.casefold, sensors.values()))) > 1
    # Beside bus and walk, train is a class.
    is_split = all(any(map(SPLIT_NAME.fullmatch, folders)) for _, folders in places.values() if folders)
    files = [_data_file(*place, sensors.get(place[0]), has_sensors, is_split) for place in places.values()]
    if all(file.is_test for file in files):
        files = [replace(file, is_test=False) for file in files]
    if _only_folders_differ(files):
        files = [
            replace(file, given_class=_class_in(file.path.absolute().parent.name), group=None)
            for file in files
        ]
    return files + side_files


def _data_file(
    path: Path, folders: Sequence[str] | None, sensor: str | None, has_sensors: bool, is_split: bool
) -> DataFile:
    def without_sensor(name: str) -> str:
        return (_SENSOR.sub("", name) if name != sensor else "").strip(" _-") if has_sensors else name

    kept, stem = list(filter(None, map(without_sensor, folders or ()))), without_sensor(path.stem)
    split = next(filter(None, map(SPLIT_NAME.fullmatch, kept)), None) if is_split else None
    if split:
        kept.remove(split[0])
    classes = (name for name in kept if not _SUBJECT.fullmatch(name) and not _TIMESTAMP.fullmatch(name))
    return DataFile(
        path,
        class_in_name=_CLASS_END.split(_class_in(stem))[0],
        given_class=next(map(_class_in, classes), None),
        is_found=folders is not None,
        group=next(filter(_SUBJECT.fullmatch, kept), None),
        is_test=bool(split and split["test"]),
        sensor=sensor,
        take="/".join([*map(without_sensor, path.parent.parts), stem]),
    )


def _only_folders_differ(files: Sequence[DataFile]) -> bool:
    """As in walk/1.csv and run/1.csv, or in person1/gait.csv and person2/gait.csv."""
    if any(file.given_class or SPLIT_NAME.fullmatch(file.path.parent.name) for file in files):
        return False
    return len({file.path.parent for file in files}) > 1 and not names_differ(files)


def names_differ(files: Sequence[DataFile]) -> bool:
    """In more than a count, or the name of their folder."""
    own = {file.class_in_name.removeprefix(file.path.parent.name).lstrip(" _-") for file in files}
    return len(own) > 1 and not all(name.isdecimal() or names.is_take(name) for name in own)


def _class_in(name: str) -> str:
    return names.tidy(_TIMESTAMP.sub("", name).lstrip(" _-") if _TIMESTAMP.search(name) else name) or name


def _sensors(places: Sequence[tuple[Path, Sequence[str]]]) -> dict[Path, str]:
    tables = [(path, folders) for path, folders in places if medium_of(path) == Medium.TABLE]
    tables = [(path, folders) for path, folders in tables if not path.is_file() or path.stat().st_size]
    matches = {path: _SENSOR.search("/".join([*folders, path.stem])) for path, folders in tables}
    sensors = {path: match[1].strip(" _") for path, match in matches.items() if match}
    # Beside an Accelerometer.csv, a Light.csv is a sensor too, and no take.
    exports = {path.parent for path, folders in tables if folders and sensors.get(path) == path.stem}
    return {path: path.stem for path, _ in tables if path.parent in exports} | sensors


def _in_folder(folder: Path) -> tuple[list[tuple[Path, Sequence[str]]], list[Path]]:
    """Each file of readings with the folders that tell it from the others, and the side files."""
    paths = list(_walk(folder))
    if not paths:
        raise ChipfitError(f"{folder} holds no data files, such as .csv, .json, .xlsx, .npy, .wav or .png.")
    # A photograph among logs is no data, nor is a table among sounds or images.
    medium = max(Medium, key=Counter(map(medium_of, paths)).__getitem__)
    readings = [path for path in paths if medium_of(path) == medium and not _is_side_file(path)] or paths
    folders = [path.relative_to(folder).parts[:-1] for path in readings]
    shared = next((at for at, names in enumerate(zip_longest(*folders)) if len(set(names)) > 1), 0)
    places = zip(readings, (parts[shared:] for parts in folders), strict=True)
    return [*places], sorted(set(paths).difference(readings))


def _is_side_file(path: Path) -> bool:
    is_named_so = SIDE_FILE.fullmatch(path.stem) or path.parent.name == "meta" or path.suffix == ".labels"
    return bool(is_named_so) and medium_of(path) == Medium.TABLE


def _walk(folder: Path) -> Iterator[Path]:
    try:
        entries = sorted(path for path in folder.iterdir() if not _NOT_DATA.match(path.name))
    except OSError as error:
        raise ChipfitError(f"Cannot read {folder}: {error.strerror}.") from None
    for entry in entries:
        if entry.is_dir() and not folder.resolve().is_relative_to(entry.resolve()):  # a link may lead back up
            yield from _walk(entry)
        elif entry.suffix.lower() in MEDIA or entry.suffix == ".labels":
            yield entry

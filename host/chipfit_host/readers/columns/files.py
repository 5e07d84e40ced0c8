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
_NOT_DATA = re.compile(r"[.~]|__|(readme|licen[cs]e|copying|notes)\b", re.I)
_CLASS_END = re.compile(r"(?<=\D)\.|(?<=\d)\.(?!\d{1,3}(?!\d))")  # wave.1700000000, but not 0.5kg
_MOMENT = re.compile(
    r"[ _-]*(?<!\d)(?:(?:19|20)\d\d[-_.]?\d\d[-_.]?\d\d(?:[ _T-]*\d\d(?:[-_.:]?\d\d){1,2}\d*)?|\d{10,})"
)
_SIDE = re.compile(r"train(?:ing)?|val(?:id|idation)?|(test(?:ing)?)", re.I)
_SUBJECT = re.compile(rf"(?:{names.SUBJECT})[ _-]?\d+", re.I)
_SENSOR = re.compile(rf"(?<![a-z])({names.MOTION_SENSOR})(?![a-z])(?:[ _-]*[\d.]+ ?Hz)?", re.I)
_DEEPEST = 6


@dataclass(frozen=True)
class DataFile:
    path: Path
    class_name: str  # a file's own may still hold the number of a take
    is_filed: bool = False  # a folder or a list gave the class
    is_listed: bool = False
    is_found: bool = False  # in a folder, and not named by the user
    group: str | None = None
    is_test: bool = False  # in a folder called test, beside others
    sensor: str | None = None
    take: str = ""  # equal for the files of different sensors that were recorded together


def find_files(paths: Paths) -> list[DataFile]:
    """With the side files and lists of labels among them."""
    given = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    places: dict[str, tuple[Path, Sequence[str] | None]] = {}
    for path in given:
        for place in _in_folder(path) if os.path.isdir(path) else [(path, None)]:
            # Read twice, a file's rows would fall on both sides of the hold-out.
            places.setdefault(os.path.realpath(place[0]), place)
    if not places:
        raise ChipfitError("No data file was given.")
    sensors = _sensors([(path, folders or ()) for path, folders in places.values()])
    has_sensors = len(set(map(str.casefold, sensors.values()))) > 1
    # Beside bus and walk, train is a class.
    has_sides = all(any(map(_SIDE.fullmatch, folders)) for _, folders in places.values() if folders)
    files = [_described(*place, sensors.get(place[0]), has_sensors, has_sides) for place in places.values()]
    if all(file.is_test for file in files):
        files = [replace(file, is_test=False) for file in files]
    return _named_for_folders(files) if _names_say_nothing(files) else files


def is_side_file(file: DataFile) -> bool:
    """Of those that apps save beside the readings."""
    path = file.path
    is_side = SIDE_FILE.fullmatch(path.stem) or path.parent.name == "meta" or path.suffix == ".labels"
    return bool(file.is_found and is_side and medium_of(path) == Medium.TABLE)


def _described(
    path: Path, folders: Sequence[str] | None, sensor: str | None, has_sensors: bool, has_sides: bool
) -> DataFile:
    def without_sensor(name: str) -> str:
        return (_SENSOR.sub("", name) if name != sensor else "").strip(" _-") if has_sensors else name

    kept, stem = list(filter(None, map(without_sensor, folders or ()))), without_sensor(path.stem)
    side = next(filter(None, map(_SIDE.fullmatch, kept)), None) if has_sides else None
    if side:
        kept.remove(side[0])
    classes = [name for name in kept if not _SUBJECT.fullmatch(name) and not _MOMENT.fullmatch(name)]
    return DataFile(
        path,
        _class_in(classes[0] if classes else _CLASS_END.split(_MOMENT.sub("", stem) or stem)[0]),
        is_filed=bool(classes),
        is_found=folders is not None,
        group=next(filter(_SUBJECT.fullmatch, kept), None),
        is_test=bool(side and side[1]),
        sensor=sensor,
        take="/".join([*map(without_sensor, path.parent.parts), stem]),
    )


def _names_say_nothing(files: Sequence[DataFile]) -> bool:
    """As in walk/1.csv and run/1.csv, or in person1/gait.csv and person2/gait.csv."""
    files = [file for file in files if not is_side_file(file)]
    folders = {file.path.parent for file in files}
    if len(folders) < 2 or any(file.is_filed or _SIDE.fullmatch(file.path.parent.name) for file in files):
        return False
    own = {file.class_name.removeprefix(file.path.parent.name).lstrip(" _-") for file in files}
    return len(own) < 2 or all(name.isdecimal() or names.is_take(name) for name in own)


def _named_for_folders(files: Sequence[DataFile]) -> list[DataFile]:
    folders = (_class_in(file.path.absolute().parent.name) for file in files)
    return [replace(file, class_name=next(folders), is_filed=True, group=None) for file in files]


def _class_in(name: str) -> str:
    return names.tidy(_MOMENT.sub("", name).lstrip(" _-") if _MOMENT.search(name) else name) or name


def _sensors(places: Sequence[tuple[Path, Sequence[str]]]) -> dict[Path, str]:
    tables = [(path, folders) for path, folders in places if medium_of(path) == Medium.TABLE]
    tables = [(path, folders) for path, folders in tables if not path.is_file() or path.stat().st_size]
    matches = {path: _SENSOR.search("/".join([*folders, path.stem])) for path, folders in tables}
    sensors = {path: match[1].strip(" _") for path, match in matches.items() if match}
    # Beside an Accelerometer.csv, a Light.csv is a sensor too, and no take.
    exports = {path.parent for path, folders in tables if folders and sensors.get(path) == path.stem}
    others = [path for path, _ in tables if path.parent in exports and not SIDE_FILE.fullmatch(path.stem)]
    return {path: path.stem for path in others} | sensors


def _in_folder(folder: Path) -> list[tuple[Path, Sequence[str]]]:
    """Each data file, with the folders on the way to it that tell it from others."""
    paths = list(_walk(folder, _DEEPEST))
    if not paths:
        raise ChipfitError(f"{folder} holds no data files, such as .csv, .json, .xlsx, .npy, .wav or .png.")
    # A photograph among logs is no data. A table among sounds or images may be their labels.
    counts = Counter(map(medium_of, paths))
    medium = max(Medium, key=lambda medium: counts[medium])
    paths = [path for path in paths if medium_of(path) in (medium, Medium.TABLE)]
    folders = [path.relative_to(folder).parts[:-1] for path in paths]
    homes = [parts for path, parts in zip(paths, folders, strict=True) if medium_of(path) == medium]
    shared = next((at for at, names in enumerate(zip_longest(*homes)) if len(set(names)) > 1), 0)
    return [(path, parts[shared:]) for path, parts in zip(paths, folders, strict=True)]


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    try:
        entries = sorted(path for path in folder.iterdir() if not _NOT_DATA.match(path.name))
    except OSError as error:
        raise ChipfitError(f"Cannot read {folder}: {error.strerror}.") from None
    for entry in entries:
        if entry.is_dir():
            yield from _walk(entry, depth - 1) if depth else ()
        elif entry.suffix.lower() in MEDIA or entry.suffix == ".labels":
            yield entry

"""Classes from the names of files: by a pattern, or by a guess that is checked."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.columns.files import DataFile, names_differ
from chipfit_host.readers.text import listing, show

ADVICE = "Say where a name holds its class, as in --label-from '{label}_*', or give each class a folder."
_COUNTED = f"{names.TAKE}|{names.SUBJECT}"
_LAST_NUMBER = re.compile(rf"(?:[ _-]+(?:{_COUNTED}|[a-z](?=\d)))?[ _.#-]*\(?(?<!\d)\d+\)?$", re.I)
_FIRST_NUMBER = re.compile(rf"^(?:{_COUNTED}|[sp])?[ _-]?\d+[ _-]+", re.I)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_MOST_LONE_FILES = 3
_WILDCARDS = {"*": "[^/]*?", "?": "[^/]"}

Spelling = dict[str, str]
"""For each name of a file, the class that it stands for."""


def class_by_pattern(file: DataFile, pattern: str) -> str | None:
    """`pattern` covers the name, with or without its suffix, and with a slash the folders above it too."""
    before, after = (
        "".join(_WILDCARDS.get(letter) or re.escape(letter) for letter in re.sub(r"\*+", "*", part))
        for part in pattern.split("{label}")
    )
    for path in file.path.absolute().with_suffix(""), file.path.absolute():
        # A class is one word if that fits, so that *_{label} finds the last word of a_b_c.
        for label in r"[^\W_]+", "[^/]+?":
            if match := re.search(f"/{before}({label}){after}$", path.as_posix()):
                return names.tidy(match[1])
    return None


def with_class_by_pattern(file: DataFile, pattern: str) -> DataFile:
    if name := class_by_pattern(file, pattern):
        return replace(file, given_class=name)
    raise ChipfitError(
        f"{file.path} does not fit --label-from {pattern!r}. Move the file, or widen the pattern."
    )


def classes_of(files: Sequence[DataFile], numbered: str | None, one_sample_each: bool) -> list[str] | None:
    """For a new model. None if the names only count the files, as take1.csv and take2.csv do."""
    spelling = {file.class_in_name: file.class_in_name for file in files if not file.given_class}
    given = {file.given_class for file in files if file.given_class}
    if not given and numbered != "classes" and all(map(names.is_take, spelling)):
        return None
    # Each candidate leaves out more numbers and has fewer classes than the one before, but at least two.
    candidates = [spelling]
    while spelling != (spelling := {name: _without_a_number(short) for name, short in spelling.items()}):
        least = 1 if numbered == "takes" else 2
        if least <= len(given.union(spelling.values())) < len(given.union(candidates[-1].values())):
            candidates.append(spelling)
    if numbered == "takes" and len(candidates) > 2 and len(set(candidates[-1].values())) == 1:
        candidates.pop()
    chosen = candidates[-2:][0] if numbered == "classes" else candidates[-1]
    guessed = [file for file in files if not file.given_class]
    if numbered != "classes":
        _refuse_a_class_for_each_file([chosen[file.class_name] for file in guessed], one_sample_each)
    if not numbered and len(candidates) > 1 and (len(candidates) > 2 or not _are_takes(chosen, guessed)):
        raise _takes_or_classes(*candidates[-2:])
    return [file.given_class or chosen[file.class_name] for file in files]


def without_lone_folder(files: Sequence[DataFile], known: Sequence[str] = ()) -> Sequence[DataFile]:
    """A folder that holds every file, as Samples/lime.csv and Samples/plum.csv, tells no classes apart."""
    if len({file.given_class for file in files}) > 1 or files[0].is_listed:
        return files
    by_name = [replace(file, given_class=None) for file in files]
    if not known:
        return by_name if names_differ(files) else files
    are_known = (names.find(name, known) is not None for name in classes_among(by_name, known, None))
    return by_name if names.find(files[0].class_name, known) is None and any(are_known) else files


def classes_among(files: Sequence[DataFile], known: Sequence[str], numbered: str | None) -> list[str]:
    """For a model: as much of each name as makes one of its classes, or a new class like them."""
    keeps_numbers = numbered == "classes" or (
        not numbered and any(_without_a_number(name) != name for name in known)
    )
    classes = []
    for file in files:
        forms = [file.class_name]
        while not file.given_class and (short := _without_a_number(forms[-1])) != forms[-1]:
            forms.append(short)
        new = forms[max(len(forms) - 2, 0)] if keeps_numbers else forms[-1]
        classes.append(next((form for form in forms if names.find(form, known) is not None), new))
    return classes


def _refuse_a_class_for_each_file(classes: Sequence[str], one_sample_each: bool) -> None:
    """A class may have one long recording, but not one sample, nor a name like frame_3_label_1 or 7f0df8."""
    sizes = Counter(classes)
    lone = [
        name for name in sizes if sizes[name] == 1 and (one_sample_each or len(_NUMBER.findall(name)) > 1)
    ]
    if len(lone) > max(_MOST_LONE_FILES, len(sizes) / 2):
        raise ChipfitError(
            f"By their names, {len(classes):,} files would be {len(sizes):,} classes, most with one file "
            f"({listing(lone, 3)}). {ADVICE}"
        )


def _without_a_number(name: str) -> str:
    short = _LAST_NUMBER.sub("", name) if _LAST_NUMBER.search(name) else _FIRST_NUMBER.sub("", name)
    return short if short and not _NUMBER.fullmatch(name) else name


def _are_takes(spelling: Spelling, files: Sequence[DataFile]) -> bool:
    """Whether the numbers that `spelling` leaves out can only be counting the files of each class."""
    # A first number that comes twice in a class counts nothing: in 7_cam_1 and 7_cam_2 it may be the class.
    firsts = Counter[tuple[object, ...]]()
    for file in files:
        first, name = _FIRST_NUMBER.match(file.class_name), spelling[file.class_name]
        if first and not _FIRST_NUMBER.match(f"{name}_"):
            firsts[first[0], name, file.path.parent] += 1
    if max(firsts.values(), default=0) > 1:
        return False
    # Speed_1 and Speed_2 beside a plain Off may be three classes, and so may round numbers.
    families = defaultdict(list)
    for name, short in spelling.items():
        families[short].append(name)
    merged = [members for short, members in families.items() if len(members) > 1 and short not in members]
    if merged and all(re.search(r"(?<!\d)\d{0,3}[05]$", name) for members in merged for name in members):
        return False
    return len(merged) != 1 or len(families) > sum(name == short for name, short in spelling.items()) + 1


def _takes_or_classes(longer: Spelling, shorter: Spelling) -> ChipfitError:
    families = defaultdict(dict)
    for name, short in shorter.items():
        families[short][longer[name]] = None
    short, members = max(families.items(), key=lambda family: len(family[1]))
    return ChipfitError(
        f"By the files' names, {listing(list(members), 4)} may be takes of {show(short)} or classes of their "
        f"own. Pass --numbered takes or --numbered classes. {ADVICE}"
    )

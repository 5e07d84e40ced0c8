"""Classes from the names of files, in which a number may count takes or tell classes apart."""

import re
from collections import defaultdict
from collections.abc import Sequence

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import names
from chipfit_host.readers.columns.files import DataFile
from chipfit_host.readers.text import listing, show

_COUNTED = f"{names.TAKE}|{names.SUBJECT}"
_LAST_NUMBER = re.compile(rf"(?:[ _-]+(?:{_COUNTED}|[a-z](?=\d)))?[ _.#-]*\(?(?<!\d)\d+\)?$", re.I)
_FIRST_NUMBER = re.compile(rf"^(?:{_COUNTED}|[sp])?[ _-]?\d+[ _-]+", re.I)
_DECIMAL = re.compile(r"\d+\.\d+")


def classes_of(files: Sequence[DataFile], numbered: str | None) -> list[str] | None:
    """None if the names only count the files, as take1.csv and take2.csv do."""
    spelling = {file.class_name: file.class_name for file in files if not file.is_filed}
    filed = {file.class_name for file in files if file.is_filed}
    if not filed and numbered != "classes" and all(map(names.is_take, spelling)):
        return None
    # Each reading of the names has fewer classes than the one before, but at least two.
    readings = [spelling]
    while spelling != (spelling := {name: _shorter(short) for name, short in spelling.items()}):
        least = 1 if numbered == "takes" else 2
        if least <= len(filed.union(spelling.values())) < len(filed.union(readings[-1].values())):
            readings.append(spelling)
    if numbered == "takes" and len(readings) > 2 and len(set(readings[-1].values())) == 1:
        readings.pop()
    if not numbered and (len(readings) > 2 or (len(readings) == 2 and not _are_takes(readings[1]))):
        raise _in_doubt(*readings[-2:])
    chosen = readings[-2:][0] if numbered == "classes" else readings[-1]
    return [_checked(file, file.class_name if file.is_filed else chosen[file.class_name]) for file in files]


def classes_among(files: Sequence[DataFile], known: Sequence[str], numbered: str | None) -> list[str]:
    """For a model: as much of each name as makes one of its classes, or a new class like them."""
    keeps_numbers = numbered == "classes" or (not numbered and any(_shorter(name) != name for name in known))
    classes = []
    for file in files:
        forms = [file.class_name]
        while not file.is_filed and (short := _shorter(forms[-1])) != forms[-1]:
            forms.append(short)
        new = forms[max(len(forms) - 2, 0)] if keeps_numbers else forms[-1]
        classes.append(
            _checked(file, next((form for form in forms if names.find(form, known) is not None), new))
        )
    return classes


def _shorter(name: str) -> str:
    short = _LAST_NUMBER.sub("", name) if _LAST_NUMBER.search(name) else _FIRST_NUMBER.sub("", name)
    return short if short and not _DECIMAL.fullmatch(name) else name


def _are_takes(spelling: dict[str, str]) -> bool:
    """Speed_1 and Speed_2 beside a plain Off may be three classes, and so may round numbers."""
    families = defaultdict(list)
    for name, short in spelling.items():
        families[short].append(name)
    merged = [members for short, members in families.items() if len(members) > 1 and short not in members]
    if merged and all(re.search(r"(?<!\d)\d{0,3}[05]$", name) for members in merged for name in members):
        return False
    return len(merged) != 1 or len(families) > sum(name == short for name, short in spelling.items()) + 1


def _in_doubt(longer: dict[str, str], shorter: dict[str, str]) -> ChipfitError:
    families = defaultdict(dict)
    for name, short in shorter.items():
        families[short][longer[name]] = None
    short, members = max(families.items(), key=lambda family: len(family[1]))
    return ChipfitError(
        f"By the files' names, {listing(list(members), 4)} may be takes of {show(short)} or classes of their "
        "own. Pass --numbered takes or --numbered classes, or give each class a folder."
    )


def _checked(file: DataFile, name: str) -> str:
    # Python holds the bytes of a name that it cannot decode as surrogates.
    if not name or any("\ud800" <= letter <= "\udfff" for letter in name):
        raise ChipfitError(f"The name {show(str(file.path))} gives no class in UTF-8. Rename the file.")
    return name

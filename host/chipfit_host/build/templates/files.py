"""A learning module's `save` and `load`. The library reads and writes the file; this knows what is in it."""

# pyright: reportPrivateUsage=false
from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import item_size
from chipfit.runtime.checks import class_names, refusal
from chipfit.runtime.operations import NOT_FINITE
from chipfit.storage.reading import Reader
from chipfit.storage.recovery import recover
from chipfit.storage.writing import Pieces, Replacing, Writer
from chipfit_host.build.templates.answers import (
    _CAN_GROW,
    _code,
    _linked,
    _n_added,
    classes,
    run,
)
from chipfit_host.build.templates.learning import (
    _ARRAYS,
    _SPARE_CLASSES,
    _forget_programs,
    _region,
    _run,
    _state,
)

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO

    Pairs = list[tuple[Pieces, "Extent"]]

# The numbers of programs. The first is given floats and their number, and refuses any that is not finite.
_CHECK = 0
_BEFORE_SAVING = 0
_CHUNK_BYTES = 512
_MISREADINGS = (ValueError, TypeError, LookupError, AttributeError)
_FOREIGN = "it holds another model than this module's"
# The fields that tell the model from others, for a function from numbers to arrays and the classes added.
_fields: "Callable[[Callable, int], dict]" = ...  # type: ignore
# If it was exported without some arrays: the fields that differed then, and those arrays' numbers.
_bare_fields: "Callable[[Callable], dict]" = ...  # type: ignore
_UNLEARNT: tuple[int, ...] = ()
# What they start as, unless that is zeros.
_first_bytes: dict[int, bytes] = {}
_notes: "Callable[[], dict]" = dict


class Extent:
    def __init__(self, source: list, typecode: str, count: int) -> None:
        self.typecode, self.count = typecode, count
        self.start, self.size = source[2].tell(), count * item_size(typecode)


def _pieces(values: array, typecode: str = "f") -> Pieces:
    return Pieces(typecode, len(values), (values,))


def _front(region: Pieces, count: int) -> Pieces:
    content = memoryview(region.pieces[0])  # type: ignore
    return Pieces(region.typecode, count, (content[: count * item_size(region.typecode)],))


def _more_fields() -> dict:
    """Those of a kind's that vary in size."""
    return {}


def _load_more(file: "BinaryIO", stored: dict) -> None:
    """Takes those and `_state` from a file, or raises an error and changes nothing."""


def save(path: str) -> None:
    if _BEFORE_SAVING:
        _run(_BEFORE_SAVING)
    fields, pairs = _fields(_region, _n_added()), []
    _pair(fields, fields, pairs)
    for own, _ in pairs:
        content = own.pieces[0]
        for at in range(0, len(content), _CHUNK_BYTES):
            _check(own, content[at : at + _CHUNK_BYTES])
    for more in (_notes(), _state, _more_fields(), {"classes": classes}):
        fields.update(more)
    with Replacing(path) as file:
        Writer(file).whole(fields)


def load(path: str) -> None:
    recover(path)
    with open(path, "rb") as file:
        try:
            _load(Reader(file, path))
        except _MISREADINGS as error:
            raise ValueError(
                f"cannot load {path}: {error if type(error) is ValueError else _FOREIGN}"
            ) from None


def _load(reader: Reader) -> None:
    stored, file, pairs = reader.fields(), reader.file, []
    names = stored["classes"]
    shipped = classes and classes[: len(classes) - _n_added()]
    if (names and names[: len(shipped)]) != shipped:
        raise ValueError(_FOREIGN)
    added = len(class_names(names, len(names))) - len(shipped) if names else 0
    if added > _SPARE_CLASSES:
        raise ValueError("it has more classes than this module has room for")
    table = _linked(_ARRAYS, added)
    region = lambda number: _region(number, table)  # noqa: E731
    fields = _fields(region, added)
    if _UNLEARNT:  # noqa: SIM102
        if is_bare := not (added or _has_form(stored, fields)):
            fields.update(_bare_fields(region))
    # A front end learns nothing, so its arrays must be the module's own.
    _pair(fields.pop("features"), stored["features"], pairs)
    _verify(file, pairs, True)
    pairs.clear()
    _pair(fields, stored, pairs)
    _verify(file, pairs)
    _load_more(file, stored)
    if _UNLEARNT:
        for number in _UNLEARNT if is_bare else ():  # pyright: ignore[reportPossiblyUnboundVariable]
            content = _region(number, table).pieces[0]  # type: ignore
            content[:] = _first_bytes.get(number) or bytes(len(content))
    _read(file, pairs)
    if _CAN_GROW:
        classes[:] = names
    _forget_programs()


def _has_form(stored: dict, fields: dict) -> bool:
    try:
        _pair(fields, stored, [])
    except _MISREADINGS:
        return False
    return True


def _pair(own: "Any", stored: "Any", pairs: "Pairs") -> None:
    """Finds each array's counterpart, and requires all else to be the same."""
    kind = type(own)
    if kind is dict or (kind is tuple and len(own) == len(stored)):
        for key in own if kind is dict else range(len(own)):
            _pair(own[key], stored.get(key) if kind is dict else stored[key], pairs)
    elif kind is Pieces and (own.typecode, own.count) == (stored.typecode, stored.count):
        pairs.append((own, stored))
    elif own != stored:
        raise ValueError(_FOREIGN)


def _verify(file: "BinaryIO", pairs: "Pairs", are_equal: bool = False) -> None:
    for own, extent in pairs:
        file.seek(extent.start)
        for at in range(0, extent.size, _CHUNK_BYTES):
            chunk = file.read(min(extent.size - at, _CHUNK_BYTES))
            _check(own, chunk)
            if are_equal and chunk != own.pieces[0][at : at + _CHUNK_BYTES]:  # type: ignore
                raise ValueError(_FOREIGN)


def _check(own: Pieces, chunk: bytes) -> None:
    if own.typecode == "f" and run(_code(_CHECK), array("f", chunk), len(chunk) >> 2):
        raise refusal(NOT_FINITE)


def _read(file: "BinaryIO", pairs: "Pairs") -> None:
    for own, extent in pairs:
        file.seek(extent.start)
        file.readinto(own.pieces[0])  # type: ignore

"""Tells a learning module's `save` and `load`, in templates/files.py, what its model's file holds."""

import struct
from array import array
from collections.abc import Iterator, Mapping

from chipfit.model import Model
from chipfit.runtime.checks import NOTES
from chipfit.storage.writing import OPTIONAL_NOTES
from chipfit_host.build.linking import Values, offset_in_owner, owner_of
from chipfit_host.build.standalone import Source

# The fields that a module's Python keeps, since they change and are no arrays.
_CHANGING = ("stage", "refined", "left_out", "taught", "waiting")
# Those that it writes, and does not compare: models that differ only in these have the same form.
_INCIDENTAL = ("seed", "unnamed")
_Identity = tuple[int, int, int]
_Regions = Mapping[_Identity, str]
"""For each array, the expression by which a module finds it."""


def form_of(model: Model) -> dict:
    """The fields that tell it from other models, with the arrays that it learns into."""
    apart = ("classes", *_CHANGING, *_INCIDENTAL)
    return {name: x for name, x in model.to_fields().items() if name not in apart}


def arrays_in(value: object) -> Iterator[Values]:
    if isinstance(value, Values):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def file_facts(model: Model, forms: list[dict], exported: dict) -> dict[str, object]:
    """There is a form for each number of added classes. The `exported` fields are those that it came with."""
    notes = {name: getattr(model, name) for name in NOTES}
    # A note that a file of the same model may have gained since is written, but not compared.
    firm = {name: x for name, x in notes.items() if x is not None and name != "reading"}
    loose = {name: x for name, x in notes.items() if name not in firm}
    loose = {name: x for name, x in loose.items() if x is not None or name not in OPTIONAL_NOTES}
    loose |= {name: exported[name] for name in _INCIDENTAL if name in exported}
    changing = {name: exported[name] for name in _CHANGING if name in exported}
    waiting = [
        f"(array('f', {row.tobytes()!r}), {rest[0]}, {rest[1]})" for row, *rest in changing.pop("waiting", ())
    ]
    regions = {_identity(x): f"region({number})" for number, x in enumerate(arrays_in(forms[0]))}
    return _bare_facts(forms[0], exported, regions) | {
        "_fields": Source(f"lambda region, added: {_expression([x | firm for x in forms], regions)}"),
        "_notes": Source(f"lambda: {_expression([loose], {})}"),
        "_state": Source(_expression([changing], {})),
        "_waiting": Source(f"[{', '.join(waiting)}]"),
    }


def _bare_facts(form: dict, exported: dict, regions: _Regions) -> dict[str, object]:
    """A model may come without what learning adds, such as a decliner, or with arrays that are too short."""
    shorter = {_identity(form[name]): x for name, x in exported.items() if isinstance(x, Values)}
    fronts = {_identity(x): f"_front({regions[longer]}, {len(x)})" for longer, x in shorter.items()}
    regions = {**fronts, **regions}
    bare = {
        name: exported.get(name)
        for name, x in form.items()
        if _expression([x], regions) != _expression([exported.get(name)], regions)
    }
    held = set(map(_identity, arrays_in(exported)))
    lacking = {number: x for number, x in enumerate(arrays_in(form)) if _identity(x) not in held}
    return {
        "_bare_fields": Source(f"lambda region: {_expression([bare], regions)}"),
        "_UNLEARNT": tuple(lacking),
        "_first_bytes": {
            at: x.tobytes() for at, x in lacking.items() if any(x) and _identity(x) not in shorter
        },
    }


def _expression(forms: list, regions: _Regions) -> str:
    """For a value as it is with each number of added classes. An array that is no region is spelt out."""
    match first := forms[0]:
        case array() | memoryview() if regions:
            return regions[_identity(first)]
        case array():
            return f"_pieces(array({first.typecode!r}, {first.tobytes()!r}), {first.typecode!r})"
        case dict():
            items = [f"{key!r}: {_expression([x[key] for x in forms], regions)}" for key in first]
            return "{" + ", ".join(items) + "}"
        case list() | tuple():
            return "(" + "".join(_expression(list(x), regions) + "," for x in zip(*forms, strict=True)) + ")"
        case float():
            # A board would round its digits in its own way.
            return f"array('f', {struct.pack('<f', first)!r})[0]"
    return repr(first) if len(set(forms)) == 1 else f"{tuple(forms)}[added]"


def _identity(x: Values) -> _Identity:
    return id(owner_of(x)), offset_in_owner(x), len(x)

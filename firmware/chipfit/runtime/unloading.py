"""Gives back the RAM of code that has done its work. Stock firmware cannot run bytecode from flash.

The build gives `provides` to the units that only set a job up, and `stays` to those that another holds.
"""

from chipfit import HAS_SMALL_HEAP, TYPE_CHECKING, provided
from chipfit.archive import close_archives, modules

if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

# Each unit's place, with what it was unloaded after. Code that a program has come back for is worth its RAM.
_unloaded: list[tuple[int, str]] = []


def unload_setup(after: str) -> None:
    """On a small heap, and only the first time `after` such a job. It loads again when it is next called."""
    if HAS_SMALL_HEAP:
        places = [place for place in _temporary_places() if (place, after) not in _unloaded]
        _unloaded.extend([(place, after) for place in places])
        unload([modules.get(place) for place in places])


def unload_all_setup(but: "Sequence[ModuleType]" = ()) -> None:
    """For when memory is short."""
    unload([modules.get(place) for place in _temporary_places() if modules.get(place) not in but])


def _temporary_places() -> list[int]:
    return [
        key
        for key, unit in list(modules.items())
        if type(key) is int and hasattr(unit, "provides") and not hasattr(unit, "stays")
    ]


def unload(units: "Sequence[ModuleType | None]") -> None:
    """A function that is running carries on. The pages of any unit that goes must go with it."""
    for unit in units:
        for number, _, owner, name, stand_in in getattr(unit, "provides", ()):
            provided.pop(number, None)
            if owner:
                setattr(owner, name, stand_in)
    for key, unit in list(modules.items()):
        if unit in units:
            modules.pop(key, None)
    close_archives()

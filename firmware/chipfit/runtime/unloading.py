"""Gives back the RAM of code that has done its work. Stock firmware cannot run bytecode from flash.

The build gives `provides` to the units that only set a job up, and `stays` to those that another holds.
"""

from chipfit import HAS_SMALL_HEAP, TYPE_CHECKING, provided
from chipfit.archive import close_archives, modules

if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

# Their places in the archives. Code that a program has come back for is worth its RAM.
_unloaded: list[int] = []


def unload_setup(is_short: bool = False, but: "Sequence[ModuleType]" = ()) -> None:
    """On a small heap, or if memory `is_short`. What is unloaded loads again when it is next called."""
    if not (is_short or HAS_SMALL_HEAP):
        return
    units = []
    for place in [key for key in modules if type(key) is int and (is_short or key not in _unloaded)]:
        unit = modules.get(place)
        if hasattr(unit, "provides") and not hasattr(unit, "stays") and unit not in but:
            units.append(unit)
            if not is_short:
                _unloaded.append(place)
    unload(units)
    close_archives()


def unload(units: "list[ModuleType]") -> None:
    """A function that is running carries on. The pages of any unit that goes must go with it."""
    for unit in units:
        for number, _, owner, name, stand_in in getattr(unit, "provides", ()):
            provided.pop(number, None)
            if owner:
                setattr(owner, name, stand_in)
    for key in [key for key in modules if modules[key] in units]:
        del modules[key]

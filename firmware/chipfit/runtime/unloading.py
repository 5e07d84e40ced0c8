"""Gives back the RAM of code that has done its work. Stock firmware cannot run bytecode from flash.

The build gives `provides` to the units that only set a job up, and `stays` to those that another holds.
"""

from chipfit import HAS_SMALL_HEAP, TYPE_CHECKING, provided
from chipfit.archive import modules

if TYPE_CHECKING:
    from types import ModuleType

# Code that a program keeps coming back for is worth its RAM.
_MOST_UNLOADS = 2
_unloads: dict[int, int] = {}


def unload_setup(is_short: bool = False) -> None:
    """On a small heap, or if memory `is_short`. What is unloaded loads again when it is next called."""
    units = []
    for place, unit in modules.items() if is_short or HAS_SMALL_HEAP else ():
        if isinstance(place, int) and hasattr(unit, "provides") and not hasattr(unit, "stays"):
            count = _unloads.get(place, 0)
            if is_short or count < _MOST_UNLOADS:
                _unloads[place] = count + (not is_short)
                units.append(unit)
    unload(units)


def unload(units: "list[ModuleType]") -> None:
    """A function that is running carries on. The pages of any unit that goes must go with it."""
    for unit in units:
        for number, _, owner, name, stand_in in getattr(unit, "provides", ()):
            provided.pop(number, None)
            if owner:
                setattr(owner, name, stand_in)
    for key in [key for key in modules if modules[key] in units]:
        del modules[key]

"""Tells a model's design from what it has learnt, so that the console can make it again and know it again."""

from array import array
from binascii import crc32

from chipfit import TYPE_CHECKING
from chipfit.kinds import kind_names
from chipfit.runtime.checks import NOTES

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd

# Made where nothing else is asked for. It also holds the front end and the notes until a search has chosen.
DEFAULT_RECIPE: tuple[str, dict] = ("sefr", {})
# The notes that say how readings are cut into windows.
CUTTING = ("rate_hz", "hop", "trigger", "trigger_db")


def recipe_of(model: "Model") -> tuple[str, dict]:
    """The default takes the place of a kind that cannot be trained."""
    return model.recipe() if model.recipe()[0] in kind_names() else DEFAULT_RECIPE


def is_blank(model: "Model") -> bool:
    return not (model.is_trained() or model.decliner)


def known_classes(model: "Model") -> list[str]:
    """Those that it was given or has learnt, without the outputs that still wait for a name."""
    if model.naming.is_open and not model.is_trained():
        return []
    return [name for place, name in enumerate(model.classes or ()) if name != f"class {place}"]


def unfitted(features: "FrontEnd | None") -> "FrontEnd | None":
    """The same front end, without anything that it has learnt from samples."""
    return type(features)(*features.settings) if features and type(features).needs_fitting else features


def fill_notes(model: "Model", other: "Model") -> None:
    for name in NOTES:
        setattr(model, name, getattr(model, name) or getattr(other, name))


def front_end_design(features: "FrontEnd | None") -> str | None:
    """A word that stays the same as a front end is fitted. One without settings is known by its arrays."""
    if not features:
        return None
    return "-".join(
        [str(x) for x in (features.kind,) + (features.settings or (_checksum(features.stored()),))]
    )


def design(model: "Model") -> tuple:
    """What stays the same as a model learns and gains classes."""
    layers = [type(layer).__name__ for layer in getattr(model, "layers", ())]
    return model.kind, model.recipe()[1].get("hidden"), layers, front_end_design(model.features)


def fingerprints(model: "Model") -> list[str]:
    """Of what it has learnt. Sample folders hold the first; or for a network of 0.1.0, the second."""
    stored = model.stored()
    starts = [_checksum(stored.get("statistics"))]
    if model.decliner and model.decliner.checksum and not starts[0]:
        starts.append(model.decliner.checksum)
    learnt = ()
    if model.is_trained():
        has_weights = (model.learns_by_sample or model.learns_by_epoch) and hasattr(model, "get_weights")
        learnt = model.get_weights() if has_weights else stored  # type: ignore
    return [f"{_checksum(learnt, start):x}" for start in starts]


def _checksum(value: object, total: int = 0) -> int:
    """Of all the arrays in a model's fields."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    for item in value if isinstance(value, (list, tuple)) else ():
        total = _checksum(item, total)
    return crc32(value, total) if isinstance(value, (array, memoryview)) else total

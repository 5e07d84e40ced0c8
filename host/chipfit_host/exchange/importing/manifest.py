"""The JSON file that comes with a microWakeWord model."""

import json
from pathlib import Path, PurePosixPath

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.limits import check_count
from chipfit_host.exchange.importing.sound import Sound

_MOST_BYTES = 1 << 16
# The first version has no field for it.
_FIRST_STEP_MS = 20


def is_manifest(source: Path) -> bool:
    return source.suffix.lower() == ".json"


def read_manifest(
    source: Path, sound: Sound | None, classes: list[str] | None
) -> tuple[Path, Sound, list[str]]:
    """Its model's file, how that listens, and its classes unless they are given."""
    if sound:
        raise ChipfitError("a manifest says itself how its model listens. Leave out --sound.")
    check_count("bytes", source.stat().st_size, _MOST_BYTES)
    try:
        fields = json.loads(source.read_bytes())
    except ValueError as error:
        raise ChipfitError(f"it is not JSON: {error}.") from None
    if not isinstance(fields, dict) or not isinstance(micro := fields.get("micro"), dict):
        raise ChipfitError("the only JSON that chipfit imports is the manifest of a microWakeWord model.")
    version = _field(fields, "version", int, 1, 2)
    # It may be a web address, which is never opened.
    name = str(fields.get("model"))
    model = source.parent / (PurePosixPath(name).name if "://" in name else name)
    if not model.is_file():
        raise ChipfitError(f"its model is {name!r:.200}. Put that file at {model}.")
    if not isinstance(wake_word := fields.get("wake_word"), str) or not wake_word.strip():
        raise ChipfitError("it names no wake_word.")
    limit = _field(micro, "probability_cutoff", float, 0, 1)
    smoothing = _field(
        micro, "sliding_window_size" if version > 1 else "sliding_window_average_size", int, 1, 1000
    )
    step_ms = _field(micro, "feature_step_size", float, 1, 30) if version > 1 else _FIRST_STEP_MS
    sound = Sound("micro", step_ms=step_ms, limit=limit, smoothing=int(smoothing))
    return model, sound, classes or ["background", wake_word]


def _field(fields: dict[str, object], name: str, kind: type[float], low: int, high: int) -> float:
    value = fields.get(name)
    if type(value) not in (int, kind) or not isinstance(value, int | float) or not low <= value <= high:
        number = "a whole number" if kind is int else "a number"
        raise ChipfitError(f"its {name} must be {number} from {low} to {high}, not {value!r:.40}.")
    return value

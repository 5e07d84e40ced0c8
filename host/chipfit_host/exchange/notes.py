"""What a model knows beyond its arithmetic. An ONNX file holds it as metadata, each value in JSON."""

import json
from typing import Any

import onnx

from chipfit_host.errors import ChipfitError

# Attributes of a model that go both ways as they are, and their types.
COPIED = {"columns": list, "target_columns": list, "hop": int, "trigger": int | float, "rate_hz": int | float}
_TYPES = COPIED | {"classes": list, "regression": bool, "squash": str, "features": bool}


def write_notes(file: onnx.ModelProto, model: Any) -> None:
    notes = {name: getattr(model, name) for name in (*COPIED, "squash")}
    if model.classes is not model.unnamed:
        notes |= {"classes": model.classes, "regression": not model.classes}
    if model.features:
        notes["features"] = True
    texts = {
        name: json.dumps(value, ensure_ascii=False) for name, value in notes.items() if value is not None
    }
    onnx.helper.set_model_props(file, texts)


def read_notes(file: onnx.ModelProto) -> dict[str, Any]:
    """Empty for a file of another producer, which may use the same keys in its own way."""
    notes = {}
    for entry in file.metadata_props if file.producer_name == "chipfit" else ():
        if entry.key in _TYPES:
            try:
                notes[entry.key] = json.loads(entry.value)
            except ValueError:
                notes[entry.key] = None
            if not isinstance(notes[entry.key], _TYPES[entry.key]):
                raise ChipfitError(f"its metadata has a bad value for {entry.key}: {entry.value[:60]!r}.")
    return notes

"""What a model knows beyond its arithmetic. An ONNX file holds it as metadata, each value in JSON."""

import json
from typing import Any

import onnx

from chipfit.model import Model
from chipfit.network.backbone import Backbone
from chipfit_host.exchange.internals import NOTES, checked_note

_ACTIVATIONS = ("softmax", "sigmoid", "")


def write_notes(file: onnx.ModelProto, model: Model) -> None:
    notes = {name: getattr(model, name) for name in NOTES} | {"squash": model.output_activation}
    features = model.features
    while isinstance(features, Backbone):
        features = features.network.features
    notes["front_end"] = features and features.stored()
    if model.channels_last:
        notes["channels_last"] = True
    notes["grid"] = getattr(model, "grid", None)
    if not model.naming.is_open:
        notes |= {"classes": model.classes, "regression": not model.classes}
    texts = {
        name: json.dumps(value, ensure_ascii=False, default=list)
        for name, value in notes.items()
        if value is not None
    }
    onnx.helper.set_model_props(file, texts)


def read_notes(file: onnx.ModelProto) -> dict[str, Any]:
    known = (*NOTES, "squash", "classes", "regression", "channels_last", "front_end", "grid")
    notes = {entry.key: json.loads(entry.value) for entry in file.metadata_props if entry.key in known}
    if notes.get("squash", "") not in _ACTIVATIONS:
        raise ValueError(f"squash: expected one of {_ACTIVATIONS}, got {notes['squash']!r}")
    return notes | {name: checked_note(name, notes.get(name)) for name in NOTES}

"""Samples and models to and from .cfit files. The firmware's own code does the reading and the writing."""

import math
import tempfile
from array import array
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeGuard

import chipfit
from chipfit.runtime.checks import SettingError
from chipfit_host.errors import ChipfitError
from chipfit_host.readers.abbreviations import abbreviated, checksum, expanded
from chipfit_host.readers.options import Medium, ModelInputs

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model
    from chipfit.storage.writing import Pieces
    from chipfit_host.readers import Samples

_EXACT_IN_FLOAT32 = 1 << 24
_MOST_GROUPS = 1 << 12
_MOST_NAMES_OF_READINGS, _MOST_NAMES = 32, 256
# What the note `reading` may hold: a field of ModelInputs, its type, and whether it is a list of that.
_REMEMBERED = {
    "medium": (str, False),
    "channels_last": (int, False),
    "pixels": (float, True),
    "crop": (int, False),
    "image_shape": (int, True),
    "sensors": (str, True),
    "label_from": (str, False),
    "missing": (str, True),
    "fills": (float, True),
    "horizon": (int, False),
    "forecast": (int, True),
    "columns_crc": (int, False),
    "split": (str, False),
}
_WINDOW_NOTES = ("hop", "trigger", "trigger_db", "rate_hz")


def signature_of(path: Path) -> bytes:
    if not path.is_file():  # a pipe can be read only once
        return b""
    with path.open("rb") as file:
        return file.read(4)


def is_cfit(path: Path) -> bool:
    return (path.suffix.lower() == ".cfit" and path.is_file()) or signature_of(path) == b"CFIT"


def load(path: Path) -> "Model | Dataset":
    try:
        return chipfit.load(str(path))
    except ValueError as error:
        if isinstance(error, SettingError) and error.setting == "layers":
            raise ChipfitError(
                f"{path} has a layer of your own, {error.lacking}, whose code is not in the file. "
                f"Only your program can open it, with cf.load(path, layers=[{error.lacking}])."
            ) from None
        raise ChipfitError(f"C{str(error)[1:]}.") from None


def is_dataset(stored: object) -> "TypeGuard[Dataset]":
    return isinstance(stored, chipfit.Dataset)


def load_model(path: Path) -> "Model":
    if not is_cfit(path):
        raise ChipfitError(f"{path} is not a model. `chipfit train DATA --out model.cfit` makes one.")
    if isinstance(model := load(path), chipfit.Dataset):
        raise ChipfitError(f"{path} holds data, not a model. `chipfit train` makes a model from it.")
    return model


def inputs_of(stored: "Model | Dataset") -> ModelInputs:
    if isinstance(stored, chipfit.Dataset):
        inputs = ModelInputs(tuple(stored.shape), n_targets=stored.n_targets)
    else:
        n_targets = 0 if stored.classes else stored.n_outputs
        inputs = ModelInputs(
            tuple(stored.input_shape),
            n_targets=n_targets,
            channels_last=stored.channels_last,
            as_takes=stored.kind == "spotter",
        )
    columns = stored.columns
    if columns and len(columns) < inputs.size and len(in_full := expanded(columns)) == inputs.size:
        columns = in_full
    notes = {name: getattr(stored, name) for name in _WINDOW_NOTES} | _remembered(stored.reading or {})
    inputs = replace(
        inputs, columns=columns, classes=stored.classes or None, target_columns=stored.target_columns, **notes
    )
    if len(inputs.image_shape) == 3 and inputs.shape == (math.prod(inputs.image_shape),):
        inputs = replace(inputs, shape=tuple(inputs.image_shape))
    fits = len(inputs.pixels or (0, 1)) == 2 and (inputs.fills is None or len(inputs.fills) in inputs.widths)
    if not fits or not all(0 <= at < inputs.channels for at in inputs.forecast) or (inputs.horizon or 0) < 0:
        raise ChipfitError("The file's note on how its data was read is damaged.")
    return inputs


def _remembered(note: dict) -> dict[str, object]:
    try:
        return {
            name: list(map(kind, note[name])) if is_list else kind(note[name])
            for name, (kind, is_list) in _REMEMBERED.items()
            if name in note
        }
    except (TypeError, ValueError):
        raise ChipfitError("The file's note on how its data was read is damaged.") from None


def encode(samples: "Samples", *, name_columns: bool = True) -> bytes:
    """Samples that are already in a model's order can spare a small heap the notes on how they were read."""
    from chipfit.data.packing import write
    from chipfit_host.readers.samples.holdout import split_samples

    if name_columns and not samples.is_split:
        samples = split_samples(samples, "none").training
    inputs = samples.model_inputs
    data = chipfit.Dataset.of(
        samples.shape, len(samples), classes=samples.classes or [], n_targets=inputs.n_targets
    )
    if (targets := samples.targets) is not None:
        data.answers = array("f", targets.tobytes())
    elif (labels := samples.label_indices) is not None:
        data.answers = array("H", labels.astype("H").tobytes())
    if samples.groups is not None:
        data.groups = array("H", (samples.groups % _MOST_GROUPS).astype("H").tobytes())
    notes = {name: getattr(inputs, name) for name in _WINDOW_NOTES}
    if inputs.pixels:
        # It tells a board that the images are scaled already.
        notes["reading"] = {"pixels": array("f", inputs.pixels)}
    for name, note in (notes | _notes(inputs) if name_columns else notes).items():
        setattr(data, name, note)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.cfit")
        try:
            write(data, *_packed(samples), str(path))
        except ValueError as error:
            raise ChipfitError(f"{samples.table.title} is beyond a .cfit file's limits: {error}.") from None
        return path.read_bytes()


def _notes(inputs: ModelInputs) -> dict[str, object]:
    """Names take a board's heap, so a signal's readings do not get one each."""
    columns, is_signal = inputs.columns, len(inputs.shape) > 1
    if columns and len(columns) == inputs.size > (_MOST_NAMES_OF_READINGS if is_signal else _MOST_NAMES):
        columns = abbreviated(columns)
        if is_signal and len(columns) > max(_MOST_NAMES_OF_READINGS, inputs.channels):
            columns, inputs = None, replace(inputs, columns_crc=checksum(inputs.columns or ()))
    image_shape = inputs.shape if inputs.medium == Medium.IMAGES else ()
    inputs = replace(
        inputs, channels_last=inputs.channels_last and len(inputs.shape) == 3, image_shape=image_shape
    )
    reading: dict[str, object] = {}
    for name, (kind, is_list) in _REMEMBERED.items():
        if (value := getattr(inputs, name)) and value != getattr(ModelInputs(()), name):
            reading[name] = array("f", value) if kind is float else list(value) if is_list else kind(value)
    return {"columns": columns, "target_columns": inputs.target_columns or None, "reading": reading or None}


def _packed(samples: "Samples") -> "tuple[Pieces, int]":
    """A Dataset's stored values and their offset, which its own code would take seconds to reach here."""
    from chipfit.data.packing import type_for
    from chipfit.storage.writing import Pieces

    lowest, highest, typecode, offset = _EXACT_IN_FLOAT32, -_EXACT_IN_FLOAT32, "f", 0
    for block in samples.blocks():
        if abs(block).max() >= _EXACT_IN_FLOAT32 or (block != block.round()).any():
            break
        lowest, highest = min(lowest, int(block.min())), max(highest, int(block.max()))
    else:
        typecode, offset = type_for(lowest, highest)
    pieces = (array(typecode, (block - offset).astype(typecode).tobytes()) for block in samples.blocks())
    return Pieces(typecode, len(samples) * samples.model_inputs.size, pieces), offset

"""Writes a dataset to a .cfit file."""

from array import array

from chipfit.data import packing
from chipfit.data.dataset import Dataset
from chipfit.runtime.checks import MOST_CLASSES, class_names, whole
from chipfit.storage import writing as saving
from chipfit.storage.reading import load

_STORED_FORM = ("values", "typecode", "offset", "extent", "answers", "groups")


def save(data: Dataset, path: str) -> None:
    data.counts()
    typecode, offset = packing.narrowest(data)
    count = len(data) * data.n_features
    is_as_stored = typecode == data.typecode != "f" and data.values is not None and len(data.values) == count
    values = (
        data.values
        if is_as_stored
        else saving.Pieces(typecode, count, packing.packed_rows(data, typecode, offset))
    )
    assert values is not None
    write(data, values, offset, path)
    if data.values is None and data.extent and not data.extent.is_unchanged():
        # It was streamed from the file that it has just replaced.
        saved = load(path)
        data.hold(data.shape, len(data), **{x: getattr(saved, x) for x in _STORED_FORM})


def write(data: Dataset, values: "array | saving.Pieces", offset: int, path: str) -> None:
    """With values that are checked and packed already."""
    classes = class_names(data.classes, whole("classes", len(data.classes), 0, MOST_CLASSES))
    fields = {"kind": "dataset", "shape": data.shape, "rows": len(data), "offset": offset, "values": values}
    fields.update(packing.own_rows(data), n_targets=data.n_targets, classes=classes)
    saving.save(data, fields, path)

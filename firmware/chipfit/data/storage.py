"""Opens the dataset in a .cfit file."""

import gc

from chipfit.data.dataset import Dataset
from chipfit.memory import item_size
from chipfit.runtime.checks import MOST_CLASSES, class_names, expect, size_of, whole

# So little is read without asking how much is free, which takes a collection.
_SMALL_BYTES = 8192


def restore(stored: dict) -> Dataset:
    shape, rows = tuple(stored["shape"]), whole("rows", stored["rows"], 0)
    n_targets, extent = whole("n_targets", stored["n_targets"], 0, MOST_CLASSES), stored["values"]
    is_known = len(shape) < 4 and (shape or not rows) and extent.typecode in "fHB"
    expect(is_known, "shape", "that of samples", shape)
    extent.check(rows * size_of(shape), extent.typecode)
    classes = class_names(stored["classes"], whole("classes", len(stored["classes"]), 0, MOST_CLASSES))
    data = Dataset.of(shape, rows, classes=classes, n_targets=n_targets, extent=extent)
    data.typecode, data.offset = extent.typecode, whole("offset", stored["offset"], -1 << 24)
    if n_targets or stored["answers"]:
        data.answers = stored["answers"].read(rows * (n_targets or 1), "f" if n_targets else "H")
    if stored.get("groups"):
        data.groups = stored["groups"].read(rows, "H")
    data.counts()
    size = extent.count * item_size(extent.typecode)
    if size > _SMALL_BYTES and hasattr(gc, "mem_free"):
        gc.collect()
        # Only a small part of the heap, since the code and the model that will use it are yet to come.
        if size > gc.mem_free() // 4:
            return data
    try:
        data.values = extent.read(extent.count, extent.typecode)
    except MemoryError:
        pass
    return data

"""Gives a dataset of pixels of 0 to 255 to an image model that takes another range."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.runtime.program import Given, load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.runtime.pixels import Scaling

_kernels = load_kernels("data.pixel_kernels")


def record_gathering(y: object, picked: array, rows: object, width: int, scaling: "Scaling") -> tuple:
    """As `Dataset.gathering`."""
    return (_kernels.gather, Given("*"), y, picked, rows, width) + scaling


def holds_pixels(data: "Dataset", white: float) -> bool:
    """Whether a dataset's values are pixels of 0 to 255, and not those that a model with this white takes."""
    note = data.reading or {}
    if "pixels" in note or data.typecode == "H":
        return False
    if note.get("bytes") or note.get("medium") == "images":
        return True
    # A file from before the note `bytes` holds them as whole numbers that lie beyond the model's range.
    return data.typecode == "B" and data.offset >= 0 and any(max(x) > white + 1 for x, _ in data.samples())

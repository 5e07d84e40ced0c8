"""Fetches rows from a dataset of pixels of 0 to 255, as pixel * step + black."""

from chipfit.kernels.common import _BYTES
from chipfit.kernels.language import Bytes, Floats, Ints, Numbers, view
from chipfit.runtime.operations import WRONG_ARGUMENT


def gather(
    x: Numbers, size: int, typecode: int, y: Floats, picked: Ints, rows: int, width: int,
    step: float, black: float,
) -> int | None:  # fmt: skip
    """The dataset stores them as bytes or as floats."""
    at = 0
    for i in range(rows):
        if picked[i] >= size // width:
            return WRONG_ARGUMENT
        source = picked[i] * width
        for _ in range(width):
            if typecode == _BYTES:
                y[at] = float(view(x, Bytes)[source]) * step + black
            else:
                y[at] = view(x, Floats)[source] * step + black
            source += 1
            at += 1

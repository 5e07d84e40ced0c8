"""Turns pixels of 0 to 255 into the values that an image model takes: pixel * step + black."""

from chipfit.kernels.common import _BYTES, load_floats, not_finite
from chipfit.kernels.language import Bytes, Floats, Ints, Numbers, each, view
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def take_block(
    x: Numbers, size: int, typecode: int, y: Floats, count: int, step: float, black: float
) -> int | None:
    """As that of converting.py, but it scales bytes. Other types hold the model's own values already."""
    if size != count:
        return WRONG_ARGUMENT
    load_floats(y, x, typecode, 0, count)
    if typecode == _BYTES:
        for i in each(count):
            y[i] = y[i] * step + black
    elif not_finite(y, count) != 0.0:
        return NOT_FINITE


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

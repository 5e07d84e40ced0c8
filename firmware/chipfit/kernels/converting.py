"""Turns a block of any type into floats."""

from chipfit.kernels.common import load_floats, not_finite
from chipfit.kernels.language import Floats, Numbers
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def take_block(x: Numbers, size: int, typecode: int, y: Floats, count: int) -> int | None:
    if size != count:
        return WRONG_ARGUMENT
    load_floats(y, x, typecode, 0, count)
    if not_finite(y, count) != 0.0:
        return NOT_FINITE

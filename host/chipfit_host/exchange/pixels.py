"""What an image network takes for black and for white. Few files settle it, and it is never guessed."""

from array import array

import numpy as np

import chipfit as cf
from chipfit.int8.layers import Quantize
from chipfit.model import Model
from chipfit.network.model import Sequential
from chipfit_host.exchange.internals import Plan, Tracer, set_values, values_of

Span = tuple[float, float]
BYTES = (0.0, 255.0)
_USUAL = (BYTES, (0.0, 1.0), (-1.0, 1.0), (-128.0, 127.0))
# As a share of the range. An int8 grid's ends are those of the images that it was calibrated on.
_TOLERANCE = 0.02


def is_image_shape(model: Model) -> bool:
    shape = model.input_shape
    return len(shape) == 3 and shape[-1 if model.channels_last else 0] in (1, 3)


def stated_range(model: cf.Sequential, plan: Plan) -> Span | None:
    """What the file settles: by the ends of an int8 input, or by scaling bytes in its first layer."""
    first, *rest = model.layers
    grid = plan.input_grid
    if isinstance(first, cf.ChannelsFirst) and rest:
        first, grid = rest[0], plan.grids.get(first)
    if grid:
        ends = grid[0] * (np.array([-128, 127]) - grid[1])
        near = (span for span in _USUAL if np.abs(ends - span).max() < _TOLERANCE * (span[1] - span[0]))
        return next(near, None)
    if isinstance(first, cf.Standardize):
        means, factors = values_of(first)
        ends = (np.array(BYTES)[:, None] - means) * factors
        if any(np.allclose(ends.T, span, rtol=0, atol=_TOLERANCE) for span in ((0, 1), (-1, 1))):
            return BYTES
    return None


def take_bytes(model: Sequential) -> None:
    """Changes a network to take pixels of 0 to 255, as cameras give them and datasets hold them."""
    reading = model.reading or {}
    black, white = reading.get("pixels") or BYTES
    if (black, white) == BYTES:
        return
    step, first = (white - black) / 255, model.layers[0]
    if isinstance(first, Quantize):
        means, factors = np.array(first.arrays)
        first.arrays = tuple(array("f", x) for x in ((means - black) / step, factors * step))
    else:
        scaling = cf.Standardize()
        Tracer(model.shape).through(scaling)
        set_values(scaling, [np.full(model.shape[0], x) for x in (-black / step, step)])
        model.set_layers((scaling, *model.layers))
    model.forget_programs()
    model.reading = reading | {"pixels": list(BYTES)}

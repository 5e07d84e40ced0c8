"""What an image network takes for black and for white. No file format records it."""

from array import array

import numpy as np

import chipfit as cf
from chipfit.int8.layers import Quantize
from chipfit_host.exchange.internals import Plan, Tracer, set_values, values_of

Span = tuple[float, float]
BYTES = (0.0, 255.0)
_FRACTIONS = (0.0, 1.0)
# The last is what ImageNet's mean and deviation give.
_USUAL = (BYTES, _FRACTIONS, (-1.0, 1.0), (-128.0, 127.0), (-2.0, 2.4))
_COLOURS = (1, 3)
# A filter of a network for fractions passes about all of its input on, and one for bytes a hundredth.
_GAIN_BETWEEN = 0.1


def guess_range(model: cf.Sequential, plan: Plan) -> Span | None:
    """From the range of an int8 input; or else from how much the first filters amplify."""
    shape = model.input_shape
    if len(shape) != 3 or shape[-1 if model.channels_last else 0] not in _COLOURS:
        return None
    first = model.layers[0]
    if grid := plan.input_grid or (isinstance(first, cf.ChannelsFirst) and plan.grids.get(first)):
        ends = grid[0] * (np.array([-128, 127]) - grid[1])
        near = [span for span in _USUAL if np.abs(ends - span).max() < 0.1 * (span[1] - span[0])]
        return near[0] if near else None
    return BYTES if _first_gain(model) < _GAIN_BETWEEN else _FRACTIONS


def _first_gain(model: cf.Sequential) -> float:
    """Up to the first activation."""
    gain = 1.0
    for layer in model.layers:
        if isinstance(layer, cf.Standardize):
            gain *= np.median(np.abs(values_of(layer)[1]))
        elif isinstance(layer, cf.BatchNorm1D):
            factors, _, _, variances = values_of(layer)
            gain *= np.median(np.abs(factors) / np.sqrt(variances + layer.settings[1]))
        elif isinstance(layer, cf.Conv2D | cf.DepthwiseConv2D | cf.Dense):
            weights = values_of(layer)[0]
            gain *= np.median(np.linalg.norm(weights.reshape(len(weights), -1), axis=1))
        elif not isinstance(layer, cf.ChannelsFirst | cf.Reshape | cf.Flatten):
            break
    return float(gain)


def take_bytes(model: cf.Sequential) -> None:
    """Changes a network to take pixels of 0 to 255, as cameras give them and datasets hold them."""
    reading = model.reading or {}
    black, white = reading.get("pixels", BYTES)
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

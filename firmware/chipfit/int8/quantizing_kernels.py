"""From real values to the signed bytes of an int8 network."""

from chipfit.kernels.common import _BYTES, _FLOATS, not_finite
from chipfit.kernels.language import Bytes, Floats, Numbers, SignedBytes, each, int32, view
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def quantize(
    x: Numbers, size: int, typecode: int, y: SignedBytes, means: Floats, factors: Floats,
    channels: int, places: int, channel_step: int, step: int, zero: float,
) -> int | None:  # fmt: skip
    """y = (x - mean) * factor + zero, by channel, with channels last. x has floats or bytes, by its steps."""

    def by_channel(values: Numbers) -> None:
        for channel in range(channels):
            mean = means[channel]
            factor = factors[channel]
            source = channel * channel_step
            at = channel
            for _ in each(places):
                y[at] = _signed_byte((float(values[source]) - mean) * factor + zero)
                source += step
                at += channels

    if size != int32(channels * places):
        return WRONG_ARGUMENT
    if typecode == _BYTES:
        by_channel(view(x, Bytes))
        return
    if typecode != _FLOATS:
        return WRONG_ARGUMENT
    floats = view(x, Floats)
    if not_finite(floats, size) != 0.0:
        return NOT_FINITE
    if places == 1:
        for i in each(channels):
            y[i] = _signed_byte((floats[i] - means[i]) * factors[i] + zero)
    else:
        by_channel(floats)


def _signed_byte(value: float) -> int:
    return max(min(round(value), 127), -128)

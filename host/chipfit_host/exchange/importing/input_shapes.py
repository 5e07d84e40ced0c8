"""Inputs whose shape hides what they are: readings that are flat or shaped as a picture, and grey images."""

import math

import chipfit as cf
from chipfit_host.exchange.importing.chain import Chain, Step

# An accelerometer, a gyroscope and a compass together. Spectrograms and pictures are wider.
_MOST_CHANNELS = 9
# With fewer, the user has more likely left out the names of some features.
_FEWEST_READINGS = 8


def take_signal(chain: Chain, columns: list[str] | None) -> None:
    """Has the layers start from (channels, length), if their input is a sensor's readings one after another.

    `columns` that are fewer than its values show that. So does a picture of one plane that is a narrow strip.
    """
    shape, size = chain.input_shape, math.prod(chain.input_shape)
    sides = [side for side in shape if side > 1]
    if len(shape) == 3 and len(sides) == 2:
        channels = sides[1]
        is_signal = len(columns) == channels if columns else channels <= min(_MOST_CHANNELS, sides[0] // 2)
    else:
        channels = len(columns or ())
        is_signal = (
            len(shape) != 2
            and sides == [size]
            and 0 < channels <= size // _FEWEST_READINGS
            and size % channels == 0
        )
    if is_signal:
        chain.steps[:0] = [Step(cf.ChannelsLast(), []), Step(cf.Reshape(*shape), [])]
        chain.input_shape, chain.channels_last = (channels, size // channels), True


def take_plane(chain: Chain) -> None:
    """Has the layers start from a grey image, if their input is only its rows and columns."""
    shape = chain.input_shape
    if len(shape) != 2:
        return
    # A file's (rows, columns) may have been read as the readings and channels of a signal.
    rows, columns = shape[::-1] if chain.channels_last else shape
    layers = [cf.Reshape(rows, columns)] + [cf.ChannelsFirst()] * chain.channels_last
    chain.steps[:0] = [Step(layer, []) for layer in layers]
    chain.input_shape, chain.channels_last = (1, rows, columns), False

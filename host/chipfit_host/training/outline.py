"""A recording's outline, for drawing: it stays the same size however long the recording grows."""

import numpy as np
from numpy.typing import NDArray

_STRETCHES, _MOST_CHANNELS = 2048, 6


class Outline:
    """Each channel's lowest and highest value in every `stretch` of readings."""

    def __init__(self, channels: int) -> None:
        self.stretch, self.readings = 1, 0
        self.lowest = np.full((_STRETCHES, min(channels, _MOST_CHANNELS)), np.nan)
        self.highest = self.lowest.copy()

    def add(self, readings: NDArray) -> None:
        first, self.readings = self.readings, self.readings + len(readings)
        bounds = ((self.lowest, np.fmin), (self.highest, np.fmax))
        while self.readings > self.stretch * _STRETCHES:
            self.stretch *= 2
            for values, extreme in bounds:
                values[: _STRETCHES // 2] = extreme(values[::2], values[1::2])
                values[_STRETCHES // 2 :] = np.nan
        places, starts = np.unique(np.arange(first, self.readings) // self.stretch, return_index=True)
        for values, extreme in bounds:
            values[places] = extreme(values[places], extreme.reduceat(readings[:, : values.shape[1]], starts))

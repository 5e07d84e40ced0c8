"""The features of a window."""

import numpy as np


def features(readings):
    """For each channel: mean, deviation, minimum, maximum, and log power in FFT bins 1, 2-3, 4-7, ..."""
    bands = (len(readings) - 1).bit_length()
    rows = []
    for channel in np.asarray(readings, float).T:
        power = np.abs(np.fft.rfft(channel - channel.mean(), 2**bands)) ** 2
        octaves = [np.log(power[2**band : 2 ** (band + 1)].sum() + 1e-9) for band in range(bands)]
        rows.append([channel.mean(), channel.std(), channel.min(), channel.max(), *octaves])
    return np.array(rows)

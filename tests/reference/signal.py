"""The front ends, in NumPy and SciPy."""

from itertools import pairwise

import numpy as np
from scipy.fft import dct
from scipy.signal import detrend, get_window, periodogram


def features(readings):
    """For each channel: mean, deviation, minimum, maximum, and log power in FFT bins 1, 2-3, 4-7, ..."""
    bands = (len(readings) - 1).bit_length()
    rows = []
    for channel in np.asarray(readings, float).T:
        power = np.abs(np.fft.rfft(channel - channel.mean(), 2**bands)) ** 2
        octaves = [np.log(power[2**band : 2 ** (band + 1)].sum() + 1e-9) for band in range(bands)]
        rows.append([channel.mean(), channel.std(), channel.min(), channel.max(), *octaves])
    return np.array(rows)


def spectrum(readings, bands):
    """For each channel, the log power in equal bands of the bins above 0."""
    size = 2 ** (max(len(readings), 2 * bands) - 1).bit_length()
    _, power = periodogram(np.asarray(readings, float).T, window="hann", nfft=size, return_onesided=False)
    power = power[:, 1 : size // 2 + 1] * np.sum(get_window("hann", len(readings)) ** 2)
    return np.log(np.add.reduceat(power, np.arange(bands) * (size // 2) // bands, axis=1) + 1e-9).ravel()


def mel_bands(sound, rate_hz):
    sound = np.asarray(sound, float)
    length = min(int(0.032 * rate_hz + 1e-9), len(sound))
    starts = [*range(0, len(sound) - length, length // 2), len(sound) - length]
    frames = np.array([sound[start : start + length] for start in starts])
    size = 2 ** (length - 1).bit_length()
    power = np.abs(np.fft.rfft(detrend(frames, type="constant") * get_window("hann", length), size)) ** 2
    mels = np.linspace(*(2595 * np.log10(1 + hz / 700) for hz in (100, min(rate_hz / 2, 8000))), 26)
    corners, hz = 700 * (10 ** (mels / 2595) - 1), np.fft.rfftfreq(size, 1 / rate_hz)
    return power @ np.transpose([np.interp(hz, corners[band : band + 3], [0, 1, 0]) for band in range(24)])


def mfcc(sound, rate_hz):
    """As docs/signals.md describes it."""
    bands = mel_bands(sound, rate_hz)
    energy = np.log(bands.sum(1) + 1e-300)
    peak = energy.max()
    loud = np.flatnonzero(energy >= max(peak - 6, min(energy.min() + 1.5, peak - 2)))
    cepstra = dct(np.log(bands[loud[0] : loud[-1] + 1] / np.exp(peak) + 1e-5), norm="ortho")[:, :13]
    edges = np.arange(7) * len(cepstra) // 6
    return np.ravel([cepstra[first : max(end, first + 1)].mean(0) for first, end in pairwise(edges)])


def rocket_outputs(readings, triples, dilations, levels, mixes):
    """For each feature, the outputs of its convolution. `triples` are the taps of weight 2."""
    centred = np.asarray(readings, float) - levels
    for group, dilation in enumerate(dilations):
        mixed = centred @ np.reshape(mixes, (len(dilations), -1))[group]
        for feature in range(21 * group, 21 * group + 21):
            weights = np.zeros(8 * dilation + 1)
            weights[::dilation] = [2 if tap in triples[feature % 84] else -1 for tap in range(9)]
            yield np.correlate(mixed, weights, "valid" if (feature // 3 + feature // 84) % 2 else "same")

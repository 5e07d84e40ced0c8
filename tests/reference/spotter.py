"""A Spotter's frames and matching, in NumPy and SciPy."""

import numpy as np
from scipy.fft import dct
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from reference.signal import mel_bands


def frames(sound, rate_hz):
    """The shapes of a clip that has a lasting background."""
    bands = mel_bands(sound, rate_hz)
    bands = bands[: len(bands) // 2 * 2].reshape(-1, 2, 24).sum(1) * np.exp(np.arange(24) / 8)
    room = bands[bands.sum(1) <= 2 * np.sort(bands.sum(1))[len(bands) // 5]].mean(0)
    bands = np.maximum(bands - 1.1 * room, 0.03 * room)
    energy = bands.sum(1)
    levels = np.maximum(energy, room.sum())
    peak = np.array([max(levels[: t + 1] * 0.7 ** np.arange(t, -1, -1)) for t in range(len(levels))])
    shapes = dct(np.log(bands / peak[:, None] + 4e-4), norm="ortho")[:, :16] * np.arange(16) ** 0.6
    shapes *= np.exp(-0.0045 * np.arange(16) ** 2)
    shapes[:, 0] = 0
    shapes /= np.sqrt(np.square(shapes).sum(1, keepdims=True) + 90)
    shapes[:, 0] = 0.12 * (np.log(energy / peak + 24 * 4e-4) + 1.5)
    return shapes / np.sqrt(1 + shapes[:, :1] ** 2)


def strangeness(taught, sound):
    """For each frame of the sound, a running mean of the cost of the nearest taught frame."""
    return lfilter([0.15], [1, -0.85], np.minimum(cdist(taught, sound, "sqeuclidean").min(0) / 2, 0.16))


def costs(take, sound):
    """For each frame of the sound, the mean cost of the take's best match that ends there."""
    cell = np.pad(cdist(take, sound, "sqeuclidean") / 2, ((2, 0), (2, 0)), constant_values=np.inf)
    total = np.full(cell.shape, np.inf)
    # The take's first frame is the one before its sound, which the clip may lack.
    total[1, 1:] = total[2, 1] = 0
    for i, t in np.ndindex(len(take), len(sound)):
        i, t = i + 2, t + 2
        warped = min(total[i - 1, t - 2], total[i - 2, t - 1] + cell[i - 1, t])
        total[i, t] = cell[i, t] + min(total[i - 1, t - 1], warped + 0.2)
    return total[-1, 2:] / len(take)

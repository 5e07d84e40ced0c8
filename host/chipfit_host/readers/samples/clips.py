"""Sound clips of different lengths as samples of one. Stretching a clip would change its pitch."""

import numpy as np

from chipfit_host.readers.samples import Floats, Indices

_BURST_DB = 15.0
_PARTS = 64


def length_for(lengths: Indices) -> int:
    """The longest clip's length, unless it is far longer than most."""
    return int(min(lengths.max(), 1.5 * np.percentile(lengths, 90)))


def fitted(clip: Floats, length: int) -> Floats:
    """A short clip is followed by silence, and a long one is cut to its loudest stretch."""
    silence = clip.mean(axis=0).round()
    if len(clip) <= length:
        return np.concatenate([clip, np.tile(silence, (length - len(clip), 1))])
    energy = np.concatenate([[0], np.square(clip - silence, dtype=float).sum(axis=1).cumsum()])
    start = np.argmax(energy[length:] - energy[:-length])
    return clip[start : start + length]


def part_powers(sounds: Floats) -> Floats:
    """The variance in each of the equal parts of a sound, or of several."""
    part = sounds.shape[-1] // _PARTS
    return sounds[..., : part * _PARTS].reshape(*sounds.shape[:-1], _PARTS, part).var(axis=-1)


def trigger_db(signals: Floats) -> float | None:
    """A trigger for clips that hold a word or a knock each. None for a steady sound, like a machine's."""
    if signals.shape[2] < 8 * _PARTS:
        return None
    powers = part_powers(signals[:, 0])
    is_burst = powers.max(axis=1) > powers.min(axis=1) * 10 ** (_BURST_DB / 10)
    return _BURST_DB if is_burst.mean() > 0.5 else None

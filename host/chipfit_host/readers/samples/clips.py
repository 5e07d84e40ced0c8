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


def part_powers(sound: Floats) -> Floats:
    """The variance in each of the equal parts of a sound."""
    part = len(sound) // _PARTS
    return sound[: part * _PARTS].reshape(_PARTS, part).var(axis=1)


def trigger_db(clips: list[Floats]) -> float | None:
    """A trigger for clips that hold a word or a knock each. None for a steady sound, like a machine's.

    The clips must not be padded, as anything stands out from silence.
    """
    powers = [part_powers(clip) for clip in clips if len(clip) >= 8 * _PARTS]
    bursts = sum(each.max() > each.min() * 10 ** (_BURST_DB / 10) for each in powers)
    return _BURST_DB if bursts > len(powers) / 2 else None

"""Finds the takes in a recording as people make it: a word amid seconds of silence, or several in a row."""

import math

import numpy as np
from numpy.typing import NDArray

LONGEST_TAKE_S = 3
# A longer recording is cut down to its takes, as a board without PSRAM has room for little more.
LONGEST_UNCUT_S = 1
# Speech has little above 8 kHz, and a board's microphone is usually read at this rate.
HIGHEST_RATE_HZ = 16_000
# A sound with this much less energy than a recording's loudest is a click or a breath.
FAINTEST_DB = 10
_LOWEST_HZ = 100
_PART_S = 0.02
# A part is loud if it has so many times the power of the quietest fifth, and this share of the loudest's.
_OVER_BACKGROUND, _OF_LOUDEST = 4, 0.005
# Pauses within a word are shorter.
_PAUSE_S = 0.3
# A take keeps this much on either side, which shows its background.
_MARGIN_S = 0.2


def without_hum(sound: NDArray, rate_hz: float) -> NDArray:
    """Mains hum and rumble may be as loud as a voice, and a spotter does not hear them."""
    spectrum = np.fft.rfft(sound)
    spectrum[np.fft.rfftfreq(len(sound), 1 / rate_hz) < _LOWEST_HZ] = 0
    return np.fft.irfft(spectrum, len(sound))


def takes_in(sound: NDArray, rate_hz: float) -> list[range]:
    """None overlap. There are none if the sound is steady, or goes on for too long without a pause.

    A recording that is no longer than a take can be has one, which may be a phrase with a pause in it.
    """
    part, margin, longest = math.ceil(_PART_S * rate_hz), round(_MARGIN_S * rate_hz), LONGEST_TAKE_S * rate_hz
    powers = without_hum(sound, rate_hz)[: len(sound) // part * part].reshape(-1, part).var(axis=1)
    least = max(_OVER_BACKGROUND * np.percentile(powers, 20), _OF_LOUDEST * powers.max())
    if not len(loud := np.flatnonzero(powers > least)):
        return []
    sounds = np.split(loud, np.flatnonzero(np.diff(loud) * part > _PAUSE_S * rate_hz) + 1)
    energies = np.array([(powers[parts] - least).sum() for parts in sounds])
    edges = part * np.array([(parts[0], parts[-1] + 1) for parts in sounds])
    starts, stops = edges[energies >= energies.max() * 10 ** (-FAINTEST_DB / 10)].T
    if len(sound) <= longest:
        starts, stops = starts[:1], stops[-1:]
    midway = (stops[:-1] + starts[1:]) // 2
    starts, stops = (
        np.maximum(starts - margin, [0, *midway]),
        np.minimum(stops + margin, [*midway, len(sound)]),
    )
    return list(map(range, starts, stops)) if (stops - starts).max() <= longest else []

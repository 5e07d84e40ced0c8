"""Noisy copies of the training side's sounds. Clips are tidy, and a microphone in a room is not."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import ReadOptions, Samples
from chipfit_host.readers.formats.sound import read_sounds
from chipfit_host.readers.options import Medium
from chipfit_host.readers.samples import Floats
from chipfit_host.readers.samples.clips import part_powers
from chipfit_host.training.recipes import FOR_WORDS, abilities_of, are_words
from chipfit_host.training.request import Request

_COPIES_A_BACKGROUND = 2
_LEAST_SNR_DB, _MOST_SNR_DB = 5, 25
# The sound itself is the parts that have this share of the loudest one's power.
_FAINTEST = 0.01
# A live window starts up to this share of its length before the sound.
_LEAD = 1 / 8
_LOWEST_HZ = 20
_LARGEST_COUNT = 32_000
_BYTES_A_VALUE = 2


class Noise(NamedTuple):
    """What is to be added to some training samples."""

    samples: Samples
    copies: int
    """How many in all."""
    own: Floats | None
    """The user's background, at the samples' rate."""
    makes_up: bool
    """Whether made-up noise takes turns with that."""
    seed: int

    def within(self, free_bytes: int) -> "Noise":
        most = free_bytes // (_BYTES_A_VALUE * self.samples.model_inputs.size)
        return self._replace(copies=max(min(self.copies, most), 0))

    def describe(self) -> str:
        backgrounds = " or ".join(
            ["your background"] * (self.own is not None) + ["made-up noise"] * self.makes_up
        )
        shifted = "shifted and " * are_words(self.samples)
        return (
            f"Adding {self.copies:,} {'copy' if self.copies == 1 else 'copies'} of the "
            f"{counted(len(self.samples), 'training sample')}, {shifted}mixed with "
            f"{backgrounds} at {_LEAST_SNR_DB} to {_MOST_SNR_DB} dB below the sound. --copies 0 adds none."
        )

    def with_originals(self) -> Samples:
        """The samples, and then their copies."""
        samples, random = self.samples, np.random.default_rng(self.seed)
        sources = np.resize(random.permutation(len(samples)), self.copies)
        copies = [
            self._copy(samples.values[source], place // len(samples) + int(source), random)
            for place, source in enumerate(sources)
        ]
        joined = samples.take(np.concatenate([np.arange(len(samples)), sources]))
        readings = np.concatenate([samples.values.ravel(), *copies], dtype=np.float32)[:, None]
        return replace(joined, readings=readings, firsts=samples.shape[1] * np.arange(len(joined)))

    def _copy(self, clip: Floats, turn: int, random: np.random.Generator) -> NDArray:
        offset, length, is_word = clip.mean(), len(clip), are_words(self.samples)
        sound, power = clip - offset, clip.var()
        if is_word:
            powers = part_powers(clip)
            is_sound = powers >= _FAINTEST * powers.max()
            onset, power = is_sound.argmax() * (length // len(powers)), powers[is_sound].mean()
            lead = int(random.uniform(0, _LEAD) * length)
            sound = np.pad(sound, (lead, length))[onset : onset + length]
        if self.own is None or (self.makes_up and turn % 2):
            noise = _made_up(length, self.samples.rate_hz or length, random)
        else:
            noise = self.own.take(random.integers(len(self.own)) + np.arange(length), mode="wrap")
        mixed = sound + noise * (power / 10 ** (random.uniform(_LEAST_SNR_DB, _MOST_SNR_DB) / 10)) ** 0.5
        mixed += offset
        # Clipping would leave counts that look like a sensor's error code.
        return (mixed / max(abs(mixed).max() / _LARGEST_COUNT, 1)).round()


def noise_for(request: Request, kind: str, samples: Samples) -> Noise | None:
    """By default, only for a classifier of words. In a machine's steady sound, noise may be the fault.

    A spotter finds a word anywhere and allows for noise as it listens, so made-up noise gains it nothing.
    """
    abilities = abilities_of(kind)
    is_usual = are_words(samples) and abilities.can_classify and kind != FOR_WORDS
    if (request.noise or request.copies) and not (samples.medium == Medium.SOUND and samples.shape[0] == 1):
        raise ChipfitError("--noise and --copies are for sound files of one channel.")
    if request.copies and not (request.noise or are_words(samples)):
        raise ChipfitError("Made-up noise is only for words and other short sounds. Pass --noise FILE.")
    own = request.noise and _read_background(request.noise, samples)
    backgrounds = is_usual + (own is not None)
    usual = (1 if kind == FOR_WORDS else _COPIES_A_BACKGROUND) * backgrounds
    copies = usual if request.copies is None else request.copies
    makes_up = is_usual or own is None
    return Noise(samples, copies * len(samples), own, makes_up, request.seed) if copies else None


def _read_background(path: Path, samples: Samples) -> Floats:
    """With a deviation of 1."""
    [grid] = read_sounds([path], ReadOptions(), replace(samples.model_inputs, as_takes=False))
    readings = np.array(grid.columns[0], np.float32)
    if not (len(readings) and np.isfinite(readings).all() and readings.std()):
        raise ChipfitError(f"{path} holds no sound. --noise takes a recording of the background.")
    return (readings - readings.mean()) / readings.std()


def _made_up(length: int, rate_hz: float, random: np.random.Generator) -> NDArray:
    """Anything from a white hiss to a brown rumble, with a deviation of 1."""
    hertz = np.maximum(np.fft.rfftfreq(length, 1 / rate_hz), _LOWEST_HZ)
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(length)) / hertz ** random.uniform(0, 1), length)
    return (noise - noise.mean()) / noise.std()

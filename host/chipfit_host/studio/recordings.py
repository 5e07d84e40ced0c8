"""Recordings that stand in for a sensor."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import Samples, hold_out
from chipfit_host.readers.options import Medium

_BLOCK_S, _LONGEST_S, _REST_S = 0.02, 2.0, 0.5
# How often a row or an image is given, and the time from one to the next.
_REPEATS, _REPEAT_MS = 20, 50
_PARTS = 64


class Clip(NamedTuple):
    """One recording, as device/onboard/recording.py plays it."""

    label: str
    data: bytes
    typecode: str
    block_values: int
    pause_ms: int


class Recordings:
    """Four in five are there to be learnt. The rest are what the sensor gives in between."""

    def __init__(self, samples: Samples, title: str) -> None:
        if not samples.classes:
            raise ChipfitError(
                "The studio teaches classes, and these samples have none. Pass --label COLUMN."
            )
        self.title, self.classes = title, samples.classes
        self.to_learn, self.unseen = hold_out(samples)
        self._labels = np.array(self.to_learn.labels)
        self.rewind()
        self._turns = itertools.count()
        self._idle = self.unseen if len(self.unseen) else self.to_learn
        self._idle_order = np.random.default_rng(0).permutation(len(self._idle))

    def rewind(self) -> None:
        self._unused = dict.fromkeys(range(len(self.to_learn)))

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        return self.to_learn.shape if len(self.to_learn.shape) == 3 else None

    def setup(self) -> str:
        """The script that says how a signal's readings are cut."""
        samples = self.to_learn
        if len(samples.shape) != 2:
            return ""
        cut = (*samples.shape, samples.hop, samples.trigger, samples.trigger_db)
        return f"rate_hz, window = {samples.rate_hz}, cf.Window{cut}"

    def next_of(self, label: str) -> Clip:
        if label not in self.classes:
            raise ChipfitError(f"There are no recordings of {label}, only of {', '.join(self.classes[:10])}.")
        index = next((index for index in self._unused if self._labels[index] == label), None)
        if index is None:
            raise ChipfitError(f"All the recordings of {label} have been played.")
        del self._unused[index]
        return _clip(self.to_learn.take([index]))

    def next_idle(self) -> Clip:
        return _clip(self._idle.take([self._idle_order[next(self._turns) % len(self._idle)]]))

    def left(self) -> int:
        return len(self._unused)

    def rest(self, most_bytes: int) -> Iterator[Samples]:
        """Those that have not been played, some at a time."""
        count = max(most_bytes // (4 * self.to_learn.model_inputs.size), 1)
        while self._unused:
            yield self.to_learn.take(list(itertools.islice(self._unused, count)))

    def use_next(self) -> None:
        del self._unused[next(iter(self._unused))]


def _clip(sample: Samples) -> Clip:
    label, values = (sample.labels or [""])[0], sample.values[0]
    if len(sample.shape) != 2:
        return Clip(label, values.tobytes() * _REPEATS, "f", len(values), _REPEAT_MS)
    readings = values.reshape(sample.shape).T
    length, is_sound = len(readings), sample.medium == Medium.SOUND
    rate_hz = max(sample.rate_hz or length, length / _LONGEST_S)
    block = max(round(_BLOCK_S * rate_hz), 2)
    if sample.trigger or sample.trigger_db:
        # The trigger needs some rest first, and a window that starts late needs more to end with.
        rest = _quietest(readings) if is_sound else readings[-1:]
        before = np.resize(rest, (math.ceil(_REST_S * rate_hz), readings.shape[1]))
        after = np.resize(readings[-len(rest) :], readings.shape)
        readings = np.concatenate([before, readings, after])
    readings = np.pad(readings, ((0, -len(readings) % block), (0, 0)), "edge")
    typecode = "h" if is_sound and (readings == readings.astype("h")).all() else "f"
    data = readings.astype(typecode).tobytes()
    return Clip(label, data, typecode, block * readings.shape[1], round(1000 * block / rate_hz))


def _quietest(sound: NDArray[np.float32]) -> NDArray[np.float32]:
    """A short part of it, other than the silence that pads it."""
    return min(np.array_split(sound, _PARTS), key=lambda part: part.std() or math.inf)


def write_example(folder: Path) -> None:
    """Generated gestures, as an accelerometer at 100 Hz would record them: a folder of files for each."""
    random, seconds = np.random.default_rng(1), np.arange(96) / 100
    for name, take in itertools.product(("circle", "shake", "lift"), range(20)):
        share = seconds / random.uniform(0.5, 0.72) + 0.04
        turn, still = 2 * np.pi * share, np.zeros_like(share)
        axes = {
            "circle": (np.sin(turn), np.sin(turn / 2) ** 2, still),
            "shake": (np.sin(4 * turn), 0.3 * np.sin(4 * turn + 1), still),
            "lift": (still, still, np.sin(turn)),
        }[name]
        tilt = np.eye(3) + random.normal(0, 0.15, (3, 3))
        movement = random.uniform(1.2, 2.2) * (np.transpose(axes) * (share < 1)[:, None]) @ tilt
        rows = np.column_stack([seconds, movement + random.normal((0, 0, 1), 0.02, movement.shape)])
        (folder / name).mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / name / f"{take}.csv", rows, "%.3f", ",", header="time,x,y,z", comments="")

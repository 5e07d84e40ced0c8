"""Sound files, as readings in the 16-bit counts that a microphone gives a board."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.formats import takes
from chipfit_host.readers.formats.arrays import columns_of
from chipfit_host.readers.formats.grid import Grid, Role
from chipfit_host.readers.limits import MOST_VALUES, check_limit
from chipfit_host.readers.options import ModelInputs, ReadOptions

_FULL_SCALE = 1 << 15


def read_sounds(paths: Sequence[Path], options: ReadOptions, model: ModelInputs | None) -> list[Grid]:
    """At the rate that the model or the user wants, else at the lowest among the files.

    For a spotter that rate is capped, and long recordings are cut into takes.
    """
    wanted_rate = (model and model.rate_hz) or options.rate_hz
    as_takes = (model.as_takes and not model.hop) if model else options.as_takes
    try:
        headers = [soundfile.info(path) for path in paths]
        own_rate = min(header.samplerate for header in headers)
        is_capped = as_takes and not wanted_rate and own_rate > takes.HIGHEST_RATE_HZ
        rate = takes.HIGHEST_RATE_HZ if is_capped else wanted_rate or own_rate
        channels = model.channels if model and len(model.shape) == 2 else options.channels
        size = sum(header.frames * header.channels * max(rate / header.samplerate, 1) for header in headers)
        check_limit("The sound", int(size), "values", MOST_VALUES, "Give fewer or shorter files.")
        grids = [_read(path, rate, channels) for path in paths]
    except soundfile.LibsndfileError as error:
        raise ChipfitError(f"{error.prefix}{error.error_string}") from None
    if is_capped:
        grids[0].changes.append(
            f"Resampled to {rate:g} Hz, which is enough for words. --rate HZ sets another."
        )
    if not as_takes:
        return grids
    longest = takes.LONGEST_UNCUT_S * rate
    return [_cut(grid, rate) if len(grid) > longest and len(grid.columns) == 1 else grid for grid in grids]


def _cut(grid: Grid, rate: float) -> Grid:
    """With each take as a recording."""
    sound = np.asarray(grid.columns[0])
    if not (found := takes.takes_in(sound, rate)):
        return grid
    rows = np.concatenate(found)
    change = (
        "Long recordings are cut into their sounds, leaving out the pauses "
        f"and any sound {takes.FAINTEST_DB} dB fainter than its recording's loudest."
    )
    return replace(
        grid,
        columns=columns_of(sound[rows, None]),
        lines=array("I", rows + 1),
        recording_starts=[0, *accumulate(map(len, found[:-1]))],
        changes=[*grid.changes, change],
    )


def _read(path: Path, rate: float, channels: int | None) -> Grid:
    readings, own_rate = soundfile.read(path, dtype="float32", always_2d=True)
    # Stereo is two views of one sound. More channels are an instrument's, such as three axes.
    if channels == 1 or (channels is None and readings.shape[1] == 2):
        readings = readings.mean(axis=1, keepdims=True)
    if own_rate != rate and len(readings):
        readings = _resampled(readings, max(round(len(readings) * rate / own_rate), 1))
    columns = columns_of((readings * _FULL_SCALE).round())
    return Grid(
        path, None, columns, range(1, len(readings) + 1), rate_hz=rate, roles=[Role.FEATURE] * len(columns)
    )


def _resampled(readings: NDArray, length: int) -> NDArray:
    """Through the spectrum, so that tones above the new limit vanish instead of folding down."""
    resampled = np.fft.irfft(np.fft.rfft(readings, axis=0), length, axis=0) * (length / len(readings))
    return resampled.clip(min(readings.min(), -1), max(readings.max(), 1 - 1 / _FULL_SCALE))

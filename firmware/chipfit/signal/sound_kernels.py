"""The arithmetic of TensorFlow's two front ends for sound. Each has a row of mel bands for every frame."""

from chipfit.kernels.common import _FLOATS, load_floats, not_finite
from chipfit.kernels.language import Floats, Ints, Numbers, each, exp, int32, log, sqrt
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT
from chipfit.signal.mfcc_kernels import MEL_HZ
from chipfit.signal.spectrum_kernels import WEIGHTED, _sine, _sum_bands, _transform, _untangle, prepare

# The microfrontend works in fixed point, and models have learnt its roundings. Its taper has so many steps.
_TAPER_STEPS = 4096.0
# How fast the noise of even and of odd bands is followed, and the least share of a band that is left.
_EVEN_RATE, _ODD_RATE, _LEFT = 409 / 16384, 983 / 16384, 819 / 16384
# Of its gain control.
_STRENGTH, _OFFSET = 0.95, 80.0
# Its logs are in 64ths, and TensorFlow's training scripts take 10 / 256 of those.
_LOG_STEPS, _FEATURE_STEP = 64.0, 10 / 256


def prepare_frames(turns: Floats, places: Ints, taper: Floats, half: int, length: int, is_micro: int) -> None:
    """The FFT's tables, and a Hann taper. That of the MFCC is periodic only if its length is even."""
    prepare(turns, places, half)
    period = length if is_micro else length & -2
    for i in range(length):
        sine = _sine((0.5 * float(i) + 0.25 * float(is_micro)) / float(period))
        taper[i] = float(round(sine * sine * _TAPER_STEPS)) / _TAPER_STEPS if is_micro else sine * sine


def mel_triangles(
    bands: Ints, weights: Floats, n_bands: int, half: int, bin_hz: float, lowest_hz: float, highest_hz: float
) -> None:
    """Each band's first bin and number of bins, and their weights, which are straight in mels."""
    lowest = MEL_HZ + lowest_hz
    spacing = log((MEL_HZ + highest_hz) / lowest) / float(n_bands + 1)
    at = 0
    first = 1
    for band in range(n_bands):
        count = 0
        k = first
        while k <= half:
            from_top = log((MEL_HZ + float(k) * bin_hz) / lowest) / spacing - float(band + 1)
            k += 1
            if from_top <= -1.0:
                first = k
            elif from_top < 1.0:
                weights[at + count] = 1.0 - abs(from_top)
                count += 1
            else:
                k = half + 1
        bands[2 * band] = first
        bands[2 * band + 1] = count
        at += count


def dct_rows(cosines: Floats, n_bands: int, coefficients: int) -> None:
    """TensorFlow scales the first row as it does the others."""
    scale = sqrt(2.0 / float(n_bands))
    for row in range(coefficients):
        for band in range(n_bands):
            part = float(int32(row * (2 * band + 1)) % (4 * n_bands)) / float(4 * n_bands)
            cosines[row * n_bands + band] = scale * _sine(0.25 - part)


def mel_rows(
    x: Numbers, size: int, typecode: int, y: Floats, work: Floats, power: Floats, turns: Floats, places: Ints,
    taper: Floats, bands: Ints, weights: Floats, wanted_size: int, frames: int, step: int, length: int,
    half: int, n_bands: int, is_micro: int,
) -> int | None:  # fmt: skip
    """The microfrontend's hold powers. The MFCC's hold magnitudes, and end with the highest reading."""
    if size != wanted_size:
        return WRONG_ARGUMENT
    at = start = 0
    for _ in range(frames):
        load_floats(work, x, typecode, start, length)
        if typecode == _FLOATS and not_finite(work, length) != 0.0:
            return NOT_FINITE
        if is_micro:
            for i in each(length):
                work[i] = float(round(work[i] * taper[i] - (0.5 - 0.5 / _TAPER_STEPS)))
        else:
            y[at + n_bands] = _highest(work, length, work[0])
            for i in each(length):
                work[i] *= taper[i]
        for i in range(length, 2 * half):
            work[i] = 0.0
        _untangle(power, work, turns, _transform(work, turns, half), places, half)
        if not is_micro:
            for i in each(half + 1):
                power[i] = 2.0 * sqrt(power[i])
        _sum_bands(y, at, power, bands, weights, n_bands, WEIGHTED)
        at += n_bands + 1 - is_micro
        start += step
    rest = size - (start - step + length)
    load_floats(work, x, typecode, size - rest, rest)
    if not is_micro:
        y[at - 1] = _highest(work, rest, y[at - 1])
    if not_finite(work, rest) + not_finite(y, at) != 0.0:
        return NOT_FINITE


def _highest(x: Floats, count: int, highest: float) -> float:
    for i in range(count):
        highest = max(highest, x[i])
    return highest


def even_out(y: Floats, noise: Floats, frames: int, n_bands: int, half: int) -> None:
    """From powers to features: less each band's noise, relative to that noise, and as a log."""
    # What a step of an amplitude stands for.
    unit = float(half) * (1 / 32)
    to_steps = 1.0 / unit
    at = 0
    for _ in range(frames):
        for band in range(n_bands):
            amplitude = _whole(sqrt(y[at]) * to_steps)
            usual = noise[band] + (_ODD_RATE if band & 1 else _EVEN_RATE) * (amplitude - noise[band])
            noise[band] = usual
            signal = _whole(max(amplitude - usual, _LEFT * amplitude))
            ratio = signal * unit * exp(-_STRENGTH * log(usual * unit + _OFFSET))
            shrunk = _whole(64.0 * (0.25 * ratio * ratio if ratio < 2.0 else ratio - 1.0))
            y[at] = _FEATURE_STEP * float(round(_LOG_STEPS * log(max(shrunk * unit, 1.0))))
            at += 1


def _whole(x: float) -> float:
    return float(int(x))


def normalized_cepstra(
    y: Floats, rows: Floats, logs: Floats, cosines: Floats, frames: int, n_bands: int, coefficients: int
) -> None:
    """Of the sound over its highest reading."""
    highest = rows[n_bands]
    for frame in range(frames):
        highest = max(highest, rows[frame * (n_bands + 1) + n_bands])
    scale = 1.0 / (abs(highest) if abs(highest) > 1e-9 else 1.0)
    for frame in range(frames):
        first = frame * (n_bands + 1)
        for band in each(n_bands):
            logs[band] = log(rows[first + band] * scale + 1e-6)
        at = 0
        for coefficient in range(coefficients):
            total = 0.0
            for band in range(n_bands):
                total += logs[band] * cosines[at]
                at += 1
            y[frame * coefficients + coefficient] = total


def clear(y: Floats, count: int) -> None:
    for i in range(count):
        y[i] = 0.0

"""Mel bands; and from their powers in a sound's frames to its cepstra in a few slots of time."""

from chipfit.kernels.language import Floats, Ints, each, exp, int32, log, sqrt

_LOWEST_HZ = 100.0
_HIGHEST_HZ = 8000.0
# Mels go with the log of the frequency plus this.
MEL_HZ = 700.0
# A frame is part of the sound if it is within e^6 of the loudest, and e^1.5 above the quietest.
# But one within e^2 of the loudest always is, so that a steady sound is kept whole.
FAINTEST = 0.002478752
ABOVE_NOISE = 4.481689
SURELY_SOUND = 0.1353353
# Added to each band's share of the peak before its log, so that noise and true silence look alike.
FLOOR = 1e-5
LEAST_PEAK = 1e-20


def mel_corners(corners: Floats, count: int, rate_hz: int, half: int) -> None:
    """Evenly spaced in mels, and measured in the bins of an FFT of 2 * half."""
    highest_hz = min(0.5 * float(rate_hz), _HIGHEST_HZ)
    step = log((MEL_HZ + highest_hz) * (1 / (MEL_HZ + _LOWEST_HZ))) / float(count - 1)
    for i in range(count):
        corners[i] = (MEL_HZ + _LOWEST_HZ) * exp(float(i) * step) - MEL_HZ
    bins_a_hz = float(2 * half) / float(rate_hz)
    for i in range(count):
        corners[i] *= bins_a_hz


def triangles(bands: Ints, weights: Floats, corners: Floats, n_bands: int, half: int) -> None:
    at = 0
    for band in range(n_bands):
        start = corners[band]
        top = corners[band + 1]
        end = corners[band + 2]
        first = int(start) + 1
        count = max(min(int(end), half) + 1 - first, 0)
        bands[2 * band] = first
        bands[2 * band + 1] = count
        for k in range(first, first + count):
            foot = start if float(k) < top else end
            weights[at] = (float(k) - foot) / (top - foot)
            at += 1


def dct(cosines: Floats, hann: Floats, n_bands: int, coefficients: int) -> None:
    """The orthonormal DCT-II. A Hann taper of 4 * n_bands values holds a whole turn of its cosine."""
    at = 0
    for row in range(coefficients):
        scale = sqrt((2.0 if row else 1.0) / float(n_bands))
        for band in range(n_bands):
            cosines[at] = scale * (1.0 - 2.0 * hann[int32(row * (2 * band + 1)) % (4 * n_bands)])
            at += 1


def cepstra(
    y: Floats, powers: Floats, energies: Floats, logs: Floats, cosines: Floats,
    frames: int, bands: int, slots: int, coefficients: int,
) -> None:  # fmt: skip
    """Trims the silence at each end. The logs are averaged before the DCT, which then runs once a slot."""
    at = 0
    peak = 0.0
    quietest = 1e37
    for frame in range(frames):
        energy = 0.0
        for _ in range(bands):
            energy += powers[at]
            at += 1
        energies[frame] = energy
        peak = max(peak, energy)
        quietest = min(quietest, energy)
    least = max(peak * FAINTEST, min(quietest * ABOVE_NOISE, peak * SURELY_SOUND))
    first = frames - 1
    last = 0
    for frame in range(frames):
        if energies[frame] >= least:
            first = min(first, frame)
            last = frame
    kept = last + 1 - first
    scale = 1.0 / max(peak, LEAST_PEAK)
    y_at = 0
    for slot in range(slots):
        start = int32(slot * kept) // slots
        count = max(int32((slot + 1) * kept) // slots - start, 1)
        for band in range(bands):
            logs[band] = 0.0
        at = (first + start) * bands
        for _ in range(count):
            for band in each(bands):
                logs[band] += log(powers[at] * scale + FLOOR)
                at += 1
        share = 1.0 / float(count)
        at = 0
        for _ in range(coefficients):
            total = 0.0
            for band in range(bands):
                total += logs[band] * cosines[at]
                at += 1
            y[y_at] = total * share
            y_at += 1

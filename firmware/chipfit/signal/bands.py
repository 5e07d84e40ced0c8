"""What the front ends that take a Fourier transform share."""

from array import array

from chipfit.memory import zeros
from chipfit.runtime.checks import size_of
from chipfit.runtime.program import Given, execute, load_kernels
from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("signal.spectrum_kernels")
LONGEST = 1 << 16
# What each frame gives; kernels/spectrum.py says more.
SUMMARY, LOGS, WEIGHTED = 0, 1, 2


def half_padded(length: int) -> int:
    """Half of the least power of two that is no less than `length`."""
    half = 1
    while 2 * half < length:
        half *= 2
    return half


def hann(length: int) -> array:
    taper = zeros(length)
    execute((_kernels.hann, taper, length))
    return taper


class BandPowers(FrontEnd):
    """A subclass gives the length of its frames, `half` that of their FFT, and its bands."""

    frame_length = half = 0

    def record_bands(
        self, y: array, form: int, frames: int, step: int, bands: array, weights: array | None = None
    ) -> tuple:
        """`bands` holds the first bin of each and its number of bins."""
        half, length = self.half, self.frame_length
        if "fft" not in self.tables:
            turns, places = zeros(3 * half), zeros(half, "i")
            execute((_kernels.prepare, turns, places, half))
            self.tables["fft"] = (turns, places, hann(1 if form == SUMMARY else length))
        arrays = self.scratch(2 * half, half + 1) + self.tables["fft"] + (bands, weights or y)
        sizes = (size_of(self.shape), frames, step, length, half, len(bands) // 2, form)
        return (_kernels.band_powers, Given("*"), y) + arrays + sizes

"""Front ends that give the power in bands of frequency: Features for movement, Spectrum for vibration."""

from array import array

from chipfit.memory import zeros
from chipfit.runtime.checks import size_of, whole
from chipfit.runtime.program import Given, execute, load_kernels
from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("signal.spectrum_kernels")
LONGEST = 1 << 16
# What a frame gives: four statistics and log powers, with no taper; log powers; or weighted powers.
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


class Features(BandPowers):
    """For each channel in turn: mean, deviation, minimum, maximum, and log power in octave bands."""

    kind = "summary"

    def __init__(self, channels: int, length: int) -> None:
        shape = (whole("channels", channels), whole("length", length, 2, LONGEST))
        self.frame_length, self.half = length, half_padded(length)
        self.bands = len(bin(self.half)) - 2
        super().__init__(shape, channels * (4 + self.bands), shape)

    def record(self, y: array) -> list[tuple]:
        # Bins 1, 2-3, 4-7 and so on. The last band is the highest bin alone.
        bands = array("i", [1 << place // 2 for place in range(2 * self.bands)])
        bands[-1] = 1
        return [self.record_bands(y, SUMMARY, self.shape[0], self.frame_length, bands)]


class Spectrum(BandPowers):
    """For each channel in turn, less its mean and under a Hann window: the log power in equal bands."""

    kind = "spectrum"
    ignores_offset = True

    def __init__(self, channels: int, length: int, bands: int = 32) -> None:
        shape = (whole("channels", channels), whole("length", length, 2, LONGEST))
        self.bands = whole("bands", bands, 1, 4096)
        # A short window is padded until each band has a bin.
        self.frame_length, self.half = length, half_padded(max(length, 2 * bands))
        super().__init__(shape, whole("n_features", channels * bands), shape + (bands,))

    def equal_bands(self) -> array:
        """Each band's first bin and number of bins."""
        bands = array("i")
        for band in range(self.bands):
            first, end = band * self.half // self.bands, (band + 1) * self.half // self.bands
            bands.append(1 + first)
            bands.append(end - first)
        return bands

    def record(self, y: array) -> list[tuple]:
        return [self.record_bands(y, LOGS, self.shape[0], self.frame_length, self.equal_bands())]

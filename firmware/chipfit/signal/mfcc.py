"""Mel-frequency cepstral coefficients of a sound, in a few slots of time. They suit words."""

from array import array

from chipfit.memory import zeros
from chipfit.runtime.checks import real, whole
from chipfit.runtime.program import execute, load_kernels
from chipfit.signal.spectrum import LONGEST, WEIGHTED, BandPowers, half_padded, hann

_kernels = load_kernels("signal.mfcc_kernels")
BANDS, SLOTS, COEFFICIENTS = 24, 6, 13
_FRAME_MS = 32


class MFCC(BandPowers):
    """13 coefficients for each sixth of the sound, wherever in the window it is and however loud."""

    kind = "mfcc"
    ignores_offset = True
    coefficients = COEFFICIENTS

    def __init__(self, length: int, rate_hz: float) -> None:
        shape = (1, whole("length", length, 16, LONGEST))
        self.rate_hz = round(real("rate_hz", rate_hz, 1000, 200_000))
        self.frame_length = min(self.rate_hz * _FRAME_MS // 1000, length)
        self.half, self.step = half_padded(self.frame_length), self.frame_length // 2
        self.frames = 1 - (self.frame_length - length) // self.step
        super().__init__(shape, self.count_features(length), (length, self.rate_hz))

    def count_features(self, length: int) -> int:
        return SLOTS * COEFFICIENTS

    def filters(self) -> tuple[array, array, array]:
        """Each mel band's first bin and number of bins, the weights of all those bins, and the DCT's rows."""
        if "mel" not in self.tables:
            bands, weights = zeros(2 * BANDS, "i"), zeros(2 * self.half + BANDS)
            corners, cosines = zeros(BANDS + 2), zeros(self.coefficients * BANDS)
            execute(
                (_kernels.mel_corners, corners, len(corners), self.rate_hz, self.half),
                (_kernels.triangles, bands, weights, corners, BANDS, self.half),
                (_kernels.dct, cosines, hann(4 * BANDS), BANDS, self.coefficients),
            )
            self.tables["mel"] = (bands, weights, cosines)
        return self.tables["mel"]

    def record(self, y: array) -> list[tuple]:
        bands, weights, cosines = self.filters()
        arrays = self.scratch(self.frames * BANDS, self.frames, BANDS) + (cosines,)
        return [
            self.record_bands(arrays[0], WEIGHTED, self.frames, self.step, bands, weights),
            (_kernels.cepstra, y) + arrays + (self.frames, BANDS, SLOTS, COEFFICIENTS),
        ]

"""The front ends that TensorFlow's models of sound are trained behind. They take 16-bit counts."""

from array import array

from chipfit.memory import zeros
from chipfit.runtime.checks import whole
from chipfit.runtime.program import Given, execute, load_kernels
from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("signal.sound_kernels")
LONGEST = 1 << 16
_MFCC_BANDS = 40


class MelFrames(FrontEnd):
    """`width` features for each frame of a clip, frame after frame. Lengths are in readings.

    A frame first becomes a row, of `row_width` values, which a stream can keep for as long as it is needed.
    """

    lowest_hz = highest_hz = 0.0
    is_micro = 0
    n_bands = row_width = 0

    def __init__(self, length: int, rate_hz: int, frame_length: int, step: int, width: int) -> None:
        self.rate_hz = whole("rate_hz", rate_hz, round(2 * self.highest_hz), 200_000)
        self.frame_length = whole("frame_length", frame_length, 64, 4096)
        self.step, self.width = whole("step", step, 1, frame_length), whole("width", width, 1, 128)
        self.frames = (whole("length", length, frame_length, LONGEST) - frame_length) // step + 1
        self.half = 1 << len(bin(frame_length - 1)) - 3
        super().__init__((1, length), self.frames * width, (length, rate_hz, frame_length, step, width))

    def length_of(self, frames: int) -> int:
        return (frames - 1) * self.step + self.frame_length

    def record_rows(self, rows: array, length: int) -> tuple[list, list]:
        """Operations that are given the next so many readings of a stream; and those that start it anew."""
        half, frame_length = self.half, self.frame_length
        if "mel" not in self.tables:
            turns, places, taper = zeros(3 * half), zeros(half, "i"), zeros(frame_length)
            bands, weights = zeros(2 * self.n_bands, "i"), zeros(2 * half + self.n_bands)
            hertz = (self.rate_hz / (2 * half), self.lowest_hz, self.highest_hz)
            execute(
                (_kernels.prepare_frames, turns, places, taper, half, frame_length, self.is_micro),
                (_kernels.mel_triangles, bands, weights, self.n_bands, half) + hertz,
            )
            self.tables["mel"] = (turns, places, taper, bands, weights)
        arrays = (rows,) + self.scratch(2 * half, half + 1) + self.tables["mel"]
        sizes = (length, len(rows) // self.row_width, self.step, frame_length, half, self.n_bands)
        return [(_kernels.mel_rows, Given("*")) + arrays + sizes + (self.is_micro,)], []

    def record_features(self, y: array, rows: array) -> list[tuple]:
        """Of the rows of a whole clip."""
        return []

    def rows_for(self, y: array) -> array:
        return y

    def record(self, y: array) -> list[tuple]:
        rows = self.rows_for(y)
        hearing, forgetting = self.record_rows(rows, self.shape[1])
        return forgetting + hearing + self.record_features(y, rows)


class Microfrontend(MelFrames):
    """TensorFlow's audio microfrontend with its defaults, scaled as for micro_speech and microWakeWord."""

    kind = "micro"
    lowest_hz, highest_hz = 125.0, 7500.0
    is_micro = 1

    def __init__(self, length: int, rate_hz: int, frame_length: int, step: int, width: int) -> None:
        super().__init__(length, rate_hz, frame_length, step, width)
        self.n_bands = self.row_width = width

    def record_rows(self, rows: array, length: int) -> tuple[list, list]:
        noise, width = zeros(self.width), self.width
        evening = (_kernels.even_out, rows, noise, len(rows) // width, width, self.half)
        return super().record_rows(rows, length)[0] + [evening], [(_kernels.clear, noise, width)]


class KeywordMFCC(MelFrames):
    """The MFCC of `tf.signal`, as MLPerf Tiny's keyword model has it."""

    kind = "keyword_mfcc"
    lowest_hz, highest_hz = 20.0, 4000.0
    n_bands, row_width = _MFCC_BANDS, _MFCC_BANDS + 1

    def rows_for(self, y: array) -> array:
        return zeros(self.frames * self.row_width)

    def record_features(self, y: array, rows: array) -> list[tuple]:
        if "dct" not in self.tables:
            cosines = zeros(whole("coefficients", self.width, 1, _MFCC_BANDS) * _MFCC_BANDS)
            execute((_kernels.dct_rows, cosines, _MFCC_BANDS, self.width))
            self.tables["dct"] = (cosines,)
        arrays = (y, rows, zeros(_MFCC_BANDS)) + self.tables["dct"]
        return [(_kernels.normalized_cepstra,) + arrays + (self.frames, _MFCC_BANDS, self.width)]

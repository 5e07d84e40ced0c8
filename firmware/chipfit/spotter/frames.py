"""A Spotter's front end: a frame for every 32 ms of a clip, or of a stream."""

from array import array

from chipfit.memory import ROOM, zeros
from chipfit.runtime.checks import expect
from chipfit.runtime.program import load_kernels
from chipfit.signal.mfcc import BANDS, MFCC
from chipfit.signal.spectrum import WEIGHTED

_kernels = load_kernels("spotter.frame_kernels")
# As frame_kernels.py has them: its compiled form holds no constants.
SHAPE, WIDTH = 16, 18
# Names the way that frames are made. Takes match only frames that are made as theirs were.
FRAMING = 1


class Frames(MFCC):
    """Each of its frames sums two of an MFCC's, which leaves a quarter of the matching to do."""

    kind = "frames"
    coefficients = SHAPE
    most_bytes_in_ram = ROOM // 16

    def count_features(self, length: int) -> int:
        expect(self.frames > 1, "sound", "more than 32 ms", f"{length} readings")
        return self.frames // 2 * WIDTH

    def resized(self, length: int) -> "Frames":
        """For clips of another length. The two share their tables."""
        other = Frames(length, self.rate_hz)
        other.tables = self.tables
        return other

    def record(self, y: array, levels: array | None = None) -> list[tuple]:
        """With `levels`, four zeros at first, each clip is the next frame of a stream."""
        bands, weights, cosines = self.filters()
        powers = self.scratch(self.frames * BANDS)[0]
        # Of fine detail. Up to 16 kHz a higher rate has wider bands, which leave less of that.
        damping = 36 / min(max(self.rate_hz, 8000), 16_000)
        arrays = (y, powers, zeros(BANDS), cosines, zeros(BANDS), BANDS, damping)
        return [
            self.record_bands(powers, WEIGHTED, self.frames, self.step, bands, weights),
            (_kernels.of_stream,) + arrays + (levels,)
            if levels
            else (_kernels.of_clip,) + arrays + (self.frames // 2,),
        ]

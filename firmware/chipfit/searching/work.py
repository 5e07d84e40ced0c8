"""Estimates the instructions of each kernel that predicts."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.runtime.program import Given, loaded_kernels

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd

    # How many values a kernel makes, and the instructions for each.
    Amount = tuple[float, float]

# Instructions to load, change and store a value; for an exponential or a logarithm; and to call a kernel.
PLAIN, HARD, CALL = 4, 45, 40
# With PSRAM the whole heap is behind a cache of this size.
CACHE_BYTES = 32 << 10


class Work:
    """The `instructions` of some operations, and the `more_bytes` that they fetch than their arrays hold.

    A public method has a kernel's name, and takes the first of its arguments that are not arrays.
    A kernel needs one only if `_any_other` is off by enough to matter in a whole prediction.
    """

    def __init__(self, operations: list, model: "Model | FrontEnd", vectors: bool) -> None:
        self._model, self._vectors = model, vectors
        self.instructions, self.more_bytes = 2.0 * CALL, 0.0
        for kernel, *arguments in operations:
            self._arrays = [x for x in arguments if isinstance(x, (array, memoryview))]
            values, each = self._formula_of(kernel)(*_numbers_in(arguments))
            self.instructions += CALL + values * each
            # Results go to the first array. Those that are added to again are still in the cache.
            for y in self._arrays[:1]:
                self.more_bytes += min(values, len(y)) * len(bytes(y[:1]))

    def _formula_of(self, kernel: object) -> "Callable[..., Amount]":
        """Machine code has no name of its own."""
        for group in loaded_kernels.values():
            for name in dir(Work):
                if name[0] != "_" and getattr(group, name, None) == kernel:
                    return getattr(self, name)
        return self._any_other

    def _any_other(self, *numbers: float) -> "Amount":
        """Its whole numbers are taken for the lengths of nested loops, which visit no value twice."""
        values = 1
        for number in numbers:
            values *= number if isinstance(number, int) and number > 0 else 1
        return min(values, sum([len(x) for x in self._arrays])), PLAIN

    def product(self, passes: int, rows: int, columns: int, depth: int, *_: int) -> "Amount":
        multiply_add = 2 if rows == 1 else 1.5 if self._vectors else 1.8
        return passes * rows * columns, depth * multiply_add + 1.5 * PLAIN + 2 * CALL / (rows * columns)

    def recur(self, rows: int, steps: int, hidden: int, n_gates: int, *_: float) -> "Amount":
        weight_bytes = 4 * n_gates * hidden * hidden
        self.more_bytes += (rows * steps - 1) * weight_bytes * (weight_bytes > CACHE_BYTES)
        multiply_add = 1.6 if self._vectors else 2
        return rows * steps * hidden, n_gates * (hidden * multiply_add + HARD + 4 * PLAIN) + 5 * CALL / hidden

    def fill(self, count: int, *_: float) -> "Amount":
        return count, 1

    def dequantize(self, count: int, *_: float) -> "Amount":
        return count, 1.5 * PLAIN

    tails = lookup = dequantize

    def sigmoid(self, count: int, *_: float) -> "Amount":
        return count, HARD

    tanh = gelu = inverse_deviation = sigmoid

    def softmax(self, rows: int, columns: int, *_: float) -> "Amount":
        return rows * columns, HARD + 2 * PLAIN

    def max_pool(
        self, planes: int, height: int, width: int, y_height: int, y_width: int, window_height: int,
        window_width: int, *_: int,
    ) -> "Amount":  # fmt: skip
        return planes * y_height * y_width, window_height * window_width * (PLAIN + CALL / y_width / 2)

    def scores(self, size: int, features: int, classes: int) -> "Amount":
        return classes, 3 * features + 2 * PLAIN

    def distance(self, size: int, features: int, kinds: int) -> "Amount":
        return features, 7 * PLAIN

    def regroup(self, *_: float) -> "Amount":
        """Only just after learning has it anything to do."""
        return 0, 0

    def vote(self, size: int, trees: int, features: int, *_: float) -> "Amount":
        """For a sample that goes as deep as the training samples did. Of the rest it fetches nothing."""
        depth = self._model.mean_depth  # type: ignore
        self.more_bytes -= max(
            max([len(bytes(x[:1])) * len(x) for x in self._arrays]) - 16 * trees * depth, 0
        )
        return trees, 10 * depth + 4 * PLAIN

    average = vote

    def band_powers(
        self, size: int, typecode: int, wanted_size: int, frames: int, step: int, length: int, half: int,
        n_bands: int, form: int,
    ) -> "Amount":  # fmt: skip
        stages = len(bin(half)) - 3
        return frames * n_bands, (half * (5 * stages + 35) + PLAIN * length) / n_bands + HARD

    def mel_rows(
        self, size: int, typecode: int, wanted_size: int, frames: int, step: int, length: int, half: int,
        n_bands: int, is_micro: int,
    ) -> "Amount":  # fmt: skip
        values, each = self.band_powers(size, typecode, wanted_size, frames, step, length, half, n_bands, 0)
        return values, each + (2 * PLAIN * length + (not is_micro) * half * HARD / 2) / n_bands

    def even_out(self, frames: int, n_bands: int, half: int) -> "Amount":
        return frames * n_bands, 4 * HARD

    def normalized_cepstra(self, frames: int, n_bands: int, coefficients: int) -> "Amount":
        return frames * n_bands, HARD + PLAIN * coefficients

    def cepstra(self, frames: int, bands: int, slots: int, coefficients: int) -> "Amount":
        """As if no silence were trimmed."""
        return frames * bands, HARD

    def of_clip(self, bands: int, damping: float, frames: int) -> "Amount":
        return frames * bands, 5 * HARD

    def match(self, size: int, words: int, count: int, is_clip: int) -> "Amount":
        """Each frame is compared with each frame of the takes."""
        return count, self._model.takes[1] * 110 + words * HARD + 5 * CALL  # type: ignore

    def shares(self, first_group: int, groups: int, channels: int, length: int, margin: int) -> "Amount":
        return 21 * groups, 6 * length + 30

    def quantize(self, size: int, typecode: int, channels: int, places: int, *_: float) -> "Amount":
        return channels * places, 2.5 * PLAIN

    def convolve(
        self, samples: int, height: int, width: int, channels: int, y_height: int, y_width: int,
        window_height: int, window_width: int, row_step: int, step: int, top: int, left: int,
        y_channels: int, *_: int,
    ) -> "Amount":  # fmt: skip
        depth = window_height * window_width * channels
        gathering = 2 * CALL + self._copy(channels) * depth * (depth > channels or depth % 16 > 0)
        each = (depth + 15 * self._vectors) * (0.1 if self._vectors else 5) + self._rescale(y_channels)
        return y_height * y_width * y_channels, each + gathering / y_channels

    def depthwise(
        self, samples: int, height: int, width: int, channels: int, y_height: int, y_width: int,
        window_height: int, window_width: int, *_: int,
    ) -> "Amount":  # fmt: skip
        taps = window_height * window_width
        each = taps * (0.3 if self._vectors and taps < 32 else 7) + taps * self._copy(channels)
        return y_height * y_width * channels, each + self._rescale(channels) + 3 * CALL / channels

    def average_pool(
        self, samples: int, height: int, width: int, channels: int, y_height: int, y_width: int,
        window_height: int, window_width: int, *_: int,
    ) -> "Amount":  # fmt: skip
        return y_height * y_width * channels, window_height * window_width * PLAIN + HARD

    def max_pool_bytes(
        self, samples: int, height: int, width: int, channels: int, y_height: int, y_width: int,
        window_height: int, window_width: int, *_: int,
    ) -> "Amount":  # fmt: skip
        each = (window_height * window_width + 4) * self._copy(channels)
        return y_height * y_width * channels, each + CALL / channels

    def add(self, count: int, *_: int) -> "Amount":
        return count, 25 if self._vectors else 75

    def _rescale(self, channels: int) -> float:
        """Of a sum to a byte. Channels go in whole eights."""
        return (7 if self._vectors else 60) * (channels + -channels % 8) / channels

    def _copy(self, channels: int) -> float:
        """Of a byte of an image. The vector unit moves only whole eights."""
        return 0.25 if self._vectors and channels % 8 == 0 else PLAIN


def _numbers_in(arguments: list) -> list:
    numbers = []
    for x in arguments:
        if isinstance(x, Given):
            # The length and the type of a given array are not known yet.
            numbers += [0] * max(x.n_arguments - 1, 1)
        elif isinstance(x, (int, float)):
            numbers.append(x)
    return numbers

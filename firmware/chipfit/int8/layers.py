"""The layers of an int8 network. Between them go signed bytes, with channels last, as in TensorFlow Lite.

A grid is (scale, zero): a byte q stands for scale * (q - zero). Machine code checks no index, so every size
that a kernel gets here is derived from the shape of a tensor, or from the one that an array was made for.
"""

import math
from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.layers.shapes import Flatten, Reshape, Sliding
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, real, size_of, whole
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.layers.shapes import Padding, Size

    Grid = tuple[float, int]

_kernels = load_kernels("int8.kernels")
FULL_RANGE = (-128, 127)
_LANES = 16
# With PSRAM the heap is behind a cache of 32 kB. So much of it is for a block of weights, with the start, the
# factors and the sum of each channel; the rest is for the pixels that go by.
_BLOCK_BYTES, _CHANNEL_BYTES = 20_480, 16
# Of places, so that a sum fits 32 bits; and of channels.
MOST_IN_A_MEAN = 1 << 14


def padded(count: int) -> int:
    """Rounded up to whole vectors."""
    return count + -count % _LANES


def fixed_point(scale: float) -> tuple[int, int]:
    """(multiplier, shift), for scale = multiplier * 2 ** (shift - 31)."""
    fraction, shift = math.frexp(scale)
    return (min(round(fraction * 2.0**31), 0x7FFFFFFF), shift) if shift >= -31 else (0, 0)


class Bytes(Tensor):
    def __init__(self, shape: tuple, grid: "Grid") -> None:
        super().__init__(shape, "b")
        self.grid = grid


class Int8Layer(Layer):
    takes = "b"
    # The length and type code of each of its arrays, and those arrays.
    sizes: tuple[tuple[int, str], ...] = ()
    arrays: tuple[array, ...] = ()
    n_parameters = 0

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        raise ValueError("an int8 layer works only in the network that it was made for")

    def contents(self) -> tuple[list[Layer], list]:
        # Searching its attributes would take a sixth of the time that a network needs to load.
        return [self], []

    def record(self, tape: Tape, x: Tensor) -> Tensor:
        """In place of `forward`, so that no float layer can be given its bytes."""
        raise NotImplementedError

    def set_result(self, grid: "Sequence", bounds: "Sequence[int]" = FULL_RANGE) -> None:
        """The bounds are those of a ReLU that is merged into this layer."""
        self.grid = (real("scale", grid[0], 1e-30, 1e30), whole("zero", grid[1], *FULL_RANGE))
        self.bounds = (whole("low", bounds[0], *FULL_RANGE), whole("high", bounds[1], bounds[0], 127))


def record(layers: "Sequence[Layer]", tape: Tape, x: Tensor) -> Tensor:
    """Int8 layers and float ones, each given only what it takes."""
    for layer in layers:
        is_int8 = isinstance(layer, Int8Layer)
        takes_any = type(layer) in (Flatten, Reshape) or hasattr(layer, "takes_bytes")
        takes = layer.takes if is_int8 else x.typecode if takes_any else "f"
        expect(x.typecode == takes, type(layer).__name__, "values of type " + takes, x.typecode)
        x = layer.record(tape, x) if is_int8 else layer.forward(tape, x)
    return x


def grid_of(x: Tensor) -> "Grid":
    return x.base.grid  # type: ignore


def _prepared(
    count: int, arrays: "Sequence[array]", walk: tuple[int, int, int], x_zero: int, late_bits: int | None
) -> tuple[array, array]:
    """Where each channel's sum starts, and its scale, in the kernels' own form.

    TensorFlow Lite rounds most sums twice. `late_bits`, if given, are how many the second rounding drops.
    """
    starts, factors = zeros(padded(count), "i"), zeros(4 * padded(count), "h")
    operations: list[tuple] = [
        (_kernels.prepare, starts, factors) + tuple(arrays) + (count,) + walk + (x_zero,)
    ]
    if late_bits is not None:
        operations.append((_kernels.set_first_rounding, factors, count, min(late_bits, 16)))
    if execute(*operations):
        raise ValueError("an int8 layer's output scale must exceed twice its input's times its weights'")
    return starts, factors


def _evenly_prepared(
    count: int, bias: int, scale: float, late_bits: int | None = None
) -> tuple[array, array]:
    multiplier, shift = fixed_point(scale)
    arrays = [array(code, [value] * count) for code, value in zip("biib", (0, bias, multiplier, shift))]
    return _prepared(count, arrays, (0, 0, 0), 0, late_bits)


class Quantize(Int8Layer):
    """(x - mean) * factor for each channel, in steps. If `is_planar`, its input has channels first."""

    takes = "f"

    def __init__(self, shape: "Sequence[int]", channels: int, is_planar: bool, grid: "Grid") -> None:
        self.settings = (shape, channels, is_planar, grid)
        self.shape = tuple(shape)
        whole("dimensions", len(self.shape), 1, 3)
        self.sizes = ((whole("channels", channels), "f"),) * 2
        self.set_result(grid)

    def record(self, tape: Tape, x: Tensor) -> Tensor:
        expect(x.size == size_of(self.shape), "shape", self.shape, x.shape[1:])
        return self.take(tape, (x, x.size))

    def take(self, tape: Tape, x: tuple, byte_scaling: tuple[float, float] | None = None) -> Tensor:
        """Of the arguments x: an array of floats and its length, or a given value."""
        y, channels = Bytes((1,) + self.shape, self.grid), self.sizes[0][0]
        places = y.size // channels
        expect(places * channels == y.size, "channels", "a part of " + str(y.size), channels)
        steps = (places, 1) if self.settings[2] else (1, channels)
        sizes = (channels, places) + steps
        if len(x) == 2 or x[0].typecode == "f":
            x += (ord("f"),)
        scaling = (float(self.grid[1]),) + (byte_scaling or (1.0, 0.0))
        tape.emit(*(_kernels.quantize,) + x + (y,) + self.arrays + sizes + scaling)
        return y


class Dequantize(Int8Layer):
    def record(self, tape: Tape, x: Tensor) -> Tensor:
        tape.tokens, y = True, Tensor(x.shape)
        tape.emit(_kernels.dequantize, y, x, x.size, *grid_of(x))
        return y


class _Windowed(Int8Layer, Sliding):
    """Takes (height, width, channels), of which the first two may be left out."""

    dimensions = 2
    # The geometry for the last input. Loading records a network once, and each kind of answer again.
    _geometry: tuple = ()

    def slide(self, x: Tensor, channels: int, grid: "Grid") -> tuple[Bytes, tuple]:
        """Its result, and the geometry as kernels take it."""
        image = ((1, 1) + x.shape[1:])[-3:]
        if image != self._geometry[1:4]:
            top, _, left, _ = self.margins(image[0], image[1])
            self._geometry = (
                (1,) + image + self.places(image[0], image[1]) + self.kernel + self.stride + (top, left)
            )
        places = self._geometry[4:6]
        y = Bytes((1,) + (places + (channels,))[1 - len(x.shape) :], grid)
        expect(y.size == places[0] * places[1] * channels, "padding", "none along a missing axis", places)
        return y, self._geometry


class _Weighted(_Windowed):
    """Its arrays are the weights, and for each output the bias, multiplier and shift."""

    # Where a weight is: the step from output to output, the weights of each, and the step between them.
    walk: tuple[int, int, int]
    late_bits: int | None = None
    # The input's zero point, and the arrays as the kernels take them for that one.
    _prepared_for: "tuple[int, tuple[array, ...]] | None" = None

    def set_sizes(self, c_in: int, c_out: int, weights: tuple[int, int], walk: tuple[int, int, int]) -> None:
        self.c_in, self.c_out, self.walk, self.n_parameters = c_in, c_out, walk, c_out * (walk[1] + 1)
        self.sizes = ((size_of(weights), "b"), (c_out, "i"), (c_out, "i"), (c_out, "b"))

    def operands(self, x: Tensor, patch: int) -> tuple:
        """A kernel's arguments from x up to the geometry."""
        expect(x.shape[-1] == self.c_in, "channels", self.c_in, x.shape[-1])
        zero = grid_of(x)[1]
        if self.arrays and not (self._prepared_for and self._prepared_for[0] == zero):
            self._prepared_for = (
                zero,
                self.arrays[:1] + _prepared(self.c_out, self.arrays, self.walk, zero, self.late_bits),
            )
        scratch = Tensor((patch,), "b"), Tensor((padded(self.c_out),), "i")
        return (x,) + (self._prepared_for[1] if self._prepared_for else ()) + scratch


class Int8Conv(_Weighted):
    def __init__(
        self, c_in: int, c_out: int, kernel: "Size", stride: "Size", padding: "Padding", grid: "Grid",
        bounds: "Sequence[int]",
    ) -> None:  # fmt: skip
        self.settings = (c_in, c_out, kernel, stride, padding, grid, bounds)
        self.set_window(kernel, stride, padding)
        self.set_result(grid, bounds)
        depth = size_of(self.kernel + (c_in,))
        self.set_sizes(c_in, whole("c_out", c_out), (c_out, padded(depth)), (padded(depth), depth, 1))

    def record(self, tape: Tape, x: Tensor) -> Tensor:
        y, geometry = self.slide(x, self.c_out, self.grid)
        pitch, c_out = self.walk[0], self.c_out
        operands = self.operands(x, pitch + padded(c_out))
        # Every pixel needs all the weights, so they are taken in blocks that stay in the cache meanwhile.
        n_blocks = 1 if y.size == c_out else (c_out * (pitch + _CHANNEL_BYTES) - 1) // _BLOCK_BYTES + 1
        block = ((c_out - 1) // n_blocks | 7) + 1
        # The last block comes first, as it may spill into the next pixel's first channels.
        for first in range((c_out - 1) // block * block, -1, -block):
            arrays = operands[1:-2]
            if first:
                arrays = tuple([memoryview(part)[first * per :] for part, per in zip(arrays, (pitch, 1, 4))])
            results = (min(block, c_out - first), grid_of(x)[1], self.grid[1]) + self.bounds + (first, c_out)
            tape.emit(*(_kernels.convolve, y, x) + arrays + operands[-2:] + geometry + results)
        return y


class Int8Dense(Int8Conv):
    late_bits = 0

    def __init__(self, n_in: int, n_out: int, grid: "Grid", bounds: "Sequence[int]") -> None:
        super().__init__(n_in, n_out, 1, 1, 0, grid, bounds)
        self.settings = (n_in, n_out, grid, bounds)


class Int8Depthwise(_Weighted):
    def __init__(
        self, channels: int, kernel: "Size", stride: "Size", padding: "Padding", grid: "Grid",
        bounds: "Sequence[int]",
    ) -> None:  # fmt: skip
        self.settings = (whole("channels", channels), kernel, stride, padding, grid, bounds)
        self.set_window(kernel, stride, padding)
        self.set_result(grid, bounds)
        taps = size_of(self.kernel)
        self.set_sizes(channels, channels, (taps, padded(channels)), (1, taps, padded(channels)))

    def record(self, tape: Tape, x: Tensor) -> Tensor:
        y, geometry = self.slide(x, self.c_out, self.grid)
        operands = self.operands(x, (self.walk[1] + 1) * self.walk[2])
        tape.emit(
            *(_kernels.depthwise, y) + operands + geometry + (grid_of(x)[1], self.grid[1]) + self.bounds
        )
        return y


class Int8MaxPool(_Windowed):
    is_pool = True
    function = "max_pool_bytes"

    def __init__(self, kernel: "Size", stride: "Size", padding: "Padding") -> None:
        self.settings = (kernel, stride, padding)
        self.set_window(kernel, stride, padding)

    def record(self, tape: Tape, x: Tensor) -> Tensor:
        y, geometry = self.slide(x, x.shape[-1], grid_of(x))
        tape.emit(*(getattr(_kernels, self.function), y, x) + geometry)
        return y


class Int8AvgPool(Int8MaxPool):
    function = "average_pool"


class Int8Mean(Int8Layer):
    """Of each channel."""

    def __init__(self, grid: "Grid") -> None:
        self.settings = (grid,)
        self.set_result(grid)

    def record(self, tape: Tape, x: Tensor) -> Tensor:
        channels, (scale, zero) = whole("channels", x.shape[-1], 1, MOST_IN_A_MEAN), grid_of(x)
        places, y = whole("places", x.size // channels, 1, MOST_IN_A_MEAN), Bytes((1, channels), self.grid)
        ratio = scale / self.grid[0]
        late_bits = max(math.frexp(places)[1] - 1 - math.frexp(ratio)[1], 0)
        # The kernel sums 256 times each byte.
        scaling = _evenly_prepared(channels, -256 * zero * places, ratio / (places * 256), late_bits)
        tape.emit(*(_kernels.mean, y, x) + scaling + (places, channels, self.grid[1]))
        return y


class Int8Activation(Int8Layer):
    """Any function of one value, as a table. The name and settings are those of its float layer."""

    sizes = ((256, "b"),)

    def __init__(self, name: str, settings: "Sequence[float]", grid: "Grid") -> None:
        self.settings = (name, settings, grid)
        self.set_result(grid)

    def record(self, tape: Tape, x: Tensor) -> Tensor:
        y = Bytes(x.shape, self.grid)
        y.over = x.base
        tape.emit(*(_kernels.lookup, y, x) + self.arrays + (x.size,))
        return y


class Int8Residual(Int8Layer):
    contents = Layer.contents

    def __init__(
        self, layers: "Sequence[Layer]", shortcut: "Sequence[Layer]", grid: "Grid", bounds: "Sequence[int]"
    ) -> None:
        self.settings = (layers, shortcut, grid, bounds)
        self.set_result(grid, bounds)

    def record(self, tape: Tape, x: Tensor) -> Tensor:
        a, b = [record(branch, tape, x) for branch in self.settings[:2]]
        expect(a.shape == b.shape and a.typecode == b.typecode == "b", "shortcut", a.shape[1:], b.shape[1:])
        # As TensorFlow Lite adds: both on one grid that is 20 bits finer.
        common, terms = 2 * max(grid_of(a)[0], grid_of(b)[0]), ()
        for scale, zero in (grid_of(a), grid_of(b)):
            terms += (zero,) + divmod(round(scale / common * 2.0**36), 1 << 16)
        scaling = _evenly_prepared(_LANES, 0, common / (self.grid[0] * (1 << 20)))
        y, sums = Bytes(a.shape, self.grid), Tensor((_LANES,), "i")
        y.over = a.base
        tape.emit(*(_kernels.add, y, a, b) + scaling + (sums, y.size) + terms + self.grid[1:] + self.bounds)
        return y


class Int8Branch(Layer):
    """One of a Concat or a Multiply, which take and give floats."""

    def __init__(self, layers: "Sequence[Layer]") -> None:
        self.settings = (layers,)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        y = record(self.settings[0], tape, x)
        expect(y.typecode == "f", "branch", "one that gives floats", y.typecode)
        return y


LAYERS = (
    Quantize, Dequantize, Int8Conv, Int8Dense, Int8Depthwise, Int8MaxPool, Int8AvgPool, Int8Mean,
    Int8Activation, Int8Residual, Int8Branch,
)  # fmt: skip

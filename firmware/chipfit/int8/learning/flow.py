"""Follows the result of float layers, and how the int8 layers that replace them hold the same values."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Tape, Tensor
from chipfit.int8.layers import Dequantize, Quantize
from chipfit.layers.base import Layer, Standardize
from chipfit.layers.shapes import ChannelsFirst, ChannelsLast, Flatten, Reshape
from chipfit.memory import zeros
from chipfit.runtime.checks import size_of

if TYPE_CHECKING:
    from chipfit.int8.layers import Grid


class Flow:
    def __init__(self, shape: tuple[int, ...], grid: "Grid | None") -> None:
        # The new layers so far; and the shape of the float result, and the grid that it is or may be on.
        self.layers: list[Layer] = []
        self.shape, self.grid = shape, grid
        self.is_of_tokens = False
        # The shape of the bytes, or () while the values are floats.
        self.held: tuple[int, ...] = ()
        # The floats would be this many planes, which the bytes interleave.
        self.planes = 1

    def branch(self, layers: list[Layer]) -> "Flow":
        branch = Flow(self.shape, self.grid)
        branch.layers, branch.is_of_tokens = layers, self.is_of_tokens
        branch.held, branch.planes = self.held, self.planes
        return branch

    def follow(self, *floats: Layer) -> None:
        tape, x = Tape(), Tensor((1,) + self.shape)
        tape.tokens = self.is_of_tokens
        for layer in floats:
            x = layer.forward(tape, x)
        self.shape, self.is_of_tokens = x.shape[1:], tape.tokens

    def follow_transposing(self, layer: ChannelsFirst) -> bool:
        """Whether the bytes can stay as they are."""
        size = size_of(self.shape)
        rows = self.shape[0] if isinstance(layer, ChannelsLast) else size // self.shape[-1]
        if 1 < rows < size:
            if self.planes not in (1, rows):
                return False
            self.planes = size // rows if self.planes == 1 else 1
        self.follow(layer)
        return True

    def with_channels_last(self) -> tuple[int, tuple[int, ...]]:
        """The planes, and the shape, of bytes that hold the result so."""
        channels = self.shape[0]
        return channels if size_of(self.shape) > channels else 1, self.shape[1:] + (channels,)

    def hold(self, planes: int, shape: tuple[int, ...]) -> None:
        """Has the values as bytes of this shape, with so many planes interleaved."""
        if self.planes != planes:
            self.leave_int8()
        if not self.held:
            assert self.grid
            self._enter_int8(planes, shape, self.grid)
        elif self.held != shape:
            self.layers.append(Flatten() if len(shape) == 1 else Reshape(*shape))
        self.planes, self.held = planes, shape

    def _enter_int8(self, planes: int, shape: tuple[int, ...], grid: "Grid") -> None:
        """A Standardize, and a ChannelsFirst before that, cost nothing if they are done by the way."""
        layers, first, is_planar = self.layers, self.shape[0], True
        means, factors = zeros(planes), array("f", [1] * planes)
        if planes == first or first in (1, size_of(shape)):
            # Tails matter only if the bytes reach beyond their start.
            reach = grid[0] * max(127 - grid[1], grid[1] + 128)
            if layers and type(layers[-1]) is Standardize and all([reach <= x for x in layers[-1].settings]):
                means, factors = [array("f", x.data) for x in layers.pop().state]
            if layers and type(layers[-1]) is ChannelsFirst:
                layers.pop()
                is_planar = False
        for at in range(len(factors)):
            factors[at] /= grid[0]
        entry = Quantize(shape, len(factors), is_planar, grid)
        entry.arrays = (means, factors)
        layers.append(entry)

    def leave_int8(self) -> None:
        if not self.held:
            return
        shape, planes = self.shape, self.planes
        places = size_of(shape) // planes
        self.hold(planes, shape if planes == 1 else (places, planes))
        self.layers.append(Dequantize())
        if planes > 1:
            self.layers.append(ChannelsLast())
        # Both of those give tokens, which a Reshape turns into channels.
        if (len(shape) == 2 and not self.is_of_tokens) or (planes > 1 and shape != (planes, places)):
            self.layers.append(Reshape(*shape))
        self.held, self.planes = (), 1

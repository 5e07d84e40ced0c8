"""A float layer's weights, with the scalings after it folded in, as those of an int8 layer."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.int8.layers import Int8Conv, Int8Depthwise, fixed_point
from chipfit.layers.base import Layer
from chipfit.memory import zeros
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from collections.abc import Sequence

_kernels = load_kernels("int8.learning.kernels")
_LARGEST_BIAS = 1 << 29


class Weights:
    """Each output is its gain times the weighted sum of the inputs, plus its shift."""

    def __init__(self, outputs: int, layer: Layer | None) -> None:
        """With no layer, each output is one input."""
        own = list(layer.parameters) if layer else []
        self.gains = array("f", [1] * outputs)
        self.values = own[0].data if own else self.gains[:]
        self.shifts = array("f", own[1].data) if own[1:] else zeros(outputs)
        self.outputs, self.depth = outputs, len(self.values) // outputs

    def fold(self, scaling: Layer) -> None:
        """A Standardize or a BatchNorm."""
        means, spreads = [x.data for x in scaling.state]
        for at in range(self.outputs):
            factor, addend = spreads[at], 0
            if scaling.parameters:
                gain, addend = [x.data[at] for x in scaling.parameters]
                factor = gain / (spreads[at] + scaling.settings[1]) ** 0.5
            self.gains[at] *= factor
            self.shifts[at] = (self.shifts[at] - means[at]) * factor + addend

    def fitting_scales(self, x_scale: float) -> array:
        """For each output, the finest at which its weights fit a byte, and its bias a sum."""
        scales = zeros(self.outputs)
        execute((_kernels.largest, scales, self.values, self.outputs, self.depth))
        for at in range(self.outputs):
            least = max(abs(self.shifts[at]) / (x_scale * _LARGEST_BIAS), 1e-15)
            scales[at] = max(scales[at] * abs(self.gains[at]) / 127, least)
        return scales

    def fill(
        self, layer: Int8Conv | Int8Depthwise, x_scale: float, scales: "Sequence[float]", channels: int,
        groups: int,
    ) -> None:  # fmt: skip
        """An output's weights are those of so many channels in turn. Each group has its own channels."""
        layer.arrays = packed, biases, multipliers, powers = tuple([zeros(*size) for size in layer.sizes])
        factors, outputs = zeros(self.outputs), self.outputs
        for at in range(outputs):
            step = x_scale * scales[at]
            biases[at] = max(min(round(self.shifts[at] / step), 0x7FFFFFFF), -0x7FFFFFFF)
            multipliers[at], powers[at] = fixed_point(step / layer.grid[0])
            factors[at] = self.gains[at] / scales[at]
        if isinstance(layer, Int8Depthwise):
            steps = (1, layer.walk[2], 1, 0)
        else:
            steps = (layer.walk[0], channels * groups, outputs // groups, channels)
        execute(
            (_kernels.pack, packed, self.values, factors, outputs, channels, self.depth // channels) + steps
        )

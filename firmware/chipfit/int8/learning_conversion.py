"""Turns float layers into int8 ones, on grids that `cf.quantize` measures, or an import reads."""

from array import array

from chipfit import TYPE_CHECKING, home_of, named
from chipfit.engine.linking import Layout
from chipfit.engine.tape import Tape, Tensor, holding
from chipfit.int8 import layers as int8
from chipfit.int8.model import Int8Network
from chipfit.layers.base import Layer, Standardize
from chipfit.layers.shapes import ChannelsFirst, ChannelsLast, Flatten, Reshape, Sliding
from chipfit.memory import zeros
from chipfit.runtime.checks import size_of
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.int8.layers import Grid
    from chipfit.network.model import Sequential

_kernels = load_kernels("int8.learning_kernels")
# Layers are known by name, which loads none that is not in use.
WEIGHTED = ("Dense", "Conv1D", "Conv2D", "DepthwiseConv1D", "DepthwiseConv2D")
_SCALINGS = ("Standardize", "BatchNorm1D", "BatchNorm2D")
_ACTIVATIONS = ("ReLU", "ReLU6", "HardSwish", "LeakyReLU", "Sigmoid", "Tanh", "GELU", "ELU", "SiLU")
_CEILINGS = {"ReLU": 1e30, "ReLU6": 6.0}
# The kernels need a step of a result to be more than two steps of its sum.
_LARGEST_FACTOR = 0.49
_LARGEST_BIAS = 1 << 29


class Plan:
    """The grid of the input, and of each layer's result that is to be int8."""

    input_grid: "Grid | None" = None
    # Whether every grid must be used as it is. If not, layers are merged and a grid may be widened.
    is_binding = True

    def __init__(self) -> None:
        self.grids: dict[Layer, Grid] = {}
        # For each output of a layer. Where there are none, they are chosen to fit its weights.
        self.weight_scales: dict[Layer, Sequence[float]] = {}

    def widened(self, grid: "Grid", sum_scale: float) -> "Grid":
        """For a result that the data left nearly constant."""
        return grid if self.is_binding else (max(grid[0], sum_scale / _LARGEST_FACTOR), grid[1])


class Flow:
    """Follows the result of float layers, and how the int8 layers that replace them hold the same values."""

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
        entry = int8.Quantize(shape, len(factors), is_planar, grid)
        entry.arrays = (means, factors)
        layers.append(entry)

    def leave_int8(self) -> None:
        if not self.held:
            return
        shape, planes = self.shape, self.planes
        places = size_of(shape) // planes
        self.hold(planes, shape if planes == 1 else (places, planes))
        self.layers.append(int8.Dequantize())
        if planes > 1:
            self.layers.append(ChannelsLast())
        # Both of those give tokens, which a Reshape turns into channels.
        if (len(shape) == 2 and not self.is_of_tokens) or (planes > 1 and shape != (planes, places)):
            self.layers.append(Reshape(*shape))
        self.held, self.planes = (), 1


def converted(model: "Sequential", layers: "Sequence[Layer]", plan: Plan) -> Int8Network:
    """The model with these layers, which do what its own do. It shares those that stay float."""
    flow = Flow(model.shape, plan.input_grid)
    _convert(layers, flow, plan)
    _round_to_grid(flow, plan)
    flow.leave_int8()
    network = Int8Network(flow.layers, model.shape, model.seed, model.features)
    network.is_signal, network.channels_last = model.is_signal, model.channels_last
    # Scales that the kernels cannot take are refused now, rather than at the first prediction.
    network.record(Tape(), Tensor((1,) + model.shape))
    return network


def name_of(layer: Layer) -> str:
    """That of one of chipfit's own layers. A user's, even a subclass, may compute anything, and has ""."""
    kind = type(layer)
    if (kind is Standardize and layer.settings) or getattr(layer, "dilation", (1, 1)) != (1, 1):
        # No int8 layer has tails or a dilation, so it is treated as a user's layer.
        return ""
    return kind.__name__ if home_of(kind.__name__) and named(kind.__name__) is kind else ""


def _convert(layers: "Sequence[Layer]", flow: Flow, plan: Plan) -> None:
    waiting = list(layers)
    while waiting:
        layer = waiting.pop(0)
        name = name_of(layer)
        if name == "Dropout":
            flow.grid = flow.grid if flow.held else plan.grids.get(layer, flow.grid)
            continue
        is_done = False
        if flow.grid and (name in WEIGHTED or name in _SCALINGS or name == "Residual"):
            run = [layer] + _merged(layer, waiting, flow, plan)
            if grid := plan.grids.get(run[-1]):
                is_done = (_residual if name == "Residual" else _weighted)(run, flow.grid, grid, flow, plan)
            if is_done:
                del waiting[: len(run) - 1]
        elif flow.grid and hasattr(layer, "takes_bytes"):
            flow.hold(1, flow.shape)
            flow.layers.append(layer)
            flow.follow(layer)
            flow.held, is_done = flow.shape, True
        elif flow.grid and name:
            is_done = _unweighted(layer, flow.grid, flow, plan)
        if not is_done:
            keeps_values = isinstance(layer, (Flatten, Reshape, ChannelsFirst))
            if not keeps_values:
                _round_to_grid(flow, plan)
            flow.leave_int8()
            is_joining = name in ("Concat", "Multiply")
            flow.layers.append(_with_int8_branches(layer, flow, plan) if is_joining else layer)
            flow.follow(layer)
            flow.grid = plan.grids.get(layer, flow.grid if keeps_values else None)


def _with_int8_branches(layer: Layer, flow: Flow, plan: Plan) -> Layer:
    branches = []
    for layers in layer.settings[0]:
        branch = flow.branch([])
        _convert(layers, branch, plan)
        if branch.grid != flow.grid:
            _round_to_grid(branch, plan)
        branch.leave_int8()
        branches.append(int8.Int8Branch(branch.layers))
    return type(layer)(branches, layer.settings[1])  # type: ignore


def _round_to_grid(flow: Flow, plan: Plan) -> None:
    """A file's grid clips even where no int8 layer uses it, and may stand for a ReLU."""
    if plan.is_binding and flow.grid and not flow.held:
        flow.hold(1, flow.shape)


def _merged(layer: Layer, waiting: list[Layer], flow: Flow, plan: Plan) -> list[Layer]:
    """The layers after it that it can take over: scalings of its outputs, and then a ReLU."""
    name, merged = name_of(layer), []
    can_scale = name != "Residual" and (name != "Dense" or len(flow.shape) == 1)
    for after in waiting:
        name = name_of(after)
        is_rounded = plan.is_binding and ([layer] + merged)[-1] in plan.grids
        if is_rounded or not (name in _CEILINGS or name == "Dropout" or (can_scale and name in _SCALINGS)):
            break
        merged.append(after)
        if name in _CEILINGS:
            break
    return merged


def _add(flow: Flow, new: Layer, replaced: list[Layer], grid: "Grid") -> None:
    """A layer that leaves its result with channels last."""
    flow.layers.append(new)
    flow.follow(*replaced)
    flow.grid = grid
    flow.planes, flow.held = (1, flow.shape) if isinstance(new, int8.Int8Dense) else flow.with_channels_last()


def _unweighted(layer: Layer, x_grid: "Grid", flow: Flow, plan: Plan) -> bool:
    """Whether it has an int8 form here."""
    name, grid, shape = name_of(layer), plan.grids.get(layer), flow.shape
    if name in _ACTIVATIONS and grid:
        if not flow.held:
            flow.hold(*flow.with_channels_last())
        _add_table(flow, layer, x_grid, grid)
    elif isinstance(layer, Sliding) and (flow.held or grid):
        flow.hold(*flow.with_channels_last())
        kind = int8.Int8MaxPool if name.startswith("Max") else int8.Int8AvgPool
        _add(flow, kind(*_window(layer, shape)), [layer], x_grid)
        if plan.is_binding and grid and grid != x_grid:
            _add_table(flow, None, x_grid, grid)
    elif name == "GlobalAvgPool" and grid and max(size_of(shape[1:]), shape[0]) <= int8.MOST_IN_A_MEAN:
        flow.hold(*(1, shape) if flow.is_of_tokens and len(shape) == 2 else flow.with_channels_last())
        grid = plan.widened(grid, x_grid[0] / 256)
        _add(flow, int8.Int8Mean(grid), [layer], grid)
    elif flow.held and isinstance(layer, (Flatten, Reshape)):
        flow.follow(layer)
    else:
        return bool(flow.held) and isinstance(layer, ChannelsFirst) and flow.follow_transposing(layer)
    return True


def _add_table(flow: Flow, layer: Layer | None, x_grid: "Grid", grid: "Grid") -> None:
    """With no layer, it only moves the values to another grid."""
    values = array("f", [x_grid[0] * (byte - x_grid[1]) for byte in range(-128, 128)])
    if layer:
        tape = Tape()
        y = layer.forward(tape, holding(values).reshaped(1, 256))
        execute(*Layout(tape, (y,)).link())
        values = y.base.buffer or ()
    table = int8.Int8Activation(name_of(layer) if layer else "", layer.settings if layer else (), grid)
    table.arrays = (array("b", [_byte(value, grid) for value in values]),)
    flow.layers.append(table)
    flow.grid = grid


def _window(layer: Sliding, shape: tuple[int, ...]) -> tuple[tuple, tuple, tuple]:
    """Kernel, stride and padding."""
    margins = layer.margins(*((1,) + shape[1:])[-2:])
    return layer.kernel, layer.stride, (margins[:2], margins[2:])


def _weighted(run: list[Layer], x_grid: "Grid", grid: "Grid", flow: Flow, plan: Plan) -> bool:
    layer, shape, x_scale = run[0], flow.shape, x_grid[0]
    scalings = [x for x in run if name_of(x) in _SCALINGS]
    weights = Weights(shape[0], None) if layer in scalings else Weights(layer.parameters[0].shape[0], layer)
    for scaling in scalings:
        weights.fold(scaling)
    scales = (not scalings and plan.weight_scales.get(layer)) or weights.fitting_scales(x_scale)
    grid = plan.widened(grid, x_scale * max(scales))

    outputs, groups, bounds = weights.outputs, getattr(layer, "groups", 1), _bounds(run, grid)
    if name_of(layer) == "Dense":
        # After a Flatten its weights are put in the order that the bytes have.
        flow.hold(flow.planes if weights.depth == size_of(shape) else 1, shape)
        new = int8.Int8Dense(weights.depth, outputs, grid, bounds)
        channels = flow.planes if flow.planes > 1 else weights.depth
    else:
        flow.hold(*flow.with_channels_last())
        kernel, stride, padding = _window(layer, shape) if isinstance(layer, Sliding) else (1, 1, 0)
        if layer in scalings or groups == outputs > 1:
            new, channels = int8.Int8Depthwise(outputs, kernel, stride, padding, grid, bounds), 1
        else:
            # With a multiplier, a depthwise convolution is an ordinary one with many zeros.
            new = int8.Int8Conv(shape[0], outputs, kernel, stride, padding, grid, bounds)
            channels = shape[0] // groups
    weights.fill(new, x_scale, scales, channels, groups)
    _add(flow, new, run, grid)
    return True


def _residual(run: list[Layer], _: "Grid", grid: "Grid", flow: Flow, plan: Plan) -> bool:
    """Whether both branches end on a grid. If not, the flow is as it was."""
    before = flow.branch(list(flow.layers))
    if not before.held:
        before.hold(*before.with_channels_last())
    main, shortcut = branches = before.branch([]), before.branch([])
    for branch, layers in zip(branches, run[0].settings):
        _convert(layers, branch, plan)
        if not branch.grid:
            return False
        branch.hold(main.planes, main.held or main.shape)
        grid = plan.widened(grid, branch.grid[0] / 256)
    flow.layers = before.layers
    _add(flow, int8.Int8Residual(main.layers, shortcut.layers, grid, _bounds(run, grid)), run, grid)
    flow.planes, flow.held = main.planes, main.held
    return True


def _byte(value: float, grid: "Grid") -> int:
    return round(max(min(value / grid[0] + grid[1], 127), -128))


def _bounds(run: list[Layer], grid: "Grid") -> tuple[int, int]:
    ceiling = _CEILINGS.get(name_of(run[-1]))
    return (grid[1], _byte(min(ceiling, 256 * grid[0]), grid)) if ceiling else int8.FULL_RANGE


class Weights:
    """A float layer's weights, with the scalings after it folded in.

    Each output is its gain times the weighted sum of the inputs, plus its shift.
    """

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
        self, layer: int8.Int8Conv | int8.Int8Depthwise, x_scale: float, scales: "Sequence[float]",
        channels: int, groups: int,
    ) -> None:  # fmt: skip
        """An output's weights are those of so many channels in turn. Each group has its own channels."""
        layer.arrays = packed, biases, multipliers, powers = tuple([zeros(*size) for size in layer.sizes])
        factors, outputs = zeros(self.outputs), self.outputs
        for at in range(outputs):
            step = x_scale * scales[at]
            biases[at] = max(min(round(self.shifts[at] / step), 0x7FFFFFFF), -0x7FFFFFFF)
            multipliers[at], powers[at] = int8.fixed_point(step / layer.grid[0])
            factors[at] = self.gains[at] / scales[at]
        if isinstance(layer, int8.Int8Depthwise):
            steps = (1, layer.walk[2], 1, 0)
        else:
            steps = (layer.walk[0], channels * groups, outputs // groups, channels)
        execute(
            (_kernels.pack, packed, self.values, factors, outputs, channels, self.depth // channels) + steps
        )

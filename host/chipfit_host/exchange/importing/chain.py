"""The layers of an imported model, as they are found.

chipfit's layers work with channels first. A file's reshapes and transposes are only noted, and become layers
when another layer needs them, so those that undo each other cost nothing.
"""

import copy
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import chipfit as cf
from chipfit.layers.base import MOST_LAYERS
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.graph import Graph, Node, is_same_grid
from chipfit_host.exchange.importing.limits import MOST_NESTING, MOST_WEIGHTS, Allowance, check_count
from chipfit_host.exchange.internals import Grid, Plan, Rescale, Shape, Tracer, set_values

OTHER_PADDING = "padding but of zeros before a convolution"


@dataclass
class Step:
    """A layer and its values. Those of a Standardize are a factor and an addend, so that a run can merge."""

    layer: cf.Layer
    values: list[np.ndarray]
    # Where the file has int8: the grid of its result, and the scales of its weights.
    grid: Grid | None = None
    weight_scales: np.ndarray | None = None


class Chain:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        # The result that the layers so far give, and its shape in the file, batch included.
        self.result = graph.input
        self.shape = graph.shapes[graph.input]
        self.batch = self.shape[0] if len(self.shape) > 1 else 1
        # If not None, the file has transposed the layers' result, taken as a matrix of this shape.
        self.transposed: tuple[int, int] | None = None
        # Zeros before and after each axis, which `shape` counts, and which a window has yet to take.
        self.margins: np.ndarray | None = None
        self.steps: list[Step] = []
        # The grid that the result is on, where the file has int8.
        self.grid: Grid | None = None
        self.channels_last = False
        self.plan = Plan()
        self._depth, self._weights = 0, Allowance("weights", MOST_WEIGHTS)
        self._branches = Allowance("branches", 2 * MOST_LAYERS)
        self.input_shape = self.shape[1:] or self.shape
        self.tracer = Tracer(self.input_shape)

    def start_from(self, input_shape: Shape) -> None:
        self.input_shape, self.tracer = input_shape, Tracer(input_shape)
        self.shape = (self.batch, *input_shape)

    def start_with_channels_last(self, node: Node) -> None:
        """A model of a signal takes rows of readings anyway, so only an image needs a layer for it."""
        self.turn_channels_first(node)
        self.channels_last, self.transposed = True, None
        if len(self.input_shape) == 2:
            self.start_from(self.input_shape[::-1])
        else:
            self._append(cf.ChannelsFirst())
        self.turn_channels_last(node)

    def branch(self) -> "Chain":
        """A chain that goes on from here, with no steps of its own yet."""
        branch = copy.copy(self)
        branch.steps, branch.tracer, branch._depth = [], self.tracer.fork(), self._depth + 1
        check_count("branches inside each other", branch._depth, MOST_NESTING)
        self._branches.take([1])
        return branch

    def join(self, node: Node, main: "Chain", shortcut: "Chain") -> None:
        if main.sample(node) != shortcut.sample(node):
            raise node.refusal(
                f"sum of results of different shapes, {main.shape[1:]} and {shortcut.shape[1:]}"
            )
        if (main.transposed, main.tracer.shape) != (shortcut.transposed, shortcut.tracer.shape):
            main.arrange(node)
            shortcut.arrange(node)
        self._append(cf.Residual(main.layers(), shortcut.layers()))
        self.shape, self.transposed, self.margins = main.shape, main.transposed, None

    def join_by(
        self, node: Node, kind: type[cf.Concat | cf.Multiply], sides: list["Chain"], axis: int | None
    ) -> None:
        """Along one of the file's axes. Where the layers have channels first, they stay so."""
        rank = len(sides[0].shape)
        is_turned = rank > 2 and any(side.transposed for side in sides)
        if axis is not None:
            axis = range(-rank, 0)[axis]
            if -axis > len(sides[0].sample(node)):
                raise node.refusal("joining of samples into a batch")
            axis = (axis + is_turned) % len(sides[0].sample(node))
        for side in sides:
            if is_turned:
                side.turn_channels_first(node)
            side.arrange(node)
        self._append(kind([side.layers() for side in sides], axis))
        self.shape, self.transposed, self.margins = (self.batch, *self.tracer.shape)[-rank:], None, None
        if is_turned:
            self.turn_channels_last(node)

    def reached(self, result: str) -> None:
        self.result, self.graph.shapes[result] = result, self.shape
        grid = self.graph.grids.get(result)
        if not grid or (self.grid and is_same_grid(grid, self.grid)):
            return
        if self.grid or (self._depth and not self.steps):
            # Every grid rounds and clips, so each needs a layer. This one is the identity.
            self._append(cf.LeakyReLU(1.0))
        if self.steps:
            self.steps[-1].grid = grid
        else:
            self.plan.input_grid = grid
        self.grid = grid

    def sample(self, node: Node) -> Shape:
        """The shape of a sample. The file may have squeezed away a batch of one, or a lone value's axis."""
        if self.margins is not None:
            raise node.refusal(OTHER_PADDING)
        if self.shape[:1] == (self.batch,):
            return self.shape[1:] or (1,)
        if self.batch == 1 and len(self.shape) < 2:
            return self.shape or (1,)
        raise node.refusal(f"reshaping across the batch, to {self.shape[1:]} a row")

    @property
    def sample_size(self) -> int:
        return math.prod(self.tracer.shape)

    def reshape(self, node: Node, shape: Shape) -> None:
        if self.margins is not None:
            old, new = np.array(self.shape), np.array(shape)
            if not np.array_equal(old[old > 1], new[new > 1]):
                raise node.refusal(OTHER_PADDING)
            margins = np.zeros((len(shape), 2), int)
            margins[new > 1] = self.margins[old > 1]
            self.margins = margins
        self.shape = shape

    def transpose(self, node: Node, order: list[int]) -> None:
        sizes = np.subtract(self.shape, 0 if self.margins is None else self.margins.sum(1)).tolist()
        # A batch of one may stand anywhere.
        moved = [axis for axis in order if (axis or self.batch == 1) and sizes[axis] > 1]
        before = sorted(moved)
        cut = before.index(moved[0]) if moved else 0
        is_turn = moved == before[cut:] + before[:cut] and not (order[0] and self.batch > 1)
        if sorted(order) != list(range(len(sizes))) or not is_turn:
            raise node.refusal(f"Transpose by {order}, only between channels first and last")
        if cut:
            rows = math.prod(sizes[axis] for axis in before[:cut])
            matrix = (rows, self.sample_size // rows)
            if self.transposed not in (None, matrix[::-1]):
                self.arrange(node)
            self.transposed = None if self.transposed else matrix
        self.shape = tuple(self.shape[axis] for axis in order)
        self.margins = None if self.margins is None else self.margins[order]

    def turn_channels_first(self, node: Node) -> None:
        self.transpose(node, [0, len(self.shape) - 1, *range(1, len(self.shape) - 1)])

    def turn_channels_last(self, node: Node) -> None:
        self.transpose(node, [0, *range(2, len(self.shape)), 1])

    def take_margins(self) -> np.ndarray:
        margins = np.zeros((len(self.shape), 2), int) if self.margins is None else self.margins
        self.shape, self.margins = tuple(np.subtract(self.shape, margins.sum(1)).tolist()), None
        return margins

    def is_arranged(self, node: Node) -> bool:
        return not self.transposed and self.sample(node) == self.tracer.shape

    def arrange(self, node: Node) -> None:
        """Adds the layers that arrange the values as the file has them."""
        sample = self.sample(node)
        if self.transposed:
            rows, columns = self.transposed
            if self.tracer.shape[-1] == columns == sample[0] or self.tracer.shape[0] != rows:
                self._reshape_to((*sample[1:], columns) if sample[0] == columns else self.transposed)
                self._append(cf.ChannelsFirst())
            else:
                self._append(cf.ChannelsLast())
            self.transposed = None
        self._reshape_to(sample)

    def _reshape_to(self, shape: Shape) -> None:
        if shape != self.tracer.shape:
            self._append(cf.Flatten() if len(shape) == 1 else cf.Reshape(*shape))

    def untransposed(self, values: np.ndarray) -> np.ndarray:
        """Rows with a value for each one of the file's sample, in the order that the layers have."""
        if not self.transposed:
            return values
        return values.reshape(-1, *self.transposed[::-1]).transpose(0, 2, 1).reshape(values.shape)

    def last(self, *kinds: type) -> Step | None:
        """The last step, if it is of one of these kinds, and nothing rounds its result."""
        step = self.steps[-1] if self.steps else None
        return step if step and isinstance(step.layer, kinds) and not step.grid else None

    def add(self, node: Node, layer: cf.Layer, *values: np.ndarray) -> None:
        self.arrange(node)
        self._append(layer, *values)
        self.steps[-1].weight_scales = self.graph.weight_scales.get("".join(node.inputs[1:2]))
        if len(self.shape) > 1:
            self.shape = (self.batch, *self.tracer.shape)
        elif self.shape:
            self.shape = (self.batch * self.sample_size,)

    def add_activation(self, node: Node, layer: cf.Layer) -> None:
        """One that treats each value alike, however they are arranged."""
        if self.margins is not None:
            raise node.refusal(OTHER_PADDING)
        self._append(layer)

    def _append(self, layer: cf.Layer, *values: np.ndarray) -> None:
        for x in values:
            self._weights.take(x.shape)
        self.tracer.through(layer)
        if not isinstance(layer, cf.Dropout):
            self.grid = None
        self.steps.append(Step(layer, [np.asarray(x, np.float64) for x in values]))

    def add_bias(self, node: Node, addend: np.ndarray) -> None:
        """x + addend: as the bias of the layer before, if that has none, or else as scaling."""
        step = self.last(cf.Dense, cf.Conv1D, cf.Conv2D, cf.DepthwiseConv1D, cf.DepthwiseConv2D)
        is_dense = step and isinstance(step.layer, cf.Dense)
        bias = self._values_along(node, addend, -1 if is_dense else 0)
        if not step or bias is None or np.any(step.values[1:]):
            self.scale(node, addend=addend)
            return
        if is_dense:
            step.layer = cf.Dense(*step.values[0].shape[::-1])
        step.values[1:] = [bias]

    def scale(self, node: Node, factor: ArrayLike = 1.0, addend: ArrayLike = 0.0) -> None:
        """x * factor + addend."""
        factors, addends = self._by_channel(node, factor, addend)
        if not factors.all():
            raise node.refusal("scaling by zero")
        step = self.last(cf.Standardize)
        # Two shifts stay apart, since a small one would lose its digits in a large one.
        if step and not (step.layer.settings or (step.values[1].any() and addends.any())):
            step.values = [step.values[0] * factors, step.values[1] * factors + addends]
        else:
            self._append(cf.Standardize(), factors, addends)

    def _by_channel(self, node: Node, *constants: ArrayLike) -> list[np.ndarray]:
        """A value for each channel: as the layers have them, or else the file, first or last."""
        for attempt in ("as it is", "first", "last"):
            if attempt == "first":
                self.arrange(node)
            elif attempt == "last" and len(self.shape) > 2:
                self.turn_channels_first(node)
                self.arrange(node)
                self.turn_channels_last(node)
            found = [x for constant in constants if (x := self._values_along(node, constant, 0)) is not None]
            if len(found) == len(constants):
                return found
        raise node.refusal("scaling of each place in a signal or image, only of features or channels")

    def _values_along(self, node: Node, constant: ArrayLike, axis: int) -> np.ndarray | None:
        """A constant as a value for each place on a layer's axis; None if it varies along another."""
        shape, values = (1, *self.sample(node)), np.asarray(constant)
        if np.broadcast_shapes(values.shape, shape) != shape:
            raise node.refusal(f"broadcasting of a sample to a constant of shape {values.shape}")
        self.shape = np.broadcast_shapes(values.shape, self.shape)
        values = self.untransposed(np.broadcast_to(values, shape)).reshape(self.tracer.shape)
        rows = np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1)
        is_even = np.array_equal(rows, np.broadcast_to(rows[:, :1], rows.shape), equal_nan=True)
        return rows[:, 0].astype(np.float64) if is_even else None

    def layers(self) -> list[cf.Layer]:
        """With their values. Where they are int8 in the file, `plan` says how."""
        layers = []
        for step in self.steps:
            layer, values = step.layer, step.values
            if isinstance(layer, cf.Standardize):
                factor, addend = values
                is_last = step is self.steps[-1] and not (self._depth or step.grid)
                if layers and is_last and len(self.tracer.shape) == 1:
                    layer, values = Rescale(), [addend, factor]
                    Tracer(self.tracer.shape).through(layer)
                else:
                    values = [-addend / factor, factor]
            if not all(np.all(np.abs(x) <= np.finfo(np.float32).max) for x in values):
                raise ChipfitError(f"its {type(layer).__name__} holds NaN or infinity.")
            if values:
                set_values(layer, values)
            if step.grid:
                self.plan.grids[layer] = step.grid
            if step.weight_scales is not None and _are_bytes(values[0], step.weight_scales):
                self.plan.weight_scales[layer] = np.broadcast_to(step.weight_scales, len(values[0])).tolist()
            layers.append(layer)
        return layers


def _are_bytes(weights: np.ndarray, scales: np.ndarray) -> bool:
    """Whether each output's weights are bytes times its scale. A file's scales may go along another axis."""
    if scales.ndim > 1 or scales.size not in (1, len(weights)):
        return False
    steps = weights.reshape(len(weights), -1) / scales.reshape(-1, 1)
    return np.allclose(steps, steps.round().clip(-128, 127), rtol=0, atol=1e-3)

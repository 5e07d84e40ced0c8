"""The layers of an imported model, as they are found."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import chipfit as cf
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.graph import Graph, Node
from chipfit_host.exchange.internals import Rescale, Shape, Tracer, set_values


@dataclass
class Step:
    """A layer and its values. Those of a Standardize are a factor and an addend, so that a run can merge."""

    layer: Any
    values: list[np.ndarray]


class Chain:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        # The result that the layers so far give, and its shape in ONNX, batch included. A change of that
        # shape becomes a layer only when another layer needs it.
        self.result = graph.input
        self.shape = graph.shapes[graph.input]
        self.batch = self.shape[0] if len(self.shape) > 1 else 1
        self.steps: list[Step] = []
        self.features: Any = None
        # The node, if any, that turned the input from rows of readings into channels.
        self.transposition: Node | None = None
        self.input_shape = self.shape[1:] or self.shape
        self.tracer = Tracer(self.input_shape)

    def start_from(self, input_shape: Shape) -> None:
        self.input_shape, self.tracer = input_shape, Tracer(input_shape)
        self.shape = (self.batch, *input_shape)

    def sample(self, node: Node) -> Shape:
        """The shape of a sample. ONNX may have squeezed away a batch of one, or a lone value's axis."""
        if self.shape[:1] == (self.batch,):
            return self.shape[1:] or (1,)
        if self.batch == 1 and len(self.shape) < 2:
            return self.shape or (1,)
        raise node.refusal(f"reshaping across the batch, to {self.shape[1:]} a row")

    def reached(self, result: str) -> None:
        self.result, self.graph.shapes[result] = result, self.shape

    def last(self, node: Node, *kinds: type) -> Step | None:
        """The last step, if it is of one of these kinds and its result has not been reshaped."""
        is_direct = self.steps and self.sample(node) == self.tracer.shape
        return self.steps[-1] if is_direct and isinstance(self.steps[-1].layer, kinds) else None

    def add(self, node: Node, layer: Any, *values: np.ndarray) -> None:
        if (sample := self.sample(node)) != self.tracer.shape:
            self._append(cf.Flatten() if len(sample) == 1 else cf.Reshape(*sample))
        self._append(layer, *values)
        if len(self.shape) > 1:
            self.shape = (self.batch, *self.tracer.shape)
        elif self.shape:
            self.shape = (self.batch * self.sample_size,)

    def _append(self, layer: Any, *values: np.ndarray) -> None:
        self.tracer.through(layer)
        self.steps.append(Step(layer, [np.asarray(x, np.float64) for x in values]))

    def add_bias(self, node: Node, addend: np.ndarray) -> None:
        """x + addend: as the bias of the layer before, if that has none, or else as scaling."""
        step = self.last(node, cf.Dense, cf.Conv1D, cf.Conv2D)
        is_dense = step and isinstance(step.layer, cf.Dense)
        bias = self._along(node, addend, -1 if is_dense else 1)
        if not step or bias is None or np.any(step.values[1:]):
            self.scale(node, addend=addend)
            return
        if is_dense:
            step.layer = cf.Dense(*step.values[0].shape[::-1])
        step.values[1:] = [bias]

    def scale(self, node: Node, factor: Any = 1.0, addend: Any = 0.0) -> None:
        """x * factor + addend."""
        factor, addend = self._along(node, factor, 1), self._along(node, addend, 1)
        if factor is None or addend is None:
            raise node.refusal("scaling of each place in a signal or image, only of features or channels")
        if not factor.all():
            raise node.refusal("scaling by zero")
        step = self.last(node, cf.Standardize)
        # Two shifts stay apart, since a small one would lose its digits in a large one.
        if step and not (step.values[1].any() and addend.any()):
            step.values = [step.values[0] * factor, step.values[1] * factor + addend]
        else:
            self.add(node, cf.Standardize(), factor, addend)

    def _along(self, node: Node, constant: Any, axis: int) -> np.ndarray | None:
        """A constant as a value for each place on one axis; None if it varies along another."""
        shape, values = (1, *self.sample(node)), np.asarray(constant, np.float64)
        if np.broadcast_shapes(values.shape, shape) != shape:
            raise node.refusal(f"broadcasting of a sample to a constant of shape {values.shape}")
        self.shape = np.broadcast_shapes(values.shape, self.shape)
        rows = np.moveaxis(np.broadcast_to(values, shape), axis, 0).reshape(shape[axis], -1)
        is_even = np.array_equal(rows, np.broadcast_to(rows[:, :1], rows.shape), equal_nan=True)
        return rows[:, 0] if is_even else None

    def model(self) -> Any:
        if not self.steps:
            raise ChipfitError("it has no layers.")
        layers = []
        for step in self.steps:
            layer, values = step.layer, step.values
            if isinstance(layer, cf.Standardize):
                factor, addend = values
                if layers and step is self.steps[-1] and len(self.tracer.shape) == 1:
                    layer, values = Rescale(), [addend, factor]
                    Tracer(self.tracer.shape).through(layer)
                else:
                    values = [-addend / factor, factor]
            if not all(np.all(np.abs(x) <= np.finfo(np.float32).max) for x in values):
                raise ChipfitError(f"its {type(layer).__name__} holds NaN or infinity.")
            set_values(layer, values)
            layers.append(layer)
        model = cf.Sequential(layers, self.input_shape, features=self.features)
        if self.transposition and not model.is_signal:
            raise self.transposition.refusal("Transpose, except before the first layer of a 1D CNN")
        return model

    @property
    def sample_size(self) -> int:
        return math.prod(self.tracer.shape)

"""All that the exchange needs from behind the firmware's public interface."""

import tempfile
from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from chipfit.engine.tape import Tape, Tensor
from chipfit.int8.layers import grid_of, record
from chipfit.int8.learning_conversion import Plan, converted
from chipfit.layers.base import Layer, Rescale
from chipfit.linear.model import LinearModel
from chipfit.model import Model
from chipfit.runtime.checks import NOTES
from chipfit.storage.reading import checked_note

__all__ = [
    "NOTES",
    "Plan",
    "Rescale",
    "Tracer",
    "checked_note",
    "converted",
    "linear_form",
    "set_values",
    "values_of",
]

Shape = tuple[int, ...]
# A byte q stands for scale * (q - zero).
Grid = tuple[float, int]
# By their number: which of PyTorch's gates comes at each place in ONNX.
ONNX_GATES = {1: [0], 3: [1, 0, 2], 4: [0, 3, 1, 2]}


class Tracer:
    """Follows the shape of a sample through layers, as the firmware works it out."""

    def __init__(self, shape: Shape) -> None:
        self._tape, self._x = Tape(), Tensor((1, *shape))

    @property
    def shape(self) -> Shape:
        return self._x.shape[1:]

    @property
    def grid(self) -> Grid:
        return grid_of(self._x)

    @property
    def pools_tokens(self) -> bool:
        """Whether a GlobalAvgPool would now average over the first axis of a sample, not the last."""
        return self._tape.tokens and len(self.shape) == 2

    def fork(self) -> "Tracer":
        other = Tracer(self.shape)
        other._x, other._tape.tokens = self._x, self._tape.tokens
        return other

    def through(self, layer: Layer) -> None:
        self._x = record([layer], self._tape, self._x)
        self._tape.steps.clear()


def values_of(layer: Layer) -> list[np.ndarray]:
    """A layer's parameters and then its state, in PyTorch's shapes."""
    return [np.array(x.data, np.float32).reshape(x.shape) for x in layer.parameters + layer.state]


def set_values(layer: Layer, values: Sequence[np.ndarray]) -> None:
    """The reverse of `values_of`, for a layer that has been traced."""
    for tensor, given in zip(layer.parameters + layer.state, values, strict=True):
        tensor.data = array("f", given.astype(np.float32).reshape(tensor.size).tobytes())


def linear_form(model: LinearModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Origin, weights and biases of SEFR or LDA, whose scores are weights @ (x - origin) + biases."""
    model.require_weights()
    return np.array(model.origin), np.array(model.matrix).reshape(model.n_outputs, -1), np.array(model.biases)


def file_of(model: Model) -> bytes:
    """Its .cfit file."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.cfit")
        return Path(folder, "model.cfit").read_bytes()

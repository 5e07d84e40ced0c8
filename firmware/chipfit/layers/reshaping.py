"""Layers that give the same values another shape."""

from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.runtime.checks import whole


class Flatten(Layer):
    takes_signal = False

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return x.reshaped(x.shape[0], x.size // x.shape[0])


class Reshape(Layer):
    takes_signal = False

    def __init__(self, *shape: int | tuple | list) -> None:
        self.settings = tuple(shape[0]) if len(shape) == 1 and not isinstance(shape[0], int) else shape
        whole("dimensions", len(self.settings), 1, 3)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        tape.tokens = False
        return x.reshaped(x.shape[0], *self.settings)

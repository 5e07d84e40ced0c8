"""The activations of MobileNets, which level off at 6."""

from chipfit.engine.tape import Operation, Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.runtime.program import load_kernels

_kernels = load_kernels("layers.clipped_kernels")


class Clip(Operation):
    """Its kernel, and that of its gradient, have the function's name."""

    group = "clipped"

    def __init__(self, x: Tensor, function: str) -> None:
        self.x, self.y, self.function = x, x.like(), function

    def call(self) -> tuple:
        return getattr(_kernels, self.function), self.y, self.x, self.y.count()


class ReLU6(Layer):
    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return tape.apply(Clip(x, "relu6"))


class HardSwish(Layer):
    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return tape.apply(Clip(x, "hard_swish"))

"""The activations other than ReLU, and dropout."""

from array import array

from chipfit.engine.tape import Operation, Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.runtime.checks import real
from chipfit.runtime.program import core, load_kernels

kernels = load_kernels("layers.activation_kernels")


class Activate(Operation):
    """An element-wise function. Its kernel, and that of its gradient, have its name."""

    group = "activations"

    def __init__(self, x: Tensor, function: str, settings: tuple[float, ...]) -> None:
        self.x, self.y, self.function, self.settings = x, x.like(), function, settings

    def call(self) -> tuple:
        return (getattr(kernels, self.function), self.y, self.x, self.y.count()) + self.settings


class Probabilities(Operation):
    """The softmax of scale * x, over the last axis."""

    group = "activations"

    def __init__(self, x: Tensor, scale: float = 1.0) -> None:
        self.x, self.y, self.scale = x, x.like(), scale

    def call(self) -> tuple:
        width = self.x.shape[-1]
        return core.softmax, self.y, self.x, self.x.count(width), width, self.scale


class _Activation(Layer):
    function = ""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return tape.apply(Activate(x, self.function, self.settings))


class LeakyReLU(_Activation):
    function = "leaky_relu"

    def __init__(self, slope: float = 0.01) -> None:
        self.settings = (real("slope", slope),)


class Sigmoid(_Activation):
    function = "sigmoid"


class Tanh(_Activation):
    function = "tanh"


class GELU(_Activation):
    function = "gelu"


class Softmax(Layer):
    """Over the last axis."""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return tape.apply(Probabilities(x))


class Dropout(Layer):
    group = "activations"

    def __init__(self, p: float = 0.5) -> None:
        self.settings = (real("p", p, 0, 1),)
        # The state of its random numbers.
        self.generator = array("i", (0,))

    def seed(self, seed: int) -> None:
        self.generator[0] = seed

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return tape.in_training(self, x) if tape.training else x

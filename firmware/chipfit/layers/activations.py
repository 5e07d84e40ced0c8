"""The activations other than ReLU, and dropout."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Operation, Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.runtime.checks import real
from chipfit.runtime.program import core, load_kernels

if TYPE_CHECKING:
    from chipfit.network.learning.gradients import TrainingTape

kernels = load_kernels("layers.kernels")


class Activate(Operation):
    """An element-wise function, whose kernels are `function` and `function`_gradient."""

    def __init__(self, x: Tensor, function: str, settings: tuple[float, ...]) -> None:
        self.x, self.y, self.function, self.settings = x, x.like(), function, settings

    def call(self) -> tuple:
        return (getattr(kernels, self.function), self.y, self.x, self.y.count()) + self.settings

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        # The other functions' slopes follow from their results, which lets them work in place.
        known = self.x if self.function in ("gelu", "silu", "hard_swish") else self.y
        kernel = getattr(tape.layer_kernels, self.function + "_gradient")
        tape.element_wise(kernel, dy, self.x, known, dy.count(), *self.settings)


class Probabilities(Operation):
    """The softmax of scale * x, over the last axis."""

    def __init__(self, x: Tensor, scale: float = 1.0) -> None:
        self.x, self.y, self.scale = x, x.like(), scale

    def call(self) -> tuple:
        width = self.x.shape[-1]
        return core.softmax, self.y, self.x, self.x.count(width), width, self.scale

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        kernel, width = tape.layer_kernels.softmax_gradient, self.x.shape[-1]
        tape.element_wise(kernel, dy, self.x, self.y, dy.count(width), width, self.scale)


class Drop(Operation):
    """Zeroes a random share of x, and scales the rest up."""

    def __init__(self, tape: "TrainingTape", x: Tensor, generator: array, rate: float) -> None:
        self.x, self.y, self.mask = x, x.like(), Tensor(x.shape)
        self.kernel = tape.layer_kernels.masked
        tape.emit(tape.layer_kernels.dropout_mask, self.mask, x.count(), generator, rate)

    def call(self) -> tuple:
        return self.kernel, self.y, self.x, self.mask, self.y.count()

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        tape.element_wise(self.kernel, dy, self.x, self.mask, dy.count())


class _Activation(Layer):
    function = ""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return tape.apply(Activate(x, self.function, self.settings))


class LeakyReLU(_Activation):
    function = "leaky_relu"

    def __init__(self, slope: float = 0.01) -> None:
        self.settings = (real("slope", slope),)


class ReLU6(_Activation):
    function = "relu6"


class HardSwish(_Activation):
    function = "hard_swish"


class Sigmoid(_Activation):
    function = "sigmoid"


class Tanh(_Activation):
    function = "tanh"


class GELU(_Activation):
    function = "gelu"


class ELU(_Activation):
    function = "elu"

    def __init__(self, alpha: float = 1.0) -> None:
        self.settings = (real("alpha", alpha),)


class SiLU(_Activation):
    function = "silu"


class Softmax(Layer):
    """Over the last axis."""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return tape.apply(Probabilities(x))


class Dropout(Layer):
    def __init__(self, p: float = 0.5) -> None:
        self.settings = (real("p", p, 0, 1),)
        # The state of its random numbers.
        self.generator = array("i", (0,))

    def seed(self, seed: int) -> None:
        self.generator[0] = seed

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        if not tape.training:
            return x
        return tape.apply(Drop(tape, x, self.generator, float(self.settings[0])))  # type: ignore

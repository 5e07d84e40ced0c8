"""The gradients of the activations other than ReLU; and dropout."""

from chipfit.engine.tape import Operation, Tensor
from chipfit.layers.activations import Activate, Dropout, Probabilities
from chipfit.network.learning.gradients import TrainingTape, rule_for
from chipfit.runtime.program import load_kernels

_kernels = load_kernels("network.learning.rules.activation_kernels")


class Mask(Operation):
    def __init__(self, x: Tensor, mask: Tensor) -> None:
        self.x, self.y, self.mask = x, x.like(), mask

    def call(self) -> tuple:
        return _kernels.masked, self.y, self.x, self.mask, self.y.count()


@rule_for(Dropout)
def _dropout(tape: TrainingTape, layer: Dropout, x: Tensor) -> Tensor:
    mask = Tensor(x.shape)
    tape.emit(_kernels.dropout_mask, mask, x.count(), layer.generator, float(layer.settings[0]))
    return tape.apply(Mask(x, mask))


@rule_for(Mask)
def _mask(tape: TrainingTape, masking: Mask, dy: Tensor) -> None:
    tape.element_wise(_kernels.masked, dy, masking.x, masking.mask, dy.count())


@rule_for(Activate)
def _activate(tape: TrainingTape, activation: Activate, dy: Tensor) -> None:
    # The others can tell their slope from their result, and so work in place.
    known = activation.x if activation.function == "gelu" else activation.y
    kernel = getattr(_kernels, activation.function)
    tape.element_wise(kernel, dy, activation.x, known, dy.count(), *activation.settings)


@rule_for(Probabilities)
def _probabilities(tape: TrainingTape, softmax: Probabilities, dy: Tensor) -> None:
    width = softmax.x.shape[-1]
    tape.element_wise(_kernels.softmax, dy, softmax.x, softmax.y, dy.count(width), width, softmax.scale)

"""Keeps wild values from swamping a training step."""

from array import array

from chipfit.engine.tape import Operation, Tape, Tensor
from chipfit.network.learning.gradients import TrainingTape
from chipfit.runtime.checks import expect
from chipfit.runtime.program import load_kernels

_kernels = load_kernels("network.learning.batch_kernels")


class Clamp(Operation):
    """Holds each feature, or channel, between its two limits."""

    def __init__(self, x: Tensor, limits: tuple[array, array]) -> None:
        expect(len(limits[0]) == len(limits[1]) == x.shape[1], "features", len(limits[0]), x.shape[1])
        self.x, self.y, self.limits = x, x.like(), limits

    def call(self) -> tuple:
        x = self.x
        width, groups = x.size // x.shape[0], x.shape[1]
        return (_kernels.clamp, self.y, x) + self.limits + (x.count(width), groups, width // groups)

    def backward(self, tape: TrainingTape, dy: Tensor) -> None:
        """As if nothing had been changed, so that the layers before it can still bring a value back."""
        tape.give(self.x, dy)


def limited(tape: Tape, x: Tensor, limits: tuple[array, array] | None) -> Tensor:
    return tape.apply(Clamp(x, limits)) if limits else x

"""Keeps wild values from swamping a training step."""

from array import array

from chipfit.engine.tape import Operation, Tape, Tensor
from chipfit.layers.base import Scaling
from chipfit.network.learning.gradients import TrainingTape, rule_for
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


def limited(tape: Tape, x: Tensor, limits: tuple[array, array] | None) -> Tensor:
    return tape.apply(Clamp(x, limits)) if limits else x


@rule_for(Scaling)
def _limit(tape: TrainingTape, layer: Scaling, x: Tensor) -> Tensor:
    return limited(tape, x, layer.limits)


@rule_for(Clamp)
def _clamp(tape: TrainingTape, clamping: Clamp, dy: Tensor) -> None:
    """As if nothing had been changed, so that the layers before it can still bring a value back."""
    tape.give(clamping.x, dy)

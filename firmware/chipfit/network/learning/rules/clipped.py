"""The gradients of ReLU6 and HardSwish."""

from chipfit.engine.tape import Tensor
from chipfit.layers.clipped import Clip
from chipfit.network.learning.gradients import TrainingTape, rule_for
from chipfit.runtime.program import load_kernels

_kernels = load_kernels("network.learning.rules.clipped_kernels")


@rule_for(Clip)
def _clip(tape: TrainingTape, clip: Clip, dy: Tensor) -> None:
    # ReLU6 can tell its slope from its result, and so works in place.
    known = clip.y if clip.function == "relu6" else clip.x
    tape.element_wise(getattr(_kernels, clip.function), dy, clip.x, known, dy.count())

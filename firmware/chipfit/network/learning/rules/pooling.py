"""The gradient of the maximum of each window."""

from chipfit.engine.tape import Tensor, network
from chipfit.layers.spatial import Maximum
from chipfit.network.learning.gradients import TrainingTape, gradient_for, rule_for
from chipfit.runtime.program import load_kernels

_kernels = load_kernels("network.learning.rules.pooling_kernels")


@rule_for(Maximum)
def _maximum(tape: TrainingTape, pool: Maximum, dy: Tensor) -> None:
    dx = gradient_for(pool.x)
    tape.emit(network.fill, dx, dx.count(), 0.0)
    tape.emit(_kernels.max_pool, dx, dy, pool.y, pool.x, *pool.geometry)
    tape.give(pool.x, dx)

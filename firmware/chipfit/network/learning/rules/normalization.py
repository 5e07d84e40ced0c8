"""The gradient of normalising, and what BatchNorm does in training."""

from chipfit.engine.tape import Tensor
from chipfit.layers.normalization import BatchNorm1D, Normalize
from chipfit.network.learning.gradients import TrainingTape, rule_for
from chipfit.runtime.program import load_kernels

_kernels = load_kernels("network.learning.rules.normalization_kernels")


@rule_for(BatchNorm1D)
def _batch_norm(tape: TrainingTape, layer: BatchNorm1D, x: Tensor) -> Tensor:
    """Uses the batch's own statistics, and moves the running ones towards them."""
    groups, eps, momentum = layer.settings
    tape.mixes_samples = True
    count = x.size // groups
    batch = Normalize(tape, x, groups, count // x.shape[0], eps)
    y, (mean, variance) = tape.apply(batch), layer.state
    # One value has no variance to learn from.
    if count > 1 and mean.size == variance.size == groups:
        unbiased = count / (count - 1)
        tape.emit(
            _kernels.follow, mean, variance, batch.mean, batch.variance, groups, float(momentum), unbiased
        )
    return y


@rule_for(Normalize)
def _normalize(tape: TrainingTape, norm: Normalize, dy: Tensor) -> None:
    tape.element_wise(_kernels.normalized, dy, norm.x, norm.y, norm.scale, *norm.walk)

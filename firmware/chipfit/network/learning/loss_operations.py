"""Records the four losses. Each is a mean over samples, and both cross-entropies take logits."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, Count, Tape, Tensor
from chipfit.layers.base import Rescale
from chipfit.network.learning.gradients import kernels
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect
from chipfit.runtime.program import core, load_kernels

if TYPE_CHECKING:
    pass


def record(
    tape: Tape, loss: str, model: Sequential, outputs: Tensor, targets: Tensor, totals: array,
    weights: array | None = None,
) -> Tensor:  # fmt: skip
    """Adds these rows' losses to totals[0]. Gives the gradient of their mean, with any class `weights`."""
    if outputs.size != targets.size:
        expect(False, "targets", outputs.shape, targets.shape)
    gradient, width = Tensor(outputs.shape), targets.shape[1]
    rows, share = targets.count(width), Count(1 / targets.shape[0])
    if loss == "cross_entropy":
        tape.emit(core.softmax, gradient, outputs, rows, width, 1.0)
        tape.emit(kernels.cross_entropy, gradient, outputs, targets, totals, rows, width, share)
    else:
        _record_other(tape, loss, model, (gradient, outputs), targets, (totals, rows, width, share))
    if weights:
        expect(len(weights) == max(width, 2), "weights", "one for each class", len(weights))
        tape.emit(
            load_kernels("network.learning.batch_kernels").weigh, gradient, targets, weights, rows, width
        )
    return gradient


def _record_other(
    tape: Tape, loss: str, model: Sequential, before: tuple, targets: Tensor, after: tuple
) -> None:
    """`before` and `after` are the kernel's arguments on either side of the targets."""
    others, last = load_kernels("network.learning.loss_kernels"), model.layers[-1]
    # The loss is in the targets' units; the gradient is that of standardised ones, so any rate suits.
    units = (ONE[0], 0)
    if isinstance(last, Rescale) and last.state[1].size == targets.shape[1]:
        units = (last.state[1], 1)
        if last.limits and tape.training:
            targets = tape.in_training(last, targets)
    if loss == "binary_ce":
        tape.emit(others.binary_ce, *before + (targets,) + after)
    else:
        tape.emit(others.distance, *before + (targets,) + after + units + (int(loss == "mse"),))

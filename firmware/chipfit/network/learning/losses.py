"""The four losses: which suits a model and its data, and how each is recorded."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, Count, Tape, Tensor
from chipfit.layers.base import Rescale
from chipfit.learning import matching
from chipfit.memory import has_room_for_code
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect
from chipfit.runtime.program import core, load_kernels

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset

NAMES = ("cross_entropy", "binary_ce", "mse", "mae")
OF_LOGITS = NAMES[:2]
if has_room_for_code():
    # The decliner's largest kernel is read in one block. After a fit, only a larger heap has a gap for that.
    load_kernels("declining.learning_kernels")
_kernels = load_kernels("network.learning.kernels")
_OPTION_KERNELS = "network.learning.option_kernels"


def choose(model: Sequential, loss: str | None, has_targets: bool) -> str:
    """The loss for this model and kind of data, if it suits the model."""
    loss = loss or ("mse" if has_targets else "cross_entropy" if model.n_outputs > 1 else "binary_ce")
    expect(loss in NAMES, "loss", NAMES, loss)
    if loss in OF_LOGITS and model.ends_in_probabilities():
        last = type(model.layers[-1]).__name__
        raise ValueError(f"{loss} takes logits: leave out the model's last layer, {last}")
    expect(loss != "cross_entropy" or model.n_outputs > 1, "cross_entropy", "two outputs or more", 1)
    return loss


def match(
    model: Sequential, loss: str | None, data: "Dataset", classes: list[str] | None = None
) -> tuple[str, list[str] | None, array | None]:
    """The loss for a dataset, the model's classes with it, and how its labels map to those."""
    matching.check_dataset(model, data)
    loss = choose(model, loss, data.n_targets > 0)
    if not data.n_targets:
        classes = classes or matching.names_for(model, data.classes)
        return loss, classes, matching.mapping(data.classes, classes, data.counts())
    expect(data.n_targets == model.n_outputs, "dataset", f"{model.n_outputs} targets", data.n_targets)
    # Cross-entropy takes targets as probabilities of classes.
    return loss, matching.names_for(model, []) if loss in OF_LOGITS else None, None


def output_activation(model: Sequential, loss: str) -> str:
    """What makes probabilities of a model's outputs, once it is trained with this loss."""
    if loss == "binary_ce":
        return "sigmoid"
    return "" if model.ends_in_probabilities() or model.n_outputs == 1 else "softmax"


def settle(
    model: Sequential, loss: str, classes: list[str] | None, data: "Dataset | None", taught: "Sequence[int]"
) -> None:
    """Makes a model's predictions mean what training with this loss will make of its outputs."""
    matching.adopt(model, classes, data)
    model.taught = sorted(set(list(model.taught) + list(taught)))
    if model.output_activation != (activation := output_activation(model, loss)):
        model.output_activation = activation
        model.forget_programs()


def record(tape: Tape, loss: str, model: Sequential, outputs: Tensor, targets: Tensor, batch: int) -> tuple:
    """Gives each row's loss; and the gradient of the mean over a batch, of which these may be a part."""
    expect(outputs.size == targets.size, "targets", outputs.shape, targets.shape)
    losses, gradient, width = Tensor(targets.shape[:1]), Tensor(outputs.shape), targets.shape[1]
    arguments = (losses, gradient, outputs, targets, losses.count(), width, Count(1 / batch))
    if loss == "cross_entropy":
        tape.emit(core.softmax, gradient, outputs, losses.count(), width, 1.0)
        tape.emit(_kernels.cross_entropy, *arguments)
    elif loss == "binary_ce":
        tape.emit(load_kernels(_OPTION_KERNELS).binary_ce, *arguments)
    else:
        # The loss is in the targets' units; the gradient is that of standardised ones, so any rate suits.
        last = model.layers[-1]
        is_rescaled = isinstance(last, Rescale) and last.state[1].size == width
        units = (last.state[1], 1) if is_rescaled else (ONE[0], 0)
        tape.emit(load_kernels(_OPTION_KERNELS).distance, *arguments + units + (int(loss == "mse"),))
    return losses, gradient

"""Which of the four losses suits a model and its data, and what that makes of the model's outputs."""

from chipfit import TYPE_CHECKING
from chipfit.learning import matching
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset

NAMES = ("cross_entropy", "binary_ce", "mse", "mae")
OF_LOGITS = NAMES[:2]


def choose(model: Sequential, loss: str | None, has_targets: bool) -> str:
    """The loss for this model and kind of data, if it suits the model."""
    loss = loss or ("mse" if has_targets else "cross_entropy" if model.n_outputs > 1 else "binary_ce")
    expect(loss in NAMES, "loss", NAMES, loss)
    if loss in OF_LOGITS and model.ends_in_probabilities():
        raise ValueError(
            f"{loss} takes logits: leave out the model's last layer, {type(model.layers[-1]).__name__}"
        )
    expect(loss != "cross_entropy" or model.n_outputs > 1, "cross_entropy", "two outputs or more", 1)
    return loss


def match(model: Sequential, loss: str | None, data: "Dataset", classes: list[str] | None = None) -> tuple:
    """The loss for a dataset, the model's classes with it, and how its labels map to those."""
    matching.check_dataset(model, data)
    loss = choose(model, loss, data.n_targets > 0)
    if not data.n_targets:
        classes = classes or matching.names_for(model, data.classes)
        return loss, classes, matching.mapping(data.classes, classes, data.counts())
    expect(data.n_targets == model.n_outputs, "dataset", f"{model.n_outputs} targets", data.n_targets)
    # Cross-entropy takes targets as probabilities of classes.
    return loss, matching.names_for(model, []) if loss in OF_LOGITS else None, None


def settle(
    model: Sequential, loss: str, classes: list[str] | None, data: "Dataset | None", taught: "Sequence[int]"
) -> None:
    """Makes a model's predictions mean what training with this loss will make of its outputs."""
    matching.adopt(model, classes, data)
    model.note_taught(taught)
    if model.output_activation != model.activation_for(loss):
        model.output_activation = model.activation_for(loss)
        model.forget_programs()

"""What a Trainer measures outside `fit`: the loss, the accuracy and R squared."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.engine.tape import network
from chipfit.learning.sweeping import inputs_of
from chipfit.memory import zeros
from chipfit.network.learning import losses
from chipfit.network.learning.step import Passes, Step
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect, whole
from chipfit.runtime.program import Given, core

if TYPE_CHECKING:
    from chipfit.network.learning.trainer import Trainer


def loss_and_accuracy(
    trainer: "Trainer", data: Dataset, batch_size: int, needs_labels: bool
) -> tuple[float, float]:
    model = trainer.model
    loss, classes, mapping = losses.match(model, trainer.loss, data)
    expect(classes or not needs_labels, "accuracy", "labels (use evaluate_r2 for regression)", "targets")
    model.require_scaling()
    whole("batch_size", batch_size)
    with inputs_of(model, data, False) as inputs:
        settings = (loss, batch_size, inputs.typecode, inputs.offset, inputs.n_targets)
        last = trainer.evaluation
        if not (last and last[0] == settings and last[1].is_for(model, None)):
            # The old buffers go before the new ones come.
            trainer.evaluation = last = None
            trainer.evaluation = last = settings, Step(model, loss, inputs, batch_size)
        return Passes(last[1], inputs, mapping).run()


def r2(trainer: "Trainer", data: Dataset) -> float:
    model = trainer.model
    losses.match(model, trainer.loss, data)
    expect(data.n_targets, "evaluate_r2", "targets (use evaluate_accuracy for classes)", "labels")
    model.require_scaling()
    with inputs_of(model, data) as inputs:
        return _explained_share(model, inputs)


def _explained_share(model: Sequential, data: Dataset) -> float:
    from chipfit.network.learning.scaling import moments

    operations, outputs = model.record_scores((Given("f"),))
    width = model.n_outputs
    # A sample's targets, and then its errors: (targets - outputs) * 1.
    values, size = zeros(2 * width), 2 * width
    errors, ones = memoryview(values)[width:], array("f", [1] * width)
    operations.append((core.take, Given("f"), values, width))
    operations.append((network.standardize, errors, values, outputs, ones, 1, width, 1))
    means, deviations = moments(data, operations, (values, size), size, size, doubts=False)
    total = 0.0
    for i in range(width):
        squared = means[width + i] ** 2 + deviations[width + i] ** 2
        # A constant target is explained wholly or not at all, as scikit-learn has it.
        total += 1 - squared / deviations[i] ** 2 if deviations[i] else float(squared == 0)
    return total / width

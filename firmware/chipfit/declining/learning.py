"""Teaches any classifier's decliner. It needs of the model only its classes and its decline features."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.declining.model import NO_LIMIT, Decliner
from chipfit.memory import zeros
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, core, load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model

_kernels = load_kernels("declining.learning_kernels")
_MOST_ROWS = 800
_AUTOMATIC = 1
# What the limit is widened by. Windows that slid along one recording, and takes of a word that were said in
# a row, are more alike than later ones will be.
_MARGIN, _ALIKE_MARGIN = 1.03, 1.11


def teach(model: "Model", inputs: "Dataset", mapping: array) -> None:
    """Shows it a dataset of the model's inputs. `mapping` turns the data's labels into the model's."""
    if not getattr(model, "declines", True):
        return
    if model.features and hasattr(inputs, "source"):
        from chipfit.declining.learning_signals import teach_signals

        if teach_signals(model, inputs.source, mapping):  # type: ignore
            return
    teach_in_two_passes(model, inputs, mapping)


def record_teaching(model: "Model", x: array, labels: array, rows: int = 1) -> list[tuple]:
    """Operations that show the decliner `rows` of a model's inputs, and make it if there is none."""
    if not getattr(model, "declines", True):
        return []
    if (own := model.decliner) and own.features:
        # It judges signals, which the model's inputs do not show. So it cannot learn a new class from them.
        if not min(own.clusters.samples(label) for label in range(own.clusters.sizes[1])):
            own.limits[_AUTOMATIC] = NO_LIMIT
        return []
    return record_rows(model, x, labels, rows)


def teach_in_two_passes(model: "Model", values: "Dataset", mapping: array) -> None:
    """The first learns a few hundred rows, drawn evenly. The second measures them, once all are known."""
    from chipfit.learning.sweeping import sweep

    x, label, thinning = zeros(values.n_features), zeros(1, "i"), thinning_for(len(values))
    taking = [(core.take, Given("f"), x, len(x)), (_kernels.note_label, Given(), label)]
    learning = taking + record_rows(model, x, label, 1, 1, 0, thinning)
    # The second pass must draw the same rows, so the first leaves no marks.
    marks = model.decliner.seen  # type: ignore
    before = marks[:]
    sweep(values, learning, mapping)
    marks[:] = before
    sweep(values, taking + record_rows(model, x, label, 1, 0, 1, thinning), mapping)


def thinning_for(count: int) -> int:
    thinning = 0
    while count > _MOST_ROWS * (thinning + 1):
        thinning = 2 * thinning + 1
    return thinning


def record_rows(
    model: "Model",
    x: array,
    labels: array,
    rows: int,
    learns: int = 1,
    measures: int = 1,
    thinning: Given | int = -1,
) -> list[tuple]:
    margin = _ALIKE_MARGIN if model.trigger_db or (model.hop and not model.trigger) else _MARGIN
    own, operations, state = model.decliner, [], ()
    width = own.features.n_features if own and own.features else model.n_features
    for row in range(rows):
        sample = memoryview(x)[row * width : (row + 1) * width]
        summing_up, values = model.record_decline_features(sample)  # type: ignore
        if not state:
            own = _decliner_for(model, len(values))
            state = own.arguments() + (own.moments, own.seen, learns, measures, thinning, margin)
        if not summing_up:
            return [(_kernels.teach, x, labels, rows) + state]
        operations += summing_up + [(_kernels.teach, values, memoryview(labels)[row:], 1) + state]
    return operations


def _decliner_for(model: "Model", n_values: int) -> Decliner:
    classes = max(model.n_outputs, 2)
    own = model.decliner = model.decliner or Decliner(
        n_values, classes, Decliner.slots_for(n_values, classes)
    )
    expect(n_values == own.clusters.sizes[0], "inputs", own.clusters.sizes[0], n_values)
    return own

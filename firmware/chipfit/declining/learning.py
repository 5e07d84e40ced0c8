"""Teaches any classifier's decliner. It needs of the model only its classes and its decline features."""

from array import array

from chipfit import TYPE_CHECKING, named
from chipfit.declining.model import Decliner
from chipfit.memory import zeros
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, core, load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model

_kernels = load_kernels("declining.learning_kernels")
_MOST_ROWS = 800
# What the limit is widened by. Windows that slid along one recording are more alike than later ones will be.
_MARGIN, _SLID_MARGIN = 1.03, 1.11


def record_teaching(
    model: "Model", x: array, labels: array, rows: int = 1, learns: bool = True, total: int = 0
) -> list[tuple]:
    """Operations that show the decliner `rows` of a model's inputs, and make it if there is none.

    If the `total` number of rows to come is known, it takes a few hundred of them, evenly.
    """
    if not getattr(model, "declines", True):
        return []
    if (own := model.decliner) and own.features:
        if not (total or min(own.distances[-own.clusters.sizes[1] :])):
            # It cannot learn the new class without the signals, so it does not judge until `fit` shows them.
            own.limits[1] = 1e30
        return []
    return _record(model, x, labels, rows, learns, total)


def _record(model: "Model", x: array, labels: array, rows: int, learns: bool, total: int) -> list[tuple]:
    is_slid = model.hop and not (model.trigger or model.trigger_db)
    margin, thinning = _SLID_MARGIN if is_slid else _MARGIN, 0 if total else -1
    while total > _MOST_ROWS * (thinning + 1):
        thinning = 2 * thinning + 1
    own, operations, state = model.decliner, [], ()
    width = own.features.n_features if own and own.features else model.n_features
    for row in range(rows):
        sample = memoryview(x)[row * width : (row + 1) * width]
        summing_up, values = model.record_decline_features(sample)  # type: ignore
        if not model.decliner:
            classes = max(model.n_outputs, 2)
            model.decliner = Decliner(len(values), classes, Decliner.slots_for(len(values), classes))
        own = model.decliner
        expect(len(values) == own.clusters.sizes[0], "inputs", own.clusters.sizes[0], len(values))
        state = state or own.arguments() + (own.distances, own.seen, int(learns), thinning, margin)
        if not summing_up:
            return [(_kernels.teach, x, labels, rows) + state]
        operations += summing_up + [(_kernels.teach, values, memoryview(labels)[row:], 1) + state]
    return operations


class Rehearsal:
    """`with Rehearsal(decliner):` learns rows but forgets having measured them, for a second pass to do so.

    A row is best measured once all are learnt. Until then, the limit of the first pass stands.
    """

    def __init__(self, decliner: Decliner | None) -> None:
        self.arrays = (decliner.distances, decliner.seen) if decliner else ()
        self.copies = [values[:] for values in self.arrays]

    def __enter__(self) -> None:
        pass

    def __exit__(self, error: type | None, *_: object) -> None:
        for values, copy in zip(() if error else self.arrays, self.copies):
            values[:] = copy


def teach(model: "Model", inputs: "Dataset", mapping: array) -> None:
    """Shows it a dataset of the model's inputs. `mapping` turns the data's labels into the model's."""
    if getattr(model, "declines", True) and not (model.features and teach_signals(model, inputs, mapping)):
        _teach(model, inputs, mapping)


def _teach(model: "Model", values: "Dataset", mapping: array) -> None:
    from chipfit.learning.sweeping import sweep

    x, label = zeros(values.n_features), zeros(1, "i")
    taking = [(core.take, Given("f"), x, len(x)), (_kernels.note_label, Given(), label)]
    learning = _record(model, x, label, 1, True, len(values))
    with Rehearsal(model.decliner):
        sweep(values, taking + learning, mapping)
    sweep(values, taking + _record(model, x, label, 1, False, len(values)), mapping)


def teach_signals(model: "Model", inputs: "Dataset", mapping: array) -> bool:
    """Teaches a decliner that has a front end of its own, if this model is to have one. Says whether it did.

    MiniRocket hardly sees how large a movement is or which way it points, and those tell most new ones apart.
    """
    from chipfit.learning.extraction import Extracted, extracted

    features, own = model.features, model.decliner
    if not (features and isinstance(inputs, Extracted) and getattr(model, "declines", True)):
        return False
    if features.kind == "rocket" and features.shape[0] > 1 and not (own and own.distances[0]):
        summary, classes = named("Features")(*features.shape), max(model.n_outputs, 2)
        slots = Decliner.slots_for(summary.n_features, classes)
        if summary.n_features <= model.n_features:
            # It takes no more memory than a blank one that it replaces.
            most = own.clusters.sizes[2] * model.n_features // summary.n_features if own else slots
            own = model.decliner = Decliner(summary.n_features, classes, min(slots, most))
            own.features = summary
            model.forget_programs()
    if not (own and own.features):
        return False
    with extracted(inputs.source, own.features, False) as summaries:
        _teach(model, summaries, mapping)
    return True


def with_class(old: Decliner | None) -> Decliner | None:
    return copied(old, 1)


def copied(old: Decliner | None, more_classes: int = 0) -> Decliner | None:
    if not old:
        return None
    values, classes, slots = old.clusters.sizes
    new = Decliner(values, classes + more_classes, slots)
    new.features = old.features
    for source, target in zip(_arrays(old), _arrays(new)):
        memoryview(target)[: len(source)] = source
    return new


def _arrays(decliner: Decliner) -> tuple[array, ...]:
    return decliner.clusters.arrays + (decliner.variances, decliner.limits, decliner.distances, decliner.seen)

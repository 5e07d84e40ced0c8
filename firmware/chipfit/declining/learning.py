"""Teaches any classifier's decliner. It needs of the model only its classes and its decline features."""

from array import array

from chipfit import TYPE_CHECKING, named
from chipfit.declining.model import NO_LIMIT, Decliner
from chipfit.memory import zeros
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, core, execute, load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model
    from chipfit.runtime.samples import Sample

_kernels = load_kernels("declining.learning_kernels")
_MOST_ROWS = 800
_AUTOMATIC = 1
# What the limit is widened by. Windows that slid along one recording are more alike than later ones will be.
_MARGIN, _SLID_MARGIN = 1.03, 1.11


def teach(model: "Model", inputs: "Dataset", mapping: array) -> None:
    """Shows it a dataset of the model's inputs. `mapping` turns the data's labels into the model's."""
    if not getattr(model, "declines", True):
        return
    signals = getattr(inputs, "source", None) if model.features else None
    if signals is not None:
        _choose_summary(model)
    if signals is not None and model.decliner and model.decliner.features:
        from chipfit.learning.extraction import extracted

        with extracted(signals, model.decliner.features, False) as summaries:
            _teach_in_two_passes(model, summaries, mapping)
    else:
        _teach_in_two_passes(model, inputs, mapping)


def record_teaching(model: "Model", x: array, labels: array, rows: int = 1) -> list[tuple]:
    """Operations that show the decliner `rows` of a model's inputs, and make it if there is none."""
    if not getattr(model, "declines", True):
        return []
    if (own := model.decliner) and own.features:
        # It judges signals, which the model's inputs do not show. So it cannot learn a new class from them.
        if not min(own.clusters.samples(label) for label in range(own.clusters.sizes[1])):
            own.limits[_AUTOMATIC] = NO_LIMIT
        return []
    return _record(model, x, labels, rows)


def teach_signal(model: "Model", x: "Sample", label: int) -> None:
    """Shows one signal to a decliner that has a front end of its own."""
    if (own := model.decliner) and own.features:
        summary = own.features.of_flat(model.sample(x), zeros(own.features.n_features))
        execute(*_record(model, summary, array("i", (label,)), 1))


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


def _arrays(own: Decliner) -> tuple[array, ...]:
    return own.clusters.arrays + (own.variances, own.limits, own.bounds, own.moments, own.seen)


def _teach_in_two_passes(model: "Model", values: "Dataset", mapping: array) -> None:
    """The first learns a few hundred rows, drawn evenly. The second measures them, once all are known."""
    from chipfit.learning.sweeping import sweep

    x, label, thinning = zeros(values.n_features), zeros(1, "i"), 0
    while len(values) > _MOST_ROWS * (thinning + 1):
        thinning = 2 * thinning + 1
    taking = [(core.take, Given("f"), x, len(x)), (_kernels.note_label, Given(), label)]
    for learns in (1, 0):
        sweep(values, taking + _record(model, x, label, 1, learns, 1 - learns, thinning), mapping)


def _record(
    model: "Model", x: array, labels: array, rows: int, learns: int = 1, measures: int = 1, thinning: int = -1
) -> list[tuple]:
    margin = _SLID_MARGIN if model.hop and not (model.trigger or model.trigger_db) else _MARGIN
    own, operations, state = model.decliner, [], ()
    width = own.features.n_features if own and own.features else model.n_features
    for row in range(rows):
        sample = memoryview(x)[row * width : (row + 1) * width]
        summing_up, values = model.record_decline_features(sample)  # type: ignore
        if not state:
            own = _decliner_for(model, len(values))
            # A pass that only learns marks a copy, so that the pass that measures draws the same rows.
            seen = own.seen if measures else own.seen[:]
            state = own.arguments() + (own.moments, seen, learns, measures, thinning, margin)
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


def _choose_summary(model: "Model") -> None:
    """Gives an untaught model behind MiniRocket a decliner that judges by the signal's summary.

    MiniRocket hardly sees how large a movement is or which way it points, and those tell most new ones apart.
    """
    features, own = model.features, model.decliner
    is_taught = own and own.clusters.samples()
    if features and features.kind == "rocket" and features.shape[0] > 1 and not is_taught:
        summary, classes = named("Features")(*features.shape), max(model.n_outputs, 2)
        slots = Decliner.slots_for(summary.n_features, classes)
        if summary.n_features <= model.n_features:
            # It takes no more memory than a blank one that it replaces.
            most = own.clusters.sizes[2] * model.n_features // summary.n_features if own else slots
            own = model.decliner = Decliner(summary.n_features, classes, min(slots, most))
            own.features = summary
            model.forget_programs()

"""Teaches a decliner that judges a signal by a front end of its own, rather than by the model's."""

from array import array

from chipfit import TYPE_CHECKING, named
from chipfit.data.dataset import Dataset
from chipfit.declining.learning import record_rows, teach_in_two_passes
from chipfit.declining.model import Decliner
from chipfit.learning.extraction import extracted
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.program import Given, Program, load_kernels, run

if TYPE_CHECKING:
    from chipfit.runtime.samples import Sample


def teach_signals(model: Model, signals: Dataset, mapping: array) -> bool:
    """Says whether this model has such a decliner."""
    choose_summary(model)
    if not (model.decliner and model.decliner.features):
        return False
    with extracted(signals, model.decliner.features, False) as summaries:
        teach_in_two_passes(model, summaries, mapping)
    return True


def teach_signal(model: Model, x: "Sample", label: int) -> None:
    """Shows one signal to a decliner that has a front end of its own."""
    program = Program(*record_teaching_signal(model))
    run(program.code, model.sample(x), label)


def record_teaching_signal(model: Model) -> list[tuple]:
    """Operations that are given a signal and its label; none unless the decliner has such a front end."""
    if not (model.decliner and (features := model.decliner.features)):
        return []
    summary, label = zeros(features.n_features), zeros(1, "i")
    noting = (load_kernels("declining.learning_kernels").note_label, Given(), label)
    return features.record(summary) + [noting] + record_rows(model, summary, label, 1)


def choose_summary(model: Model) -> None:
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

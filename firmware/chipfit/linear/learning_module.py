"""What a learning module of SEFR, LDA or Ridge is linked from. Only the computer imports this."""

from chipfit import TYPE_CHECKING
from chipfit.declining.learning_signals import record_teaching_signal
from chipfit.learning.error_codes import record_judging
from chipfit.learning.growing import record_new_bounds
from chipfit.linear.learning_datasets import old_sizes
from chipfit.linear.learning_unusual import record_new_class, record_waited, record_weighted
from chipfit.linear.model import GIVEN, TRAINED

if TYPE_CHECKING:
    from chipfit.linear.learning import OnePass


def parts(model: "OnePass") -> dict:
    if model.stage == GIVEN and model.can_classify:
        raise ValueError("its weights were given and not learnt, so the first train() would discard them")
    # The module knows by itself whether it has weights yet.
    model.set_stage(TRAINED)
    (row, label), counts = model.row_and_label(), model.ranges()[2]
    found = {"template": "linear", "row": memoryview(row)[:-1], "label": label, "counts": counts}
    found.update(learn=record_weighted(model), teach_signal=record_teaching_signal(model))
    found.update(judge=record_judging(model.ranges()), believe=record_waited(model))
    starting = record_new_class(counts, model.biases) + record_new_bounds(model.decliner)
    return dict(found, train=model.record_training(), add_class=starting, old_sizes=old_sizes(model))

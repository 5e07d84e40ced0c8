"""Weights and measures by which all classes count equally."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.memory import zeros
from chipfit.network.learning.recording import Recording
from chipfit.network.learning.steps import Steps
from chipfit.network.model import Sequential

if TYPE_CHECKING:
    from chipfit.data.dataset import Cursor
    from chipfit.data.stream import Stream


def class_weights(model: Sequential, data: Dataset, mapping: array | None) -> array:
    """For each of the model's classes, the weight of a sample by which each class counts equally."""
    assert mapping
    weights, counts = zeros(max(model.n_outputs, 2)), data.counts()
    present = sum(count > 0 for count in counts)
    for label, count in enumerate(counts):
        if count:
            weights[mapping[label]] = len(data) / (present * count)
    return weights


def balanced(
    steps: Steps, judging: Recording, data: Dataset, cursor: "Cursor | Stream", mapping: array | None
) -> tuple[float, float]:
    """The mean over the classes of their mean loss; and the plain accuracy."""
    weights, loss, right = class_weights(steps.model, data, mapping), 0.0, 0.0
    for order, count, values, answers in cursor.blocks():
        assert answers and mapping
        by_class: dict[int, array] = {}
        for row in order[:count]:
            by_class.setdefault(answers[row], array("i")).append(row)
        for label, rows in by_class.items():
            totals = steps.judge(judging, ((rows, len(rows), values, answers),), mapping)
            loss += weights[mapping[label]] * totals[0]
            right += totals[1]
    return loss / len(data), right / len(data)

"""SEFR, LDA and Ridge adapt by counting each new sample several times. Their sums keep the old ones."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.learning import adapting, error_codes
from chipfit.learning.sweeping import inputs_of, sweep
from chipfit.linear.learning import OnePass, OnePassClassifier
from chipfit.runtime.program import Given

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset


def weight_for(old: float, new: float) -> int:
    """With so many samples a class, the weight by which the new ones count as much as the old ones.

    The root keeps one odd sample from deciding, and the counts from doubling each time that a model adapts.
    """
    return max(round(min(old / new, 3 * old**0.5)), 1)


def adapt(model: OnePass, data: "Dataset", **options: bool) -> None:
    """The options are those of its `train`."""
    learn(model, data, prepare(model, data), **options)


def prepare(model: OnePass, data: "Dataset") -> int:
    """Checks the data, and adds its new classes. Gives the weight of its samples."""
    adapting.check(model, data)
    counts = model.ranges()[2]
    if model.is_trained() and not counts[-1] and (names := adapting.lacking(model, data)):
        raise adapting.would_forget(names)
    if model.naming.has_names():
        adapting.add_classes(model, data)
    return weight_for(
        mean_size(old_sizes(model)), len(data) if model.can_regress else mean_size(data.counts())
    )


def old_sizes(model: OnePass) -> memoryview:
    """The samples of each class. Those of a regression that have faded count for less than their number."""
    return memoryview(model.summed()[-2])[:1] if model.can_regress else memoryview(model.ranges()[2])[:-1]


def learn(model: OnePass, data: "Dataset", weight: int, **options: bool) -> None:
    if weight == 1:
        return model.fit(data, **options)  # type: ignore
    with inputs_of(model, data) as inputs:
        if isinstance(model, OnePassClassifier):
            model.learn_all(inputs, model.match(data), weight)
        else:
            believed = error_codes.without_errors(inputs, model.ranges())
            sweep(believed, model.record_learning((Given("f"),), False, weight), gives_targets=True)
            model.left_out += error_codes.reported(len(inputs) - len(believed))
    model.train(**options)  # type: ignore


def mean_size(counts: array | memoryview) -> float:
    return sum(counts) / (sum([count > 0 for count in counts]) or 1)

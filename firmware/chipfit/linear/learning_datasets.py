"""How SEFR, LDA and Ridge learn a whole dataset.

They adapt by counting each new sample several times. Their sums keep the old ones.
"""

from array import array

from chipfit.data.dataset import Dataset
from chipfit.learning import error_codes, matching
from chipfit.learning.sweeping import inputs_of, sweep
from chipfit.linear.learning import OnePass, OnePassClassifier
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given


def match(model: OnePassClassifier, data: Dataset) -> array:
    """Checks a dataset, and takes its names. Returns how its labels map to the model's classes."""
    matching.check_dataset(model, data)
    expect(data.has_labels(), "dataset", "labels", "targets")
    classes, counts = matching.names_for(model, data.classes), data.counts()
    mapping = matching.mapping(data.classes, classes, counts)
    model.require_two_classes("fit()", classes, [c for c, count in zip(mapping, counts) if count])
    data.check_values()
    matching.adopt(model, classes, data)
    return mapping


def learn_all(model: OnePass, inputs: Dataset, mapping: array | None, weight: int = 1) -> Dataset:
    """Learns the samples that are no errors, and returns those. A regression has no `mapping`."""
    believed = error_codes.without_errors(inputs, model.ranges(), mapping)
    if mapping:
        from chipfit.declining.learning import teach

        learning = [model.record_admitting((Given("f"),), Given(), False, weight)] + model.record_adding()
        teach(model, believed, mapping)
    else:
        learning = model.record_learning((Given("f"),), False, weight)
    sweep(believed, learning, mapping, gives_targets=not mapping)
    model.left_out += error_codes.reported(len(inputs) - len(believed))
    return believed


def adapt(model: OnePass, data: Dataset, **options: bool) -> None:
    """The options are those of its `train`."""
    fit_weighted(model, data, prepare_to_adapt(model, data), **options)


def fit_weighted(model: OnePass, data: Dataset, weight: int, **options: bool) -> None:
    if weight == 1:
        return model.fit(data, **options)  # type: ignore
    with inputs_of(model, data) as inputs:
        learn_all(model, inputs, match(model, data) if isinstance(model, OnePassClassifier) else None, weight)
    model.train(**options)  # type: ignore


def prepare_to_adapt(model: OnePass, data: Dataset) -> int:
    """Checks the data, and adds its new classes. Gives the weight of its samples."""
    from chipfit.learning import adapting

    adapting.check(model, data)
    counts = model.ranges()[2]
    if model.is_trained() and not counts[-1] and (names := adapting.lacking(model, data)):
        raise adapting.would_forget(names)
    if model.naming.has_names():
        adapting.add_classes(model, data)
    new_size = len(data) if model.can_regress else mean_size(data.counts())
    return weight_for(mean_size(old_sizes(model)), new_size)


def weight_for(old: float, new: float) -> int:
    """With so many samples a class, the weight by which the new ones count as much as the old ones.

    The root keeps one odd sample from deciding, and the counts from doubling each time that a model adapts.
    """
    return max(round(min(old / new, 3 * old**0.5)), 1)


def old_sizes(model: OnePass) -> memoryview:
    """The samples of each class. Those of a regression that have faded count for less than their number."""
    return memoryview(model.summed()[-2])[:1] if model.can_regress else memoryview(model.ranges()[2])[:-1]


def mean_size(counts: array | memoryview) -> float:
    return sum(counts) / (sum([count > 0 for count in counts]) or 1)

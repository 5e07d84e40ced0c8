"""Adds a class to a model, keeping all that it has learnt."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.declining.model import Decliner
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, expect, whole

if TYPE_CHECKING:
    from chipfit.model import Model


def with_class(model: "Model", name: str) -> tuple[list[str], Decliner | None]:
    """The model's classes and decliner as they would be. Nothing changes yet, in case memory runs out."""
    expect(isinstance(name, str), "name", "text", name, TypeError)
    expect(
        model.classes and model.n_outputs > 1, "model", "one with an output for each class", model.n_outputs
    )
    expect(name not in (model.classes or ()), "name", "a new one", name)
    whole("classes", model.n_outputs + 1, 1, MOST_CLASSES)
    return list(model.classes or ()) + [name], copied_decliner(model.decliner, 1)


def extended(values: array, more: array) -> array:
    result = zeros(len(values) + len(more))
    memoryview(result)[: len(values)] = values
    result[len(values) :] = more
    return result


def grow(model: "Model", classes: list[str], decliner: Decliner | None) -> int:
    model.classes, model.decliner, model.n_outputs = classes, decliner, len(classes)
    model.forget_programs()
    return len(classes) - 1


def copied_decliner(old: Decliner | None, more_classes: int = 0) -> Decliner | None:
    if not old:
        return None
    values, classes, slots = old.clusters.sizes
    new = Decliner(values, classes + more_classes, slots)
    new.features = old.features
    for source, target in zip(_arrays_of(old), _arrays_of(new)):
        memoryview(target)[: len(source)] = source
    return new


def _arrays_of(own: Decliner) -> tuple[array, ...]:
    return own.clusters.arrays + (own.variances, own.limits, own.bounds, own.moments, own.seen)

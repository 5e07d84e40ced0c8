"""Adds a class to a model, keeping all that it has learnt."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.declining.model import Decliner
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, expect, whole
from chipfit.runtime.program import core

if TYPE_CHECKING:
    from chipfit.model import Model


def with_class(model: "Model", name: str) -> tuple[list[str], Decliner | None]:
    """The model's classes and decliner as they would be. Nothing changes yet, in case memory runs out."""
    check_new_class(name, model.classes, model.n_outputs)
    whole("classes", model.n_outputs + 1, 1, MOST_CLASSES)
    return list(model.classes or ()) + [name], copied_decliner(model.decliner, 1)


def check_new_class(name: str, classes: list[str] | None, n_outputs: int) -> None:
    expect(isinstance(name, str), "name", "text", name, TypeError)
    expect(classes and n_outputs > 1, "model", "one with an output for each class", n_outputs)
    expect(name not in (classes or ()), "name", "a new one", name)


def record_new_bounds(decliner: Decliner | None) -> list[tuple]:
    """For a learning module, whose arrays grow by zeros: operations that start the last class's bounds."""
    if not decliner:
        return []
    bounds = Decliner(1, 1, 1).bounds
    return [(core.give, memoryview(decliner.bounds)[-len(bounds) :], len(bounds), bounds, len(bounds))]


def extended(values: array, n_zeros: int) -> array:
    result = zeros(len(values) + n_zeros)
    memoryview(result)[: len(values)] = values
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

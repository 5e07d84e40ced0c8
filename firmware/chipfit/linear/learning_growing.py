"""Adds a class to SEFR or LDA."""

from chipfit import TYPE_CHECKING
from chipfit.learning import growing
from chipfit.linear.model import Statistics
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from array import array

    from chipfit.linear.model import LinearClassifier

_kernels = load_kernels("learning.growing_kernels")


def add_class(model: "LinearClassifier", name: str) -> int:
    classes, decliner = growing.with_class(model, name)
    statistics = Statistics(model.n_features, len(classes))
    for source, target in zip(model.statistics.arrays, statistics.arrays):
        memoryview(target)[: len(source)] = source
    matrix, biases = growing.extended(model.matrix, model.n_features), growing.extended(model.biases, 1)
    execute(*record_starting(statistics.counts, biases))
    model.matrix, model.biases, model.statistics = matrix, biases, statistics
    return growing.grow(model, classes, decliner)


def record_starting(counts: "array", biases: "array") -> list[tuple]:
    return [(_kernels.start_sums, counts, biases, len(biases))]

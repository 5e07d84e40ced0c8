"""What the usual `learn` of SEFR, LDA and Ridge cannot take.

That is a sample with a weight, one that may be a sensor's error, and a new class.
"""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.linear.learning import OnePass, kernels
from chipfit.linear.model import MOST_WEIGHT, LinearClassifier, Statistics
from chipfit.runtime.checks import refusal, whole
from chipfit.runtime.program import Given, Program, execute, run

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.runtime.program import Code
    from chipfit.runtime.samples import Sample


def learn_weighted(model: OnePass, x: "Sample", y: "str | float | Sequence[float]", weight: int) -> None:
    whole("weight", weight, 1, MOST_WEIGHT)
    answer = model.checked_answer(y) if model.can_regress else model.output_index(y)  # type: ignore
    if model.features:
        model.features.fit_to_first(model, x)
    programs = model._programs
    program = programs["weighted"] = programs.get("weighted") or Program(*record_weighted(model))
    status = run(program.code, model.sample(x), answer, weight)
    if status < 0:
        raise refusal(status)
    model.naming.settle(model.classes)
    if model.decliner and model.decliner.features:
        module("declining.learning_signals").teach_signal(model, x, answer)
    if status:
        model.set_aside()


def record_weighted(model: OnePass) -> list[tuple]:
    """Operations that are given a sample, its label or targets, and a weight, which the usual are spared."""
    operations, x = model.record_input()
    return operations + model.record_learning(x, True, Given())


def judge_waiting(model: OnePass) -> None:
    from chipfit.learning.error_codes import record_judging

    judging, believing = Program(*record_judging(model.ranges())), Program(*record_waited(model))
    model.left_out += judge(model.waiting, model.ranges()[2], judging.code, believing.code)


def record_waited(model: OnePass) -> list[tuple]:
    """Operations that learn a given row that has waited, with its label and its weight."""
    return [model.record_admitting((Given("f"),), Given(), False, Given())] + model.record_believing()


def judge(waiting: list[tuple[array, int, int]], counts: array, judging: "Code", believing: "Code") -> int:
    """Empties the list, and gives the number of errors. A weight makes no glitch more likely to be real."""
    from chipfit.learning.error_codes import errors_by, reported

    errors = errors_by(judging, waiting, counts)
    for place in range(len(waiting)):
        row, label, weight = waiting.pop(0)
        if place not in errors:
            run(believing, row, label, weight)
    return reported(len(errors))


def add_class(model: LinearClassifier, name: str) -> int:
    from chipfit.learning import growing

    classes, decliner = growing.with_class(model, name)
    statistics = Statistics(model.n_features, len(classes))
    for source, target in zip(model.statistics.arrays, statistics.arrays):
        memoryview(target)[: len(source)] = source
    matrix, biases = growing.extended(model.matrix, model.n_features), growing.extended(model.biases, 1)
    execute(*record_new_class(statistics.counts, biases))
    model.matrix, model.biases, model.statistics = matrix, biases, statistics
    return growing.grow(model, classes, decliner)


def record_new_class(counts: array, biases: array) -> list[tuple]:
    return [(kernels.start_class, counts, biases, len(biases))]

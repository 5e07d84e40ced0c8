"""`learn` with a weight. Its program takes one more value, which the usual one is spared."""

from chipfit import TYPE_CHECKING, module
from chipfit.learning.one_pass import fit_front_end
from chipfit.linear.model import MOST_WEIGHT
from chipfit.runtime.checks import refusal, whole
from chipfit.runtime.program import Given, Program, run

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.linear.learning import OnePass
    from chipfit.runtime.samples import Sample


def record(model: "OnePass") -> list[tuple]:
    """Operations that are given a sample, its label or targets, and its weight."""
    operations, x = model.record_input()
    return operations + model.record_learning(x, True, Given())


def learn(model: "OnePass", x: "Sample", y: "str | float | Sequence[float]", weight: int) -> None:
    whole("weight", weight, 1, MOST_WEIGHT)
    answer = model.checked_answer(y) if model.can_regress else model.output_index(y)  # type: ignore
    fit_front_end(model, x)
    programs = model._programs
    program = programs["weighted"] = programs.get("weighted") or Program(*record(model))
    status = run(program.code, model.sample(x), answer, weight)
    if status < 0:
        raise refusal(status)
    model.naming.settle(model.classes)
    if model.decliner and model.decliner.features:
        module("declining.learning_signals").teach_signal(model, x, answer)
    if status:
        model.set_aside()

"""Judges the samples that a one-pass model set aside, because they may be a sensor's errors."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.learning.error_codes import errors_by, record_judging, reported
from chipfit.runtime.program import Given, Program, run

if TYPE_CHECKING:
    from chipfit.linear.learning import OnePass
    from chipfit.runtime.program import Code


def judge_for(model: "OnePass") -> None:
    judging, believing = Program(*record_judging(model.ranges())), Program(*record_believing(model))
    model.left_out += judge(model.waiting, model.ranges()[2], judging.code, believing.code)


def record_believing(model: "OnePass") -> list[tuple]:
    """Operations that are given a row that has waited, its label and its weight."""
    return [model.record_admitting((Given("f"),), Given(), False, Given())] + model.record_believing()


def judge(waiting: list[tuple[array, int, int]], counts: array, judging: "Code", believing: "Code") -> int:
    """Empties the list, and gives the number of errors. A weight makes no glitch more likely to be real."""
    errors = errors_by(judging, waiting, counts)
    for place in range(len(waiting)):
        row, label, weight = waiting.pop(0)
        if place not in errors:
            run(believing, row, label, weight)
    return reported(len(errors))

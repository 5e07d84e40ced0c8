"""Judges the samples that a one-pass model set aside, because they may be a sensor's errors."""

from chipfit import TYPE_CHECKING
from chipfit.learning import error_codes
from chipfit.runtime.program import execute

if TYPE_CHECKING:
    from chipfit.linear.learning import OnePass


def judge(model: "OnePass") -> None:
    """A weight does not make a glitch more likely to be real, so each sample is judged as one."""
    errors = error_codes.errors_among([(row, label) for row, label, _ in model.waiting], model.ranges())
    learning = model.record_believing()
    for place in range(len(model.waiting)):
        row, label, weight = model.waiting.pop(0)
        if place not in errors:
            execute(model.record_admitting((row, len(row)), label, False, weight), *learning)
    model.left_out += error_codes.reported(len(errors))

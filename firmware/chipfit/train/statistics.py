"""Teaches a Statistics, one sample at a time."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.checks import refusal
from chipfit.engine import Given, load_kernels, run, zeros

if TYPE_CHECKING:
    from typing import Any

_kernels = load_kernels("train.statistics")


def observation(statistics: "Any", x: tuple, deviations: array | None = None, anchor: float = 1.0) -> tuple:
    """An operation that takes the arguments x, an array and its length, and is given the label."""
    sizes = statistics.sizes() + (anchor,)
    return (
        (_kernels.observe,)
        + x
        + (Given(),)
        + statistics.arrays
        + sizes
        + (deviations or zeros(1), 1 if deviations else 0)
    )


def observe_all(program: "Any", data: "Any", mapping: "Any" = None) -> None:
    """Runs a program that is given a sample and its label on a whole dataset."""
    code = program.code
    for x, label in data.samples():
        if status := run(code, x, mapping[label] if mapping else 0):
            raise refusal(status)

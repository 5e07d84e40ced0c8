"""Gives a regression its error bar, by split conformal prediction. learning_intervals.py finds the errors."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, real
from chipfit.runtime.program import Given, core, load_kernels, small_zeros

if TYPE_CHECKING:
    from typing import NoReturn

    from chipfit.model import Model
    from chipfit.runtime.samples import Sample
    from chipfit.storage.reading import Extent

    # With several targets, each end has a value for each.
    Interval = tuple[float, float] | tuple[array, array]

_kernels = load_kernels("declining.interval_kernels")
# As interval_kernels.py has them: its compiled form holds no constants.
POINTS, _ERRORS = 99, 1
_DECLINED, _TOO_FEW = 1, 2


class ErrorBars:
    """Each taught value's `low` and `high`; and for each target, sorted sizes of held-out `errors`."""

    def __init__(self, width: int, targets: int, stored: "list[Extent] | None" = None) -> None:
        sizes = (width, width, POINTS * targets, 2)
        self.low, self.high, self.errors, self.tallies = [
            zeros(size) if stored is None else stored[at].read(size) for at, size in enumerate(sizes)
        ]

    def stored(self) -> tuple[array, ...]:
        return self.low, self.high, self.errors, self.tallies

    def forget_errors(self) -> None:
        self.tallies[_ERRORS] = 0

    def n_errors(self) -> int:
        return int(self.tallies[_ERRORS])

    def interval(self, model: "Model", x: "Sample", level: float, is_flat: bool = False) -> "Interval | None":
        if not (type(level) is float and 0 < level < 0.99):
            expect(0 < real("level", level, -1e30, 1e30) <= 0.99, "level", "above 0, and at most 0.99", level)
        targets = model.n_outputs
        ends = small_zeros(2 * targets)
        ends[0] = level
        status = model.answer("interval", x, ends, is_flat) if self.tallies[_ERRORS] else _TOO_FEW
        if status == _TOO_FEW:
            refuse(model, level)
        if status == _DECLINED:
            return None
        return (ends[:targets], ends[targets:]) if targets > 1 else (ends[0], ends[1])


def restore(model: "Model", stored: "list[Extent]") -> None:
    model.error_bars = ErrorBars(model.n_decline_values(), model.n_outputs, stored)


def record(model: "Model", operations: list, x: tuple) -> list[tuple]:
    """Goes on from the operations that give the model's input x. The program then takes an array to fill."""
    bars = model.error_bars
    if not (bars and bars.n_errors()):
        refuse(model)
    if len(x) == 1:
        copy = (zeros(model.n_features), model.n_features)
        operations.append((core.take,) + x + copy)
        x = copy
    summing_up, values = model.record_decline_features(x[0])
    operations += summing_up + [(_kernels.decline, values, bars.low, bars.high, bars.tallies, len(bars.low))]
    scoring, scores = model.record_scores(x)
    ends = (_kernels.bracket, Given("f"), scores, bars.errors, bars.tallies, model.n_outputs)
    return operations + scoring + [ends]


def refuse(model: "Model", level: float = 0) -> "NoReturn":
    if model.naming.has_names() or not model.can_regress:
        raise ValueError("only a regression has intervals: this model predicts classes")
    count = model.error_bars.n_errors() if model.error_bars else 0
    lack = f"only {count} held-out errors, too few for a level of {level}" if count else "no held-out errors"
    remedy = "fit it with val=" if model.learns_by_epoch else "fit it on more samples"
    raise ValueError(f"this model has {lack}: {remedy}, or cf.calibrate(model, data) on new ones")

"""Ridge regression in one pass, in which old samples may fade."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.linear.learning import OnePass
from chipfit.linear.model import TRAINED
from chipfit.memory import zeros
from chipfit.ridge import learning_intervals, model
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, core, execute, load_kernels, run
from chipfit.runtime.samples import floats, is_number

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample

_kernels = load_kernels("ridge.learning_kernels")


class Ridge(OnePass, model.Ridge):
    """What it learns from is a row: a sample's features, and then its targets."""

    def learn(self, x: "Sample", y: "float | Sequence[float]", weight: int = 1) -> None:
        """Takes one sample with its target or targets, `weight` times. Answers change only with `train`."""
        if weight != 1:
            return module("linear.learning_weighted").learn(self, x, y, weight)
        status = run(self._learn, x, y)
        if status < 0:
            status = self.learn_slowly(x, self.checked_answer(y))
        if status:
            self.set_aside()

    def checked_answer(self, y: "float | Sequence[float]") -> array:
        return floats((y,) if is_number(y) else y, self.n_outputs)

    def train(self) -> None:
        """Makes weights from all samples so far."""
        require_two_samples(self.count())
        self.judge_waiting()
        execute(*self.record_training())
        self.set_stage(TRAINED)

    def record_training(self) -> list[tuple]:
        features, alpha = len(self.origin), -1.0 if self.alpha is None else self.alpha
        results = (self.matrix, self.biases, self.origin)
        scratch = (zeros(features * (features + 1) // 2), zeros(features))
        given = self.moments[:5] + (self.moments[-2], features, len(self.biases), alpha)
        return [(_kernels.regress,) + results + scratch + given, learning_intervals.record_estimate(self)]

    def fit(self, data: "Dataset") -> None:
        """Learns every sample in order, on top of earlier ones, and trains."""
        from chipfit.learning import error_codes, matching
        from chipfit.learning.sweeping import inputs_of, sweep

        matching.check_dataset(self, data)
        expect(data.n_targets == self.n_outputs, "dataset", f"{self.n_outputs} targets", data.n_targets)
        expect(len(data) + self.count() > 1, "fit()", "two samples at least", len(data))
        data.check_values()
        matching.adopt(self, None, data)
        with inputs_of(self, data) as inputs:
            believed = error_codes.without_errors(inputs, self.ranges())
            sweep(believed, self.record_learning((Given("f"),), False), gives_targets=True)
            self.left_out += error_codes.reported(len(inputs) - len(believed))
            self.train()
            learning_intervals.measure(self, believed)

    def summed(self) -> tuple[array, ...]:
        return self.moments

    def ranges(self) -> tuple[array, array, array]:
        return self.moments[0], self.moments[1], self.moments[-1]

    def record_learning(self, x: tuple, doubts: bool, weight: Given | int = 1) -> list[tuple]:
        row, features, targets = self.row_and_label()[0], len(self.origin), len(self.biases)
        joining = [
            (core.take,) + x + (row, features),
            (core.take, Given("f", zeros(targets)), memoryview(row)[features:], targets),
        ]
        joining.append(self.record_admitting((row, features + targets), 0, doubts, weight))
        return joining + self.record_adding()

    def record_adding(self) -> list[tuple]:
        sizes = (len(self.origin), len(self.biases))
        return [(_kernels.update,) + self.row_and_label() + self.moments + sizes + (1.0 - self.forget,)]


def require_two_samples(count: int) -> None:
    expect(count > 1, "train()", "two samples at least", count)

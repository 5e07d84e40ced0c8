"""Ridge regression in one pass, in which old samples may fade.

For its error bars it holds no sample out, but works out what its errors would be if it had. By generalised
cross-validation (Golub, Heath and Wahba, 1979), a left-out sample's error is its residual over
1 - parameters / samples.
"""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.declining.intervals import POINTS, ErrorBars
from chipfit.linear.learning import OnePass
from chipfit.linear.model import TRAINED
from chipfit.memory import zeros
from chipfit.ridge import model
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, core, execute, load_kernels, run
from chipfit.runtime.samples import floats, is_number

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample

_kernels = load_kernels("ridge.learning_kernels")
_ENOUGH_FOR_A_SHAPE = 200


class Ridge(OnePass, model.Ridge):
    """What it learns from is a row: a sample's features, and then its targets."""

    def learn(self, x: "Sample", y: "float | Sequence[float]", weight: int = 1) -> None:
        """Takes one sample with its target or targets, `weight` times. Answers change only with `train`."""
        if weight != 1:
            return module("linear.learning_unusual").learn_weighted(self, x, y, weight)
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
        """Operations that make the weights, and then the error bars as if errors were normal."""
        features, alpha = self.n_features, -1.0 if self.alpha is None else self.alpha
        low, high, means, covariances, mean_errors, _, weight, counts = self.moments
        sizes = (features, self.n_outputs)
        bars = self.error_bars = self.error_bars or ErrorBars(*sizes)
        results = (self.matrix, self.biases, self.origin)
        scratch = (zeros(features * (features + 1) // 2), zeros(features))
        moments = (low, high, means, covariances, mean_errors, weight)
        learnt = (self.matrix, low, high, covariances, weight, counts)
        return [
            (_kernels.regress,) + results + scratch + moments + sizes + (alpha,),
            (_kernels.estimate_errors,) + bars.stored() + learnt + sizes + (POINTS,),
        ]

    def fit(self, data: "Dataset") -> None:
        """Learns every sample in order, on top of earlier ones, and trains."""
        from chipfit.learning import matching
        from chipfit.learning.sweeping import inputs_of
        from chipfit.linear.learning_datasets import learn_all

        matching.check_dataset(self, data)
        expect(data.n_targets == self.n_outputs, "dataset", f"{self.n_outputs} targets", data.n_targets)
        expect(len(data) + self.count() > 1, "fit()", "two samples at least", len(data))
        data.check_values()
        matching.adopt(self, None, data)
        with inputs_of(self, data) as inputs:
            believed = learn_all(self, inputs, None)
            self.train()
            self._measure_errors(believed)

    def _measure_errors(self, inputs: "Dataset") -> None:
        """With all its samples at hand and plenty of them, their errors need not be taken for normal."""
        bars, count, parameters = self.error_bars, self.count(), self.n_features + 1
        if bars and self.forget == 1 and len(inputs) == count >= max(_ENOUGH_FOR_A_SHAPE, 2 * parameters):
            module("declining.learning_intervals").measure(bars, self, inputs, count / (count - parameters))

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

"""Ridge regression in one pass, in which old samples may fade."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.learning.one_pass import clear, fit_front_end
from chipfit.learning.screening import FULL, Screen
from chipfit.linear.model import TRAINED, UNTRAINED
from chipfit.memory import zeros
from chipfit.ridge.model import Ridge as Regression
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.program import Given, Program, core, execute, load_kernels, run
from chipfit.runtime.samples import floats, is_number

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample

_kernels = load_kernels("ridge.learning_kernels")
# Of a feature's variance: just enough to solve for features that depend on each other.
_LEAST_PENALTY = 2e-7


class Ridge(Regression):
    _screen: Screen | None = None

    def forget_programs(self) -> None:
        super().forget_programs()
        self._learn = self._predict

    def _screening(self) -> tuple[Screen, tuple[array, array, array], tuple]:
        """The screen, what it judges by, and the operation that learns what passes."""
        moments, features = self.moments, len(self.origin)
        screen = self._screen = self._screen or Screen(len(moments[0]))
        update = (_kernels.update, screen.sample) + moments + (features, len(self.biases), 1.0 - self.forget)
        return screen, (moments[0], moments[1], moments[-1]), update

    def _record_learning(self, x: tuple) -> list[tuple]:
        screen, known, update = self._screening()
        row, features, targets = screen.sample, len(self.origin), len(self.biases)
        return [
            (core.take,) + x + (row, features),
            (core.take, Given("f", zeros(targets)), memoryview(row)[features:], targets),
            screen.record((row, features + targets), 0, known),
            update,
        ]

    def record_answer(self, answer: str) -> list:
        if answer != "learn":
            return super().record_answer(answer)
        operations, x = self.record_input()
        return operations + self._record_learning(x)

    def _settle(self, is_last_call: bool = False) -> None:
        """Learns the samples that were waiting to be judged, but for the wild ones."""
        if self._screen and self._screen.is_occupied():
            screen, known, update = self._screening()
            screen.release(known, [update], is_last_call)

    def learn(self, x: "Sample", y: "float | Sequence[float]") -> None:
        """Takes one sample with its target, or targets. The weights change only with `train`."""
        status = run(self._learn, x, y)
        if status < 0:
            targets = floats((y,) if is_number(y) else y, self.n_outputs)
            fit_front_end(self, x)
            if self._screen and self._screen.is_full():
                self._settle()
            status = self.answer("learn", x, targets)
            if not self.is_signal:
                self._learn = self._programs["learn"].code
        if status == FULL:
            self._settle()

    def count(self) -> int:
        self._settle(True)
        return super().count()

    def stored(self) -> dict:
        self._settle(True)
        return super().stored()

    def train(self) -> None:
        """Makes weights from all samples so far."""
        expect(self.count() > 1, "train()", "two samples at least", self.count())
        features, samples, unexplained = len(self.origin), self.moments[-2][0], zeros(1)
        results = (
            self.matrix,
            self.biases,
            self.origin,
            zeros(features * (features + 1) // 2),
            zeros(features),
        )
        regress = (
            (_kernels.regress,) + results + (unexplained,) + self.moments[:5] + (features, len(self.biases))
        )
        execute(regress + (_LEAST_PENALTY, (self.alpha or 0) / samples))
        if (
            self.alpha is None
            and (penalty := _penalty_for(features, samples, unexplained[0])) > _LEAST_PENALTY
        ):
            execute(regress + (penalty, 0.0))
        self.set_stage(TRAINED)

    def fit(self, data: "Dataset") -> None:
        """Learns every sample in order, on top of earlier ones, and trains."""
        from chipfit.learning import matching
        from chipfit.learning.sweeping import inputs_of

        matching.check_dataset(self, data)
        expect(data.n_targets == self.n_outputs, "dataset", f"{self.n_outputs} targets", data.n_targets)
        expect(len(data) + self.count() > 1, "fit()", "two samples at least", len(data))
        data.check_values()
        matching.adopt(self, None, data)
        program = Program(*self._record_learning((Given("f"),)))
        with inputs_of(self, data, keep=False) as inputs:
            for x, targets in inputs.samples():
                if (status := run(program.code, x, targets)) < 0:
                    raise refusal(status)
                if status == FULL:
                    self._settle()
        self.train()

    def reset(self) -> None:
        """Forgets all samples and weights."""
        self.set_stage(UNTRAINED)
        self._screen = None
        clear(self.moments)


def _penalty_for(features: int, samples: float, unexplained: float) -> float:
    """As a share of each feature's variance: the noise over the signal that a weight has to explain.

    That is Lawless and Wang's rule (1976). It fades out by ten samples a feature, which need none.
    """
    freedom = samples - 1 - features
    if freedom < (-0.5 if features < 8 else 0.1 * features):
        # So few samples can be fitted exactly, and hide their noise.
        return 0.3 * features / samples
    return min(features * unexplained / max(freedom, 1), 2.0) * max(1 - samples / (10 * features), 0)

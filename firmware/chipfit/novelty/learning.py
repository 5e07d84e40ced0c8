"""Learns what normal looks like, in one pass."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.novelty.model import LEAST_SAMPLES, TOO_FEW
from chipfit.novelty.model import Novelty as Detector
from chipfit.runtime.program import Given, Program, core, execute, load_kernels, run

if TYPE_CHECKING:
    from types import ModuleType

    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample
    from chipfit.signal.monitor import Monitor
    from chipfit.signal.window import Window

_kernels = load_kernels("novelty.learning_kernels")
# For `adapt`: a cloud of so many samples is normal, however many others there are.
_ENOUGH = 20


def _drift_kernels() -> "ModuleType":
    return load_kernels("novelty.learning_drift_kernels")


class Novelty(Detector):
    # Whether the clusters have changed since the kinds of normal were found.
    _is_stale: array | None = None

    def forget_programs(self) -> None:
        super().forget_programs()
        self._learn = self._predict

    def _state(self) -> tuple:
        return self.clusters.arrays + self.clusters.sizes + (self.variances, self._is_stale)

    def _record_learning(self, x: tuple) -> list[tuple]:
        """Once normal has settled, a sample only moves it, and ends the program with the status 1."""
        if not self._is_stale:
            self._is_stale = zeros(1, "i")
            self.forget_programs()
        if not self.following:
            return [(_kernels.learn,) + x + self._state()]
        row = (zeros(self.n_features), self.n_features)
        return [
            (core.take,) + x + row,
            (_drift_kernels().follow, row[0], self._threshold) + self._following_arguments(),
            (_kernels.learn,) + row + self._state(),
        ]

    def _following_arguments(self) -> tuple:
        return self.scoring_arguments() + self.following

    def _record_regrouping(self) -> list[tuple]:
        """None until it learns, so that the programs of a loaded detector need no kernel that learns."""
        if not self._is_stale:
            return []
        operations = [(_kernels.regroup,) + self.normal + self._state() + (zeros(len(self.normal[2]), "i"),)]
        if self.following:
            operations.append((_drift_kernels().settle,) + self._following_arguments())
        return operations

    @property
    def left_out(self) -> int:
        """How many of its samples lie far from the rest, and are too few as yet to be a kind of normal."""
        execute(*self._record_regrouping())
        return self.clusters.samples() - int(sum(self.normal[2]))

    def record_normal(self) -> list[tuple]:
        return super().record_normal() + self._record_regrouping()

    def record_answer(self, answer: str) -> list:
        if answer != "learn":
            return super().record_answer(answer)
        operations, x = self.record_input()
        operations += self._record_learning(x)
        if self.following:
            # A detector that is never asked settles when its memory is full.
            waiting = (_drift_kernels().wait_until_full, self.clusters.arrays[-1], self.following[-1])
            operations += [waiting] + self._record_regrouping()
        return operations

    def stored(self) -> dict:
        execute(*self._record_regrouping())
        return super().stored()

    def learn(self, x: "Sample") -> None:
        if run(self._learn, x) < 0:
            if self.features:
                self.features.fit_to_first(self, x)
            self.answer("learn", x)
            if not self.is_signal:
                self._learn = self._programs["learn"].code

    def fit(self, data: "Dataset") -> None:
        """Learns every sample, whatever its label."""
        from chipfit.learning import matching
        from chipfit.learning.sweeping import inputs_of, sweep

        matching.check_dataset(self, data, False)
        data.check_values()
        matching.adopt(self, self.classes, data)
        ignored = self.ignored
        with inputs_of(self, data, keep=False) as inputs:
            sweep(inputs, self._record_learning((Given("f"),)))
        if count := self.ignored - ignored:
            print(f"Samples not learnt, as they were novel or came among such: {count}. adapt() takes any.")
        if count := self.left_out:
            print(f"Samples far from the rest, and too few to count as normal: {count}")

    def adapt(self, data: "Dataset") -> None:
        """Takes even a few samples for a kind of normal, where `fit` would doubt them."""
        from chipfit.learning import matching
        from chipfit.learning.sweeping import inputs_of, sweep

        matching.check_dataset(self, data, False)
        data.check_values()
        if self.following:
            # The clusters move to where normal has drifted, so that they take samples again.
            execute((_drift_kernels().unsettle, self.clusters.arrays[0]) + self._following_arguments())
        if len(data) >= _ENOUGH or not self.clusters.samples():
            return self.fit(data)
        with inputs_of(self, data) as inputs:
            for _ in range(-(-_ENOUGH // len(data))):
                sweep(inputs, self._record_learning((Given("f"),)))

    def module_parts(self, samples: int) -> dict:
        # The first of the clusters' notes is their number of samples.
        count = memoryview(self.clusters.arrays[-1])[:1]
        count[0] = LEAST_SAMPLES
        found = {"learn": self.record_answer("learn"), "ready": (count, LEAST_SAMPLES, TOO_FEW)}
        return dict(found, before_saving=self._record_regrouping())

    def monitor(self, **options: "float | str | Window | None") -> "Monitor":
        """A detector that forgets also learns each window, since its monitor's user never sees them."""
        if not self.following:
            return super().monitor(**options)
        # Linked now, so that the first window allocates nothing.
        self._programs["learn"] = Program(*self.record_answer("learn"))
        monitor, row = super().monitor(**options), (self.input_shape[0], 1)
        monitor.learn = self.learn if self.is_signal else lambda window: self.learn(window.full(row))
        return monitor

    def reset(self) -> None:
        """Forgets all samples. The threshold and `forget` stay."""
        self.forget_programs()
        learnt = self.clusters.arrays + self.normal + (self.variances,)
        if self.following:
            learnt += self.following[:-1] + (memoryview(self.following[-1])[1:],)
        for values in learnt:
            for i in range(len(values)):
                values[i] = 0

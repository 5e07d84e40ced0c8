"""What SEFR and LDA share: they read each sample once, keep only sums, and make weights from those."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.declining import learning as declining
from chipfit.learning.one_pass import clear, fit_front_end
from chipfit.learning.screening import FULL, Screen
from chipfit.linear.model import TRAINED, UNTRAINED, LinearClassifier
from chipfit.linear.statistics import Statistics
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, execute, load_kernels, run, small_zeros

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample

_kernels = load_kernels("linear.learning_kernels")


def observation(statistics: Statistics, x: array, label: array, anchor: float = 1.0) -> tuple:
    """An operation that adds x to the sums. x is left with its deviations, and then their weight."""
    return (_kernels.observe, x, label) + statistics.arrays + statistics.sizes + (anchor, x)


class OnePass(LinearClassifier):
    _screen: Screen | None = None

    def forget_programs(self) -> None:
        super().forget_programs()
        self._learn = self._predict

    def record_training(self, balance: bool) -> list[tuple]:
        raise NotImplementedError

    def screening(self) -> tuple[Screen, tuple[array, array, array]]:
        """The screen, and what it judges by."""
        sums = self.statistics
        self._screen = self._screen or Screen(sums.sizes[0])
        return self._screen, (sums.low, sums.high, sums.counts)

    def record_learning(self, x: array, label: array, total: int = 0) -> list[tuple]:
        """Operations on a sample that has passed the screen: one of `total`, if that is known."""
        return declining.record_teaching(self, x, label, 1, True, total) + [
            observation(self.statistics, x, label)
        ]

    def _record_screened(self, x: tuple, total: int = 0) -> list[tuple]:
        screen, known = self.screening()
        return [screen.record(x, Given(), known)] + self.record_learning(screen.sample, screen.label, total)

    def record_answer(self, answer: str) -> list:
        if answer != "learn":
            return super().record_answer(answer)
        operations, x = self.record_input()
        return operations + self._record_screened(x)

    def settle(self, status: int | None = None) -> None:
        """Learns the samples that were waiting, but for the wild ones: now, or if a program's status asks."""
        if (status is None or status == FULL) and self._screen and self._screen.is_occupied():
            screen, known = self.screening()
            screen.release(known, self.record_learning(screen.sample, screen.label), status is None)

    def learn(self, x: "Sample", label: int | str) -> None:
        """Takes one sample. The weights change only with `train`."""
        if status := run(self._learn, x, label):
            names = self.naming.names or ()
            if status < 0 and label in names:
                status = run(self._learn, x, names.index(label))  # type: ignore
            if status:
                self.settle(self._learn_checked(x, label) if status < 0 else status)

    def _learn_checked(self, x: "Sample", label: int | str) -> int:
        index = self.output_index(label)
        fit_front_end(self, x)
        if self._screen and self._screen.is_full():
            self.settle(FULL)
        status = self.answer("learn", x, index)
        self.naming.settle(self.classes)
        if not self.is_signal:
            self._learn = self._programs["learn"].code
        return status

    def count(self, label: int | str) -> int:
        self.settle()
        return super().count(label)

    def stored(self) -> dict:
        self.settle()
        return super().stored()

    def train(self, balance: bool = False) -> None:
        """Makes weights from all samples so far. With `balance`, every class counts the same."""
        self.settle()
        seen = [name for name, count in zip(self.classes or (), self.statistics.counts) if count]
        expect(len(seen) > 1, "train()", "samples of two classes", seen)
        execute(*self.record_training(balance))
        self.set_stage(TRAINED)

    def match(self, data: "Dataset") -> array:
        """Checks a dataset, and takes its names. Returns how its labels map to the model's."""
        from chipfit.learning import matching

        matching.check_dataset(self, data)
        expect(data.has_labels(), "dataset", "labels", "targets")
        self.settle()
        classes, counts = matching.names_for(self, data.classes), data.counts()
        mapping = matching.mapping(data.classes, classes, counts)
        seen = {mapping[label] for label, count in enumerate(counts) if count}
        seen.update(c for c in range(self.n_outputs) if self.statistics.counts[c])
        expect(len(seen) > 1, "fit()", "samples of two classes", [classes[c] for c in seen])
        data.check_values()
        matching.adopt(self, classes, data)
        return mapping

    def learn_all(self, inputs: "Dataset", mapping: array, balance: bool) -> None:
        """Learns and trains. A `review` must follow."""
        from chipfit.learning.sweeping import sweep

        if self.features:
            declining.teach_signals(self, inputs, mapping)
        learning = self._record_screened((Given("f"),), len(inputs))
        with declining.Rehearsal(self.decliner):
            sweep(inputs, learning, mapping, self.settle)
            self.train(balance)

    def review(self, inputs: "Dataset", mapping: array, operations: "Sequence[tuple]" = ()) -> None:
        """Another pass, which sets the limit for declining, and runs operations on the screen's sample."""
        from chipfit.learning.sweeping import sweep

        screen, known = self.screening()
        measuring = declining.record_teaching(self, screen.sample, screen.label, 1, False, len(inputs))
        if steps := measuring + list(operations):
            sweep(inputs, [screen.record((Given("f"),), Given(), known, False)] + steps, mapping)

    def add_class(self, name: str) -> int:
        """Adds a class that wins nothing until it has samples. Returns its index."""
        from chipfit.learning import growing

        classes, decliner = growing.with_class(self, name)
        old, statistics = self.statistics, Statistics(self.n_features, len(classes))
        for source, target in zip(old.arrays, statistics.arrays):
            memoryview(target)[: len(source)] = source
        statistics.counts[-2], statistics.counts[-1] = 0, old.counts[-1]
        matrix = growing.extended(self.matrix, small_zeros(self.n_features))
        self.biases = growing.extended(self.biases, array("f", (-1e30,)))
        self.matrix, self.statistics = matrix, statistics
        return growing.grow(self, classes, decliner)

    def reset(self) -> None:
        """Forgets all samples and weights. The classes keep their names."""
        self.set_stage(UNTRAINED)
        self._screen = self.decliner = None
        clear(self.statistics.arrays + ((self.scatter,) if self.scatter else ()))

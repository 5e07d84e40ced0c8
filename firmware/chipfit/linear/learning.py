"""What SEFR, LDA and Ridge share in learning: they add each sample to some sums, and make weights from those.

These classes are mixed in before a kind's own model. MicroPython looks through bases depth first, so they
have no base at run time, and `super()` does not lead from them to the model.

This file takes the usual sample. learning_unusual.py takes the others, and learning_datasets.py datasets.
"""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.linear.model import TRAINED, UNTRAINED, LinearClassifier, LinearModel, Statistics
from chipfit.memory import zeros
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, execute, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample

    _Model = LinearModel
    _Classifier = LinearClassifier
else:
    _Model = _Classifier = object

kernels = load_kernels("linear.learning_kernels")
MOST_WAITING = 8
_UNUSUAL, _DATASETS = "linear.learning_unusual", "linear.learning_datasets"


class OnePass(_Model):
    """Nothing can be taken out of a sum again. So a sample with an error code waits until it is judged."""

    _buffers: tuple[array, array] | None = None
    # MicroPython searches the bases at every call, so those that a live loop makes are named early.
    predict = LinearModel.predict
    classify = LinearModel.classify

    # A kind supplies these.
    if TYPE_CHECKING:

        def summed(self) -> tuple[array, ...]:
            """All that it keeps of its samples."""
            ...

        def ranges(self) -> tuple[array, array, array]:
            """Of those, each value's least and greatest; and the count of each class, and then of all."""
            ...

        def record_adding(self) -> list[tuple]:
            """Operations that add the admitted row to the sums."""
            ...

        def record_learning(self, x: tuple, doubts: bool, weight: Given | int = 1) -> list[tuple]:
            """Operations that take the arguments x and a given answer, admit them, and learn them."""
            ...

        def record_training(self) -> list[tuple]:
            """Operations that make weights from the sums."""
            ...

    def record_believing(self) -> list[tuple]:
        """Operations that learn all there is to learn from the admitted row."""
        return self.record_adding()

    def row_and_label(self) -> tuple[array, array]:
        """Where the admitted sample is. A spare place follows the row, and its weight the label."""
        self._buffers = self._buffers or (zeros(len(self.ranges()[0]) + 1), zeros(2, "i"))
        return self._buffers

    def record_admitting(self, x: tuple, label: Given | int, doubts: bool, weight: Given | int = 1) -> tuple:
        """If it `doubts`, a sample that may be an error ends the program with the status 1."""
        low, _, counts = ranges = self.ranges()
        sizes = (len(low), len(counts) - 1, int(doubts))
        return (kernels.admit,) + x + (label, weight) + self.row_and_label() + ranges + sizes

    def record_answer(self, answer: str) -> list:
        if answer != "learn":
            return LinearModel.record_answer(self, answer)
        operations, x = self.record_input()
        return operations + self.record_learning(x, True)

    def forget_programs(self) -> None:
        LinearModel.forget_programs(self)
        self._learn = self._predict

    def learn_slowly(self, x: "Sample", answer: array | int) -> int:
        """For the first sample, and any that the program does not take as it is."""
        if self.features:
            self.features.fit_to_first(self, x)
        status = self.answer("learn", x, answer)
        if self.decliner and self.decliner.features:
            module("declining.learning_signals").teach_signal(self, x, answer)
        if not self.is_signal:
            self._learn = self._programs["learn"].code
        return status

    def set_aside(self) -> None:
        row, label = self.row_and_label()
        self.waiting.append((row[:-1], label[0], label[1]))
        if len(self.waiting) >= MOST_WAITING:
            self.judge_waiting()

    def judge_waiting(self) -> None:
        """Leaves out the waiting samples that are errors, and learns the others."""
        if self.waiting:
            module(_UNUSUAL).judge_waiting(self)

    def module_parts(self, samples: int) -> dict:
        return module("linear.learning_module").parts(self)

    def adapt(self, data: "Dataset", **options: bool) -> None:
        module(_DATASETS).adapt(self, data, **options)

    def reset(self) -> None:
        """Forgets all samples and weights. The classes keep their names."""
        self.set_stage(UNTRAINED)
        self.waiting, self.left_out, self.decliner = [], 0, None
        # In place, since a second set of large arrays might not fit.
        for values in self.summed():
            for i in range(len(values)):
                values[i] = 0


class OnePassClassifier(OnePass, _Classifier):
    def learn(self, x: "Sample", label: int | str, weight: int = 1) -> None:
        """Takes one sample, `weight` times. Answers change only with `train`."""
        if weight != 1:
            return module(_UNUSUAL).learn_weighted(self, x, label, weight)
        if status := run(self._learn, x, label):
            if status < 0 and label in (self.naming.names or ()):
                status = run(self._learn, x, self.naming.names.index(label))  # type: ignore
            if status < 0:
                status = self.learn_slowly(x, self.output_index(label))
                self.naming.settle(self.classes)
            if status:
                self.set_aside()

    def train(self, balance: bool = False) -> None:
        """Makes weights from all samples so far. With `balance`, every class counts the same."""
        self.require_two_classes("train()", self.classes)
        self.judge_waiting()
        execute(*self.record_training(balance))  # type: ignore
        self.set_stage(TRAINED)

    def summed(self) -> tuple[array, ...]:
        return self.statistics.arrays

    def ranges(self) -> tuple[array, array, array]:
        return self.statistics.low, self.statistics.high, self.statistics.counts

    def record_adding(self) -> list[tuple]:
        return [observation(self.statistics, *self.row_and_label())]

    def record_believing(self) -> list[tuple]:
        from chipfit.declining.learning import record_teaching

        return record_teaching(self, *self.row_and_label()) + self.record_adding()

    def record_learning(self, x: tuple, doubts: bool, weight: Given | int = 1) -> list[tuple]:
        return [self.record_admitting(x, Given(), doubts, weight)] + self.record_believing()

    def require_two_classes(self, call: str, names: list[str] | None, coming: "Sequence[int]" = ()) -> None:
        seen = [name for c, name in enumerate(names or ()) if c in coming or self.count(c)]
        expect(len(seen) > 1, call, "samples of two classes", seen)

    def add_class(self, name: str) -> int:
        """Adds a class that wins nothing until it has samples. Returns its index."""
        return module(_UNUSUAL).add_class(self, name)


def observation(statistics: Statistics, x: array, label: array, anchor: float = 1.0) -> tuple:
    """An operation that adds x to the sums. x is left with its deviations, and then their weight."""
    return (kernels.observe, x, label) + statistics.arrays + statistics.sizes + (anchor, x)

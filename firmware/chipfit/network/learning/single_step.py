"""One step on a user's batch, which is copied into a dataset of its own for the Step of `fit` to run on.

That is `Trainer.step`; and `train_step`, which makes a pure function of it for two layers.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Dense, ReLU
from chipfit.network.learning import losses
from chipfit.network.learning.model import Sequential
from chipfit.network.learning.optimizers import SGD
from chipfit.network.learning.step import MOST_SIZES, Step, give_up_training
from chipfit.network.learning.trainer import Trainer
from chipfit.network.learning.user_batches import Inputs, OneHot, Targets, are_targets, record_declining
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Program, run
from chipfit.runtime.samples import by_position

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.network.learning.user_batches import Answers, Batch, Table

    Vector = Sequence[float]
    Matrix = Sequence[Vector]

# Recording costs far more than a step, so `train_step` keeps the last shape's trainer.
_trainers: dict[tuple[int, int, int], Trainer] = {}


def take_batch(trainer: Trainer, x: "Batch", y: "Answers") -> "SingleStep":
    """With every check. Gives the trainer's SingleStep, which is made anew unless the last one serves."""
    x, y = by_position(x), by_position(y)
    model, rows, single = trainer.model, len(x), trainer.single_step
    expect(0 < rows == len(y), "batch", "some samples, and an answer for each", (rows, len(y)))
    has_targets = are_targets(y, model, trainer.loss)
    if not (single and single.is_current and single.has_targets == has_targets and single.rows >= rows):
        trainer.single_step = single = None
        try:
            trainer.single_step = single = SingleStep(trainer, rows, has_targets)
        except MemoryError:
            raise give_up_training(model, trainer.optimizer, rows) from None
    single.take(x, y)
    return single


class SingleStep:
    """For batches of up to `rows` samples. What every step calls has too few variables for a heap frame."""

    is_current = True

    def __init__(self, trainer: Trainer, rows: int, has_targets: bool) -> None:
        self._model = model = trainer.model
        model.require_scaling()
        self.rows, self.has_targets = rows, has_targets
        self._optimizer, self._loss_setting, self._decliner = trainer.optimizer, trainer.loss, model.decliner
        self._inputs, self._answers = Inputs(model, rows), (Targets if has_targets else OneHot)(model, rows)
        values, answers = self._inputs.values, self._answers.values
        data = Dataset.of(model.shape, rows, values=values, answers=answers, n_targets=model.n_outputs)
        self._block = next(iter(data.blocks(rows)))
        self._step = Step(
            model, losses.choose(model, trainer.loss, has_targets), data, rows, trainer.optimizer
        )
        self._step.prepare_update()
        self._revision, self._totals = self._step.revision, self._step.totals
        # The program that takes a whole batch in one call, if there is one.
        self._whole = None if self._step.is_split else self._step.programs[0].code
        # For each size of batch, the program that copies it in and shows it to the decliner.
        self._copiers: dict[int, Program] = {}

    def take_again(self, trainer: Trainer, x: "Batch", y: "Answers") -> int:
        """The quick way, for a batch like an earlier one. Gives its rows, or 0 if this was none."""
        if not (
            trainer.model is self._model
            and trainer.optimizer is self._optimizer
            and trainer.loss is self._loss_setting
            and self._model.revision.count == self._revision
            and self._model.decliner is self._decliner
        ):
            self.is_current = False
            return 0
        rows = len(y)
        if rows not in self._copiers:
            return 0
        # Further variables would need a frame on the heap.
        x, y = self._inputs.plain(x), self._answers.plain(y)  # type: ignore
        return 0 if run(self._copiers[rows].code, x, y, self._answers.mapping) else rows

    def take(self, x: "Batch", y: "Answers") -> None:
        model, rows, inputs, answers = self._model, len(y), self._inputs, self._answers
        copier = self._copiers.pop(rows, None) or Program(
            inputs.operation(rows * inputs.width),
            answers.operation_for(rows),
            *record_declining(model, inputs.values, answers.values, rows, 1.0),
        )
        plain_y, classes = answers.checked(y, self._step.loss)
        if status := run(copier.code, inputs.plain(x), plain_y, answers.mapping):
            inputs.retry(status, copier.code, x, plain_y, answers.mapping)
        losses.settle(model, self._step.loss, classes, None, answers.taught())
        if len(self._copiers) == MOST_SIZES:
            self._copiers.clear()
        self._copiers[rows] = copier

    def update(self, rows: int) -> float:
        """The step on the batch that was just taken. Gives its loss."""
        block = self._block
        if rows != self.rows or self._whole is None:
            return self._step.run((block,), None, rows)[0]
        # The Step's loop over batches would add a tenth to a small step.
        self._totals[0] = 0
        if status := run(self._whole, block[0], 0, block[2], block[3]):
            raise self._step.failure(status)
        return self._totals[0] / rows


def train_step(
    X: "Table", labels: "Answers", W1: "Matrix", b1: "Vector", W2: "Matrix", b2: "Vector", lr: float
) -> "tuple[float, list[array[float]], array[float], list[array[float]], array[float]]":
    """One SGD step on the cross-entropy of relu(X W1 + b1) W2 + b2.

    Returns (loss, W1, b1, W2, b2): the loss before the step, and new arrays.
    """
    expect(len(W2) == len(b1), "W2", f"a row for each of {len(b1)} hidden units", len(W2))
    sizes = inputs, hidden, classes = len(W1), len(b1), len(b2)
    if sizes not in _trainers:
        _trainers.clear()
        model = Sequential([_RowMajorDense(inputs, hidden), ReLU(), _RowMajorDense(hidden, classes)])
        _trainers[sizes] = Trainer(model, SGD(0), "cross_entropy")
    trainer = _trainers[sizes]
    trainer.optimizer.lr = lr
    trainer.model.set_weights([W1, b1, W2, b2])
    loss = trainer.step(X, labels)
    new = trainer.model.get_weights()
    return loss, _rows(new[0], hidden), new[1], _rows(new[2], classes), new[3]


class _RowMajorDense(Dense):
    """Keeps its weights as (inputs, outputs)."""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        (n_in, n_out, _), (weight, bias) = self.settings, self.parameters
        return tape.product(
            (x.shape[0], n_out),
            {"row": x.shape[0], "out": n_out, "input": n_in},
            {"row": n_out, "out": 1},
            x.view(row=n_in, input=1),
            weight.view(input=n_out, out=1),
            bias.view(out=1),
        )


def _rows(values: array, width: int) -> list[array]:
    return [values[first : first + width] for first in range(0, len(values), width)]

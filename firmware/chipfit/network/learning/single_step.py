"""`Trainer.step`: a user's batch becomes a dataset of its own, for programs like those that `fit` runs."""

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset, Order
from chipfit.network.learning import losses
from chipfit.network.learning.recording import Recording
from chipfit.network.learning.steps import Steps, failure
from chipfit.network.learning.user_batches import Inputs, OneHot, Targets, are_targets, teaching
from chipfit.runtime.checks import LARGEST, expect
from chipfit.runtime.program import Program, run

if TYPE_CHECKING:
    from chipfit.data.dataset import Block
    from chipfit.network.learning.trainer import Trainer
    from chipfit.network.learning.user_batches import Answers, Batch

_MOST_SIZES = 4
# A batch size that takes the whole block as one.
_ALL = LARGEST + 1


def take_step(trainer: "Trainer", x: "Batch", y: "Answers") -> float:
    """With every check, and whatever recording it takes."""
    model, rows, last = trainer.model, len(x), trainer.single_step
    if not rows or len(y) != rows:
        expect(False, "batch", "some samples, and an answer for each", (rows, len(y)))
    has_targets = are_targets(y, model, trainer.loss)
    if not (last and not last.is_outdated and last.has_targets == has_targets and last.rows >= rows):
        trainer.single_step = last = None
        last = SingleStep(trainer, rows, has_targets)
    loss = last.checked_step(trainer, x, y)
    trainer.single_step = last
    return loss


class SingleStep:
    """For batches of up to `rows` samples."""

    is_outdated = False

    def __init__(self, trainer: "Trainer", rows: int, has_targets: bool) -> None:
        self._model = model = trainer.model
        model.require_scaling()
        self.rows, self.has_targets = rows, has_targets
        self._loss = losses.choose(model, trainer.loss, has_targets)
        self._inputs = Inputs(model, rows)
        self._answers = (Targets if has_targets else OneHot)(model, rows)
        self._data = Dataset.of(
            model.shape,
            rows,
            values=self._inputs.values,
            answers=self._answers.values,
            n_targets=model.n_outputs,
        )
        self._order = Order(rows).arranged()
        self._optimizer, self._asked, self._decliner = trainer.optimizer, trainer.loss, model.decliner
        self._steps = self._recording = None
        self._plans: dict[int, _Plan | _PlanInPasses] = {}

    def repeat(self, trainer: "Trainer", x: "Batch", y: "Answers") -> float | None:
        """A step on a batch like an earlier one; or None, with nothing done, for any other."""
        model = self._model
        if (
            model is not trainer.model
            or model.revision.count != self._revision
            or model.decliner is not self._decliner
            or trainer.optimizer is not self._optimizer
            or trainer.loss is not self._asked
        ):
            self.is_outdated = True
            return None
        plan = self._plans.get(len(y))
        if plan is None:
            return None
        # Further variables would need a frame on the heap.
        x, y = self._inputs.plain(x), self._answers.plain(y)  # type: ignore
        return None if run(plan.intake.code, x, y, self._answers.mapping) else plan.update()

    def checked_step(self, trainer: "Trainer", x: "Batch", y: "Answers") -> float:
        model, rows, inputs, answers = self._model, len(y), self._inputs, self._answers
        intake = self._plans.pop(rows).intake if rows in self._plans else self._intake(rows)
        plain_y, classes = answers.checked(y, self._loss)
        if status := run(intake.code, inputs.plain(x), plain_y, answers.mapping):
            inputs.retry(status, intake.code, x, plain_y, answers.mapping)
        if self._steps is None:
            steps = trainer.steps(self._loss)
            steps.reserve(self.rows, self._data)
            self._steps, self._recording = steps, steps.training(self._data, self.rows)
            self._revision = steps.revision
        losses.settle(model, self._loss, classes, None, answers.taught())
        if len(self._plans) == _MOST_SIZES:
            self._plans.clear()
        assert self._recording
        kind = _PlanInPasses if self._steps.is_in_passes(self.rows) else _Plan
        plan = self._plans[rows] = kind(
            intake, self._steps, self._recording, (self._order, rows, inputs.values, answers.values)
        )
        return plan.update()

    def _intake(self, rows: int) -> Program:
        inputs, answers = self._inputs, self._answers
        lesson = teaching(self._model, inputs.values, answers.values, rows, 1.0)
        return Program(inputs.operation(rows * inputs.width), answers.operation_for(rows), *lesson)


class _Plan:
    """For one number of rows: the program that takes them into a block, and the step on that.

    Its method, like the others that every step calls, has few enough variables to need no frame on the heap.
    """

    def __init__(self, intake: Program, steps: Steps, recording: Recording, block: "Block") -> None:
        self.intake, self._totals = intake, steps.totals
        self._order, self._rows, self._values, self._targets = block
        self._step = recording.for_rows(self._rows)

    def update(self) -> float:
        totals = self._totals
        totals[0] = 0
        if status := run(self._step.code, self._order, 0, self._values, self._targets):
            raise failure(status)
        return totals[0] / self._rows


class _PlanInPasses:
    def __init__(self, intake: Program, steps: Steps, recording: Recording, block: "Block") -> None:
        self.intake, self._steps, self._recording, self._block = intake, steps, recording, block

    def update(self) -> float:
        return self._steps.train(self._recording, (self._block,), None, _ALL, self._block[1])

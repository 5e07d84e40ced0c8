"""The pieces of a hand-written training loop: forward, the losses and their gradients, and backward."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.batches import Rows
from chipfit.engine.buffers import tensors_in
from chipfit.engine.tape import Tape
from chipfit.engine.tensor import Count, Tensor
from chipfit.models.naming import Naming
from chipfit.models.network import Sequential
from chipfit.runtime import WRONG_ARGUMENT, Given, Program, core, run, small_zeros, zeros
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.samples import floats
from chipfit.train.gradients import TrainingTape
from chipfit.train.network import loss_operations, losses
from chipfit.train.network.recording import Recording, Shortened
from chipfit.train.network.user_batches import Inputs, Matrix, OneHot, Targets, are_targets, teaching

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    Batch = Sequence | Rows

_MOST_LESSONS = 4


def loop_of(model: Sequential) -> "Loop":
    if model.loop is None or model.loop.revision != model.revision.count:
        # The old buffers go before the new ones come.
        model.loop = None
        model.loop = Loop(model)
    return model.loop


class _ThereAndBack(TrainingTape):
    # The step at which the backward pass begins.
    turn = 0


class _TwoPrograms(Recording):
    def sections(self, tape: "Any") -> tuple[tuple[int, ...], list[Tensor]]:
        # Backward may run twice, so it must not overwrite what forward left for it.
        made, used = (
            {tensor for step in steps for tensor in tensors_in(step)}
            for steps in (tape.steps[: tape.turn], tape.steps[tape.turn :])
        )
        return (0, tape.turn, len(tape.steps)), list(made & used)


class Loop:
    """A model's forward and backward programs, and those of its losses."""

    _recording: Recording | None = None
    # The code of the last `forward`, what it gave, and the targets that a loss then compared that with.
    _latest: Shortened | None = None
    outputs: Rows | None = None
    targets: array | None = None

    def __init__(self, model: Sequential) -> None:
        self._model, self._parameters = model, model.collect_params()
        self.revision = model.revision.count
        self.losses: dict[str, _Loss] = {}

    def forward(self, x: "Batch") -> Rows:
        """The outputs for a batch, in training mode."""
        model, rows = self._model, len(x)
        if self._recording is None or rows > self._recording.rows:
            model.require_scaling()
            self._recording = self._latest = None
            self._inputs, self._gradient = Inputs(model, rows), Matrix(rows, model.n_outputs)
            self._lessons: dict[tuple, Program] = {}
            self._recording = _TwoPrograms(self._record, rows, {})
        programs, self._latest = self._recording.for_rows(rows), None
        outputs = Rows(small_zeros(rows * model.n_outputs), model.n_outputs)
        outputs.model = model
        _run_on(self._inputs, programs.code, x, outputs.values)
        self._latest, self._rows, self.outputs, self.targets = programs, rows, outputs, None
        return outputs

    def backward(self, gradient: "Batch") -> None:
        """Adds the gradients for the last `forward` to those of the parameters."""
        if self._latest is None:
            raise ValueError("call forward() first")
        if len(gradient) != self._rows:
            raise ValueError(f"expected {self._rows} rows, got {len(gradient)}")
        _run_on(self._gradient, self._latest.codes[1], gradient)
        if self._model.decliner is not None and (self.targets or self._model.n_outputs > 1):
            run(self._lesson().code)

    def _lesson(self) -> Program:
        """With a loss of the user's own, a sample's class is the one whose output is to rise most."""
        source, sign = (self.targets, 1.0) if self.targets else (self._gradient.values, -1.0)
        key = (self._rows, id(source), id(self._model.decliner))
        if key not in self._lessons:
            if len(self._lessons) == _MOST_LESSONS:
                self._lessons.clear()
            self._lessons[key] = Program(
                *teaching(self._model, self._inputs.values, source, self._rows, sign)
            )
        return self._lessons[key]

    def _record(self, rows: int) -> Tape:
        tape = _ThereAndBack()
        outputs = self._model.record(tape, self._inputs.record(tape, (rows,) + self._model.shape))
        tape.emit(core.give, Given("f"), outputs, outputs.count())
        tape.turn = len(tape.steps)
        tape.backward(outputs, self._gradient.record(tape, outputs.shape), self._parameters, True)
        return tape


def _run_on(matrix: Matrix, code: "Any", x: "Batch", second: object = None, third: object = None) -> None:
    """Runs code that begins by taking x into the matrix."""
    status = run(code, matrix.plain(x), second, third)
    if status == WRONG_ARGUMENT:
        status = run(code, matrix.converted(x), second, third)
    if status:
        raise refusal(status)


class _Unnamed:
    """Stands in for the model of outputs that a user made up."""

    layers = (None,)

    def __init__(self, n_outputs: int) -> None:
        self.n_outputs, self.naming = n_outputs, Naming(n_outputs)
        self.classes = self.naming.names

    def ends_in_probabilities(self) -> bool:
        return False


class _Loss:
    """One loss, and its gradient, for up to `rows` rows of a model's outputs."""

    def __init__(self, name: str, model: "Any", rows: int, has_targets: bool, trains: bool) -> None:
        self.name, self.model, self.rows, self.has_targets = (
            losses.choose(model, name, False),
            model,
            rows,
            has_targets,
        )
        self.outputs, self.totals = Matrix(rows, model.n_outputs), zeros(1)
        self.answers = (Targets if has_targets else OneHot)(model, rows)
        tape, shape = TrainingTape() if trains else Tape(), (rows, model.n_outputs)
        outputs = self.outputs.record(tape, shape)
        tape.emit(*self.answers.operation_for(rows, Count))
        gradient = loss_operations.record(tape, name, model, outputs, self.answers.tensor(shape), self.totals)
        self.recording = Recording(lambda _: tape, rows, {})
        self.gradient = gradient.buffer

    def repeat(self, outputs: "Batch", y: "Batch") -> bool:
        """Runs on a batch like an earlier one, and says whether this was one."""
        rows, answers = len(y), self.answers
        self.totals[0] = 0
        return 0 < rows <= self.rows and not run(
            self.recording.for_rows(rows).code, self.outputs.plain(outputs), answers.plain(y), answers.mapping
        )


# For outputs that are of no model.
_made_up: dict[str, _Loss] = {}


def _evaluate(name: str, outputs: "Batch", y: "Batch", trains: bool) -> "Any":
    """The gradient if it `trains`, else the loss."""
    model = outputs.model if isinstance(outputs, Rows) else None
    loop = None if model is None else loop_of(model)
    known, key, rows = _made_up if loop is None else loop.losses, name + "*" if trains else name, len(y)
    loss = known.get(key)
    if loss is None or not loss.repeat(outputs, y):
        expect(len(outputs) == rows > 0, "answers", f"one for each of {len(outputs)} rows", rows)
        owner: Any = model or _Unnamed(
            outputs.width if isinstance(outputs, Rows) else len(floats(outputs[:1]))
        )
        has_targets = are_targets(y, owner, name)
        known.pop(key, None)
        if not (
            loss
            and loss.has_targets == has_targets
            and loss.rows >= rows
            and loss.outputs.width == owner.n_outputs
        ):
            loss = _Loss(name, owner, rows, has_targets, trains)
        plain_y, classes = loss.answers.checked(y, name)
        loss.totals[0] = 0
        _run_on(loss.outputs, loss.recording.for_rows(rows).code, outputs, plain_y, loss.answers.mapping)
        if model is not None:
            losses.settle(model, name, classes, None, loss.answers.taught() if trains else ())
        known[key] = loss
    if not trains:
        return loss.totals[0] / rows
    if loop is not None and outputs is loop.outputs:
        loop.targets = loss.answers.values
    return Rows(loss.gradient[: rows * loss.outputs.width], loss.outputs.width)


def cross_entropy(logits: "Batch", y: "Batch") -> float:
    return _evaluate("cross_entropy", logits, y, False)


def cross_entropy_backward(logits: "Batch", y: "Batch") -> Rows:
    return _evaluate("cross_entropy", logits, y, True)


def binary_ce(logits: "Batch", y: "Batch") -> float:
    return _evaluate("binary_ce", logits, y, False)


def binary_ce_backward(logits: "Batch", y: "Batch") -> Rows:
    return _evaluate("binary_ce", logits, y, True)


def mse(outputs: "Batch", y: "Batch") -> float:
    return _evaluate("mse", outputs, y, False)


def mse_backward(outputs: "Batch", y: "Batch") -> Rows:
    return _evaluate("mse", outputs, y, True)


def mae(outputs: "Batch", y: "Batch") -> float:
    return _evaluate("mae", outputs, y, False)


def mae_backward(outputs: "Batch", y: "Batch") -> Rows:
    return _evaluate("mae", outputs, y, True)

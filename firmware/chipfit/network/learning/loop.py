"""The pieces of a hand-written training loop: forward, the losses and their gradients, and backward."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.batches import Lender, Rows
from chipfit.engine.linking import tensors_in
from chipfit.engine.tape import Count, Tape, Tensor, network
from chipfit.memory import zeros
from chipfit.model import Naming
from chipfit.network.learning import loss_operations, losses
from chipfit.network.learning.gradients import TrainingTape
from chipfit.network.learning.recording import Recording
from chipfit.network.learning.user_batches import Inputs, Matrix, OneHot, Targets, are_targets, teaching
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, Program, core, run
from chipfit.runtime.samples import floats

if TYPE_CHECKING:
    from typing import Literal, overload

    from chipfit.network.learning.user_batches import Answers, Batch, Table
    from chipfit.runtime.program import Code

    # So that `_Unnamed` may stand in for one.
    _Model = Sequential
    OfLoss = Literal["cross_entropy", "binary_ce", "mse", "mae"]
    OfGradient = Literal["cross_entropy_backward", "binary_ce_backward", "mse_backward", "mae_backward"]
else:
    _Model = object

_MOST_LESSONS = 4
_UNKNOWN = -1


def loop_of(model: Sequential) -> "Loop":
    if model.loop is None or model.loop.recorded_at != model.revision.count:
        # The old buffers go before the new ones come.
        model.loop = None
        model.loop = Loop(model)
    return model.loop


class _Outputs(Rows):
    model: Sequential


def _outputs_of(owner: Sequential) -> type[_Outputs]:
    class Outputs(_Outputs):
        # As a third attribute of each, this would cost an allocation of more than 16 bytes.
        model = owner

    return Outputs


class _ThereAndBack(TrainingTape):
    # The step at which the backward pass begins.
    turn = 0


class _TwoPrograms(Recording):
    def sections(self, tape: Tape) -> tuple[tuple[int, ...], list[Tensor]]:
        assert isinstance(tape, _ThereAndBack)
        # Backward may run twice, so it must not overwrite what forward left for it.
        made, used = (
            {tensor for step in steps for tensor in tensors_in(step)}
            for steps in (tape.steps[: tape.turn], tape.steps[tape.turn :])
        )
        return (0, tape.turn, len(tape.steps)), list(made & used)


class Loop:
    """A model's forward and backward programs, and those of its losses."""

    def __init__(self, model: Sequential) -> None:
        self._model, self._parameters = model, model.collect_params()
        self.revision, self.recorded_at = model.revision, model.revision.count
        # By the name of the user's function.
        self.losses: dict[str, _Loss] = {}
        self._recording: Recording | None = None
        # What the last `forward` gave, if it succeeded, and the targets that a loss then compared that with.
        self.outputs: Rows | None = None
        self.targets: array | None = None
        # The number of rows in the last `forward`, and the code of both passes for that many.
        self._rows = _UNKNOWN
        self._codes: list[Code] = []
        self._lender = Lender(model.n_outputs, _outputs_of(model))

    def forward(self, x: "Batch") -> Rows:
        """The outputs for a batch, in training mode."""
        if (rows := len(x)) != self._rows:
            self._resize(rows)
        self.outputs = self.targets = None
        outputs = self._lender.lend(rows)
        if status := run(self._codes[0], self._inputs.plain(x), outputs.values):
            self._inputs.retry(status, self._codes[0], x, outputs.values)
        self.outputs = outputs
        return outputs

    def backward(self, gradient: "Table") -> None:
        """Adds the gradients for the last `forward` to those of the parameters."""
        if self.outputs is None:
            raise ValueError("call forward() first")
        if status := run(self._codes[1], self._gradient.plain(gradient)):
            if len(gradient) != self._rows:
                raise ValueError(f"expected {self._rows} rows, got {len(gradient)}")
            self._gradient.retry(status, self._codes[1], gradient)
        if self._model.decliner is not None and (self.targets or self._model.n_outputs > 1):
            run(self._lesson().code)

    def _resize(self, rows: int) -> None:
        model = self._model
        if self._recording is None or rows > self._recording.rows:
            model.require_scaling()
            # The old buffers go before the new ones come.
            self._recording = self._programs = self.outputs = None
            self._codes, self._rows = [], _UNKNOWN
            self._inputs, self._gradient = Inputs(model, rows), Matrix(rows, model.n_outputs)
            self._lessons: dict[tuple, Program] = {}
            self._recording = _TwoPrograms(self._record, rows, {})
        # The code is good only while its programs live.
        self._programs = self._recording.for_rows(rows)
        self._codes, self._rows = self._programs.codes, rows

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


class _Unnamed(_Model):
    """Stands in for the model of outputs that a user made up."""

    layers = (None,)

    def __init__(self, n_outputs: int) -> None:
        self.n_outputs, self.naming = n_outputs, Naming(n_outputs)
        self.classes = self.naming.names

    def ends_in_probabilities(self) -> bool:
        return False


class _Loss:
    """One loss, and its gradient, for up to `most_rows` rows of a model's outputs."""

    def __init__(self, name: str, model: Sequential, rows: int, has_targets: bool, trains: bool) -> None:
        losses.choose(model, name, False)
        self.most_rows, self.has_targets, self.trains = rows, has_targets, trains
        self.outputs, self.totals = Matrix(rows, model.n_outputs), zeros(1)
        self.answers = (Targets if has_targets else OneHot)(model, rows)
        tape, shape = TrainingTape() if trains else Tape(), (rows, model.n_outputs)
        outputs = self.outputs.record(tape, shape)
        tape.emit(*self.answers.operation_for(rows, Count))
        tape.emit(network.fill, self.totals, 1, 0.0)
        gradient = loss_operations.record(tape, name, model, outputs, self.answers.tensor(shape), self.totals)
        self._recording = Recording(lambda _: tape, rows, {})
        self._buffer = memoryview(gradient.buffer)
        if trains:
            self.lender = Lender(model.n_outputs)

    def resize(self, rows: int) -> None:
        self.code, self.rows = self._recording.for_rows(rows).code, rows
        self.gradient = self._buffer[: rows * self.outputs.width]

    def repeat(self, outputs: "Table", y: "Answers") -> bool:
        """Runs on a batch like an earlier one, and says whether this was one."""
        if (rows := len(y)) != self.rows:
            if not 0 < rows <= self.most_rows:
                return False
            self.resize(rows)
        return not run(self.code, self.outputs.plain(outputs), self.answers.plain(y), self.answers.mapping)


# For outputs that are of no model.
_made_up: dict[str, _Loss] = {}

if TYPE_CHECKING:

    @overload
    def _evaluate(function: OfLoss, outputs: Table, y: Answers) -> float: ...
    @overload
    def _evaluate(function: OfGradient, outputs: Table, y: Answers) -> Rows: ...


def _evaluate(function: str, outputs: "Table", y: "Answers") -> float | Rows:
    """Every step comes this way twice, so it makes few calls, and needs no frame on the heap."""
    loop = outputs.model.loop if isinstance(outputs, _Outputs) else None
    if loop is None or outputs is not loop.outputs or loop.revision.count != loop.recorded_at:
        loss = _run_loss(function, outputs, y)
    else:
        loss = loop.losses.get(function)
        if (
            loss is None
            or len(y) != loss.rows
            or run(loss.code, outputs.values, loss.answers.plain(y), loss.answers.mapping)  # type: ignore
        ):
            loss = _run_loss(function, outputs, y)
        if loss.trains:
            loop.targets = loss.answers.values
    return loss.lender.lend(loss.rows, loss.gradient) if loss.trains else loss.totals[0] / loss.rows


def _run_loss(function: str, outputs: "Table", y: "Answers") -> _Loss:
    """On any outputs, and any number of them."""
    known = loop_of(outputs.model).losses if isinstance(outputs, _Outputs) else _made_up
    if function not in known or not known[function].repeat(outputs, y):
        known[function] = _run_checked(known.pop(function, None), function, outputs, y)
    return known[function]


def _run_checked(loss: _Loss | None, function: str, outputs: "Table", y: "Answers") -> _Loss:
    """With every check, and with a new recording unless that of this loss serves."""
    name, trains = function.replace("_backward", ""), function.endswith("_backward")
    model, rows = outputs.model if isinstance(outputs, _Outputs) else None, len(y)
    expect(len(outputs) == rows > 0, "answers", f"one for each of {len(outputs)} rows", rows)
    owner = model or _Unnamed(outputs.width if isinstance(outputs, Rows) else len(floats([outputs[0]])))
    has_targets = are_targets(y, owner, name)
    if not (
        loss
        and loss.has_targets == has_targets
        and loss.most_rows >= rows
        and loss.outputs.width == owner.n_outputs
    ):
        loss = _Loss(name, owner, rows, has_targets, trains)
    plain_y, classes = loss.answers.checked(y, name)
    loss.resize(rows)
    if status := run(loss.code, loss.outputs.plain(outputs), plain_y, loss.answers.mapping):
        loss.outputs.retry(status, loss.code, outputs, plain_y, loss.answers.mapping)
    if model is not None:
        losses.settle(model, name, classes, None, loss.answers.taught() if trains else ())
    return loss


def cross_entropy(logits: "Table", y: "Answers") -> float:
    return _evaluate("cross_entropy", logits, y)


def cross_entropy_backward(logits: "Table", y: "Answers") -> Rows:
    return _evaluate("cross_entropy_backward", logits, y)


def binary_ce(logits: "Table", y: "Answers") -> float:
    return _evaluate("binary_ce", logits, y)


def binary_ce_backward(logits: "Table", y: "Answers") -> Rows:
    return _evaluate("binary_ce_backward", logits, y)


def mse(outputs: "Table", y: "Answers") -> float:
    return _evaluate("mse", outputs, y)


def mse_backward(outputs: "Table", y: "Answers") -> Rows:
    return _evaluate("mse_backward", outputs, y)


def mae(outputs: "Table", y: "Answers") -> float:
    return _evaluate("mae", outputs, y)


def mae_backward(outputs: "Table", y: "Answers") -> Rows:
    return _evaluate("mae_backward", outputs, y)

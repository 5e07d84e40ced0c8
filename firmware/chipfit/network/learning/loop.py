"""The pieces of a hand-written training loop: forward, the losses and their gradients, and backward."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.batches import Lender, Rows
from chipfit.engine.tape import Count, Tape, network
from chipfit.layers.base import ReLU
from chipfit.memory import zeros
from chipfit.network.learning import losses
from chipfit.network.learning.gradients import TrainingTape
from chipfit.network.learning.step import MOST_SIZES, Recording
from chipfit.network.learning.user_batches import (
    Inputs,
    Matrix,
    OneHot,
    Targets,
    are_targets,
    record_declining,
)
from chipfit.network.model import Sequential as Network
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, Program, core, load_kernels, run
from chipfit.runtime.samples import by_position, floats

if TYPE_CHECKING:
    from typing import Any

    from chipfit.layers.base import Parameter
    from chipfit.network.learning.model import Sequential
    from chipfit.network.learning.user_batches import Answers, Batch, Table

_kernels = load_kernels("network.learning.kernels")
# The losses of outputs that no model gave.
_losses_of_no_model: "dict[str, _Loss]" = {}


class _Outputs(Rows):
    """What `forward` gives. They know their model, so that a loss can match labels to its classes."""

    model: "Sequential"


class _ForwardAndBackward(Recording):
    def __init__(self, model: "Sequential", parameters: "list[Parameter]", rows: int) -> None:
        model.require_scaling()
        self._model, self._parameters = model, parameters
        self.inputs, self.gradient = Inputs(model, rows), Matrix(rows, model.n_outputs)
        super().__init__(rows)

    def record(self, rows: int) -> tuple[Tape, int]:
        tape = TrainingTape()
        outputs = self._model.record(tape, self.inputs.record(tape, (rows,) + self._model.shape))
        tape.emit(core.give, Given("f"), outputs, outputs.count())
        end_of_forward = len(tape.steps)
        tape.backward(outputs, self.gradient.record(tape, outputs.shape), self._parameters, True)
        return tape, end_of_forward


class Loop:
    """A model's forward and backward programs, and those of its losses."""

    def __init__(self, model: "Sequential") -> None:
        self._model, self._parameters = model, model.collect_params()
        # Now, as making one that a step did without changes the model's revision.
        self.gradients = [x.grad for x in self._parameters]
        self.revision, self.recorded_at = model.revision, model.revision.count
        # By the name of the user's function.
        self.losses: dict[str, _Loss] = {}
        self._recording: _ForwardAndBackward | None = None
        # What the last `forward` gave, if it succeeded, and the targets that a loss then compared that with.
        self.outputs: Rows | None = None
        self.targets: array | None = None
        # The number of rows in the last `forward`, and the forward and backward programs for that many.
        self._rows = -1
        self._programs: list[Program] = []
        # The model is the class's attribute: as a third of each instance it would slow every `forward`.
        self._lender = Lender(model.n_outputs, type("Outputs", (_Outputs,), {"model": model}))

    def forward(self, x: "Batch") -> Rows:
        if (rows := len(x)) != self._rows:
            self._resize(rows)
        self.outputs = self.targets = None
        outputs = self._lender.lend(rows)
        if status := run(self._programs[0].code, self._inputs.plain(x), outputs.values):
            self._inputs.retry(status, self._programs[0].code, x, outputs.values)
        self.outputs = outputs
        return outputs

    def backward(self, gradient: "Table") -> None:
        if self.outputs is None:
            raise ValueError("call forward() first")
        if status := run(self._programs[1].code, self._gradient.plain(gradient)):
            if len(gradient) != self._rows:
                raise ValueError(f"expected {self._rows} rows, got {len(gradient)}")
            self._gradient.retry(status, self._programs[1].code, gradient)
        if self._model.decliner is not None and (self.targets or self._model.n_outputs > 1):
            self._teach_decliner()

    def _resize(self, rows: int) -> None:
        if self._recording is None or rows > self._recording.rows:
            # The old buffers go before the new ones come.
            self._recording = self.outputs = None
            self._rows, self._programs, self._teaching = -1, [], {}
            self._recording = _ForwardAndBackward(self._model, self._parameters, rows)
            self._inputs, self._gradient = self._recording.inputs, self._recording.gradient
        recording = self._recording
        self._programs = recording.programs if rows == recording.rows else recording.for_rows(rows, rows)
        self._rows = rows

    def _teach_decliner(self) -> None:
        """With a loss of the user's own, a sample's class is the one whose output is to rise most."""
        source, sign = (self.targets, 1.0) if self.targets else (self._gradient.values, -1.0)
        key = (self._rows, id(source), id(self._model.decliner))
        if key not in self._teaching:
            if len(self._teaching) == MOST_SIZES:
                self._teaching.clear()
            operations = record_declining(self._model, self._inputs.values, source, self._rows, sign)
            self._teaching[key] = Program(*operations)
        run(self._teaching[key].code)


class _Loss(Recording):
    """One loss, and its gradient, for up to `rows` rows of a model's outputs."""

    def __init__(self, name: str, model: Network, rows: int, has_targets: bool, gives_gradient: bool) -> None:
        self._name, self._model = losses.choose(model, name, False), model
        self.has_targets, self.gives_gradient = has_targets, gives_gradient
        self.outputs, self.total = Matrix(rows, model.n_outputs), zeros(1)
        self.answers = (Targets if has_targets else OneHot)(model, rows)
        self.lender = Lender(model.n_outputs)
        super().__init__(rows)

    def record(self, rows: int) -> tuple[Tape, int]:
        tape, shape = Tape(), (rows, self.outputs.width)
        outputs, targets = self.outputs.record(tape, shape), self.answers.tensor(shape)
        tape.emit(*self.answers.operation_for(rows, Count))
        tape.emit(network.fill, self.total, 1, 0.0)
        row_losses, self._gradient = losses.record(tape, self._name, self._model, outputs, targets, rows)
        tape.emit(_kernels.add_losses, self.total, row_losses, Count(rows))
        return tape, 0

    def resize(self, batch: int) -> None:
        self.program, self.batch = self.for_rows(batch, batch)[0], batch
        self.gradient = memoryview(self._gradient.buffer)[: batch * self.outputs.width]

    def repeat(self, outputs: "Table", y: "Answers") -> bool:
        """Runs on a batch like an earlier one, and says whether this was one."""
        if (batch := len(y)) != self.batch:
            if not 0 < batch <= self.rows:
                return False
            self.resize(batch)
        answers = self.answers
        return not run(self.program.code, self.outputs.plain(outputs), answers.plain(y), answers.mapping)


def _evaluate(function: str, outputs: "Table", y: "Answers") -> "Any":
    """The loss or its gradient. Every step comes this way twice, so a repeated call makes few others."""
    loop = outputs.model.loop if isinstance(outputs, _Outputs) else None
    if loop is None or outputs is not loop.outputs or loop.revision.count != loop.recorded_at:
        loss = _run_loss(function, outputs, y)
    else:
        loss = loop.losses.get(function)
        if (
            loss is None
            or len(y) != loss.batch
            or run(loss.program.code, outputs.values, loss.answers.plain(y), loss.answers.mapping)  # type: ignore
        ):
            loss = _run_loss(function, outputs, y)
        if loss.gives_gradient:
            loop.targets = loss.answers.values
    return loss.lender.lend(loss.batch, loss.gradient) if loss.gives_gradient else loss.total[0] / loss.batch


def _run_loss(function: str, outputs: "Table", y: "Answers") -> _Loss:
    """On any outputs, and any number of them."""
    known = outputs.model.current_loop().losses if isinstance(outputs, _Outputs) else _losses_of_no_model
    if function not in known or not known[function].repeat(outputs, y):
        known[function] = _run_checked(known.pop(function, None), function, outputs, y)
    return known[function]


def _run_checked(loss: _Loss | None, function: str, outputs: "Table", y: "Answers") -> _Loss:
    """With every check, and with a new recording unless that of this loss serves."""
    outputs, y = by_position(outputs), by_position(y)
    name, gives_gradient, rows = function.replace("_backward", ""), function.endswith("_backward"), len(y)
    expect(len(outputs) == rows > 0, "answers", f"one for each of {len(outputs)} rows", rows)
    if isinstance(outputs, _Outputs):
        model = outputs.model
    else:
        # A blank network of their width stands in, to number the classes.
        model = Network([ReLU()], outputs.width if isinstance(outputs, Rows) else len(floats([outputs[0]])))
    has_targets = are_targets(y, model, name)
    if not (
        loss
        and loss.has_targets == has_targets
        and loss.rows >= rows
        and loss.outputs.width == model.n_outputs
    ):
        loss = _Loss(name, model, rows, has_targets, gives_gradient)
    plain_y, classes = loss.answers.checked(y, name)
    loss.resize(rows)
    if status := run(loss.program.code, loss.outputs.plain(outputs), plain_y, loss.answers.mapping):
        loss.outputs.retry(status, loss.program.code, outputs, plain_y, loss.answers.mapping)
    if isinstance(outputs, _Outputs):
        losses.settle(model, name, classes, None, loss.answers.taught() if gives_gradient else ())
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

"""Takes in the batches that a user hands to `trainer.step` or to a hand-written loop.

Each class has an `operation` that is given a batch in any plain form, which the native entry reads; and a
slow way, which brings any other form into a plain one or says what is wrong with it.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.batches import Labels, Rows
from chipfit.engine.tape import Count, Tape, Tensor
from chipfit.learning import matching
from chipfit.memory import zeros
from chipfit.network.learning.losses import OF_LOGITS
from chipfit.network.model import Sequential
from chipfit.runtime.checks import class_index, expect, refusal, size_of
from chipfit.runtime.program import WRONG_ARGUMENT, Given, core, load_kernels, run
from chipfit.runtime.samples import by_position, copy_row, is_number

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from chipfit.runtime.program import Code
    from chipfit.runtime.samples import Sample

    # Rows of numbers, or lone numbers for one column.
    Table = Sequence[Sequence[float]] | Sequence[float] | Rows
    Batch = Sequence[Sample] | Table
    # Targets, or labels as indices or names.
    Answers = Table | Sequence[int | str]
    Form = TypeVar("Form", bound=Sequence | Rows)

_kernels = load_kernels("network.learning.option_kernels")


class Matrix:
    """Holds up to `rows` rows of finite values."""

    def __init__(self, rows: int, width: int) -> None:
        self.width, self.values = width, zeros(size_of((rows, width)))

    def operation(self, size: "int | Count", width: int | None = None) -> tuple:
        return core.take, Given("f", self.values, self.width if width is None else width), self.values, size

    def tensor(self, shape: tuple) -> Tensor:
        x = Tensor(shape)
        x.buffer = self.values
        return x

    def record(self, tape: Tape, shape: tuple) -> Tensor:
        x = self.tensor(shape)
        tape.emit(*self.operation(x.count()))
        return x

    def plain(self, x: "Form") -> "Form | Sequence[float] | None":
        """What the operation may be able to take as it is; else None."""
        if isinstance(x, Rows):
            return x.values if x.width == self.width else None
        return None if isinstance(x, array) else x

    def retry(self, status: int, code: "Code", x: "Batch", *others: object) -> None:
        """Runs or raises, once code that begins with the operation has given this status for the plain x."""
        if status == WRONG_ARGUMENT:
            status = run(code, self.converted(x), *others)
        if status:
            raise refusal(status)

    def converted(self, x: "Sequence | Rows") -> array:
        """Rows in any form, or lone numbers for one column."""
        if isinstance(x, Rows) and self.plain(x) is not None:
            return x.flat()
        x = by_position(x)
        values, row, width = zeros(len(x) * self.width), zeros(self.width), self.width
        for place in range(len(x)):
            # Assigning to a slice of the whole would have MicroPython move all that follows it.
            part = memoryview(values)[place * width : (place + 1) * width]
            part[:] = self.row_of(x[place], row, isinstance(x, Rows))
        return values

    def row_of(self, sample: "Sample", row: array, is_stored: bool) -> array:
        return copy_row(row, sample)


class Inputs(Matrix):
    """A batch of a model's samples, as its first layer takes them."""

    def __init__(self, model: Sequential, rows: int) -> None:
        super().__init__(rows, model.n_features)
        self._model, self._features = model, model.features
        self._stored_width = self.width if model.features is None else 0
        # With several channels a flat list is refused, as one in the wrong order would pass every check.
        self._takes_rows = model.features is None and not (model.is_signal and model.input_shape[0] > 1)

    def plain(self, x: "Form") -> "Form | Sequence[float] | None":
        if isinstance(x, Rows):
            return x.values if x.width == self._stored_width else None
        return x if self._takes_rows and not isinstance(x, array) else None

    def converted(self, x: "Sequence | Rows") -> array:
        x = by_position(x)
        if self._features is not None and self._features.needs_fitting:
            self._features.fit(
                [x[i] if isinstance(x, Rows) else self._model.sample(x[i]) for i in range(len(x))]
            )  # type: ignore
        return super().converted(x)

    def row_of(self, sample: "Sample", row: array, is_stored: bool) -> array:
        if self._features is not None:
            flat = sample if is_stored and isinstance(sample, array) else self._model.sample(sample)
            return self._features.of_flat(flat, row)
        is_flat = is_stored or len(self._model.input_shape) == 1
        return copy_row(row, sample) if is_flat else self._model.sample(sample)


class Targets(Matrix):
    """Answers that are real values."""

    mapping = None

    def __init__(self, model: Sequential, rows: int) -> None:
        super().__init__(rows, model.n_outputs)
        self._model = model

    def operation_for(self, rows: int, count: "Callable[[int], int | Count]" = int) -> tuple:
        # A single target usually comes as lone numbers.
        return self.operation(count(rows * self.width), self.width if self.width > 1 else 0)

    def checked(self, y: "Sequence | Rows", loss: str) -> "tuple[Sequence[float], list[str] | None]":
        """The answers in a plain form, and the classes that they would give the model."""
        # Cross-entropy takes targets as probabilities of classes.
        return self.converted(y), matching.names_for(self._model, []) if loss in OF_LOGITS else None

    def taught(self) -> "Sequence[int]":
        return ()


class OneHot(Targets):
    """Answers that are labels. The operation refuses any label that `checked` has not yet seen."""

    def __init__(self, model: Sequential, rows: int) -> None:
        super().__init__(model, rows)
        self._naming, self._scratch = model.naming, zeros(rows, "i")
        # The model's classes; the names that the given numbers stand for, if they came with any;
        # and for each of those numbers the model's own, or -1.
        self._classes = self._names = None
        self._are_names = False

    def operation_for(self, rows: int, count: "Callable[[int], int | Count]" = int) -> tuple:
        labels = Given("i", self._scratch)
        return _kernels.take_labels, labels, Given("i"), self.values, count(rows), self.width

    def plain(self, x: "Form") -> "Form | Sequence[float] | None":
        if self._naming.names != self._classes and not self._naming.is_open:
            return None
        if self._names is not None:
            return x.plain if isinstance(x, Labels) and x.classes == self._names and x == x.plain else None
        # The entry takes no subclass of list, so not Labels either.
        return self._numbered(x) if self._are_names else x

    def _numbered(self, names: "Sequence | Rows") -> list[int]:
        return [self._numbers.get(name, -1) for name in names]

    def checked(self, y: "Sequence | Rows", loss: str) -> "tuple[Sequence[float], list[str] | None]":
        if TYPE_CHECKING:
            assert not isinstance(y, Rows)
        classes, names = _classes_for(y, self._model), y.classes if isinstance(y, Labels) else None
        labels = [class_index(names[y[place]] if names else y[place], classes) for place in range(len(y))]
        given = [class_index(number, names) for number in y] if names else labels
        if classes != self._classes or names != self._names:
            self.mapping = array("i", [-1] * len(names or classes))
            self._numbers: dict[object, int] = {name: number for number, name in enumerate(classes)}
            self._classes, self._names = list(classes), names and list(names)
        self._are_names = isinstance(y[0], str)
        for place, number in enumerate(given):
            self.mapping[number] = labels[place]
        return given, classes

    def taught(self) -> "Sequence[int]":
        return [label for label in self.mapping if label >= 0]


def record_declining(model: Sequential, x: array, targets: array, rows: int, sign: float) -> list[tuple]:
    """Operations that show a batch to the decliner, if there is one. A row's top target is its class."""
    if model.decliner is None:
        return []
    from chipfit.declining.learning import record_teaching

    labels = zeros(rows, "i")
    return [(_kernels.labels_of, labels, targets, rows, model.n_outputs, sign)] + record_teaching(
        model, x, labels, rows
    )


def are_targets(y: "Answers", model: Sequential, loss: str | None) -> bool:
    """Whether y holds real values rather than labels. Lone numbers may be either; the model settles it."""
    if isinstance(y, Labels) or isinstance(y[0], str):
        return False
    if isinstance(y, Rows) or not is_number(y[0]):
        return True
    if model.n_outputs > 1:
        return False
    if not model.naming.is_open and loss != "binary_ce":
        return not model.classes
    return loss is not None or isinstance(y[0], float)


def _classes_for(y: "Answers", model: Sequential) -> list[str]:
    """The model's classes, or those that these labels would give it."""
    if model.classes and model.naming.has_names():
        return model.classes
    if isinstance(y, Labels):
        return matching.names_for(model, y.classes)
    names = []
    for label in y:
        names += [label] if isinstance(label, str) and label not in names else []
    expect(
        len(names) in (0, max(model.n_outputs, 2)), "labels", "indices, until model.classes has names", names
    )
    return matching.names_for(model, names)

"""Layers do no arithmetic: `forward` records operations on a tape, and their gradients follow by rule."""

import math
from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Rectify, Tails, Tape, Tensor
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, real, refusal, whole
from chipfit.runtime.program import Given, Program, core, run

if TYPE_CHECKING:
    from collections.abc import Callable

MOST_LAYERS = 256
_DEEPEST = 12


# A view acts as its array does, but cannot be resized.
fixed: "Callable[[array], array]" = memoryview  # type: ignore


class Revision:
    """Counts the changes that outdate what its owner has recorded."""

    count = 0


class Watched:
    """A part of a model. Several models may share it, so it tells each of them when it changes."""

    revisions: tuple[Revision, ...] = ()

    def watch(self, revision: Revision) -> None:
        if revision not in self.revisions:
            self.revisions += (revision,)

    def changed(self) -> None:
        for revision in self.revisions:
            revision.count += 1


class Parameter(Tensor, Watched):
    """Values that a layer keeps. They start uniform within `spread` of `start`.

    Programs hold the addresses of `data` and `grad`, so both are memoryviews, which cannot be resized.
    """

    is_batched = False
    _grad: array = None  # type: ignore
    # Until something has asked for `grad`, a large network's step does without it.
    is_grad_used = False

    def __init__(self, shape: tuple, start: float = 0.0, spread: float = 0.0) -> None:
        super().__init__(tuple(shape))
        self.start, self.spread = start, spread

    @property
    def data(self) -> array:
        return self.buffer

    @data.setter
    def data(self, values: array) -> None:
        """The values are copied in."""
        if status := run(Program((core.check, Given("f"), self.size)).code, values):
            raise refusal(status)
        self.buffer = self.buffer or fixed(zeros(self.size))
        self.buffer[:] = values

    @property
    def grad(self) -> array:
        if self._grad is None and self.learns:
            self._set_gradient(True)
        self.is_grad_used = self.learns
        return self._grad

    def keep_gradient(self, wanted: bool) -> None:
        if wanted != self.learns:
            self._set_gradient(wanted)

    def drop_gradient(self) -> None:
        """Until `grad` is next asked for. Only a gradient that was in use outdates what was recorded."""
        if self.is_grad_used:
            self.changed()
        self._grad, self.is_grad_used = None, False  # type: ignore

    def _set_gradient(self, wanted: bool) -> None:
        self._grad = fixed(zeros(len(self.buffer))) if wanted else None  # type: ignore
        self.learns = wanted
        self.changed()


def xavier(*shape: int) -> Parameter:
    """Weights of shape (outputs, inputs, ...), Xavier-uniform."""
    weight = Parameter(shape)
    weight.spread = math.sqrt(6 / (weight.size // shape[0] + weight.size // shape[1]))
    return weight


class Layer(Watched):
    # What is trained, in PyTorch's order; what else is saved; and the arguments that rebuild the layer.
    parameters: tuple[Parameter, ...] = ()
    state: tuple[Parameter, ...] = ()
    settings: tuple = ()
    # Whether its two-dimensional input is a signal (True), something else (False) or either (None).
    takes_signal: bool | None = None
    _frozen = False

    @property
    def frozen(self) -> bool:
        return self._frozen

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        for layer in self.contents()[0]:
            layer._frozen = bool(frozen)
            layer.changed()

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        raise NotImplementedError

    def seed(self, seed: int) -> None:
        """For a layer that draws random numbers."""

    def contents(self) -> "tuple[list[Layer], list[Parameter]]":
        """Itself and the layers that it holds, at any depth; and the parameters and state of them all.

        A layer's own come first, and then those in its attributes, in the order of their names.
        """
        layers, tensors = [], []
        _collect((self,), layers, tensors, 0)
        return layers, tensors


def _collect(values: "tuple | list", layers: list[Layer], tensors: list[Parameter], depth: int) -> None:
    if depth > _DEEPEST or len(layers) > MOST_LAYERS:
        raise ValueError(f"layers may be nested {_DEEPEST // 2} deep, and number {MOST_LAYERS}")
    for value in values:
        if type(value) is int:
            continue
        if isinstance(value, Parameter):
            if value not in tensors:
                tensors.append(value)
        elif isinstance(value, Layer):
            if value not in layers:
                layers.append(value)
                held = _by_name(value.__dict__)
                _collect(list(value.parameters) + list(value.state) + held, layers, tensors, depth + 1)
        elif isinstance(value, (list, tuple, dict)):
            _collect(_by_name(value) if isinstance(value, dict) else value, layers, tensors, depth + 1)


def _by_name(values: dict) -> list:
    return [
        values[name] for name in sorted(values, key=str) if name not in ("parameters", "state", "revisions")
    ]


class Dense(Layer):
    takes_signal = False

    def __init__(self, n_in: int, n_out: int, bias: bool = True) -> None:
        self.settings = (whole("n_in", n_in), whole("n_out", n_out), bool(bias))
        self.parameters = (xavier(n_out, n_in), Parameter((n_out,))) if bias else (xavier(n_out, n_in),)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        tape.tokens = True
        return tape.dense(x, *self.parameters)


class ReLU(Layer):
    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return tape.apply(Rectify(x))


class Scaling(Layer):
    """Has a mean and a factor for each feature, or channel, which come from the training data."""

    def scaling(self, x: Tensor) -> tuple:
        self.state = self.state or (Parameter(x.shape[1:2]), Parameter(x.shape[1:2]))
        expect(self.state[0].size == x.shape[1], "features", self.state[0].size, x.shape[1])
        return self.state

    def is_fitted(self) -> bool:
        return self.state[1].buffer[0] != 0


class Standardize(Scaling):
    """It compresses values beyond `tails` deviations. Fitting sets that, if it scales the input."""

    def __init__(self, tails: float | None = None) -> None:
        self.settings = () if tails is None else (real("tails", tails, 1),)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        z = tape.scaled(x, *self.scaling(x))
        return tape.apply(Tails(z, *self.settings)) if self.settings else z


class Rescale(Scaling):
    """Takes standardised outputs back to the targets' units."""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        mean, deviation = self.scaling(x)
        return tape.multiply(x, deviation, mean)

"""Branches that start from one input and are joined or multiplied; and the part of an input that one takes.

An `axis` is one of a sample's. By default it is that of the channels; or for tokens, that of the features.
"""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, ZERO, Operation, Product, Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.runtime.checks import expect, size_of, whole

if TYPE_CHECKING:
    from collections.abc import Iterable

    from chipfit.network.learning.gradients import TrainingTape


def _axis_of(tape: Tape, x: Tensor, axis: int | None) -> int:
    """Among those of a batch."""
    rank = len(x.shape) - 1
    if axis is None:
        return 2 if tape.tokens and rank == 2 else 1
    return 1 + whole("axis", axis, -rank, rank - 1) % rank


def _with_size(shape: tuple, axis: int, size: int) -> tuple:
    return shape[:axis] + (size,) + shape[axis + 1 :]


class Place(Operation):
    """Copies x into y, from `start` on along an axis."""

    def __init__(self, x: Tensor, y: Tensor, axis: int, start: int) -> None:
        self.x, self.y = x, y
        run, pitch = size_of(x.shape[axis:]), size_of(y.shape[axis:])
        self.sizes, self.source = {"row": x.size // run, "at": run}, x.view(row=run, at=1)
        self.target = y.view(start * pitch // y.shape[axis], row=pitch, at=1)

    def call(self) -> tuple:
        start = self.target if self.target[1] else ZERO
        return Product(self.sizes, self.target, self.source, ONE, start)  # type: ignore

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        tape.add_product(self.sizes, self.source, (dy,) + self.target[1:], ONE)


class _Branching(Layer):
    """A branch is a layer, or a list of them. An empty list passes the input on."""

    def __init__(self, branches: "Iterable[Layer | Iterable[Layer]]", axis: int | None = None) -> None:
        self.branches = tuple([(x,) if isinstance(x, Layer) else tuple(x) for x in branches])
        self.settings = (self.branches, axis)
        expect(len(self.branches) > 1, "branches", "two or more", len(self.branches))
        for layer in sum(self.branches, ()):
            expect(isinstance(layer, Layer), "branches", "layers", layer, TypeError)

    @property
    def takes_signal(self) -> bool | None:  # type: ignore
        return ([x.takes_signal for x in sum(self.branches, ()) if x.takes_signal is not None] + [None])[0]

    def results(self, tape: Tape, x: Tensor) -> list[Tensor]:
        """The first branch comes last, so that it says whether the result is of tokens."""
        tokens, results = tape.tokens, []
        for branch in reversed(self.branches):
            tape.tokens, y = tokens, x
            for layer in branch:
                y = layer.forward(tape, y)
            results.insert(0, y)
        return results


class Concat(_Branching):
    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        parts = self.results(tape, x)
        shape, axis, start = parts[0].shape, _axis_of(tape, parts[0], self.settings[1]), 0
        for part in parts:
            if len(part.shape) != len(shape) or _with_size(part.shape, axis, shape[axis]) != shape:
                expect(False, "branches", f"results like {shape[1:]} but for axis {axis - 1}", part.shape[1:])
        y = Tensor(_with_size(shape, axis, sum([part.shape[axis] for part in parts])))
        for part in parts:
            tape.apply(Place(part, y, axis, start))
            start += part.shape[axis]
        return y


class Multiply(_Branching):
    """The first branch's result times each other's, which is as large, or has a value a place on `axis`."""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        y, *factors = self.results(tape, x)
        shape, axis = y.shape, _axis_of(tape, y, self.settings[1])
        size, count, inner = y.size // shape[0], shape[axis], size_of(shape[axis + 1 :])
        for factor in factors:
            if factor.shape == shape:
                y = tape.product(shape, {"at": y.size}, {"at": 1}, y.view(at=1), factor.view(at=1))
                continue
            fits = factor.size == shape[0] * count and (count == 1 or count in factor.shape[1:])
            expect(fits, "branches", f"a result of shape {shape[1:]} or ({count},)", factor.shape[1:])
            sizes = {"sample": shape[0], "outer": size // (count * inner), "place": count, "inner": inner}
            strides = {"sample": size, "outer": count * inner, "place": inner, "inner": 1}
            y = tape.product(shape, sizes, strides, y.view(**strides), factor.view(sample=count, place=1))
        return y


class Slice(Layer):
    """The places from `start` up to `stop`."""

    def __init__(self, start: int, stop: int, axis: int | None = None) -> None:
        self.settings = (whole("start", start, 0), whole("stop", stop, start + 1), axis)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        start, stop, axis = self.settings
        axis = _axis_of(tape, x, axis)
        whole("stop", stop, 1, x.shape[axis])
        inner = size_of(x.shape[axis + 1 :])
        run, pitch = (stop - start) * inner, x.shape[axis] * inner
        return tape.product(
            _with_size(x.shape, axis, stop - start),
            {"row": x.size // pitch, "at": run},
            {"row": run, "at": 1},
            x.view(start * inner, row=pitch, at=1),
            ONE,
        )

"""Layers within layers: branches that start from one input and are joined, and how a file holds them.

An `axis` is one of a sample's. By default it is that of the channels; or for tokens, that of the features.
"""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, ZERO, Operation, Product, Tape, Tensor
from chipfit.layers.base import MOST_LAYERS, Layer
from chipfit.runtime.checks import expect, size_of, whole

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from chipfit.network.learning.gradients import TrainingTape

    Branches = tuple[tuple[Layer, ...], ...]
    # Numbers and words are as a file holds them. Only sequences and layers change.
    Setting = list["Setting"] | tuple["Setting", ...] | Layer | float | str | None
    Encoded = list["Encoded"] | dict[str, int] | float | str | None

_MOST_USES = 4 * MOST_LAYERS


class Residual(Layer):
    """layers(x) + shortcut(x). With no shortcut, that is layers(x) + x."""

    def __init__(self, layers: "Iterable[Layer]", shortcut: "Iterable[Layer]" = ()) -> None:
        self.settings = _checked("layers", (tuple(layers), tuple(shortcut)))
        self.takes_signal = _takes_signal(self.settings)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        y, skipped = _results(self.settings, tape, x)
        expect(y.shape == skipped.shape, "shortcut", f"a result of shape {y.shape[1:]}", skipped.shape[1:])
        return tape.add(y, skipped)


class _Branching(Layer):
    """A branch is a layer, or a list of them. An empty list passes the input on."""

    def __init__(self, branches: "Iterable[Layer | Iterable[Layer]]", axis: int | None = None) -> None:
        self.branches = tuple([(x,) if isinstance(x, Layer) else tuple(x) for x in branches])
        expect(len(self.branches) > 1, "branches", "two or more", len(self.branches))
        self.settings = (_checked("branches", self.branches), axis)

    @property
    def takes_signal(self) -> bool | None:  # type: ignore
        return _takes_signal(self.branches)


class Concat(_Branching):
    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        parts = _results(self.branches, tape, x)
        shape, axis, start = parts[0].shape, _axis_of(tape, parts[0], self.settings[1]), 0
        for part in parts:
            if len(part.shape) != len(shape) or _with_size(part.shape, axis, shape[axis]) != shape:
                expect(False, "branches", f"results like {shape[1:]} but for axis {axis - 1}", part.shape[1:])
        y = Tensor(_with_size(shape, axis, sum([part.shape[axis] for part in parts])))
        for part in parts:
            tape.apply(_Place(part, y, axis, start))
            start += part.shape[axis]
        return y


class _Place(Operation):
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


class Multiply(_Branching):
    """The first branch's result times each other's, which is as large, or has a value a place on `axis`."""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        y, *factors = _results(self.branches, tape, x)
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


def _checked(name: str, branches: "Branches") -> "Branches":
    for layer in sum(branches, ()):
        expect(isinstance(layer, Layer), name, "layers", layer, TypeError)
    return branches


def _takes_signal(branches: "Branches") -> bool | None:
    return ([x.takes_signal for x in sum(branches, ()) if x.takes_signal is not None] + [None])[0]


def _results(branches: "Branches", tape: Tape, x: Tensor) -> list[Tensor]:
    """The first branch is recorded last, so that it says whether the result is of tokens."""
    tokens, results = tape.tokens, []
    for branch in reversed(branches):
        tape.tokens, y = tokens, x
        for layer in branch:
            y = layer.forward(tape, y)
        results.insert(0, y)
    return results


def _axis_of(tape: Tape, x: Tensor, axis: int | None) -> int:
    """Among those of a batch."""
    rank = len(x.shape) - 1
    if axis is None:
        return 2 if tape.tokens and rank == 2 else 1
    return 1 + whole("axis", axis, -rank, rank - 1) % rank


def _with_size(shape: tuple, axis: int, size: int) -> tuple:
    return shape[:axis] + (size,) + shape[axis + 1 :]


def nested_fields(layers: tuple[Layer, ...]) -> tuple[list, dict]:
    """The layers' settings as a file holds them, and the fields that go with those.

    A layer that is among another's settings is listed in the field `held`, before any that holds it. The
    setting refers to it as {"held": its place in that list}.
    """
    writer = _Writer()
    settings = [writer.encoded(layer.settings) for layer in layers]
    frozen = [[member.frozen for member in layer.contents()[0]] for layer in layers]
    return settings, {"held": writer.held, "frozen": frozen}


def restored(stored: dict, build: "Callable[[str, list], Layer]") -> list[Layer]:
    reader = _Reader(stored["held"], build)
    layers = [build(name, reader.decoded(settings)) for name, settings, _, _ in stored["layers"]]
    for place, layer in enumerate(layers):
        # Freezing a layer freezes those within it, which come after it.
        for member, frozen in zip(layer.contents()[0], stored["frozen"][place]):
            member.frozen = frozen
    return layers


class _Writer:
    def __init__(self) -> None:
        self._layers: list[Layer] = []
        self.held: list[tuple] = []

    def encoded(self, setting: "Setting") -> "Encoded":
        if isinstance(setting, (list, tuple)):
            return [self.encoded(item) for item in setting]
        if not isinstance(setting, Layer):
            return setting
        if setting not in self._layers:
            settings = self.encoded(setting.settings)
            self._layers.append(setting)
            self.held.append((type(setting).__name__, settings))
        return {"held": self._layers.index(setting)}


class _Reader:
    def __init__(self, held: list, build: "Callable[[str, list], Layer]") -> None:
        whole("layers", len(held), 0, MOST_LAYERS)
        self._layers: list[Layer] = []
        # A layer may be used twice. Unlimited, a small file could double the work at every level.
        self._uses: list[int] = []
        self._used = 0
        for name, settings in held:
            before = self._used
            self._layers.append(build(name, self.decoded(settings)))
            self._uses.append(1 + self._used - before)
            self._used = before

    def decoded(self, settings: "list[Encoded]") -> "list[Setting]":
        return [self._setting(item) for item in settings]

    def _setting(self, setting: "Encoded") -> "Setting":
        if isinstance(setting, list):
            return self.decoded(setting)
        if not isinstance(setting, dict):
            return setting
        place = whole("held", setting["held"], 0, len(self._layers) - 1)
        self._used = whole("layers", self._used + self._uses[place], 1, _MOST_USES)
        return self._layers[place]

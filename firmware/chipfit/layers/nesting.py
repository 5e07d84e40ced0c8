"""Layers within layers: the skip connection, and how a file holds them.

A layer that is among another's settings is listed in the field `held`, before any that holds it. The setting
refers to it as {"held": its place in that list}.
"""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import MOST_LAYERS, Layer
from chipfit.runtime.checks import expect, whole

if TYPE_CHECKING:
    from collections.abc import Callable

    # Numbers and words are as a file holds them. Only sequences and layers change.
    Setting = list["Setting"] | tuple["Setting", ...] | Layer | float | str | None
    Encoded = list["Encoded"] | dict[str, int] | float | str | None
    from collections.abc import Iterable

_MOST_USES = 4 * MOST_LAYERS


class Residual(Layer):
    """layers(x) + shortcut(x). With no shortcut, that is layers(x) + x."""

    def __init__(self, layers: "Iterable[Layer]", shortcut: "Iterable[Layer]" = ()) -> None:
        self.settings = (tuple(layers), tuple(shortcut))
        for layer in self.settings[0] + self.settings[1]:
            expect(isinstance(layer, Layer), "layers", "layers", layer, TypeError)
            if self.takes_signal is None:
                self.takes_signal = layer.takes_signal

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        def through(layers: tuple[Layer, ...], y: Tensor) -> Tensor:
            for layer in layers:
                y = layer.forward(tape, y)
            return y

        return self.joined(tape, x, through)

    def joined(
        self, tape: Tape, x: Tensor, through: "Callable[[tuple[Layer, ...], Tensor], Tensor]"
    ) -> Tensor:
        """The sum of what `through` records for each branch."""
        tokens = tape.tokens
        # The shortcut first, so that it is the main branch that says whether the result is of tokens.
        skipped = through(self.settings[1], x)
        tape.tokens = tokens
        y = through(self.settings[0], x)
        expect(y.shape == skipped.shape, "shortcut", f"a result of shape {y.shape[1:]}", skipped.shape[1:])
        return tape.add(y, skipped)


def nested_fields(layers: tuple[Layer, ...]) -> tuple[list, dict]:
    """The layers' settings as a file holds them, and the fields that go with those."""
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

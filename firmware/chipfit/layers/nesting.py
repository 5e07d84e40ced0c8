"""Saves and restores layers that are among another layer's settings, and what is frozen within a layer.

Such layers are listed in the field `held`, each before any that holds it. A setting refers to one as
{"held": its place in that list}.
"""

from chipfit import TYPE_CHECKING
from chipfit.layers.base import MOST_LAYERS, Layer
from chipfit.runtime.checks import whole

if TYPE_CHECKING:
    from collections.abc import Callable

    # Numbers and words are as a file holds them. Only sequences and layers change.
    Setting = list["Setting"] | tuple["Setting", ...] | Layer | float | str | None
    Encoded = list["Encoded"] | dict[str, int] | float | str | None

_MOST_USES = 4 * MOST_LAYERS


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

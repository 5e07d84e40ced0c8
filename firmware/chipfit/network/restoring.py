"""Builds a network from the fields of its file."""

from chipfit import TYPE_CHECKING, home_of, named
from chipfit.layers.base import MOST_LAYERS, Layer, Rescale
from chipfit.runtime.checks import bad_setting, whole

if TYPE_CHECKING:
    from chipfit.network.model import Sequential
    from chipfit.signal.front_end import FrontEnd


def restore(cls: "type[Sequential]", stored: dict, features: "FrontEnd | None") -> "Sequential":
    known = {kind.__name__: kind for kind in (Rescale,) + stored["own_layers"]}

    def build(name: str, settings: list) -> Layer:
        kind = known.get(name) or (named(name) if home_of(name).startswith("layers") else int)
        if kind is Layer or not issubclass(kind, Layer):
            message = f"layer: expected chipfit's, or one in load(layers=), got {repr(name)[:60]}"
            raise bad_setting("layers", message, name)
        return kind(*settings)  # type: ignore

    entries = stored["layers"]
    whole("layers", len(entries), 1, MOST_LAYERS)
    if "held" in stored:
        from chipfit.layers.branching import restored

        layers = restored(stored, build)
    else:
        layers = [build(entry[0], entry[1]) for entry in entries]
        for place, layer in enumerate(layers):
            if entries[place][2] or layer.frozen:
                layer.frozen = entries[place][2]
    model = cls(layers, stored["shape"], stored["seed"], features, entries)
    model.scales_targets = bool(stored["scales_targets"])
    model.taught = [whole("class", c, 0, max(model.n_outputs - 1, 1)) for c in stored["taught"]]
    return model

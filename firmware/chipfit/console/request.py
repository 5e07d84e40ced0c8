"""What the caller of `teach` asked for, and how to tell whether a stored model answers to that."""

from chipfit import TYPE_CHECKING, class_of, named
from chipfit.console.designs import DEFAULT_RECIPE, front_end_design, recipe_of, unfitted
from chipfit.kinds import kind_names
from chipfit.runtime.checks import expect, real, whole

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.window import Window

_TRIGGER_DB = 15
# Readings that come so fast, with no window to say otherwise, are a microphone's.
_SLOWEST_SOUND_HZ = 8000


class Request:
    """Whatever is None is left to what is stored."""

    model: "Model | None" = None
    recipe: tuple[str, dict] | None = None

    def __init__(
        self, wanted: "Model | str | Sequence[int] | None", path: str, rate_hz: float | None = None,
        window: "Window | None" = None, features: "FrontEnd | None" = None,
    ) -> None:  # fmt: skip
        expect(window is None or hasattr(window, "push"), "window", "a Window", window, TypeError)
        is_front_end = features is None or hasattr(features, "of_flat")
        expect(is_front_end, "features", "a front end", features, TypeError)
        self.rate_hz = None if rate_hz is None else real("rate_hz", rate_hz, 0.01)
        self.path, self.window, self.features, self.searches = str(path), window, features, wanted == "auto"
        if hasattr(wanted, "save"):
            self.model = model = _classifier(wanted)
            expect(features in (None, model.features), "features", "None, as a model is given", features)
            self.recipe = recipe_of(model)
        elif isinstance(wanted, (list, tuple)):
            self.recipe = ("mlp", {"hidden": tuple([whole("hidden size", size) for size in wanted])})
        elif self.searches or wanted == DEFAULT_RECIPE[0]:
            self.recipe = DEFAULT_RECIPE
        elif wanted is not None:
            is_known = isinstance(wanted, str) and wanted in kind_names()
            expect(is_known, "model", f"a model, sizes, auto or one of {kind_names()}", wanted)
            expect(class_of(str(wanted)).can_classify, "model", "a kind that learns classes", wanted)
            self.recipe = (str(wanted), {})
        # For words and other short sounds, the length of a clip and its rate.
        self.sound = self._sound(wanted == "spotter")

    def _sound(self, is_certain: bool) -> tuple | None:
        features, window, rate_hz = self.features, self.window, self.rate_hz or 0
        if features:
            return features.settings if features.kind == "mfcc" else None
        if window:
            is_sound = window.shape[0] == 1 and (window.trigger_db or is_certain)
            return (window.shape[1], rate_hz) if is_sound and rate_hz >= 1000 else None
        is_sound = rate_hz >= _SLOWEST_SOUND_HZ or (is_certain and rate_hz)
        return (min(round(rate_hz), 1 << 16), rate_hz) if is_sound else None

    def default_recipe(self) -> tuple[str, dict]:
        return self.recipe or (("spotter", {}) if self.sound else DEFAULT_RECIPE)

    def load(self, path: str) -> "Model":
        own_layers = [type(layer) for layer in getattr(self.model, "members", ())]
        return _classifier(named("load")(path, own_layers))

    def is_met_by(self, stored: "Model", is_searched: bool) -> bool:
        wanted, kept = front_end_design(self.features), front_end_design(stored.features)
        # A spotter makes its own frames of the sound that an MFCC would take.
        if wanted and kept not in (wanted, wanted.replace("mfcc", "frames")):
            return False
        if not self.recipe or is_searched or self.searches:
            return not self.recipe or is_searched == self.searches
        (kind, options), own = self.recipe, stored.recipe()[1]
        return stored.kind == class_of(kind).kind and all([own[name] == options[name] for name in options])

    def blank(
        self, recipe: tuple[str, dict], shape: tuple[int, ...] | None, features: "FrontEnd | None" = None
    ) -> "Model | None":
        """A new model, or None while the shape of a sample is unknown."""
        if recipe[0] == "spotter" and self.sound:
            length, rate_hz = self.sound
            self.require_shape((1, length), shape)
            return class_of("spotter").blank((1, length), 2, None, rate_hz=rate_hz)
        features, window = self.features or unfitted(features), self.window
        if features:
            self.require_shape(features.shape, shape)
            if features.settings and not type(features).needs_fitting:
                # One of its own, so that it can let go of the tables while it trains.
                features = type(features)(*features.settings)
        elif window and window.trigger_db and window.shape[0] == 1 and self.rate_hz and not shape:
            features = named("MFCC")(window.shape[1], self.rate_hz)
        if not (shape := features.shape if features else shape or (window and window.shape)):
            return None
        cls = class_of(recipe[0])
        if not (features or cls.takes_readings) and len(shape) > 1:
            expect(len(shape) == 2, "features", f"a front end for samples of shape {shape}", None)
            features = named("Features")(*shape)
        return cls.blank(shape, 2, features, **recipe[1])

    def refuse(self, taught: str) -> None:
        advice = "give another path, or call teach() with that path alone and type reset"
        raise ValueError(f"{self.path} was taught {taught}: {advice}")

    def require_shape(self, shape: tuple[int, ...], stored: tuple[int, ...] | None) -> None:
        if stored not in (None, shape):
            self.refuse(f"samples of shape {stored}, not {shape}")

    def settle_signal(self, model: "Model", sampled: "Model | None" = None) -> None:
        """The rate and the window are those asked for, or else the model's own.

        `sampled` is the model that any stored samples were taken for.
        """
        window, features = self.window, model.features
        if window:
            if model is not self.model and not self.features:
                self.require_shape(window.shape, model.input_shape)
            fits = model.is_signal and model.input_shape == window.shape
            expect(fits, "model", f"one with features of shape {window.shape}", model.input_shape)
        own_rate = getattr(features, "rate_hz", None)
        for earlier in (model, sampled):
            if self.rate_hz and earlier and earlier.is_signal and (rate_hz := earlier.rate_hz or own_rate):
                taught = f"{rate_hz:g}, at which the model was taught"
                expect(abs(rate_hz / self.rate_hz - 1) < 1e-3, "rate_hz", taught, self.rate_hz)
        model.rate_hz = self.rate_hz or model.rate_hz or own_rate
        if window:
            model.hop, model.trigger, model.trigger_db = window.hop, window.trigger, window.trigger_db
        elif features and features.kind == "mfcc" and not (model.hop or model.trigger or model.trigger_db):
            model.trigger_db = _TRIGGER_DB


def _classifier(model: "Any") -> "Model":
    kind = getattr(model, "kind", "dataset")
    expect(getattr(model, "can_classify", False), "model", "one that learns classes", kind)
    expect(not model.naming.is_regression(), "model", "one that learns classes", "regression")
    return model

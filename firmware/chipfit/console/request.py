"""What the caller of `teach` asked for, and the models that answer to it."""

from chipfit import TYPE_CHECKING, named
from chipfit.console import kinds
from chipfit.runtime.checks import expect, real, whole

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.console.kinds import Classifier, Kind
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.window import Window

_KINDS = ("sefr", "lda", "forest", "mlp", "auto")
_TRIGGER_DB = 15


class Request:
    """Whatever is None is left to what is stored."""

    def __init__(
        self, wanted: "Model | str | Sequence[int] | None", path: str, rate_hz: float | None = None,
        window: "Window | None" = None, features: "FrontEnd | None" = None,
    ) -> None:  # fmt: skip
        expect(window is None or hasattr(window, "push"), "window", "a Window", window, TypeError)
        is_front_end = features is None or hasattr(features, "of_flat")
        expect(is_front_end, "features", "a front end", features, TypeError)
        self.rate_hz = None if rate_hz is None else real("rate_hz", rate_hz, 0.01)
        self.path, self.window, self.features = str(path), window, features
        self.model = kinds.teachable(wanted) if hasattr(wanted, "save") else None
        self.kind: Kind | None
        if self.model:
            expect(features in (None, self.model.features), "features", "None, as a model is given", features)
            self.kind = kinds.kind_of(self.model)
        elif isinstance(wanted, (list, tuple)):
            self.kind = tuple([whole("hidden size", size) for size in wanted])
        else:
            expect(wanted is None or wanted in _KINDS, "model", f"a model, sizes or one of {_KINDS}", wanted)
            self.kind = wanted  # type: ignore

    def load(self, path: str) -> "Classifier":
        own_layers = [type(layer) for layer in getattr(self.model, "members", ())]
        return kinds.teachable(named("load")(path, own_layers))

    def is_met_by(self, stored: "Classifier", is_searched: bool) -> bool:
        design = kinds.front_end_design
        if self.features and design(self.features) != design(stored.features):
            return False
        if self.kind is None or is_searched:
            return self.kind in (None, "auto")
        return stored.kind == "network" if self.kind == "mlp" else kinds.kind_of(stored) == self.kind

    def blank(
        self, kind: "Kind", shape: tuple[int, ...] | None, features: "FrontEnd | None"
    ) -> "Classifier | None":
        """A new model, or None while the shape of a sample is unknown."""
        features, window = self.features or features, self.window
        if features:
            self.require_shape(features.shape, shape)
            if features.settings and not type(features).needs_fitting:
                # One of its own, so that it can let go of the tables while it trains.
                features = type(features)(*features.settings)
        elif window and window.trigger_db and window.shape[0] == 1 and self.rate_hz and not shape:
            features = named("MFCC")(window.shape[1], self.rate_hz)
        shape = features.shape if features else shape or (window and window.shape)
        return kinds.make(kind, shape, features) if shape else None

    def refuse(self, taught: str) -> None:
        advice = "give another path, or call teach() with that path alone and type reset"
        raise ValueError(f"{self.path} was taught {taught}: {advice}")

    def require_shape(self, shape: tuple[int, ...], stored: tuple[int, ...] | None) -> None:
        if stored not in (None, shape):
            self.refuse(f"samples of shape {stored}, not {shape}")

    def settle_signal(self, model: "Classifier", sampled: "Classifier | None" = None) -> None:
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

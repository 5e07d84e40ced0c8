"""What the console has to know about each kind of model: how to make one, and how to tell two apart."""

from array import array
from binascii import crc32

from chipfit import TYPE_CHECKING, named
from chipfit.runtime.checks import NOTES, expect

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.data.dataset import Dataset
    from chipfit.layers.base import Layer
    from chipfit.layers.nesting import Setting
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd

    # A name, or an MLP's hidden sizes.
    Kind = str | tuple[int, ...]

    class Classifier(Model):
        """The kinds have no training interface in common: `kind` says which of these a model has."""

        classes: list[str]  # pyright: ignore[reportIncompatibleMethodOverride]
        # SEFR and LDA.
        stage: int
        # Forests.
        trees: int
        max_bytes: int
        # Networks; and forests have a seed too.
        layers: tuple[Layer, ...]
        shape: tuple[int, ...]
        seed: int

        def predictions(self, data: Dataset) -> Iterator[int]: ...
        def is_scaled(self) -> bool: ...
        def get_weights(self) -> list[array]: ...
        def add_class(self, name: str) -> int: ...
        def fit(self, data: Dataset, eagerly: bool = ...) -> None: ...


# The notes that say how readings are cut into windows.
CUTTING = ("rate_hz", "hop", "trigger", "trigger_db")
_HIDDEN = (32,)
_CLASSES = {"sefr": "SEFR", "lda": "LDA", "forest": "Forest", "auto": "SEFR"}


def kind_of(model: "Classifier") -> "Kind":
    if model.kind != "network":
        return model.kind
    return tuple([layer.settings[1] for layer in model.layers if isinstance(layer, named("Dense"))])[:-1]


def teachable(model: object) -> "Classifier":
    if TYPE_CHECKING:
        assert isinstance(model, Classifier)
    kind = getattr(model, "kind", "dataset")
    came = "regression" if kind != "dataset" and model.naming.is_regression() else kind
    is_known = came in ("sefr", "lda", "network", "forest", "int8")
    expect(is_known, "model", "a SEFR, an LDA, a forest or a network of classes", came)
    return model


def make(kind: "Kind", shape: tuple[int, ...], features: "FrontEnd | None" = None) -> "Classifier":
    """A blank model. That of "auto" merely holds the front end and the notes until the search."""
    features = features or (named("Features")(*shape) if len(shape) == 2 else None)
    expect(features or len(shape) == 1, "features", f"a front end for samples of shape {shape}", None)
    size = features.n_features if features else shape[0]
    if kind in _CLASSES:
        return named(_CLASSES[kind])(size, 2, features=features)
    return named("MLP")((size,) + (_HIDDEN if isinstance(kind, str) else kind) + (2,), features=features)


def unfitted(features: "FrontEnd | None") -> "FrontEnd | None":
    """The same front end, without anything that it has learnt from samples."""
    return type(features)(*features.settings) if features and type(features).needs_fitting else features


def blank_like(model: "Classifier", kind: "Kind") -> "Classifier":
    features = unfitted(model.features)
    if kind == "forest":
        sizes = (model.n_features, 2, model.trees, model.max_bytes)
        blank = named("Forest")(*sizes, features=features, seed=model.seed)
    elif isinstance(kind, str):
        blank = make(kind, model.input_shape, features)
    else:
        layers = [_anew(layer) for layer in model.layers]
        blank = named("Sequential")(layers, model.shape, model.seed, features)
        blank.channels_last = model.channels_last
    fill_notes(blank, model)
    return blank


def _anew(value: "Setting") -> "Setting":
    """A layer as its settings make it, and likewise any layers among those."""
    if isinstance(value, (list, tuple)):
        return type(value)([_anew(item) for item in value])
    return type(value)(*_anew(value.settings)) if isinstance(value, named("Layer")) else value  # type: ignore


def fill_notes(model: "Classifier", other: "Classifier") -> None:
    for name in NOTES:
        setattr(model, name, getattr(model, name) or getattr(other, name))


def front_end_design(features: "FrontEnd | None") -> str | None:
    """A word that stays the same as a front end is fitted. One without settings is known by its arrays."""
    if not features:
        return None
    return "-".join(
        [str(x) for x in (features.kind,) + (features.settings or (_checksum(features.stored()),))]
    )


def design(model: "Classifier") -> tuple:
    """What stays the same as a model learns and gains classes."""
    layers = [type(layer).__name__ for layer in getattr(model, "layers", ())]
    return kind_of(model), layers, front_end_design(model.features)


def is_trained(model: "Classifier") -> bool:
    if model.kind in ("sefr", "lda"):
        return bool(model.stage)
    if model.kind == "forest":
        return bool(model.stored()["nodes"])
    return model.is_scaled() and not model.naming.is_open


def is_blank(model: "Classifier") -> bool:
    return not (is_trained(model) or model.decliner)


def fingerprints(model: "Classifier") -> list[str]:
    """The first is noted with each model. A network from a file of version 0.1.0 was known by the second."""
    starts = [0]
    if model.kind in ("sefr", "lda"):
        starts[0] = _checksum(model.stored()["statistics"])
    elif model.decliner and model.decliner.checksum:
        starts.append(model.decliner.checksum)
    has_weights = model.kind in ("sefr", "lda", "network")
    learnt = (model.get_weights() if has_weights else model.stored()) if is_trained(model) else ()
    return [f"{_checksum(learnt, start):x}" for start in starts]


def _checksum(value: object, total: int = 0) -> int:
    """Of all the arrays in a model's fields."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    for item in value if isinstance(value, (list, tuple)) else ():
        total = _checksum(item, total)
    return crc32(value, total) if isinstance(value, (array, memoryview)) else total


def known_classes(model: "Classifier") -> list[str]:
    """Those that it was given or has learnt, without the outputs that still wait for a name."""
    if model.naming.is_open and not is_trained(model):
        return []
    return [name for place, name in enumerate(model.classes) if name != f"class {place}"]


def name_classes(model: "Classifier", names: list[str]) -> None:
    """New names claim the outputs that have none, and then add more."""
    if model.kind == "int8" or (model.kind == "forest" and is_trained(model)):
        kind = "a forest" if model.kind == "forest" else "an int8 network"
        raise ValueError(f"{kind} cannot go on learning: type reset to start again")
    known = known_classes(model)
    classes: list[str] = list(model.classes or ("0", "1"))
    # A label such as 1 belongs at the output of that number.
    free = [place for place, name in enumerate(classes) if name not in known and name not in names]
    new = [name for name in names if name not in classes]
    for place in free:
        classes[place] = new.pop(0) if new else f"class {place}"
    model.classes = classes
    for name in new:
        model.add_class(name)


def take_over(model: "Classifier", other: "Classifier") -> None:
    """Makes a model object the same as another of its kind."""
    for name, value in other.__dict__.items():
        setattr(model, name, value)
    for name in [name for name in model.__dict__ if name not in other.__dict__]:
        delattr(model, name)
    model.forget_programs()

"""Which model the board builds for some samples, and how long it trains it."""

import math
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

import chipfit
from chipfit.network.model import Sequential
from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd
    from chipfit_host.readers import Samples

HIDDEN, LR, BATCH_SIZE = (32,), 3e-3, 16
_EPOCHS, _LEAST_EPOCHS = 50, 5
_LEAST_STEPS, _MOST_STEPS = 1000, 125_000
_SHORTEST_FOR_TWO_STAGES = 16
_PLACES = 6
_IMAGE_FILTERS, _IMAGE_PLACES = (8, 16, 32), 4


class Kind(StrEnum):
    AUTO = "auto"
    MLP = "mlp"
    CNN = "cnn"
    SEFR = "sefr"
    LDA = "lda"
    RIDGE = "ridge"
    FOREST = "forest"
    NOVELTY = "novelty"


class FrontEndKind(StrEnum):
    AUTO = "auto"
    SUMMARY = "summary"
    SPECTRUM = "spectrum"
    MFCC = "mfcc"
    ROCKET = "rocket"


NETWORKS = (Kind.MLP, Kind.CNN)
_CLASS_NAMES = {Kind.SEFR: "SEFR", Kind.LDA: "LDA", Kind.RIDGE: "Ridge", Kind.FOREST: "Forest"}


class Recipe(NamedTuple):
    """The call `cf.NAME(*sizes, **keywords)`. A Sequential's layers are such names with their sizes."""

    name: str
    sizes: tuple[object, ...]
    keywords: dict[str, object]
    front_end: tuple[str, tuple[object, ...]] | str | None = None
    """Its kind and settings, or the file on the board of the network that is the backbone."""


def kind_of(model: "Model") -> str:
    if model.kind != "network":
        return model.kind
    return Kind.CNN if any("Conv" in name for name, _, _ in model.summary_rows()) else Kind.MLP


def check_suits(kind: str, samples: "Samples") -> None:
    if samples.model_inputs.n_targets and kind in (Kind.SEFR, Kind.LDA):
        raise ChipfitError(f"--model {kind} predicts classes, not amounts. Use --model ridge with --target.")
    if not samples.model_inputs.n_targets and kind == Kind.RIDGE:
        raise ChipfitError("--model ridge predicts amounts, not classes. Pass --target, or use --model lda.")


def front_end_for(name: str | None, samples: "Samples") -> "FrontEnd":
    """Where no validation chooses one: the named one, or else what suits the medium."""
    name = name or (FrontEndKind.SPECTRUM if samples.medium == "sound" else FrontEndKind.SUMMARY)
    channels, length = samples.shape
    if name == FrontEndKind.MFCC and not (channels == 1 and samples.rate_hz):
        raise ChipfitError("--features mfcc takes one channel of sound, and needs its --rate.")
    try:
        return chipfit.class_of(name)(
            *((length, samples.rate_hz) if name == FrontEndKind.MFCC else samples.shape)
        )
    except ValueError as error:
        raise ChipfitError(f"These signals do not suit the front end {name}: {error}.") from None


def require_network(model: "Model") -> Sequential:
    if not isinstance(model, Sequential):
        raise ChipfitError(f"--backbone takes a network, not a model of the kind {model.kind}.")
    return model


def backbone_of(model: "Model") -> "FrontEnd":
    try:
        return require_network(model).backbone()
    except ValueError as error:
        raise ChipfitError(f"This network cannot be a backbone: {error}.") from None


def recipe_for(
    kind: Kind, samples: "Samples", front_end: "FrontEnd | None", hidden: Sequence[int], seed: int
) -> Recipe:
    inputs = samples.model_inputs
    outputs = inputs.n_targets or len(inputs.classes or ())
    if kind == Kind.CNN:
        return _cnn(samples.shape, outputs, hidden, seed)
    width = front_end.n_features if front_end else math.prod(samples.shape)
    features = front_end and (front_end.kind, front_end.settings)
    if kind == Kind.MLP:
        return Recipe("MLP", ([width, *hidden, outputs],), {"seed": seed}, features)
    if kind == Kind.NOVELTY:
        return Recipe("Novelty", (width,), {}, features)
    return Recipe(
        _CLASS_NAMES[kind], (width, outputs), {"seed": seed} if kind == Kind.FOREST else {}, features
    )


def _cnn(shape: tuple[int, ...], outputs: int, hidden: Sequence[int], seed: int) -> Recipe:
    if len(shape) == 1:
        raise ChipfitError(
            "--model cnn takes signals or images. Pass --channels N if each row is a signal, "
            "or --window N if each row is a reading."
        )
    if len(hidden) != 1:
        raise ChipfitError("--model cnn has one hidden layer. Give --hidden one size, such as 32.")
    if len(shape) == 3:
        return Recipe("Sequential", (_image_layers(*shape, hidden[0], outputs), shape), {"seed": seed})
    return Recipe("CNN1D", (*shape, outputs), _convolutions(shape[1]) | {"hidden": hidden[0], "seed": seed})


def _convolutions(length: int) -> dict[str, object]:
    """Pools a signal of any length down to a few places, which keeps the dense layer small."""
    if length < _SHORTEST_FOR_TWO_STAGES:
        return {"filters": (8,), "kernels": (min(3, length),), "pool": 1}
    return {"filters": (8, 16), "kernels": (5, 3), "pool": max(2, round(math.sqrt(length / _PLACES)))}


def _image_layers(channels: int, height: int, width: int, hidden: int, outputs: int) -> list[tuple]:
    """Halves the image with each stage, until a few places are left."""
    layers: list[tuple] = [("Standardize",)]
    for filters in _IMAGE_FILTERS:
        layers += [("Conv2D", channels, filters, 3, 1, 1), ("ReLU",)]
        channels = filters
        if min(height, width) <= _IMAGE_PLACES:
            break
        layers.append(("MaxPool2D", 2))
        height, width = height // 2, width // 2
    flat = channels * height * width
    return [*layers, ("Flatten",), ("Dense", flat, hidden), ("ReLU",), ("Dense", hidden, outputs)]


def default_epochs(samples: int, batch_size: int) -> int:
    """A small dataset needs more epochs to get as far, and a very large one fewer."""
    steps = math.ceil(samples / batch_size)
    return max(min(_EPOCHS, _MOST_STEPS // steps), math.ceil(_LEAST_STEPS / steps), _LEAST_EPOCHS)


def balancing_decay(samples: "Samples") -> float:
    """A few rare samples with great weight are learnt by heart, unless the weights are held small."""
    rarest = min(Counter(samples.labels or ()).values())
    return min(0.5 / rarest, 0.04)

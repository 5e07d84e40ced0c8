"""Which model the board builds for some samples, and how long it trains it."""

import math
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, Literal, NamedTuple

import chipfit
from chipfit.kinds import kind_names
from chipfit.network.detector import Detector
from chipfit.network.model import Sequential
from chipfit.network.streaming import Streaming
from chipfit.signal.spectrum import LONGEST
from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd
    from chipfit_host.readers import Samples

AUTO = "auto"
"""In place of a kind: whichever a search finds."""
FOR_IMAGES, FOR_WORDS, FOR_OTHERS = "cnn", "spotter", "mlp"
"""The kinds that are trained unless another is asked for."""
HIDDEN, LR, BATCH_SIZE = (32,), 3e-3, 16
_EPOCHS, _LEAST_EPOCHS = 50, 5
_SHORTEST_WORD_S = 0.2
_LEAST_STEPS, _MOST_STEPS = 1000, 125_000

if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal[AUTO, *kind_names()]


class FrontEndKind(StrEnum):
    AUTO = "auto"
    RAW = "raw"
    SUMMARY = "summary"
    SPECTRUM = "spectrum"
    MFCC = "mfcc"
    ROCKET = "rocket"


class Recipe(NamedTuple):
    """What the board gives to a kind's `blank`."""

    kind: str
    shape: tuple[int, ...]
    n_outputs: int
    front_end: tuple[str, tuple[object, ...]] | str | None
    """Its kind and settings, or the file on the board of the network that is the backbone."""
    options: dict[str, object]


class Abilities(NamedTuple):
    """What a kind's class says of itself. The defaults are those of a search."""

    can_classify: bool = True
    can_regress: bool = True
    learns_by_sample: bool = False
    learns_by_epoch: bool = False
    takes_readings: bool = False

    @property
    def needs_answers(self) -> bool:
        return self.can_classify or self.can_regress


def abilities_of(kind: str) -> Abilities:
    if kind == AUTO:
        return Abilities()
    return Abilities(*(getattr(chipfit.class_of(kind), name) for name in Abilities._fields))


def usual_hidden(kind: str) -> tuple[int, ...]:
    return HIDDEN if kind == AUTO else getattr(chipfit.class_of(kind), "usual_hidden", HIDDEN)


def is_searched(kind: str) -> bool:
    return kind in (AUTO, *kind_names(searched=True))


def are_words(samples: "Samples") -> bool:
    """Or other short sounds: clips of one channel, each of which stands out from a quiet background."""
    return bool(samples.medium == "sound" and samples.trigger_db and samples.shape[0] == 1)


def suit_a_spotter(samples: "Samples") -> bool:
    from chipfit_host.readers.formats.takes import LONGEST_TAKE_S

    length, rate_hz = samples.shape[-1], samples.rate_hz or 0
    is_short = _SHORTEST_WORD_S * rate_hz <= length <= min(LONGEST_TAKE_S * rate_hz, LONGEST)
    return are_words(samples) and is_short and not samples.model_inputs.n_targets


def check_suits(kind: str, samples: "Samples") -> None:
    abilities, has_targets = abilities_of(kind), samples.model_inputs.n_targets
    if kind == FOR_WORDS and not (len(samples.shape) == 2 and samples.shape[0] == 1 and samples.rate_hz):
        raise ChipfitError(f"--model {kind} takes one channel of sound, and needs its --rate.")
    if has_targets and abilities.can_classify and not abilities.can_regress:
        raise ChipfitError(f"--model {kind} predicts classes, not amounts. Use --model ridge with --target.")
    if not has_targets and abilities.can_regress and not abilities.can_classify:
        raise ChipfitError(
            f"--model {kind} predicts amounts, not classes. Pass --target, or use --model lda."
        )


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
    if isinstance(model, Detector) and not model.delay_lines:
        model.network.rate_hz, model.network.reading = model.rate_hz, model.reading
        return model.network
    if isinstance(model, Streaming):
        raise ChipfitError("A network that keeps state cannot be a backbone.")
    if not isinstance(model, Sequential):
        raise ChipfitError(f"--backbone takes a network, not a model of the kind {model.kind}.")
    return model


def backbone_of(model: "Model") -> "FrontEnd":
    try:
        return require_network(model).backbone()
    except ValueError as error:
        raise ChipfitError(f"This network cannot be a backbone: {error}.") from None


def recipe_for(
    kind: str, samples: "Samples", front_end: "FrontEnd | None", hidden: Sequence[int], seed: int
) -> Recipe:
    if abilities_of(kind).takes_readings and len(samples.shape) == 1:
        raise ChipfitError(
            f"--model {kind} takes signals or images. Pass --channels N if each row is a signal, "
            "or --window N if each row is a reading."
        )
    if abilities_of(kind).takes_readings and len(samples.shape) == 3 and kind != FOR_IMAGES:
        raise ChipfitError(f"--model {kind} takes signals, not images. Use --model {FOR_IMAGES}.")
    if abilities_of(kind).takes_readings and len(hidden) != 1:
        raise ChipfitError(f"--model {kind} has one hidden layer. Give --hidden one size, such as 32.")
    inputs = samples.model_inputs
    return Recipe(
        kind,
        (front_end.n_features,) if front_end else samples.shape,
        inputs.n_targets or len(inputs.classes or ()),
        front_end and (front_end.kind, front_end.settings),
        {"hidden": tuple(hidden), "seed": seed, "rate_hz": samples.rate_hz},
    )


def default_epochs(samples: int, batch_size: int) -> int:
    """A small dataset needs more epochs to get as far, and a very large one fewer."""
    steps = math.ceil(samples / batch_size)
    return max(min(_EPOCHS, _MOST_STEPS // steps), math.ceil(_LEAST_STEPS / steps), _LEAST_EPOCHS)


def balancing_decay(samples: "Samples") -> float:
    """A few rare samples with great weight are learnt by heart, unless the weights are held small."""
    rarest = min(Counter(samples.labels or ()).values())
    return min(0.5 / rarest, 0.04)

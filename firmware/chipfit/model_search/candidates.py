"""Which front ends and models are worth trying on a dataset. The cheap and likely ones come first."""

import chipfit
from chipfit import TYPE_CHECKING
from chipfit.model_search.heap import has_large_heap
from chipfit.model_search.trial import Trial
from chipfit.runtime.checks import expect

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.signal.front_end import FrontEnd

    # A front end, or its kind and settings, which take less memory; or none.
    Rung = FrontEnd | tuple[str, tuple] | None

KINDS = ("lda", "sefr", "ridge", "forest", "mlp")
_FRONT_ENDS = ("summary", "spectrum", "mfcc", "rocket")
_LOWEST_SOUND_HZ = 4000
_SHORTEST_SPECTRAL = 256
_LONGEST_FOR_ROCKET = 2048
_ROCKET_SIZES = (1008, 336, 252, 168, 84)
# With fewer samples, a second hidden layer only costs time.
_ENOUGH_FOR_TWO_LAYERS = 200
_WIDE = 128
_WIDEST_FOR_LDA = 400
_BATCH_SIZE = 16
_EPOCHS = 40
_FEWEST_EPOCHS = 5
_FEWEST_STEPS = 1000
_MOST_STEPS = 20_000
_LAST_RATE = 0.03


def front_ends_for(data: "Dataset", wanted: "Sequence[str | FrontEnd] | None") -> "list[list[Rung]]":
    """For each kind, its sizes from the best to the least: the next is tried only if nothing fits."""
    if wanted is None:
        if len(data.shape) != 2 or data.shape[1] < 2:
            return [[None]]
        channels, length = data.shape
        is_sound = channels == 1 and (data.rate_hz or 0) >= _LOWEST_SOUND_HZ and length >= _SHORTEST_SPECTRAL
        wanted = ["mfcc", "spectrum", "summary"] if is_sound else ["summary"]
        # Short clips have shapes rather than spectra.
        wanted += ["spectrum"] if not is_sound and (data.hop or length >= _SHORTEST_SPECTRAL) else []
        wanted += ["rocket"] if 9 <= length <= _LONGEST_FOR_ROCKET else []
    expect(wanted and not isinstance(wanted, str), "front_ends", "a list of some", wanted)
    return [_sizes_of(kind, data) if isinstance(kind, str) else [kind] for kind in wanted]


def _sizes_of(kind: str, data: "Dataset") -> "list[Rung]":
    expect(kind in _FRONT_ENDS, "front_ends", _FRONT_ENDS, kind)
    expect(len(data.shape) == 2, "dataset", "signals, of shape (channels, length)", data.shape)
    channels, length = data.shape
    if kind == "mfcc":
        expect(channels == 1 and data.rate_hz, "mfcc", "one channel, with rate_hz", (channels, data.rate_hz))
        settings = [(length, data.rate_hz)]
    elif kind == "spectrum":
        bands = max(min(64, length // 8, 192 // channels), 4)
        settings = [(channels, length, count) for count in (bands, bands // 4) if count >= 4]
    elif kind == "rocket":
        settings = [(channels, length, count) for count in _ROCKET_SIZES[0 if has_large_heap() else 1 :]]
    else:
        settings = [data.shape]
    return [(kind, one) for one in settings]


def built(rung: "Rung") -> "FrontEnd | None":
    return chipfit.class_of(rung[0])(*rung[1]) if isinstance(rung, tuple) else rung


def trials_for(
    data: "Dataset", features: "FrontEnd | None", kinds: "Sequence[str]", hidden: "Sequence[int] | None",
    is_limited: bool, balance: bool, seed: int,
) -> list[Trial]:  # fmt: skip
    training = {"balance": True} if balance else {}
    width = features.n_features if features else data.n_features
    linear = ("ridge",) if data.n_targets else ("lda", "sefr")
    if width > _WIDEST_FOR_LDA and features and "lda" in linear and "mlp" in kinds:
        # Its time goes with the cube of the width, and a network with no hidden layer does better.
        linear = ("sefr",)
    trials = [Trial(data, features, kind, training=training) for kind in linear if kind in kinds]
    for trees in (24,) + (6,) * is_limited + (100,) * has_large_heap() if "forest" in kinds else ():
        trials.append(Trial(data, features, "forest", str(trees), {"trees": trees, "seed": seed}, training))
    if "mlp" in kinds:
        # On a table, a network with no hidden layer adds nothing to the other linear models.
        sizes = [()] * bool(features or not trials)
        # Nor does a hidden layer add anything to far more features than samples.
        sizes += [(32,)] * (not features or width < 2 * len(data) or features.kind != "rocket")
        sizes += [(8,)] * (not features)
        sizes += [(64, 64)] * (len(data) >= _ENOUGH_FOR_TWO_LAYERS and not features)
        for size in sizes if hidden is None else [tuple(hidden)]:
            name = "-".join([str(width) for width in size]) or "linear"
            settings = dict(_schedule(data, width, size), **training)
            trials.append(Trial(data, features, "mlp", name, {"seed": seed}, settings, size))
    return trials


def _schedule(data: "Dataset", width: int, hidden: tuple) -> dict:
    """How to train a network with so many inputs and these hidden layers."""
    optimizer, batch_size = "Adam", _BATCH_SIZE
    lr, weight_decay = (5e-3, 1e-4) if len(hidden) > 1 else (1e-2, 1e-3)
    # Many inputs move a hidden unit far in one step, and few samples leave most of their weights free.
    lr *= min(64 / width, 1) ** 0.5 if hidden else 1
    weight_decay += min(0.003 * width / len(data), 0.1)
    if width > _WIDE and not (hidden or data.n_targets or has_large_heap()):
        # As good here, in half the memory.
        optimizer, batch_size, lr, weight_decay = "SGD", _BATCH_SIZE // 2, 60 / width, 4 * weight_decay
    # A small dataset needs more epochs to get as far, and a large one fewer.
    steps = -(-len(data) // _BATCH_SIZE)
    fewest_steps = _FEWEST_STEPS if optimizer == "Adam" else _FEWEST_STEPS // 4
    epochs = max(min(_EPOCHS, _MOST_STEPS // steps), -(-fewest_steps // steps), _FEWEST_EPOCHS)
    settings = {"optimizer": optimizer, "lr": lr, "weight_decay": weight_decay, "batch_size": batch_size}
    return dict(settings, epochs=epochs, lr_decay=_LAST_RATE ** (1 / epochs))

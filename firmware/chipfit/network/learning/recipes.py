"""Which networks the console, the search and the commands make, and how they train them."""

from chipfit import TYPE_CHECKING, named
from chipfit.layers.base import Dense, Layer, ReLU, Standardize
from chipfit.memory import HAS_SMALL_HEAP
from chipfit.network.learning.model import Sequential
from chipfit.runtime.checks import expect, size_of

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from chipfit.data.dataset import Dataset
    from chipfit.layers.branching import Setting
    from chipfit.searching.trial import Task
    from chipfit.signal.front_end import FrontEnd

_BATCH_SIZE = 16
_EPOCHS, _FEWEST_EPOCHS = 40, 5
_FEWEST_STEPS, _MOST_STEPS = 1000, 20_000
_LAST_RATE = 0.03
# With fewer samples, a second hidden layer only costs time.
_ENOUGH_FOR_TWO_LAYERS = 200
_WIDE = 128
# For a person's few samples. Going on below this loss would only fit them more tightly.
_EPOCHS_FOR_FEW, _GOOD_LOSS = 50, 0.01
_SHORTEST_FOR_TWO_STAGES, _SIGNAL_PLACES = 16, 6
_IMAGE_FILTERS, _IMAGE_PLACES = (8, 16, 32), 4


def blank(
    cls: type[Sequential], shape: tuple, n_outputs: int, features: "FrontEnd | None", options: dict
) -> Sequential:
    hidden, seed = options.get("hidden", (32,)), options.get("seed", 0)
    if cls.takes_readings and len(shape) > 1 and not features:
        return convolutional(shape, n_outputs, hidden, seed)
    width = features.n_features if features else size_of(shape)
    return named("MLP")([width] + list(hidden) + [n_outputs], seed=seed, features=features)


def recipe(model: Sequential) -> tuple[str, dict]:
    for layer in model.layers:
        if type(layer).__name__ in ("GRU", "LSTM"):
            return type(layer).__name__.lower(), {"hidden": layer.settings[1:2]}
    hidden = tuple([layer.settings[1] for layer in model.layers if isinstance(layer, Dense)])[:-1]
    return "mlp" if len(model.shape) == 1 else "cnn", {"hidden": hidden}


def title(model: Sequential) -> str:
    return f"Network with hidden sizes {list(recipe(model)[1]['hidden'])}"


def fit_few(model: Sequential, data: "Dataset") -> None:
    epochs = max(_EPOCHS_FOR_FEW, _FEWEST_STEPS // -(-len(data) // _BATCH_SIZE))
    model.fit(data, epochs=epochs, until_loss=_GOOD_LOSS)


def blank_copy(model: Sequential, features: "FrontEnd | None") -> Sequential:
    copy = Sequential([_anew(layer) for layer in model.layers], model.shape, model.seed, features)  # type: ignore
    copy.channels_last = model.channels_last
    return copy


def _anew(value: "Setting") -> "Setting":
    """A layer as its settings make it, and likewise any layers among those."""
    if isinstance(value, (list, tuple)):
        return type(value)([_anew(item) for item in value])
    return type(value)(*_anew(value.settings)) if isinstance(value, Layer) else value  # type: ignore


def candidates(task: "Task") -> list[dict]:
    samples, sizes = len(task.data), []
    # On a table, a network with no hidden layer adds nothing to the other linear models.
    if task.front_end or len(task.kinds) == 1:
        sizes.append(())
    # Nor does a hidden layer add anything to far more of MiniRocket's features than samples.
    if task.front_end != "rocket" or task.width < 2 * samples:
        sizes.append((32,))
    if not task.front_end:
        sizes += [(8,)] + [(64, 64)] * (samples >= _ENOUGH_FOR_TWO_LAYERS)
    return [_candidate(task, hidden) for hidden in (sizes if task.hidden is None else [tuple(task.hidden)])]


def _candidate(task: "Task", hidden: tuple) -> dict:
    samples, width = len(task.data), task.width
    optimizer, batch_size = "Adam", _BATCH_SIZE
    lr, weight_decay = (5e-3, 1e-4) if len(hidden) > 1 else (1e-2, 1e-3)
    # Many inputs move a hidden unit or an amount far in one step, and few samples leave most weights free.
    lr *= min(64 / width, 1) ** 0.5 if hidden or task.data.n_targets else 1
    weight_decay += min(0.003 * width / samples, 0.1)
    if width > _WIDE and HAS_SMALL_HEAP and not (hidden or task.data.n_targets):
        # As good here, in half the memory.
        optimizer, batch_size, lr, weight_decay = "SGD", _BATCH_SIZE // 2, 60 / width, 4 * weight_decay
    # A small dataset needs more epochs to get as far, and a large one fewer.
    steps = -(-samples // _BATCH_SIZE)
    fewest_steps = _FEWEST_STEPS if optimizer == "Adam" else _FEWEST_STEPS // 4
    epochs = max(min(_EPOCHS, _MOST_STEPS // steps), -(-fewest_steps // steps), _FEWEST_EPOCHS)
    training = {"optimizer": optimizer, "lr": lr, "weight_decay": weight_decay, "batch_size": batch_size}
    return {
        "size": "-".join([str(units) for units in hidden]) or "linear",
        "options": {"hidden": hidden},
        "training": dict(training, epochs=epochs, lr_decay=_LAST_RATE ** (1 / epochs)),
    }


def convolutional(shape: tuple, n_outputs: int, hidden: "Sequence[int]", seed: int) -> Sequential:
    """Pools a signal or an image down to a few places, which keeps the dense layer small."""
    expect(len(hidden) == 1, "hidden", "one size, for a convolutional network", hidden)
    if len(shape) == 3:
        return Sequential(_image_layers(*shape, hidden[0]) + [Dense(hidden[0], n_outputs)], shape, seed)  # type: ignore
    channels, length = shape
    stages: Any = ((8,), (min(3, length),), 1)
    if length >= _SHORTEST_FOR_TWO_STAGES:
        stages = ((8, 16), (5, 3), max(2, round((length / _SIGNAL_PLACES) ** 0.5)))
    return named("CNN1D")(channels, length, n_outputs, *stages, hidden=hidden[0], seed=seed)


def _image_layers(channels: int, height: int, width: int, hidden: int) -> list[Layer]:
    layers: list[Layer] = [Standardize()]
    for filters in _IMAGE_FILTERS:
        layers += [named("Conv2D")(channels, filters, 3, 1, 1), ReLU()]
        channels = filters
        if min(height, width) <= _IMAGE_PLACES:
            break
        layers.append(named("MaxPool2D")(2))
        height, width = height // 2, width // 2
    return layers + [named("Flatten")(), Dense(channels * height * width, hidden), ReLU()]

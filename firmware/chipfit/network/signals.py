"""The usual networks for a signal's readings, and what a network's decliner sees of a signal or an image.

Layers go by name, which loads only those that are used.
"""

from array import array

from chipfit import TRAINING_ENABLED, TYPE_CHECKING, named
from chipfit.layers.base import Dense, Layer, ReLU, Standardize
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, whole
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from typing import Any

    from chipfit.signal.front_end import FrontEnd

if TYPE_CHECKING or TRAINING_ENABLED:
    from chipfit.network.learning.model import Sequential
else:
    from chipfit.network.model import Sequential

# A recurrent layer's training keeps every step in memory, and learns little from steps that lie far back.
_MOST_STEPS = 24
# So many units train without PSRAM, in either cell.
_HIDDEN = 16
_FILTERS, _KERNEL, _WIDEST_POOL = 8, 5, 8


class CNN1D(Sequential):
    takes_readings = True

    def __init__(
        self, channels: int, length: int, n_classes: int, filters: tuple = (8,), kernels: tuple = (5,),
        pool: int = 2, hidden: int = 32, standardize: bool = True, seed: int = 0,
    ) -> None:  # fmt: skip
        count, shape = len(filters), (channels, length)
        expect(len(kernels) == count > 0, "kernels", f"a size for each of {count} filter counts", kernels)
        layers: list[Layer] = [Standardize()] if standardize else []
        for n_filters, kernel in zip(filters, kernels):
            layers += [named("Conv1D")(channels, n_filters, kernel), ReLU(), named("MaxPool1D")(pool)]
            channels, length = n_filters, max((length - kernel + 1) // pool, 1)
        layers += [named("Flatten")(), Dense(channels * length, hidden), ReLU(), Dense(hidden, n_classes)]
        super().__init__(layers, shape, seed)
        self.scales_targets = bool(standardize)


class GRUNetwork(Sequential):
    """Convolutions and pooling first shorten a long signal."""

    takes_readings = True
    usual_hidden = (_HIDDEN,)
    cell = "GRU"

    def __init__(
        self, channels: int, length: int, n_classes: int, hidden: int = _HIDDEN, seed: int = 0
    ) -> None:
        shape = (channels, whole("length", length))
        layers: list[Layer] = [Standardize()]
        while length > _MOST_STEPS:
            pool = min(-(-length // _MOST_STEPS), _WIDEST_POOL)
            # With padding, so that the latest readings count too.
            layers += [named("Conv1D")(channels, _FILTERS, _KERNEL, 1, "same"), ReLU()]
            layers.append(named("MaxPool1D")(pool, pool, "same"))
            channels, length = _FILTERS, -(-length // pool)
        layers += [named(self.cell)(channels, hidden), Dense(hidden, n_classes)]
        super().__init__(layers, shape, seed)
        self.scales_targets = True

    @classmethod
    def blank(cls, shape: tuple, n_outputs: int, features: "FrontEnd | None", **options: "Any") -> Sequential:
        hidden = options.get("hidden", cls.usual_hidden)
        expect(len(shape) == 2 and not features, "samples", "signals, with no front end", shape)
        expect(len(hidden) == 1, "hidden", "one size, for a recurrent network", hidden)
        return cls(shape[0], shape[1], n_outputs, hidden[0], options.get("seed", 0))


class LSTMNetwork(GRUNetwork):
    cell = "LSTM"


def record_power(x: array, channels: int) -> tuple[list, array]:
    """Operations that give the logarithm of each channel's variance."""
    kernels, power, length = load_kernels("layers.kernels"), zeros(channels), len(x) // channels
    # Each channel is one run of values.
    moments = (kernels.moments, zeros(channels), power, x, channels, length, 1, len(x), length, 1)
    return [moments, (kernels.log_power, power, channels)], power

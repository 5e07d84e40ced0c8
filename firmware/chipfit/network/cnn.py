"""The usual network for a signal's readings."""

from chipfit import TRAINING_ENABLED, TYPE_CHECKING
from chipfit.layers.base import Dense, Layer, ReLU, Standardize
from chipfit.layers.shapes import Flatten
from chipfit.layers.spatial import Conv1D, MaxPool1D
from chipfit.runtime.checks import expect

if TYPE_CHECKING or TRAINING_ENABLED:
    from chipfit.network.learning.model import Sequential
else:
    from chipfit.network.model import Sequential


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
            layers += [Conv1D(channels, n_filters, kernel), ReLU(), MaxPool1D(pool)]
            channels, length = n_filters, max((length - kernel + 1) // pool, 1)
        layers += [Flatten(), Dense(channels * length, hidden), ReLU(), Dense(hidden, n_classes)]
        super().__init__(layers, shape, seed)
        self.scales_targets = bool(standardize)

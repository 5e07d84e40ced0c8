"""The usual shape of a network for signals."""

from chipfit.layers.base import Dense, Layer, ReLU, Standardize
from chipfit.layers.reshaping import Flatten
from chipfit.layers.spatial import Conv1D, MaxPool1D
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect


class CNN1D(Sequential):
    def __init__(
        self, channels: int, length: int, n_classes: int, filters: tuple = (8,), kernels: tuple = (5,),
        pool: int = 2, hidden: int = 32, standardize: bool = True, seed: int = 0,
    ) -> None:  # fmt: skip
        layers: list[Layer] = [Standardize()] if standardize else []
        layers += _convolutions(channels, length, filters, kernels, pool, hidden)
        super().__init__(layers + [Dense(hidden, n_classes)], (channels, length), seed)
        self.scales_targets = bool(standardize)


def _convolutions(
    channels: int, length: int, filters: tuple, kernels: tuple, pool: int, hidden: int
) -> list[Layer]:
    expect(
        len(filters) == len(kernels) > 0,
        "kernels",
        f"a size for each of {len(filters)} filter counts",
        kernels,
    )
    layers = []
    for place, count in enumerate(filters):
        layers += [Conv1D(channels, count, kernels[place]), ReLU(), MaxPool1D(pool)]
        channels, length = count, max((length - kernels[place] + 1) // pool, 1)
    return layers + [Flatten(), Dense(channels * length, hidden), ReLU()]

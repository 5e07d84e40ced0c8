"""The usual shapes of a network: an MLP for tables, and a CNN for signals."""

from chipfit import TRAINING_ENABLED, TYPE_CHECKING, named
from chipfit.layers.base import Dense, Layer, ReLU, Standardize
from chipfit.runtime.checks import expect

if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd

if TYPE_CHECKING or TRAINING_ENABLED:
    from chipfit.network.learning.model import Sequential
else:
    from chipfit.network.model import Sequential

_ACTIVATIONS = {
    "relu": "ReLU",
    "leaky_relu": "LeakyReLU",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "gelu": "GELU",
}


class MLP(Sequential):
    def __init__(
        self, sizes: list, activation: str = "relu", standardize: bool = True, seed: int = 0,
        features: "FrontEnd | None" = None,
    ) -> None:  # fmt: skip
        expect(len(sizes) > 1, "sizes", "the inputs, any hidden layers, and the outputs", sizes)
        expect(activation in _ACTIVATIONS, "activation", sorted(_ACTIVATIONS), activation)
        activation_layer = named(_ACTIVATIONS[activation])
        layers: list[Layer] = [Standardize()] if standardize else []
        for place in range(1, len(sizes)):
            layers += [Dense(sizes[place - 1], sizes[place]), activation_layer()]
        super().__init__(layers[:-1], sizes[0], seed, features)
        self.scales_targets = bool(standardize)


class CNN1D(Sequential):
    takes_readings = True

    def __init__(
        self, channels: int, length: int, n_classes: int, filters: tuple = (8,), kernels: tuple = (5,),
        pool: int = 2, hidden: int = 32, standardize: bool = True, seed: int = 0,
    ) -> None:  # fmt: skip
        from chipfit.layers.reshaping import Flatten
        from chipfit.layers.spatial import Conv1D, MaxPool1D

        count, shape = len(filters), (channels, length)
        expect(len(kernels) == count > 0, "kernels", f"a size for each of {count} filter counts", kernels)
        layers: list[Layer] = [Standardize()] if standardize else []
        for n_filters, kernel in zip(filters, kernels):
            layers += [Conv1D(channels, n_filters, kernel), ReLU(), MaxPool1D(pool)]
            channels, length = n_filters, max((length - kernel + 1) // pool, 1)
        layers += [Flatten(), Dense(channels * length, hidden), ReLU(), Dense(hidden, n_classes)]
        super().__init__(layers, shape, seed)
        self.scales_targets = bool(standardize)

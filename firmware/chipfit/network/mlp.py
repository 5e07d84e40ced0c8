"""The usual network for a table, or behind a front end."""

from chipfit import TRAINING_ENABLED, TYPE_CHECKING, named
from chipfit.layers.base import Dense, Layer, Standardize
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

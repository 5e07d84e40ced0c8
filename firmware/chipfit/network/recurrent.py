"""The usual recurrent networks for a signal's readings."""

from chipfit import TRAINING_ENABLED, TYPE_CHECKING, named
from chipfit.layers.base import Dense, Layer, ReLU, Standardize
from chipfit.layers.recurrent import GRU, LSTM, RNN
from chipfit.runtime.checks import expect, whole

if TYPE_CHECKING:
    from typing import Any

    from chipfit.signal.front_end import FrontEnd

if TYPE_CHECKING or TRAINING_ENABLED:
    from chipfit.network.learning.model import Sequential
else:
    from chipfit.network.model import Sequential

# Training keeps every step in memory, and learns little from steps that lie far back.
_MOST_STEPS = 24
# So many units train without PSRAM, in either cell.
_HIDDEN = 16
_FILTERS, _KERNEL, _WIDEST_POOL = 8, 5, 8


class GRUNetwork(Sequential):
    """Convolutions and pooling first shorten a long signal."""

    takes_readings = True
    usual_hidden = (_HIDDEN,)
    cell: type[RNN] = GRU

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
        super().__init__(layers + [self.cell(channels, hidden), Dense(hidden, n_classes)], shape, seed)
        self.scales_targets = True

    @classmethod
    def blank(cls, shape: tuple, n_outputs: int, features: "FrontEnd | None", **options: "Any") -> Sequential:
        hidden = options.get("hidden", cls.usual_hidden)
        expect(len(shape) == 2 and not features, "samples", "signals, with no front end", shape)
        expect(len(hidden) == 1, "hidden", "one size, for a recurrent network", hidden)
        return cls(shape[0], shape[1], n_outputs, hidden[0], options.get("seed", 0))


class LSTMNetwork(GRUNetwork):
    cell = LSTM

"""The training half of the known-answer check."""

import math

from chipfit.network.learning.optimizers import Adam
from chipfit.network.learning.trainer import Trainer
from chipfit.network.model import Sequential
from chipfit.selftest import compare

_RATE = 0.5


def check_a_step(model: Sequential, x: tuple, chance: float) -> None:
    """Trains one Dense layer of two classes on a sample of the second, to which it gave that chance."""
    first, second = model.get_weights()[1]
    compare("loss", [Trainer(model, Adam(_RATE)).step([x], [1])], [-math.log(chance)])
    # Adam's first step moves every parameter by the rate, against its gradient.
    compare("update", model.get_weights()[1], [first - _RATE, second + _RATE])

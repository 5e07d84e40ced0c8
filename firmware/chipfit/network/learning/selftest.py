"""The training half of the known-answer check, which a build that cannot train leaves out."""

from chipfit.network.learning.model import Sequential
from chipfit.network.learning.optimizers import Adam
from chipfit.network.learning.trainer import Trainer


def take_a_step(model: Sequential, x: tuple, label: int, rate: float) -> float:
    return Trainer(model, Adam(rate)).step([x], [label])

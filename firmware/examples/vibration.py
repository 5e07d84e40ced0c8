"""Teach a board the states of a machine by its vibration, and from then on it reports each change.

chipfit run vibration.py

For a real accelerometer, put a sensor.py on the board with RATE_HZ and a read() that empties its FIFO into an
array('h'), x, y and z in turn. Then type `learn STATE x24` with the machine in each state, `save` and `quit`.
Without it, a generated pump does the teaching.
"""

import math
import random
from array import array

import chipfit as cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.model import Model

PATH = "vibration.cfit"
CHANNELS, LENGTH = 3, 256


class Pump:
    """It turns 25 times a second, and is read 800 times. A g is 4096 counts."""

    def __init__(self) -> None:
        random.seed(1)
        self.state, self.angle = "healthy", 0.0
        self.block = array("h", bytes(2 * CHANNELS * 32))

    def read(self) -> array:
        swing = 900 if self.state == "unbalanced" else 200
        whine = 150 if self.state == "worn" else 0
        step = 2 * math.pi * random.uniform(24.5, 25.5) / 800
        for at in range(0, len(self.block), CHANNELS):
            angle = self.angle = (self.angle + step) % (20 * math.pi)
            axes = (swing * math.cos(angle), swing * math.sin(angle), 4096 + whine * math.sin(9.3 * angle))
            for axis, value in enumerate(axes):
                self.block[at + axis] = int(value) + random.randint(-40, 40)
        return self.block

    def lesson(self) -> "Iterator[str]":
        """What a person would type, while the machine is in each state."""
        for self.state in ("healthy", "unbalanced", "worn"):
            yield f"learn {self.state} x24"
        yield "save"


try:
    from sensor import RATE_HZ, read  # type: ignore

    pump = None
except ImportError:
    pump, RATE_HZ = Pump(), 800
    read = pump.read


def taught_model() -> "Model | None":
    try:
        return cf.load(PATH)
    except OSError:
        window, features = cf.Window(CHANNELS, LENGTH, hop=LENGTH), cf.Spectrum(CHANNELS, LENGTH, bands=16)
        return cf.teach("lda", read, RATE_HZ, window, PATH, pump and pump.lesson(), features)


while not (model := taught_model()):
    print("Teach two states at least, and save.")
states = model.monitor(unknown="a state that I do not know").watch(read)

if pump:
    for pump.state in ("worn", "healthy", "unbalanced"):
        print(f"it is {pump.state}, felt {next(states)}")
else:
    for state in states:
        print(state)

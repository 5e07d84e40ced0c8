"""Teach a board your gestures once, and from then on it names them. As main.py, it goes on after a reboot.

chipfit run gestures.py

For a real accelerometer, put a sensor.py on the board whose read() returns (x, y, z) in g. Then type
`learn NAME x8` for each gesture, `save` and `quit`. Without it, a generated hand does the teaching.
"""

import math
import random

import chipfit as cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.model import Model

PATH = "gestures.cfit"


class Hand:
    """Rests for a while, makes a gesture, and rests again."""

    def __init__(self) -> None:
        self.gesture = "shake"
        self.rest()

    def rest(self) -> None:
        self.step, self.steps = -random.randint(40, 90), random.randint(45, 60)
        self.force = random.uniform(1.5, 2.5)

    def read(self) -> list[float]:
        self.step += 1
        if self.step == self.steps:
            self.rest()
        turn = 2 * math.pi * max(self.step, 0) / self.steps
        x, y, z = {
            "shake": (math.sin(5 * turn), 0, 0),
            "circle": (math.sin(turn), math.sin(turn / 2) ** 2, 0),
            "lift": (0, 0, math.sin(turn)),
            "jab": (0, 3 * math.sin(3 * turn), 0),
        }[self.gesture]
        return [self.force * x + noise(), self.force * y + noise(), 1 + self.force * z + noise()]

    def lesson(self) -> "Iterator[str]":
        """What a person would type, while making the gestures."""
        for self.gesture in ("shake", "circle", "lift"):
            yield f"learn {self.gesture} x8"
        yield "save"


def noise() -> float:
    return random.uniform(-0.03, 0.03)


try:
    from sensor import read  # type: ignore

    hand, rate_hz = None, 100
except ImportError:
    hand, rate_hz = Hand(), 2000  # a generated hand need not keep us waiting
    read = hand.read


def taught_model() -> "Model | None":
    try:
        return cf.load(PATH)
    except OSError:
        # A window starts when the axes, added up, are half a g from rest.
        window = cf.Window(3, 64, trigger=0.5)
        return cf.teach("lda", read, rate_hz, window, PATH, commands=hand and hand.lesson())


while not (model := taught_model()):
    print("Teach two gestures at least, and save.")
gestures = model.monitor(unknown="a movement that I do not know").watch(read)

if hand:
    for hand.gesture in ("lift", "shake", "circle", "jab"):
        hand.rest()
        print(f"made {hand.gesture}, saw {next(gestures)}")
else:
    for gesture in gestures:
        print(gesture)

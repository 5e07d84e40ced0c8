"""Teach a board a few spoken words, and from then on it names them. It needs no PSRAM.

chipfit run words.py

For an I2S microphone such as the INMP441, with its L/R pin to ground, set PINS. Then type `learn WORD x5`
for each word and say it five times, then `save` and `quit`. Without PINS, a generated voice teaches it.
"""

import math
import random
from array import array

import chipfit as cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.model import Model

# The microphone's SCK, WS and SD, such as (4, 5, 6).
PINS = None
RATE_HZ = 16000
PATH = "words.cfit"


class Microphone:
    def __init__(self, sck: int, ws: int, sd: int) -> None:
        from machine import I2S, Pin

        # The driver keeps 8 bytes of `ibuf` for each reading, so this is 64 ms. It is not in Python's heap,
        # and has to be made before that grows. 16 bits are the top ones of the microphone's 24.
        self.i2s = I2S(
            0, sck=Pin(sck), ws=Pin(ws), sd=Pin(sd),
            mode=I2S.RX, bits=16, format=I2S.MONO, rate=RATE_HZ, ibuf=8192,
        )  # fmt: skip
        self.block = array("h", bytes(2 * 256))

    def read(self) -> array:
        """Waits until the block is full."""
        self.i2s.readinto(self.block)
        return self.block


class Voice:
    """Says a word of two vowels, and is silent for a while. A block is a few periods of one sound."""

    def __init__(self) -> None:
        random.seed(1)
        self.hiss = array("h", [random.randint(-8, 8) for _ in range(320)])
        self.word, self.blocks = "on", []

    def read(self) -> array:
        if not self.blocks:
            self.blocks = [self.hiss] * 50
            for formants_hz in reversed(WORDS[self.word]):
                self.blocks += [self.vowel(formants_hz)] * random.randint(8, 11)
            self.blocks += [self.hiss] * 15
        return self.blocks.pop()

    def vowel(self, formants_hz: tuple) -> array:
        """Pulses of the vocal cords, each of which rings at the mouth's two resonances."""
        loudness, period = random.uniform(3000, 9000), 80 * random.randint(1, 2)
        low, high = (2 * math.pi * hz * random.uniform(0.95, 1.05) / RATE_HZ for hz in formants_hz)
        ringing = [loudness * 0.96**t * (math.sin(low * t) + math.sin(high * t)) for t in range(period)]
        return array("h", [int(ringing[t % period]) + noise for t, noise in enumerate(self.hiss)])

    def lesson(self) -> "Iterator[str]":
        """What a person would type, while saying the words."""
        for self.word in ("on", "off", "left"):
            self.blocks = []
            yield f"learn {self.word} x5"
        yield "save"


WORDS = {
    "on": ((570, 840), (300, 1300)),
    "off": ((570, 840), (4000, 6000)),
    "left": ((530, 1840), (4000, 6000)),
}
voice = None if PINS else Voice()
read = (voice or Microphone(*PINS)).read  # type: ignore


def taught_model() -> "Model | None":
    try:
        return cf.load(PATH)
    except OSError:
        return cf.teach(read=read, rate_hz=RATE_HZ, path=PATH, commands=voice and voice.lesson())


while not (model := taught_model()):
    print("Teach a word at least, and save.")
words = model.monitor().watch(read)

if voice:
    for voice.word in ("left", "on", "off"):
        voice.blocks = []
        print(f"said {voice.word}, heard {next(words)}")
else:
    for word in words:
        print(word)

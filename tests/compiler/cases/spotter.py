"""A Spotter's frames, matching and learning."""

import random
from array import array

import chipfit as cf
from chipfit.spotter import learning


def _sound(length, loudness=30, room=10):
    """A burst amid a buzz that is the same in every frame: taking away a random one would lose digits."""
    buzz = [random.gauss(0, room) for _ in range(32)]
    return array(
        "h", [round(buzz[at % 32] + random.gauss(0, loudness) * (400 < at < 650)) for at in range(length)]
    )


def words(twin):
    model, most = cf.Spotter(2000), learning.MOST_TAKES
    learning.MOST_TAKES = 2
    try:
        for take in range(8):
            model.learn(_sound(900), "ab"[take % 2])
    finally:
        learning.MOST_TAKES = most
    # A take with no frame before it.
    model.learn(_sound(900)[420:], "a")
    model.classify(_sound(700))
    model.classify(_sound(700, 0))
    model.decline_limit = 50
    monitor = model.monitor()
    assert monitor.feed(_sound(1900, room=0))
    model.decline_limit = 0.1
    # A word that was matched before may still be reported.
    monitor.feed(_sound(700, room=0))
    assert not monitor.feed(_sound(100, room=0))


def full_scale_after_silence(twin):
    """As from a microphone of 32 bits that has just started."""
    model = cf.Spotter(2000)
    model.learn(_sound(900), "a")
    model.decline_limit = 50
    assert model.monitor().feed(array("i", [value << 24 for value in _sound(1900, 20, room=0)]))

"""A Spotter's frames, matching and learning."""

import random
from array import array

import chipfit as cf
from chipfit.spotter import learning


def _sound(length, room=10):
    """A burst amid noise."""
    return array("h", [round(random.gauss(0, 900 if 400 < at < 650 else room)) for at in range(length)])


def words(twin):
    model, most = cf.Spotter(2000), learning.MOST_TAKES
    learning.MOST_TAKES = 2
    try:
        for take in range(5):
            model.learn(_sound(900), "ab"[take % 2])
    finally:
        learning.MOST_TAKES = most
    model.classify(_sound(700))
    model.classify(_sound(700, 900))
    model.decline_limit = 50
    monitor = model.monitor()
    assert monitor.feed(_sound(1900))

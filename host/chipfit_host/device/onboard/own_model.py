"""Times a saved model. It runs in one namespace with stopwatch.py."""

# pyright: reportUndefinedVariable=false, reportAttributeAccessIssue=false
# ruff: noqa: F821
import time
from array import array
from random import getrandbits

# What was measured, which must stay in the heap until that is measured too.
kept = []


def measure(path: str, least_us: int) -> dict[str, float]:
    start = time.ticks_us()
    import chipfit as cf

    model = cf.load(path)
    loading_us = time.ticks_diff(time.ticks_us(), start)
    x = _sample(model)
    kept.append((model, x))
    start = time.ticks_us()
    model.predict(x)
    first_us = loading_us + time.ticks_diff(time.ticks_us(), start)

    def repeat(count: int) -> None:
        for _ in range(count):
            model.predict(x)

    return {"first_answer_us": first_us, "predict_us": each_us(repeat, least_us)}


def _sample(model: object) -> object:
    """Noise. A signal's is in a Window, which is how it reaches a model from a sensor."""
    if not model.is_signal:
        size = 1
        for length in model.input_shape:
            size *= length
        values = array("f", range(size))
        for place in range(size):
            values[place] = getrandbits(8) / 128 - 1
        return values
    from chipfit import Window

    channels, length = model.input_shape
    window = Window(channels, length, model.hop or 1)
    for _ in range(0, length, 16):
        for _ in window.feed(array("h", [getrandbits(16) - 32768 for _ in range(16 * channels)])):
            pass
    return window

"""Times a saved model or a module. It runs in one namespace with stopwatch.py."""

# pyright: reportUndefinedVariable=false, reportAttributeAccessIssue=false
# ruff: noqa: F821
import time
from array import array
from random import getrandbits

# What was measured, which must stay in the heap until that is measured too.
kept = []


def measure(path: str, least_us: int, shape: list[int] | None = None) -> dict[str, float]:
    """A module does not say the `shape` of its samples."""
    start = time.ticks_us()
    model = __import__(path[1:-4]) if path.endswith(".mpy") else __import__("chipfit").load(path)
    loading_us = time.ticks_diff(time.ticks_us(), start)
    x = _sample(model, shape or model.input_shape)
    kept.append((model, x))
    start = time.ticks_us()
    model.predict(x)
    first_us = loading_us + time.ticks_diff(time.ticks_us(), start)

    def repeat(count: int) -> None:
        for _ in range(count):
            model.predict(x)

    return {"first_answer_us": first_us, "predict_us": each_us(repeat, least_us)}


def _sample(model: object, shape: list[int]) -> object:
    """Noise. A signal's is in a Window, which is how it reaches a model from a sensor."""
    if not getattr(model, "is_signal", hasattr(model, "window")):
        size = 1
        for length in shape:
            size *= length
        values = array("f", range(size))
        for place in range(size):
            values[place] = getrandbits(8) / 128 - 1
        return values
    channels, length = shape
    window = type(model.window())(channels, length, getattr(model, "hop", None) or 1)
    for _ in range(0, length, 16):
        for _ in window.feed(array("h", [getrandbits(16) - 32768 for _ in range(16 * channels)])):
            pass
    return window

"""Calls as a user's loop makes them. A case prepares, and gives a function that repeats its call.

It runs in one namespace with workloads.py.
"""

# pyright: reportUndefinedVariable=false
# ruff: noqa: F821
from array import array
from random import getrandbits

import chipfit as cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Repeat = Callable[[int], None]

BLOCK = 256
ROCKET = (1, 128, 336)
_RATE_HZ = 16_000
_DIGITS = 480


def _random(typecode: str, count: int) -> array:
    """Not from `os.urandom`, which takes an ESP32 5,000 instructions a byte."""
    values = array(typecode)
    for _ in range(count):
        values.append(getrandbits(8) if typecode == "B" else getrandbits(16) - 32768)
    return values


def push() -> "Repeat":
    window, reading = cf.Window(3, 64), (0.1, -0.2, 9.8)

    def repeat(count: int) -> None:
        for _ in range(count):
            window.push(reading)

    return repeat


def predict_a_list() -> "Repeat":
    work = Workload("mlp-small")
    model, sample = cf.MLP(MLP_SIZES["mlp-small"]), list(work.sample)
    model.fit_scaling(work.data)

    def repeat(count: int) -> None:
        for _ in range(count):
            model.predict(sample)

    return repeat


def _batch(work: "Workload", as_lists: bool) -> tuple:
    x, y = work.data.next_batch(BATCH)
    return ([list(row) for row in x], list(y)) if as_lists else (x, y)


def step(as_lists: bool) -> "Repeat":
    work = Workload("mlp-small")
    trainer, (x, y) = work.trainer, _batch(work, as_lists)

    def repeat(count: int) -> None:
        for _ in range(count):
            trainer.step(x, y)

    return repeat


def own_loop(as_lists: bool, name: str = "mlp-small") -> "Repeat":
    work = Workload(name)
    model, optimizer, (x, y) = work.model, work.trainer.optimizer, _batch(work, as_lists)
    params = model.collect_params()

    def repeat(count: int) -> None:
        for _ in range(count):
            logits = model.forward(x)
            cf.cross_entropy(logits, y)
            optimizer.zero_grad(params)
            model.backward(cf.cross_entropy_backward(logits, y))
            optimizer.step(params)

    return repeat


def feed() -> "Repeat":
    window, block = cf.Window(1, 1024), _random("h", BLOCK)

    def repeat(count: int) -> None:
        for _ in range(count):
            for _ in window.feed(block):
                pass

    return repeat


def front_end(name: str, settings: tuple) -> "Repeat":
    features = getattr(cf, name)(*settings)
    x = _random("h", settings[1])
    if features.needs_fitting:
        features.fit([array("f", list(_random("h", len(x)))) for _ in range(4)])
    out = features(x)

    def repeat(count: int) -> None:
        for _ in range(count):
            features(x, out)

    return repeat


def sound() -> "Repeat":
    """A second of it, in blocks as I2S gives them, to one of ten words."""
    features = cf.MFCC(_RATE_HZ, _RATE_HZ)
    model = cf.LDA(features.n_features, 10, features=features)
    window, block = cf.Window(1, _RATE_HZ, hop=_RATE_HZ), _random("h", 500)
    for take in range(30):
        block = _random("h", len(block))
        for _ in range(_RATE_HZ // len(block)):
            for _ in window.feed(block):
                model.learn(window, take % 10)
    model.train()

    def repeat(count: int) -> None:
        for _ in range(count * _RATE_HZ // len(block)):
            for _ in window.feed(block):
                model.classify(window)

    return repeat


def save_digits(path: str) -> None:
    """Rows of 64 bytes in random order, as the Digits table has."""
    values, labels = _random("B", _DIGITS * 64), array("H", [x % 10 for x in _random("B", _DIGITS)])
    names = list("0123456789")
    cf.Dataset.of((64,), _DIGITS, values=values, typecode="B", answers=labels, classes=names).save(path)


def digits_step_us(path: str, is_streamed: bool, least_us: int) -> float:
    work = Workload("mlp-digits", BATCH)
    work.data = data = cf.load(path)
    if is_streamed:
        data.release()
    elif not data.values:
        data.values = array("B", bytes(data.extent.count))
        with data.extent.open() as file:
            file.seek(data.extent.start)
            file.readinto(data.values)
    return epoch_us(work, least_us) / (_DIGITS // BATCH)

"""Every feature, on shapes that nothing was tuned for. The host imports this too, to count instructions.

A case prepares its objects, and returns the call to measure.
"""

# pyright: reportAttributeAccessIssue=false
# MicroPython has no unpacking inside a list.
# ruff: noqa: RUF005
import os
import random
from array import array

import chipfit as cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.model import Model

FILE = "_chipfit_bench.cfit"


def _values(count: int) -> array:
    values = array("f", bytes(4 * count))
    for i in range(count):
        values[i] = random.random() - 0.5
    return values


def _dataset(rows: int, model: "Model") -> "cf.Dataset":
    size = 1
    for length in model.input_shape:
        size *= length
    labels = [row % model.n_outputs for row in range(rows)]
    return cf.Dataset(_values(rows * size), labels, shape=model.input_shape)


def _network(call: str, model: "cf.Sequential", batch: int) -> "Callable":
    data, trainer = _dataset(batch, model), cf.Trainer(model, cf.Adam())
    x, y = data.next_batch(batch) or (None, None)
    assert x and y
    trainer.step(x, y)
    # A model of several channels takes no flat sample.
    sample = x[0] if not model.is_signal else _filled(model.window())
    listed = list(x[0])
    return {
        "step": lambda: trainer.step(x, y),
        "predict": lambda: model.predict(sample),
        "predict a list": lambda: model.predict(listed),
        "predict_proba": lambda: model.predict_proba(sample),
        "predict_batch": lambda: model.predict_batch(data),
        "evaluate_accuracy": lambda: trainer.evaluate_accuracy(data),
        "fit an epoch": lambda: trainer.fit(data, epochs=1, verbose=False),
        "save": lambda: model.save(FILE),
    }[call]


def _filled(window: "cf.Window") -> "cf.Window":
    while not window.push(_values(window.shape[0])):
        pass
    return window


def mlp(call: str, sizes: tuple, batch: int) -> "Callable":
    return _network(call, cf.MLP(list(sizes), standardize=False), batch)


def layer(call: str, name: str, settings: tuple, shape: tuple, batch: int) -> "Callable":
    """The layer between two cheap ones that learn, so that gradients pass through it."""
    first = [cf.Dense(shape[0], shape[0])] if len(shape) == 1 else []
    if name.endswith("D") and len(shape) > 1:
        first = [(cf.Conv1D if len(shape) == 2 else cf.Conv2D)(shape[0], shape[0], 1)]
    body = first + [getattr(cf, name)(*settings), cf.Flatten()]
    width = cf.Sequential(body, shape).n_outputs
    return _network(call, cf.Sequential(body + [cf.Dense(width, 2)], shape), batch)


def one_pass(call: str, name: str, features: int, classes: int) -> "Callable":
    model = getattr(cf, name)(features, classes)
    data, x = _dataset(3 * classes + 1, model), _values(features)
    model.fit(data)
    if call == "refine":
        model.begin_refine()
    return {
        "learn": lambda: model.learn(x, 1),
        "refine": lambda: model.refine(x, 1),
        "train": model.train,
        "predict": lambda: model.predict(x),
        "classify": lambda: model.classify(x),
        "fit": lambda: model.fit(data),
    }[call]


def novelty(call: str, features: int) -> "Callable":
    model, x = cf.Novelty(features), _values(features)
    for _ in range(7):
        model.learn(_values(features))
    method = getattr(model, call)
    return lambda: method(x)


def signal(call: str, channels: int, length: int) -> "Callable":
    window, reading = _filled(cf.Window(channels, length)), _values(channels)
    features = cf.Features(channels, length)
    out = features(window)
    return (lambda: window.push(reading)) if call == "push" else lambda: features(window, out)


def dataset(call: str, rows: int, features: int) -> "Callable":
    values, labels = _values(rows * features), [row % 3 for row in range(rows)]
    data = cf.Dataset(values, labels, shape=(features,))
    data.save(FILE)
    return {
        "make": lambda: cf.Dataset(values, labels, shape=(features,)),
        "split": lambda: data.split(0.2),
        "next_batch": lambda: data.next_batch(16) or data.reset(),
        "save": lambda: data.save(FILE),
        "load": lambda: cf.load(FILE),
    }[call]


def model(call: str, sizes: tuple) -> "Callable":
    cf.MLP(list(sizes), standardize=False).save(FILE)
    return (lambda: cf.load(FILE)) if call == "load" else lambda: cf.MLP(list(sizes))


def prepare(case: str, *arguments: object) -> "Callable":
    """A function that makes the case's call so many times."""
    random.seed(1)
    call = globals()[case](*arguments)

    def repeat(count: int) -> None:
        for _ in range(count):
            call()

    return repeat


def tidy() -> None:
    if FILE in os.listdir():
        os.remove(FILE)

"""The board's end of `chipfit predict`."""

# pyright: reportAttributeAccessIssue=false
import json
from array import array

import chipfit as cf
from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.data.dataset import Dataset
    from chipfit.model import Model


def predict(model_path: str, data_path: str) -> tuple:
    """Prints a line for each sample. Returns the back end's name, the classes that the lines index, and a
    novelty detector's threshold."""
    model, data = cf.load(model_path), cf.load(data_path)
    if model.kind == "novelty":
        data.check_fits(model)
        score = array("f", (0,))
        for x in _inputs(model, data):
            model.answer("scores", x, score, True)
            print("=", int(score[0] > model.threshold), score[0])
        return cf.backend(), model.classes, model.threshold
    if model.classes:
        _classify(model, data)
    else:
        for answer in model.predictions(data):
            print("=", *(answer if model.n_outputs > 1 else (answer,)))
    return cf.backend(), model.classes, None


def probabilities(model_path: str, data_path: str) -> list[str]:
    """Prints a line for each sample. Returns the classes, in the order of a line."""
    model = cf.load(model_path)
    shares = array("f", bytes(4 * model.n_outputs))
    for x in _inputs(model, cf.load(data_path)):
        model.answer("predict_proba", x, shares, True)
        print("=", *shares)
    return model.classes


def intervals(model_path: str, data_path: str, level: float) -> None:
    """Prints each sample's lows and then its highs, or null."""
    model, data = cf.load(model_path), cf.load(data_path)
    for x, _ in data.scaled_for(model).samples():
        ends = model.error_bars.interval(model, x, level, True)
        print("=", json.dumps(ends and (list(ends[0] + ends[1]) if model.n_outputs > 1 else ends)))


def explanations(model_path: str, data_path: str, count: int) -> None:
    model, explain = cf.load(model_path), cf.module("novelty.explaining").explain
    for x, _ in cf.load(data_path).samples():
        print("=", json.dumps(explain(model, x, count, True)))


def objects(model_path: str, data_path: str, threshold: float) -> None:
    model, data = cf.load(model_path), cf.load(data_path)
    data.check_fits(model)
    for x, _ in data.samples():
        print("=", json.dumps(model.detect(x, threshold)))


def _inputs(model: "Model", data: "Dataset") -> "Iterator[array]":
    return model.features.inputs_in(data) if model.features else (x for x, _ in data.samples())


def _classify(model: "Model", data: "Dataset") -> None:
    """Prints each sample's class, its place, and whether `classify` declines it.

    Those that it declines come last, with the class of `predict`: both programs at once may not fit.
    """
    data.check_fits(model)
    declined = bytearray(len(data))
    for place, x in enumerate(_inputs(model, data)):
        label = model.answer("classify", x, None, True) - 1
        if label < max(model.n_outputs, 2):
            print("=", label, place, 0)
        else:
            declined[place] = 1
    if any(declined):
        model.forget_programs()
        for place, x in enumerate(_inputs(model, data)):
            if declined[place]:
                print("=", model.answer("predict", x, None, True) - 1, place, 1)

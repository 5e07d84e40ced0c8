"""The board's end of `chipfit train`."""

# pyright: reportAttributeAccessIssue=false, reportCallIssue=false, reportOptionalCall=false
from array import array

import chipfit as cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model


def fit(
    recipe: tuple | str, training: str, test: str | None, settings: dict, path: str, learnt: str | None
) -> str:
    """Trains a new model, or the one in a file, and saves it. Returns the back end's name."""
    model = cf.load(recipe) if isinstance(recipe, str) else _build(*recipe)
    data = cf.load(training)
    if not (isinstance(recipe, str) and model.is_trained() and _adapted(model, data, settings)):
        if model.naming.has_names() and model.can_classify and data.has_labels():
            cf.module("learning.adapting").add_classes(model, data)
        if model.learns_by_epoch:
            settings.update(val=cf.load(test) if test else None, on_epoch=_report)
        model.fit(data, **settings)
    if model.remark:
        print(model.remark)
    from chipfit.storage.writing import save

    fields = model.to_fields()
    if learnt:
        with open(learnt, "rb") as file:
            fields["learnt"] = array("B", file.read())
    save(model, fields, path)
    return cf.backend()


def share_named(path: str, training: str, count: int) -> float:
    """Of the first `count` training samples, those that the model's `classify` gets right."""
    model, data, right = cf.load(path), cf.load(training), 0
    for place, x in enumerate(model.features.inputs_in(data)):
        right += place < count and model.classify(x) == data.classes[data.answers[place]]
    return right / count


def _adapted(model: "Model", data: "Dataset", settings: dict) -> bool:
    """Has a trained model adapt. False if it is to be fitted in the usual way instead."""
    if model.kind != "network":
        if hasattr(model, "adapt"):
            model.adapt(data, **settings)
        return hasattr(model, "adapt")
    # An imported network has learnt nothing here, and is usually meant to be trained afresh for this data.
    is_imported = model.classes and not model.taught
    if settings.pop("allow_forgetting", False) or is_imported:
        settings["allow_forgetting"] = True
        return False
    adapting = cf.module("network.learning.adapting")
    if adapting.is_plenty(model, data):
        return False
    cf.module("learning.adapting").check(model, data)
    adapting.rehearse(model, data, on_epoch=lambda _, loss: print("epoch", loss), **settings)
    return True


def _build(kind: str, shape: tuple, n_outputs: int, front_end: tuple | str | None, options: dict) -> "Model":
    if isinstance(front_end, str):
        features = cf.load(front_end).backbone()
    else:
        features = front_end and cf.class_of(front_end[0])(*front_end[1])
    return cf.class_of(kind).blank(shape, n_outputs, features, **options)


def _report(epoch: int, history: object) -> None:
    # The computer keeps the history, which would fill a small heap.
    print("epoch", *[x.pop() for x in (history.loss, history.val_loss, history.val_accuracy) if x])

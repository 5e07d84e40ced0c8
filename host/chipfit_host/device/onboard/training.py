"""The board's end of `chipfit train`."""

# pyright: reportAttributeAccessIssue=false, reportCallIssue=false, reportOptionalCall=false
from array import array

import chipfit as cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from chipfit.model import Model


def fit(
    recipe: tuple | str, training: str, test: str | None, settings: dict, path: str, learnt: str | None
) -> str:
    """Trains a new model, or the one in a file, and saves it. Returns the back end's name."""
    model = cf.load(recipe) if isinstance(recipe, str) else _build(*recipe)
    data = cf.load(training)
    for name in data.classes if model.naming.has_names() else ():
        if name not in model.classes:
            model.add_class(name)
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


def _build(kind: str, shape: tuple, n_outputs: int, front_end: tuple | str | None, options: dict) -> "Model":
    if isinstance(front_end, str):
        features = cf.load(front_end).backbone()
    else:
        features = front_end and cf.class_of(front_end[0])(*front_end[1])
    return cf.class_of(kind).blank(shape, n_outputs, features, **options)


def _report(epoch: int, history: object) -> None:
    # The computer keeps the history, which would fill a small heap.
    print("epoch", *[x.pop() for x in (history.loss, history.val_loss, history.val_accuracy) if x])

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
    if "lr" in settings:
        optimizer = getattr(cf, settings.pop("optimizer", "Adam"))(
            settings.pop("lr"), weight_decay=settings.pop("weight_decay", 0)
        )
        cf.Trainer(model, optimizer).fit(  # pyright: ignore[reportArgumentType]
            data, val=cf.load(test) if test else None, verbose=False, on_epoch=_report, **settings
        )
        # Saving may need the room that its moments took.
        optimizer.keep_moments([])
    else:
        model.fit(data, **settings)
    from chipfit.storage.writing import save

    fields = model.to_fields()
    if learnt:
        with open(learnt, "rb") as file:
            fields["learnt"] = array("B", file.read())
    save(model, fields, path)
    return cf.backend()


def _build(name: str, sizes: tuple, keywords: dict, front_end: tuple | str | None) -> "Model":
    if isinstance(front_end, str):
        keywords["features"] = cf.load(front_end).backbone()
    elif front_end:
        keywords["features"] = cf.class_of(front_end[0])(*front_end[1])
    if name == "Sequential":
        sizes = [getattr(cf, layer[0])(*layer[1:]) for layer in sizes[0]], sizes[1]
    return getattr(cf, name)(*sizes, **keywords)


def _report(epoch: int, history: object) -> None:
    # The computer keeps the history, which would fill a small heap.
    print("epoch", *[x.pop() for x in (history.loss, history.val_loss, history.val_accuracy) if x])

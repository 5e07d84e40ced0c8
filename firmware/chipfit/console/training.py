"""Trains a model on the console's stored samples."""

from chipfit import TYPE_CHECKING, module, named
from chipfit.console.designs import CUTTING, fill_notes, known_classes
from chipfit.memory import ROOM, zeros

if TYPE_CHECKING:
    from chipfit.console.store import Store
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model


def trained(base: "Model", store: "Store", searches: bool, keeps_front_end: bool) -> "tuple[Model, int]":
    """The base trained on the samples, or what a search finds in its place; and how many it gets right."""
    model, data, features = base, dataset_of(store), base.features
    if store.n_features:
        base.set_front_end(None)
    if searches:
        for name in CUTTING:
            setattr(data, name, getattr(base, name))
        model = named("search")(data, front_ends=[features] if base.features and keeps_front_end else None)
        fill_notes(model, base)
    else:
        lacking = [name for name in known_classes(model) if name not in data.classes]
        if lacking and model.is_trained() and not _remembers(model):
            raise ValueError(f"training would make the model forget {', '.join(lacking)}: learn some of each")
        # A kind of the user's own may have no `adapt`.
        learn = getattr(model, "adapt", model.fit_few) if model.is_trained() else model.fit_few
        name_classes(model, data.classes)
        learn(data)
    answers = zip(model.predictions(data), data.answers or ())
    right = sum(model.classes[best] == data.classes[label] for best, label in answers)  # type: ignore
    if store.n_features:
        model.set_front_end(features)
    return model, right


def name_classes(model: "Model", names: list[str]) -> None:
    """New names claim the outputs that have none, and then add more."""
    if model.is_trained() and not (model.learns_by_sample or model.learns_by_epoch):
        raise ValueError(f"this {model.title()} cannot go on learning: type reset to start again")
    known = known_classes(model)
    classes: list[str] = list(model.classes or ("0", "1"))
    # A label such as 1 belongs at the output of that number.
    free = [place for place, name in enumerate(classes) if name not in known and name not in names]
    new = [name for name in names if name not in classes]
    for place in free:
        classes[place] = new.pop(0) if new else f"class {place}"
    model.classes = classes
    for name in new:
        model.add_class(name)  # type: ignore


def _remembers(model: "Model") -> bool:
    """Whether sums or centres stand in for its earlier samples. Weights that were just given have neither."""
    if model.kind == "network":
        return module("network.learning.adapting").has_centres(model)
    return bool(model.learns_by_sample and model.decliner)


def dataset_of(store: "Store") -> "Dataset":
    labels, places = zeros(len(store), "H"), {name: place for place, name in enumerate(store.names)}
    for row, name in store.labels():
        labels[row] = places.get(name, 0)
    shape = (store.n_features,) if store.n_features else store.shape or ()
    data = named("Dataset").of(shape, len(store), classes=list(store.names), answers=labels, extent=store)
    # More than a small part of the heap stays in flash while a model trains.
    if len(store) * store.row_bytes() <= ROOM // 16:
        data.values = zeros(len(store) * data.n_features)
        with store.open() as file:
            file.readinto(data.values)
    return data

"""Trains each kind of model on the console's samples."""

import gc

from chipfit import TYPE_CHECKING, named
from chipfit.console import kinds
from chipfit.data.dataset import Dataset
from chipfit.memory import zeros

if TYPE_CHECKING:
    from chipfit.console.kinds import Classifier
    from chipfit.console.store import Store

_LEAST_EPOCHS, _LEAST_STEPS, _BATCH, _RATE = 50, 1000, 16, 3e-3
# Going on below this loss would only fit the few samples more tightly.
_GOOD_LOSS = 0.01


def dataset_of(store: "Store") -> Dataset:
    labels, places = zeros(len(store), "H"), {name: place for place, name in enumerate(store.names)}
    for row, name in store.labels():
        labels[row] = places.get(name, 0)
    shape = (store.n_features,) if store.n_features else store.shape or ()
    data = Dataset.of(shape, len(store), classes=list(store.names), answers=labels, extent=store)
    # More than a small part of the heap stays in flash while a model trains.
    if len(store) * store.row_bytes() <= gc.mem_free() // 16:
        data.values = zeros(len(store) * data.n_features)
        with store.open() as file:
            file.readinto(data.values)
    return data


def train(
    base: "Classifier", store: "Store", searches: bool, keeps_front_end: bool
) -> "tuple[Classifier, int]":
    """The base trained on the samples, or what a search finds in its place; and how many it gets right."""
    data, features = dataset_of(store), base.features
    if store.n_features:
        base.set_front_end(None)
    if searches:
        for name in kinds.CUTTING:
            setattr(data, name, getattr(base, name))
        model = named("search")(
            data, front_ends=[base.features] if base.features and keeps_front_end else None
        )
        kinds.fill_notes(model, base)
    else:
        model = base
        _fit(model, data)
    answers = zip(model.predictions(data), data.answers or ())
    right = sum(model.classes[best] == data.classes[label] for best, label in answers)
    if store.n_features:
        model.set_front_end(features)
    return model, right


def _fit(model: "Classifier", data: Dataset) -> None:
    is_network = model.kind == "network"
    if kinds.is_trained(model):
        lacking = [x for x in kinds.known_classes(model) if x not in data.classes]
        # A linear model's sums stand in for its samples, unless its weights were just given to it.
        if lacking and (is_network or not model.decliner):
            raise ValueError(f"training would make the model forget {', '.join(lacking)}: learn some of each")
    kinds.name_classes(model, data.classes)
    if is_network:
        epochs = max(_LEAST_EPOCHS, _LEAST_STEPS // -(-len(data) // _BATCH))
        named("Trainer")(model, named("Adam")(_RATE)).fit(
            data, epochs=epochs, verbose=False, on_epoch=lambda _, history: history.loss[-1] < _GOOD_LOSS
        )
    elif model.kind == "sefr":
        model.fit(data, eagerly=True)
    else:
        model.fit(data)

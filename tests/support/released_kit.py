"""The data behind tests/samples/53d4857, and what is asked of its files."""

from array import array

import chipfit as cf

NAMES = ["température", "振動", "a,\"b'"]
NOTES = ("columns", "target_columns", "hop", "trigger", "trigger_db", "rate_hz", "reading", "classes")


class Gate(cf.Layer):
    """A user's layer, with a parameter of its own and a layer within it."""

    def __init__(self, width):
        self.settings, self.inner = (width,), cf.Dense(width, width)
        self.parameters = (cf.Parameter((width,), 1.0),)

    def forward(self, tape, x):
        return tape.multiply(self.inner.forward(tape, x), self.parameters[0])


def flat_sample(size, number):
    """A sawtooth whose period and height depend on the class, with noise. Exact in float32."""
    label, state, values = number % 3, number * 31 + 7, []
    for place in range(size):
        state = state * 75 % 65537
        values.append((place + label) % (2 + label) * (1 + label) + state % 64 / 64)
    return values


def data_of(shape, numbers, n_targets=0, classes=NAMES):
    size = 1
    for length in shape:
        size *= length
    rows = [flat_sample(size, number) for number in numbers]
    if n_targets:
        targets = [[100 + row[0] - 2 * row[1 + target] for target in range(n_targets)] for row in rows]
        return cf.Dataset(rows, targets=targets, shape=shape)
    return cf.Dataset(rows, [classes[number % 3 % len(classes)] for number in numbers], shape=shape)


def as_given(model, x):
    """A flat sample as a user gives it: a signal as rows of readings."""
    x, length = list(x), model.input_shape[-1]
    return [x[step::length] for step in range(length)] if model.is_signal else x


def probes(model):
    """A sample of each class, and one far from them all."""
    rows = [x[:] for x, _ in data_of(model.input_shape, (0, 1, 2)).samples()]
    far = array("f", [40 * value - 90 for value in rows[2]])
    return [as_given(model, x) for x in rows + [far]]  # noqa: RUF005


def scores_of(model):
    return [list(model.scores(x)) for x in probes(model)]


def description(thing):
    """All that a user can ask of a model or a dataset."""
    found = {note: getattr(thing, note) for note in NOTES}
    if isinstance(thing, cf.Dataset):
        samples = [[list(x), list(y) if thing.n_targets else y] for x, y in thing.samples()]
        found.update({"shape": list(thing.shape), "samples": samples})
        found["groups"] = thing.groups and list(thing.groups)
        return found
    found.update({"kind": thing.kind, "shape": list(thing.input_shape), "scores": scores_of(thing)})
    if thing.kind == "novelty":
        found["threshold"] = thing.threshold
    elif thing.classes:
        found["names"] = [thing.classify(x) for x in probes(thing)]
        found["probabilities"] = list(thing.predict_proba(probes(thing)[1]))
        found["limit"] = thing.decline_limit and min(thing.decline_limit, 1e9)
    if thing.kind in ("network", "int8"):
        found["layers"] = [[type(layer).__name__, bool(layer.frozen)] for layer in thing.layers]
    return found


def taught_more(model):
    """The model after six more samples. An int8 network is fixed, so it becomes the backbone of another."""
    n_targets = 0 if model.classes else model.n_outputs
    data = data_of(model.input_shape, range(100, 106), n_targets, model.classes)
    samples = [(as_given(model, x), list(y) if n_targets else y) for x, y in data.samples()]
    if model.kind == "int8":
        backbone = model.backbone()
        model = cf.SEFR(backbone.n_features, 3, features=backbone)
        model.fit(data, refine=False)
    elif model.kind == "network":
        cf.Trainer(model, cf.SGD(0.01)).step([x for x, _ in samples], [y for _, y in samples])
    elif model.kind == "forest":
        model.fit(data)
    elif model.kind == "novelty":
        for x, _ in samples:
            model.learn(x)
    else:
        for x, y in samples:
            model.learn(x, y)
        model.train()
    return model

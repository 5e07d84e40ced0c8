"""Helpers for scenarios. The `board` fixture's boards get this file from `equipped`, so it is MicroPython too."""

import gc
import math
import os

import chipfit as cf

NAMES = ["température", "振動 \U0001f600", "a,\"b'\\\n\x00"]
NETWORKS = ("mlp", "regression", "binary", "cnn", "image", "attention", "features")
MODELS = NETWORKS + ("sefr", "lda", "novelty")
DATASETS = ("floats", "bytes", "shorts", "targets", "signals", "unlabelled", "empty")


def equipped(board):
    """Runs on the computer: lets the board's scenarios import this module."""
    if board.name != "cpython":
        with open(__file__, "rb") as source:
            board.put("onboard_tools.py", source.read())
    return board


class Random:
    """The same numbers on every interpreter, within a board's small ints."""

    def __init__(self, seed):
        self.state = seed % 65536 + 1

    def below(self, limit):
        self.state = self.state * 4099 % 65537
        return self.state % limit

    def choice(self, items):
        return items[self.below(len(items))]

    def noise(self):
        """Within half of one, and exact in float32."""
        return self.below(1024) / 1024 - 0.5


def blobs(count=12, width=4, seed=1):
    """Rows and labels of three classes that lie apart."""
    random = Random(seed)
    labels = [row % 3 for row in range(count)]
    return [[2 * (i % 3 == label) + random.noise() for i in range(width)] for label in labels], labels


def dataset(kind):
    rows, labels = blobs(12, 16 if kind == "signals" else 4)
    names = [NAMES[label] for label in labels]
    if kind in ("bytes", "shorts"):
        rows = [[math.floor(x * (20 if kind == "bytes" else 2000)) for x in row] for row in rows]
    if kind == "signals":
        data = cf.Dataset(rows, names, shape=(2, 8))
        data.columns, data.hop, data.trigger = ["x", "y"], 3, 1.5
    elif kind == "targets":
        data = cf.Dataset(rows, targets=[[100 + row[0], row[1] - row[2]] for row in rows])
        data.target_columns = ["Pa", "Δ"]
    elif kind == "empty":
        data = cf.Dataset([], [])
    else:
        data = cf.Dataset(rows, None if kind == "unlabelled" else names)
        data.columns = ["°C", "", "=1+1", "a b"]
    return data


def data_for(kind):
    """What a model of this kind learns from."""
    if kind == "binary":
        rows, labels = blobs()
        return cf.Dataset(rows, ["yes" if label else "no" for label in labels])
    if kind == "image":
        return cf.Dataset(*blobs(6, 16), shape=(1, 4, 4))
    return dataset({"regression": "targets", "cnn": "signals", "features": "signals"}.get(kind, "floats"))


def untrained(kind):
    if kind in ("mlp", "regression", "binary"):
        return cf.MLP([4, 3, {"mlp": 3, "regression": 2, "binary": 1}[kind]], seed=7)
    if kind == "cnn":
        return cf.CNN1D(2, 8, 3, filters=(2,), kernels=(3,), hidden=3)
    if kind == "image":
        layers = [
            cf.Conv2D(1, 2, (2, 3), 1, (1, 1)),
            cf.BatchNorm2D(2),
            cf.LeakyReLU(0.1),
            cf.MaxPool2D(2, 1),
        ]
        layers += [cf.AvgPool2D(2), cf.GlobalAvgPool(), cf.Dropout(0.25), cf.Dense(2, 3, bias=False)]
        return cf.Sequential(layers, (1, 4, 4))
    if kind == "attention":
        layers = [cf.Dense(4, 4), cf.GELU(), cf.Reshape(2, 2), cf.Attention(2, 2), cf.LayerNorm(2), cf.Tanh()]
        return cf.Sequential(layers + [cf.Flatten(), cf.BatchNorm1D(4), cf.Sigmoid(), cf.Dense(4, 3)])
    if kind == "features":
        features = cf.Features(2, 8)
        return cf.MLP([features.n_features, 3], features=features)
    return cf.Novelty(4) if kind == "novelty" else (cf.SEFR if kind == "sefr" else cf.LDA)(4, 3)


def fit(model, data, epochs=1, lr=0.01):
    if hasattr(model, "layers"):
        cf.Trainer(model, cf.Adam(lr)).fit(data, epochs=epochs, verbose=False)
    else:
        model.fit(data)
    return model


def trained(kind):
    model = fit(untrained(kind), data_for(kind))
    if kind == "mlp":
        model.layers[1].frozen = True
    if kind == "features":
        model.rate_hz = 62.5
    return model


def made(kind):
    return trained(kind) if kind in MODELS else dataset(kind)


def sample_for(kind):
    row = blobs(1, 16 if kind in ("cnn", "features", "image") else 4, seed=5)[0][0]
    return [row[step::8] for step in range(8)] if kind in ("cnn", "features") else row


def contents(data, batch=5):
    """A dataset's samples and answers, as lists."""
    data.reset()
    rows, answers = [], []
    while pair := data.next_batch(batch):
        rows += [list(row) for row in pair[0]]
        answers += [y if isinstance(y, int) else list(y) for y in pair[1] or ()]
    return rows, answers


def read(path):
    with open(path, "rb") as file:
        return file.read()


def write(path, content):
    with open(path, "wb") as file:
        file.write(content)


def snapshot(thing):
    """All that a model or dataset keeps."""
    thing.save("snapshot.cfit")
    content = read("snapshot.cfit")
    os.remove("snapshot.cfit")
    return content


def outcome(call, *arguments):
    """The error that a call raises, as "Kind: message"; or "ok"."""
    try:
        call(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "ok"


def is_finite(model):
    return all(math.isfinite(x) for values in model.get_weights() for x in values)


def heap_used():
    # A stale pointer on the stack can hold garbage through one collection.
    gc.collect()
    gc.collect()
    return gc.mem_alloc()


def allocated_by(call, *arguments):
    """Every byte that a call allocates, garbage included."""
    gc.collect()
    gc.disable()
    try:
        before = gc.mem_alloc()
        call(*arguments)
        return gc.mem_alloc() - before
    finally:
        gc.enable()


def with_heap_left(size, call, *arguments):
    """Calls with all the heap taken but one block of this size."""
    gc.collect()
    ballast, block = None, gc.mem_free()
    spare = [bytearray(size)]
    while block > 200:
        try:
            ballast = (ballast, bytearray(block))
        except MemoryError:
            block = block * 3 // 4
    spare.clear()
    gc.collect()
    return call(*arguments)


def load_and_use(content):
    """Gives "refused", "loaded", or any error other than the clear ones."""
    write("mutated.cfit", content)
    try:
        thing = cf.load("mutated.cfit")
    except ValueError:
        return "refused"
    except Exception as error:
        return f"load: {type(error).__name__}: {error}"
    if hasattr(thing, "split"):
        uses = [lambda: contents(thing), lambda: contents(thing.split(0.5)[1])]
    else:
        shape = thing.input_shape
        if thing.n_features > 1000 or max(shape) > 1000:
            return "loaded"
        x = [[0.5] * shape[0]] * shape[1] if thing.is_signal else [0.5] * thing.n_features
        uses = [lambda: thing.predict(x), lambda: thing.predict_proba(x), lambda: thing.classify(x)]
        if hasattr(thing, "train"):
            uses += [lambda: thing.learn(x, 0), thing.train]
    for use in uses:
        error = outcome(use)
        if error != "ok" and not error.startswith("ValueError"):
            return error
    return "loaded"


def is_refusal(error):
    return error.split(":")[0] in ("ValueError", "TypeError")


def numbered(data, batch=16):
    """For each row, four times its first value plus its label."""
    data.reset()
    codes = []
    while pair := data.next_batch(batch):
        codes += [4 * int(row[0]) + label for row, label in zip(*pair)]
    return codes

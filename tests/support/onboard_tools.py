"""Adds to `board_kit` what the fault tests need: a specimen of each kind, and ways to disturb it."""

import gc
import math
import os
from array import array

from board_kit import batches, blobs, cf, lists

NAMES = ["température", "振動 \U0001f600", "a,\"b'\\\n\x00"]
MODELS = ("mlp", "regression", "binary", "cnn", "image", "attention", "features", "sefr", "lda", "novelty")
DATASETS = ("floats", "bytes", "shorts", "targets", "signals", "unlabelled", "empty")


def equipped(board, modules=("board_kit", "onboard_tools")):
    """Runs on the computer: makes the names of these modules globals of the board's scenarios."""
    import subprocess

    import mpy_cross

    if board.name != "cpython":
        # As bytecode, which a board with little heap can import. Files outlive a reset.
        for name in () if hasattr(board.link, "has_tools") else ("board_kit", "onboard_tools"):
            source = os.path.join(os.path.dirname(__file__), name + ".py")
            command = [mpy_cross.mpy_cross, "-s", name + ".py", "-o", "-", source]
            board.put(name + ".mpy", subprocess.check_output(command))
        board.link.has_tools = True
        board.link.exec("\n".join(f"from {name} import *" for name in modules))
    return board


def dataset(kind):
    rows, names = blobs(12, NAMES, 16 if kind == "signals" else 4)
    if kind in ("bytes", "shorts"):
        rows = [[(x - 1) * (16 if kind == "bytes" else 2000) for x in row] for row in rows]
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
        return cf.Dataset(*blobs(12, ("no", "yes"), 4))
    if kind == "image":
        return cf.Dataset(*blobs(6, (0, 1, 2), 16), shape=(1, 4, 4))
    return dataset({"regression": "targets", "cnn": "signals", "features": "signals"}.get(kind, "floats"))


def untrained(kind):
    if kind in ("mlp", "regression", "binary"):
        return cf.MLP([4, 3, {"mlp": 3, "regression": 2, "binary": 1}[kind]], seed=1)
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
        layers += [cf.Flatten(), cf.BatchNorm1D(4), cf.Sigmoid(), cf.Dense(4, 3)]
        return cf.Sequential(layers)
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


def specimen(kind):
    return trained(kind) if kind in MODELS else dataset(kind)


def sample_for(kind):
    row = blobs(14, width=16 if kind in ("cnn", "features", "image") else 4)[0][-1]
    return [row[step::8] for step in range(8)] if kind in ("cnn", "features") else row


def contents(data, batch=5):
    """A dataset's samples and answers, as lists."""
    data.reset()
    rows, answers = [], []
    for x, y in batches(data, batch):
        rows += lists(x)
        answers += lists(y) if data.n_targets else y or []
    return rows, answers


def read(path):
    with open(path, "rb") as file:
        return file.read()


def write(path, content):
    # Some file systems wait for the disk when a file is overwritten.
    outcome(os.remove, path)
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
        kinds = [kind for kind in (MemoryError, ValueError) if isinstance(error, kind)] + [type(error)]
        return f"{kinds[0].__name__}: {error}"
    return "ok"


def is_finite(model):
    return all(math.isfinite(x) for values in model.get_weights() for x in values)


def with_heap_left(size, call, *arguments):
    """Calls with all the heap taken but one block of this size."""
    gc.collect()
    spare, ballast, block = [bytearray(size)], None, gc.mem_free()
    while block > 32:
        try:
            ballast = [ballast, bytearray(block)]
        except MemoryError:
            block //= 2
    spare.clear()
    gc.collect()
    try:
        return call(*arguments)
    finally:
        # The collector is conservative, so one stale pointer would keep the whole chain.
        while ballast:
            ballast[1] = None
            ballast = ballast[0]


def at_every_jump(callback, call, *arguments):
    """Makes a call with a scheduled callback run wherever the interpreter would take one, or a Ctrl-C."""
    import micropython

    errors, is_running = [], [True]

    def again(_):
        if is_running:
            if (error := outcome(callback)) != "ok":
                errors.append(error)
            micropython.schedule(again, None)

    micropython.schedule(again, None)
    try:
        result = call(*arguments)
    finally:
        is_running.clear()
    assert not errors, errors[0]
    return result


class Guards:
    """Each call fills gaps in the heap with a pattern, which must be whole at the end of the `with` block."""

    def __enter__(self):
        self.blocks = []
        return self

    def __call__(self, _=None):
        gc.collect()
        self.blocks += [b"\xa5" * size for size in (255, 191, 63, 15) for _ in range(6)]

    def __exit__(self, *_):
        assert all(set(block) == {0xA5} for block in self.blocks), "a write outside a buffer"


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
        if hasattr(thing, "layers"):
            y = [0 if thing.classes else [0.5] * thing.n_outputs] * 2
            uses.append(lambda: cf.Trainer(thing, cf.Adam()).step([x, x], y))
    uses.append(lambda: thing.save("mutated.cfit"))
    for use in uses:
        error = outcome(use)
        if error != "ok" and not error.startswith("ValueError"):
            return error
    return "loaded"


def is_refusal(error):
    return error.split(":")[0] in ("ValueError", "TypeError")


def numbered(data, batch=16):
    """For each row, four times its first value plus its label. A list would need a large block of heap."""
    data.reset()
    codes = (4 * int(row[0]) + label for x, y in batches(data, batch) for row, label in zip(x, y))  # noqa: B905
    return bytes(array("H", codes))

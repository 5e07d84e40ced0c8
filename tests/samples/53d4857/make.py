"""Wrote the files beside it, with `tests/support` and the packages of commit 53d4857 on the PYTHONPATH.

They stand for files that users have saved, so they are never made again.
"""

import json
import math
import os
from pathlib import Path

import chipfit as cf
from chipfit_host.device.board import BoardOptions, open_board
from released_kit import NAMES, Gate, as_given, data_of, description, flat_sample, scores_of, taught_more

FOLDER = Path(__file__).resolve().parent
TABLE, SIGNAL, IMAGE = (4,), (2, 16), (2, 6, 6)
TABLE_NOTES = {"columns": ["°C", "", "=1+1", "a b"], "reading": {"missing": ["-1"]}}


def fitted(model, n_targets=0, classes=NAMES, rows=18):
    data = data_of(model.input_shape, range(rows), n_targets, classes)
    if model.kind == "network":
        cf.Trainer(model, cf.Adam(0.02)).fit(data, epochs=3, verbose=False)
    else:
        model.fit(data)
    return model


def learnt(model):
    """A sample at a time, which leaves the decliner in another state than `fit` does."""
    for x, label in data_of(model.input_shape, range(18)).samples():
        model.learn(as_given(model, x), label)
    model.train()
    return model


def stepped(model):
    cf.Trainer(model, cf.Adam()).step(*data_of(TABLE, range(18)).next_batch(18))
    return model


def having(thing, **values):
    for name, value in values.items():
        setattr(thing, name, value)
    return thing


def behind(features, kind=cf.SEFR):
    return fitted(kind(features.n_features, 3, features=features))


def network(shape, *layers):
    return fitted(cf.Sequential([cf.Standardize(), *layers], shape))


def quantized(model):
    return cf.quantize(model, data_of(model.input_shape, range(9)))


def models():
    yield "sefr", fitted(cf.SEFR(4, 3))
    yield "sefr_learnt", learnt(cf.SEFR(4, 3, classes=NAMES))
    yield "sefr_own_limit", having(fitted(cf.SEFR(4, 3)), decline_limit=2.5)
    yield "sefr_no_limit", having(fitted(cf.SEFR(4, 3)), decline_limit=math.inf)
    yield "sefr_few_samples", fitted(cf.SEFR(4, 3), rows=3)
    given = cf.SEFR(4, 3)
    given.set_model([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0.5, 0.5]], [0, 0.25, -1])
    yield "sefr_given_weights", given
    yield "sefr_of_8a33c83", cf.load(str(FOLDER.parent / "sefr.cfit"))
    yield "lda", having(fitted(cf.LDA(4, 3)), **TABLE_NOTES)
    yield "ridge", having(fitted(cf.Ridge(4, 2), 2), target_columns=["Pa", "Δ"])
    yield "ridge_forgetting", fitted(cf.Ridge(4, forget=0.9375, alpha=0.5), 1)
    yield "novelty", fitted(cf.Novelty(4), rows=60)
    yield "novelty_signal", fitted(cf.Novelty(16, features=cf.Features(*SIGNAL)), rows=45)
    yield "forest", fitted(cf.Forest(4, 3, 5))
    yield "forest_of_amounts", fitted(cf.Forest(4, 2, 5), 2)
    yield "summary", having(behind(cf.Features(*SIGNAL)), hop=3, trigger=1.5, rate_hz=62.5)
    yield "spectrum", behind(cf.Spectrum(*SIGNAL, 4), cf.LDA)
    yield "mfcc", having(behind(cf.MFCC(256, 2000)), trigger_db=15.0, rate_hz=2000.0)
    yield "rocket", behind(cf.MiniRocket(*SIGNAL, 21))
    yield "rocket_one_channel", behind(cf.MiniRocket(1, 16, 21))
    yield "mlp", (mlp := fitted(cf.MLP([4, 5, 3])))
    yield "mlp_stepped", stepped(cf.MLP([4, 5, 3], "tanh", standardize=False))
    yield "mlp_untrained", cf.MLP([4, 3], standardize=False, seed=7)
    yield "mlp_binary", fitted(cf.MLP([4, 3, 1]), classes=["no", "yes"])
    yield "mlp_regression", fitted(cf.MLP([4, 3, 2]), 2)
    yield "mlp_front_end", fitted(cf.MLP([16, 3], features=cf.Features(*SIGNAL)))
    yield "cnn", (cnn := fitted(cf.CNN1D(*SIGNAL, 3, filters=(3,), kernels=(3,), hidden=4)))
    kinds = (cf.Sigmoid, cf.Tanh, cf.GELU, cf.ReLU6, cf.HardSwish)
    layers = [layer for kind in kinds for layer in (cf.Dense(4, 4), kind())]
    yield "activations", network(TABLE, cf.LeakyReLU(0.125), *layers, cf.Softmax(), cf.Dense(4, 3, False))
    yield "dropout", network(TABLE, cf.Dense(4, 6), cf.BatchNorm1D(6), cf.Dropout(0.25), cf.Dense(6, 3))
    layers = [cf.Conv1D(2, 3, 3, 1, "same"), cf.BatchNorm1D(3), cf.ReLU(), cf.MaxPool1D(2)]
    layers += [cf.DepthwiseConv1D(3, 2, multiplier=2), cf.AvgPool1D(3, 2, 1), cf.Flatten(), cf.Dense(24, 3)]
    yield "signal_layers", (signal := network(SIGNAL, *layers))
    block = cf.Residual([cf.DepthwiseConv2D(3, 3, 1, 1), cf.ReLU6(), cf.Conv2D(3, 3, 1)])
    layers = [cf.Conv2D(2, 3, (2, 3), 1, (1, 1)), cf.BatchNorm2D(3), cf.HardSwish(), block]
    layers += [cf.MaxPool2D(2, 1), cf.AvgPool2D(2), cf.GlobalAvgPool(), cf.Dense(3, 3)]
    yield "image_layers", (image := network(IMAGE, *layers))
    layers = [cf.ChannelsFirst(), cf.Conv2D(2, 2, 3), cf.ChannelsLast(), cf.Flatten(), cf.Dense(8, 3)]
    yield "channels_last", fitted(cf.Sequential(layers, (4, 4, 2)))
    layers = [cf.Reshape(2, 2), cf.Attention(2, 2), cf.LayerNorm(2), cf.GlobalAvgPool(), cf.Dense(2, 3)]
    yield "attention", (attention := network(TABLE, cf.Dense(4, 4), *layers))
    shared = cf.Dense(4, 4)
    block = cf.Residual([cf.Residual([shared, cf.Tanh(), shared]), cf.ReLU()], [cf.Dense(4, 4)])
    nested = network(TABLE, cf.Dense(4, 4), block, cf.Dense(4, 3))
    shared.frozen = nested.layers[1].frozen = True
    yield "nested", nested
    yield "own_layer", network(TABLE, Gate(4), cf.Dense(4, 3))
    for name, model in {"dense": mlp, "signal": signal, "image": image, "with_floats": attention}.items():
        yield "int8_" + name, quantized(model)
    yield "backbone", behind(cnn.backbone(), cf.LDA)
    yield "backbone_int8", behind(quantized(signal).backbone())


def datasets():
    rows, labels = [flat_sample(4, number) for number in range(6)], NAMES * 2
    floats = cf.Dataset(rows, labels, groups=["ann", "ann", "ann", "bo", "bo", "cy"])
    yield "data_floats", having(floats, **TABLE_NOTES)
    small = [[int(8 * x) - 20 for x in row] for row in rows]
    yield "data_bytes", cf.Dataset(small, labels, groups=[7, 7, 9] * 2)
    yield "data_shorts", cf.Dataset([[int(640 * x) + 101_000 for x in row] for row in rows], [0, 2, 2] * 2)
    yield "data_targets", having(data_of(TABLE, range(6), 2), target_columns=["Pa", "Δ"])
    yield "data_signals", having(data_of((2, 4), range(6)), hop=2, trigger=1.5, rate_hz=62.5)
    yield "data_sounds", having(data_of((1, 8), range(3)), trigger_db=15.0, rate_hz=8000.0)
    yield "data_images", data_of((2, 2, 2), range(3))
    yield "data_unlabelled", cf.Dataset(rows)
    yield "data_part", floats.subset([1, 2, 5])
    yield "data_empty", cf.Dataset([], [])


def lesson(board, name, shape, kind, features=None):
    """Leaves a backup, a saved model of eight samples, and a ninth that came after it."""

    def typed(number):
        x = flat_sample(math.prod(shape), number)
        readings = [x[step :: shape[1]] for step in range(shape[1])] if shape[1:] else [x]
        return "; ".join(" ".join(map(str, reading)) for reading in readings)

    learning = [f"learn {'abc'[number % 3]} {typed(number)}" for number in range(9)]
    commands = [*learning[:6], "save", "reset", *learning, "undo", "save", learning[8]]
    board.exec(f"cf.teach({kind!r}, path='{name}.cfit', commands={commands}, features={features})")
    for stem in (name, name + ".old1"):
        folder = Path(stem + ".samples")
        folder.mkdir()
        for path in [stem + ".cfit"] + [f"{folder}/{x}" for x in board.eval(f"os.listdir('{folder}')")]:
            Path(path).write_bytes(board.get(path))
    model = cf.load(name + ".cfit")
    return name, {"typed": [typed(number) for number in range(3)], "scores": scores_of(model)}


def lessons():
    with open_board(BoardOptions()) as board:
        board.exec("import os, chipfit as cf")
        board.put("cnn.cfit", (FOLDER / "cnn.cfit").read_bytes())
        for kind in ("lda", "mlp", "forest", "auto"):
            yield lesson(board, kind, TABLE, kind)
        yield lesson(board, "spectrum", SIGNAL, "lda", "cf.Spectrum(2, 16, 4)")
        yield lesson(board, "rocket", SIGNAL, "sefr", "cf.MiniRocket(2, 16, 21)")
        yield lesson(board, "backbone", SIGNAL, "sefr", "cf.load('cnn.cfit').backbone()")


def write(name, content):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
    (FOLDER / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


os.chdir(FOLDER)
expected = {}
for name, thing in [*models(), *datasets()]:
    thing.save(name + ".cfit")
    loaded = cf.load(name + ".cfit", layers=[Gate])
    expected[name] = {"description": description(loaded)}
    if not name.startswith("data"):
        expected[name]["taught_more"] = scores_of(taught_more(loaded))
write("expected.json", expected)
os.mkdir("console")
os.chdir("console")
write("lessons.json", dict(lessons()))

"""Models are trained on a virtual board. onnxruntime, and an import of the export, must give its scores."""

from importlib.util import find_spec

import numpy as np
import onnx
import pytest

import chipfit as cf
import command_kit
from chipfit import TABLE
from chipfit.runtime.checks import SettingError
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.exporting import read_as_onnx
from exchange.graphs import run, samples

# Beyond 100, float32 has too few digits for a fixed bound.
TOLERANCE = {"atol": 1e-4, "rtol": 1e-6}
TRAIN = "\ncf.Trainer(model, cf.Adam(0.01), {}).fit(data, epochs=3, verbose=False)"
CLASSIFY, MSE = TRAIN.format(None), TRAIN.format("'mse'")
LABELS = "labels=['abc'[row % 3] for row in range(len(rows))]"
TWO_LABELS = "labels=[row % 3 // 2 for row in range(len(rows))]"
TARGETS = "targets=[[100 + 5 * (row % 3), -row / 9] for row in range(len(rows))]"


def network(shape, layers, training=CLASSIFY):
    return shape, LABELS, f"model = cf.Sequential([{layers}], {shape})" + training


def one_pass(shape, model, options=""):
    return shape, LABELS, f"model = cf.{model}\nmodel.fit(data{options})"


# These scale their input first, so they must also hold on a large offset.
SCALED = {
    "mlp": ((5,), LABELS, "model = cf.MLP([5, 8, 3])" + CLASSIFY),
    "binary": ((5,), TWO_LABELS, "model = cf.MLP([5, 4, 1])" + CLASSIFY),
    "regression": ((5,), TARGETS, "model = cf.MLP([5, 8, 2], 'tanh')" + CLASSIFY),
    "cnn": ((2, 20), LABELS, "model = cf.CNN1D(2, 20, 3, (4, 3), (5, 3), hidden=8)" + CLASSIFY),
    "batch norm first": network((5,), "cf.BatchNorm1D(5, momentum=1), cf.Dense(5, 3)"),
    "scaling, then batch norm": network((5,), "cf.Standardize(), cf.BatchNorm1D(5), cf.Dense(5, 3)"),
    "sefr": one_pass((5,), "SEFR(5, 3)", ", refine=False"),
    "refined sefr": one_pass((5,), "SEFR(5, 3)"),
    "lda": one_pass((5,), "LDA(5, 3)"),
    "ridge": ((5,), TARGETS, "model = cf.Ridge(5, 2)\nmodel.fit(data)"),
    "features, mlp": ((2, 32), LABELS, "model = cf.MLP([18, 8, 3], features=cf.Features(2, 32))" + CLASSIFY),
    "padded features, sefr": one_pass((3, 119), "SEFR(33, 3, features=cf.Features(3, 119))"),
    "one channel's features, lda": one_pass((1, 9), "LDA(8, 3, features=cf.Features(1, 9))"),
    "spectrum, sefr": one_pass((2, 100), "SEFR(64, 3, features=cf.Spectrum(2, 100))"),
    "mfcc": one_pass((1, 1000), "SEFR(cf.MFCC(1000, 8000).n_features, 3, features=cf.MFCC(1000, 8000))"),
    "rocket, sefr": one_pass((1, 40), "SEFR(21, 3, features=cf.MiniRocket(1, 40, 21))"),
    "shortest features": one_pass((2, 2), "SEFR(10, 3, features=cf.Features(2, 2))", ", refine=False"),
}  # fmt: skip
OTHERS = {
    "given sefr": ((2,), LABELS, "model = cf.SEFR(2, 3)\nmodel.set_model([1, 2, 3, 4, 5, 6], [7, 8, 9])"),
    "activations": network(
        (5,),
        "cf.Dense(5, 6, False), cf.GELU(), cf.Dropout(0.2), cf.Dense(6, 6), cf.LeakyReLU(0.2), "
        "cf.LayerNorm(6, 0.01), cf.Tanh(), cf.Softmax(), cf.Dense(6, 6), cf.Sigmoid(), cf.Dense(6, 3)",
    ),
    "ends in softmax": network((5,), "cf.Dense(5, 3), cf.Softmax()", MSE),
    "ends in sigmoid": network((5,), "cf.Dense(5, 3), cf.Sigmoid()", MSE),
    "signal": network(
        (2, 21),
        "cf.Conv1D(2, 4, 3, 2, 1), cf.BatchNorm1D(4, 0.1), cf.AvgPool1D(3, 2), cf.Conv1D(4, 3, 1), "
        "cf.MaxPool1D(2, 1), cf.GlobalAvgPool()",
    ),
    "image": network(
        (2, 9, 8),
        "cf.Standardize(), cf.Conv2D(2, 3, (3, 2), (1, 2), (1, 0)), cf.BatchNorm2D(3), cf.ReLU(), "
        "cf.MaxPool2D((2, 1)), cf.AvgPool2D(2, 1), cf.Flatten(), cf.Dense(27, 3)",
    ),
    "flat image": network((36,), "cf.Reshape(1, 6, 6), cf.Conv2D(1, 3, 3, 1, 2), cf.GlobalAvgPool()"),
    "mobile": network(
        (5, 6, 2),
        "cf.ChannelsFirst(), cf.Conv2D(2, 3, 2, 2, 'same'), cf.ReLU6(), cf.Residual(["
        "cf.DepthwiseConv2D(3, 3, 1, 'same', 2), cf.BatchNorm2D(6), cf.Residual([cf.HardSwish()])], "
        "[cf.Conv2D(3, 6, 1)]), cf.MaxPool2D(2, 2, 'same'), cf.ChannelsLast(), cf.Flatten(), cf.Dense(24, 3)",
    ),
    "causal": network(
        (2, 7), "cf.DepthwiseConv1D(2, 3, 1, (2, 0)), cf.AvgPool1D(3, 2, 1), cf.Flatten(), cf.Dense(8, 3)"
    ),
    "backbone": one_pass(
        (2, 9), "LDA(6, 3, features=cf.CNN1D(2, 9, 4, hidden=6, standardize=False).backbone())"
    ),
    "rocket": one_pass((1, 40), "LDA(21, 3, features=cf.MiniRocket(1, 40, 21))"),
    "spectrum": one_pass((2, 32), "LDA(8, 3, features=cf.Spectrum(2, 32, 4))"),
    "ends in channels": network((2, 4), "cf.Conv1D(2, 3, 4)", ""),
    "attention": network(
        (4,),
        "cf.Dense(4, 32), cf.ReLU(), cf.Reshape(4, 8), cf.Attention(8, 2), cf.GlobalAvgPool(), "
        "cf.Dense(8, 3)",
    ),
    "tokens": network(
        (5, 4),
        "cf.Dense(4, 6), cf.BatchNorm1D(5), cf.Attention(6, 3), cf.Attention(6, 1), cf.LayerNorm(6), "
        "cf.Dense(6, 3, False), cf.Standardize(), cf.GlobalAvgPool()",
    ),
    "gru": ((2, 30), LABELS, "model = cf.GRUNetwork(2, 30, 3, 5)" + CLASSIFY),
    "cells": network(
        (6, 2),
        "cf.Concat([cf.LSTM(2, 3, True), cf.GRU(2, 3, True, True)]), cf.RNN(6, 4, True, activation='relu'), "
        "cf.Slice(1, 5, 0), cf.LSTM(4, 3, reverse=True)",
    ),
    "square cell": network((3, 3), "cf.GRU(3, 3, True), cf.GRU(3, 3)"),
    "recurrent backbone": one_pass(
        (2, 5), "LDA(4, 3, features=cf.Sequential([cf.LSTM(2, 4), cf.Dense(4, 2)], (2, 5)).backbone())"
    ),
    "branches": network(
        (2, 9),
        "cf.Concat([[cf.Conv1D(2, 3, 3, 1, 'same', 2), cf.SiLU()], [], cf.ELU(0.5)]), "
        "cf.Multiply([[], [cf.GlobalAvgPool(), cf.Dense(7, 7), cf.Sigmoid()], cf.Tanh()]), "
        "cf.DepthwiseConv1D(7, 2, dilation=3), cf.Slice(2, 5), cf.GlobalAvgPool()",
    ),
    "tokens as channels": network((3, 4), "cf.Attention(4, 2), cf.Reshape(3, 4), cf.GlobalAvgPool()"),
}  # fmt: skip


@pytest.mark.parametrize(
    ("name", "offset"), [(name, 0) for name in SCALED | OTHERS] + [(name, 101325) for name in SCALED]
)
def test_an_export_and_its_import_give_the_boards_scores(board, imported, name, offset):
    shape, answers, source = (SCALED | OTHERS)[name]
    x = (samples(72, *shape).T * (1 + np.arange(72) % 3) + offset).T.astype(np.float32)
    board.put(x[:60])
    path = board.make(f"data = cf.Dataset(x, {answers}, shape={shape})\n{source}")
    model, file = read_as_onnx(path)
    onnx.checker.check_model(file, full_check=True)
    scores = board.answers(path, x[60:])
    assert np.ptp(scores, axis=0).min() > 0.01
    np.testing.assert_allclose(run(file, x[60:])[0], scores, **TOLERANCE)

    again, path = imported(file)
    np.testing.assert_allclose(board.answers(path, x[60:]), scores, **TOLERANCE)
    for fact in ("classes", "output_activation", "input_shape", "is_signal"):
        assert getattr(again, fact) == getattr(model, fact)


@pytest.mark.parametrize("ending", ["", "\nmodel = cf.quantize(model, data)"], ids=["float", "int8"])
def test_far_inputs_get_the_boards_scores(board, imported, ending):
    x = samples(72, 5).astype(np.float32)
    x[0, 0], x[60:, 0] = 5000, np.logspace(0, 4, 12) * np.resize([1, -1], 12)
    board.put(x[:60])
    path = board.make(f"data = cf.Dataset(x, {LABELS}, shape=5)\nmodel = cf.MLP([5, 8, 3]){CLASSIFY}{ending}")
    file, scores = read_as_onnx(path)[1], board.answers(path, x[60:])
    # In int8, the two round differently by a step or so.
    tolerance = {"atol": 0.02 * np.ptp(scores)} if ending else TOLERANCE
    np.testing.assert_allclose(run(file, x[60:])[0], scores, **tolerance)
    np.testing.assert_allclose(board.answers(imported(file)[1], x[60:]), scores, **tolerance)


def test_every_layer_is_among_those_exported():
    names = " ".join(line.partition(":")[0] for line in TABLE.split("\n") if ": layers." in line)
    sources = " ".join(source for _, _, source in OTHERS.values())
    present = [
        name for name in names.split() if find_spec("chipfit." + cf.home_of(name)) and hasattr(cf, name)
    ]
    assert {name for name in present if f"cf.{name}(" not in sources} == {"Layer", "Parameter"}


def test_a_still_channel_has_the_boards_features(board):
    x = samples(30, 2, 16)
    x[::2, 1] = 9.81
    board.put(x)
    path = board.make(
        f"model = cf.SEFR(16, 3, features=cf.Features(2, 16))\n"
        f"model.fit(cf.Dataset(x, {LABELS}, shape=(2, 16)), refine=False)"
    )
    np.testing.assert_allclose(run(read_as_onnx(path)[1], x)[0], board.answers(path, x), **TOLERANCE)


def test_names_and_window_settings_go_both_ways(imported, tmp_path):
    notes = {"classes": ["größe", "a,b", "7"], "columns": ["x", "y"], "hop": 3, "trigger": 1.5, "rate_hz": 50}
    model = cf.CNN1D(2, 8, 3, standardize=False)
    for name, value in notes.items():
        setattr(model, name, value)
    model.save(tmp_path / "model.cfit")
    again, _ = imported(read_as_onnx(tmp_path / "model.cfit")[1])
    assert {name: getattr(again, name) for name in notes} == notes


@pytest.mark.parametrize(("operator", "named"), [("Log", "Sub node"), ("Softmax", "MatMul node")])
def test_an_edited_export_is_not_taken_for_features_or_attention(refusal, tmp_path, operator, named):
    layers = [cf.Reshape(2, 4), cf.Attention(4, 2)]
    cf.Sequential(layers, features=cf.Features(1, 16)).save(tmp_path / "model.cfit")
    _, file = read_as_onnx(tmp_path / "model.cfit")
    edited = next(node for node in file.graph.node if node.op_type == operator)
    edited.op_type = "Tanh"
    edited.ClearField("attribute")
    assert named in refusal(file)


class Doubled(cf.Layer):
    def forward(self, tape, x):
        return tape.add(x, x)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: cf.Sequential([cf.Dense(2, 2), Doubled()]), "it has a layer of your own, Doubled,"),
        (lambda: cf.Novelty(3), "it is a Novelty,"),
        (lambda: cf.Dataset([[1, 2]]), "it is a Dataset,"),
        (lambda: cf.MLP([2, 2]), "this model's input scaling is not set"),
        (lambda: cf.SEFR(2, 2), "this model has no weights yet"),
    ],
)
def test_what_has_no_onnx_form_is_refused_by_name(tmp_path, make, cause):
    make().save(tmp_path / "model.cfit")
    with pytest.raises(ChipfitError, match=f"^Cannot export .*model.cfit: {cause}"):
        read_as_onnx(tmp_path / "model.cfit")


def test_a_layer_of_ones_own_is_told_by_the_errors_type_and_not_by_a_text(tmp_path):
    cf.Sequential([cf.Dense(2, 2), Doubled()]).save(tmp_path / "own.cfit")
    with pytest.raises(SettingError, match=r"^cannot load") as raised:
        cf.load(str(tmp_path / "own.cfit"))
    assert (raised.value.setting, raised.value.lacking) == ("layers", "Doubled")
    message = command_kit.refusal("export", tmp_path / "own.cfit", tmp_path / "own.mpy")
    assert "a layer of your own, Doubled," in message

    model = cf.Sequential([cf.Dense(2, 2)])
    model.output_activation = "load(layers=), got 'Doubled'"
    model.save(tmp_path / "odd.cfit")
    with pytest.raises(ChipfitError, match="squash: expected a known one"):
        read_as_onnx(tmp_path / "odd.cfit")

"""Gesture models whose input is flat or shaped as a picture, and grey images in each of their shapes."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import chipfit as cf
from chipfit_host.build.standalone import standalone_module
from chipfit_host.targets import unix_target
from command_kit import attempt, facts, output
from exchange.graphs import samples
from exchange.lite import Lite, LiteRT

GESTURES = {
    "flat": lambda: Lite(48).dense(5, activation="RELU").dense(3),
    "flat column": lambda: Lite(48, 1, 1).conv(2, (3, 1)).dense(3),
    "picture": lambda: Lite(16, 3, 1).conv(4, (4, 3), activation="RELU").pool("MAX", 3, 3).dense(3),
    "one row": lambda: Lite(1, 16, 3).conv(4, (1, 3)).dense(3),
    "one column": lambda: Lite(16, 1, 3).conv(4, (3, 1)).dense(3),
    "plane first": lambda: Lite(1, 16, 3).reshape(16, 3, 1).conv(4, 3).dense(3),
}
RECORDINGS = samples(4, 16, 3)
FILL = "def filled(window, rows):\n for row in rows: window.push(row)\n return window"


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("columns", [None, ["ax", "ay", "az"]], ids=["as it is", "named"])
@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("form", GESTURES)
def test_a_gesture_model_takes_a_window_rows_and_flat_readings(board, imported, form, int8, columns):
    file = GESTURES[form]().file(int8)
    reference, (model, path) = LiteRT(file), imported(file, columns=columns)
    expected, tolerance = list(map(reference, RECORDINGS)), 1.01 * reference.output["quantization"][0] or 1e-4
    np.testing.assert_allclose(board.flat_answers(path, RECORDINGS), expected, atol=tolerance)
    board.link.exec(f"{FILL}\nrecordings = {RECORDINGS.tolist()}")
    forms = ["model.scores(rows)", "model.scores(filled(cf.Window(3, 16), rows))"]
    assert model.is_signal == bool(columns or "flat" not in form)
    if model.is_signal:
        board.link.put("wand.mpy", standalone_module(cf.load(str(path)), unix_target().name))
        board.link.exec("import sys\nsys.modules.pop('wand', None)\nimport wand")
        forms += [f"{x}.scores(filled({x}.window(), rows))" for x in ("model", "wand")]
    for scores in forms:
        found = board.link.eval(f"[list({scores}) for rows in recordings]")
        np.testing.assert_allclose(found, expected, atol=tolerance)


def write_recordings(recordings):
    rows = ("".join(",".join(map(str, row)) + "\n" for row in recording) for recording in recordings)
    Path("made.csv").write_text("ax,ay,az\n" + "\n".join(rows))


@pytest.mark.parametrize("form", ["flat", "picture"])
def test_predict_takes_recordings(form):
    Path("net.tflite").write_bytes(file := GESTURES[form]().file())
    output("import", "net.tflite", "--regression")
    write_recordings(RECORDINGS)
    found = facts("predict", "net.cfit", "made.csv")["predictions"]
    np.testing.assert_allclose(found, list(map(LiteRT(file), RECORDINGS)), atol=1e-4)


def test_a_flat_model_takes_recordings_after_it_has_trained_on_some():
    Path("net.tflite").write_bytes(GESTURES["flat"]().dense(2).file())
    output("import", "net.tflite", "--classes", "down,up")
    for name, offset in ("down", -2), ("up", 2):
        write_recordings(samples(12, 16, 3) + offset)
        Path(name).mkdir()
        Path("made.csv").rename(f"{name}/made.csv")
    output("train", "down", "up", "--from", "net.cfit", "--out", "new.cfit", "--epochs", "200")
    assert facts("predict", "new.cfit", "up/made.csv")["predictions"] == ["up"] * 12


def test_recordings_of_another_size_are_not_guessed_to_fit_a_flat_model():
    Path("net.tflite").write_bytes(GESTURES["flat"]().file())
    output("import", "net.tflite")
    write_recordings(RECORDINGS[:, :12])
    assert (
        "3 columns of features, but the model takes 48" in attempt("predict", "net.cfit", "made.csv").status
    )


def test_a_spectrogram_stays_a_picture(imported):
    assert imported(Lite(49, 10, 1).conv(2, 3).mean().file())[0].input_shape == (49, 10, 1)


GREYS = {
    "reshaped": lambda: Lite(1, 10, 12).reshape(10, 12, 1).conv(4, 3).dense(3),
    "transposed": lambda: Lite(1, 10, 12).transpose(2, 3, 1).conv(4, 3).dense(3),
    "dense": lambda: Lite(1, 10, 12).dense(3),
    "no plane": lambda: Lite(10, 12).reshape(10, 12, 1).conv(4, 3).dense(3),
    "no plane, dense": lambda: Lite(10, 12).dense(3),
    "no plane, row by row": lambda: Lite(10, 12).reshape(1, 10, 12).conv(4, (1, 3)).dense(3),
}


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("form", GREYS)
def test_a_grey_model_takes_images_and_frames(form, int8):
    Path("net.tflite").write_bytes(file := GREYS[form]().file(int8))
    pixels, reference = np.random.default_rng(0).integers(0, 256, (10, 12), np.uint8), LiteRT(file)
    Image.fromarray(pixels).save("grey.png")
    output("import", "net.tflite", "--regression", "--pixels=-1,1")
    expected, tolerance = reference(pixels / 127.5 - 1), 1.01 * reference.output["quantization"][0] or 1e-4
    np.testing.assert_allclose(
        facts("predict", "net.cfit", "grey.png")["predictions"][0], expected, atol=tolerance
    )
    model = cf.load("net.cfit")
    np.testing.assert_allclose(model.scores(model.frame(12, 10, "grey")(pixels)), expected, atol=tolerance)

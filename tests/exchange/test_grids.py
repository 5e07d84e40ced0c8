"""Networks that classify the cells of a grid, and the objects that those cells make."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import chipfit as cf
from chipfit_host.build.standalone import standalone_module
from chipfit_host.exchange.exporting import to_onnx
from chipfit_host.targets import unix_target
from command_kit import facts, output
from exchange.graphs import Net, run, samples
from exchange.lite import Lite, LiteRT

NAMES = ["background", "cup", "key"]


def spotting(side, classes=3, white=1):
    """Scores for cells of 2 x 2 pixels: red ones are of class 1, green ones of class 2, dark ones neither."""
    weights = np.zeros((classes, 1, 1, 3))
    weights[1:, 0, 0] = 20 * np.eye(3)[: classes - 1]
    net = Lite(side, side, 3).then("MUL", [1 / white]).pool("AVERAGE", 2, 2)
    return net.windowed("CONV_2D", (weights, [8.0] + [0.0] * (classes - 1)), classes, 1, 1, "SAME")


def objects_in(cells):
    found = []
    for label in range(1, cells.shape[2]):
        regions, count = ndimage.label(cells.argmax(2) == label, np.ones((3, 3)))
        for region in range(1, count + 1):
            weights = cells[..., label] * (regions == region)
            y, x = (np.array(ndimage.center_of_mass(weights)) + 0.5) / cells.shape[:2]
            found.append((NAMES[label], x, y, weights.max()))
    return sorted(found, key=lambda found: -found[3])


def assert_same(found, expected):
    assert [x[0] for x in found] == [x[0] for x in expected]
    np.testing.assert_allclose([x[1:] for x in found], [x[1:] for x in expected], atol=1e-4)


@pytest.mark.parametrize("where", ["model", "module"])
def test_cells_that_touch_are_one_object(board, imported, where):
    file, x = Lite(14, 18, 3).conv(3, 3, 2).softmax().file(), samples(4, 14, 18, 3)
    _, path = imported(file, classes=NAMES)
    found = board.flat_answers(path, x, "predict_proba")
    if where == "module":
        board.link.put("cells.mpy", standalone_module(cf.load(str(path)), unix_target().name))
        board.link.exec("import cells as model")
        found = board.link.eval("[list(model.predict_proba(x)) for x in rows]")
    for at, sample in enumerate(x):
        cells = LiteRT(file)(sample)
        expected = objects_in(cells.reshape(7, 9, 3))
        assert len(expected) > 2
        np.testing.assert_allclose(found[at], cells, atol=1e-5)
        assert_same(board.link.eval(f"model.detect(rows[{at}])"), expected)
        assert_same(board.link.eval(f"model.detect(rows[{at}], {expected[1][3] - 1e-5})")[:2], expected[:2])
        assert board.link.eval(f"model.detect(rows[{at}], {(expected[0][3] + 1) / 2})") == []
        assert board.link.eval(f"model.classify(rows[{at}])") == expected[0][0]


def test_an_int8_grid_gives_literts_probabilities(board, imported):
    file, x = (
        Lite(8, 8, 3).conv(4, 3, 2, activation="RELU").conv(3, 1).softmax().file(True),
        samples(3, 8, 8, 3),
    )
    model, path = imported(file, classes=NAMES[1:])
    assert (model.classes, model.grid) == (NAMES, (4, 4, 3))
    np.testing.assert_allclose(board.flat_answers(path, x), list(map(LiteRT(file), x)), atol=0.01)


@pytest.mark.parametrize("ending", ["Softmax", "logits"])
def test_planes_of_classes_become_cells_and_survive_an_export(board, imported, ending):
    net, x = Net("batch", 3, 4, 5), samples(2, 3, 4, 5)
    logits = run(net.then("Conv", net.weights(3, 3, 1, 1)).file(), x)[0].transpose(0, 2, 3, 1)
    cells = (np.exp(logits) / np.exp(logits).sum(3, keepdims=True)).reshape(2, -1)
    model, path = imported(
        (net.then("Softmax", axis=1) if ending == "Softmax" else net).file(), classes=NAMES
    )
    np.testing.assert_allclose(board.flat_answers(path, x), cells, atol=1e-5)
    np.testing.assert_allclose(run(exported := to_onnx(model), x)[0], cells, atol=1e-5)
    again, path = imported(exported)
    assert (again.grid, again.classes) == ((4, 5, 3), NAMES)
    np.testing.assert_allclose(board.flat_answers(path, x), cells, atol=1e-5)


def test_a_map_of_other_values_is_no_classifier(imported):
    model, _ = imported(Lite(6, 6, 1).conv(1, 3).then("LOGISTIC").file())
    assert (model.classes, model.n_outputs) == (None, 36)


def test_names_for_every_output_are_refused(refusal):
    assert "needs 3 different names" in refusal(spotting(4).softmax().file(), classes=list("abcdefghijkl"))


def test_predict_lists_and_marks_the_objects_in_the_middle_of_each_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.tflite").write_bytes(spotting(16).softmax().file())
    pixels = np.zeros((32, 48, 3), np.uint8)
    Image.fromarray(pixels).save("bare.png")
    pixels[4:12, 12:20, 0], pixels[24:28, 32:36, 1], pixels[:, :8, 1] = 255, 200, 255
    Image.fromarray(pixels).save("both.png")
    assert "8 by 8 cells" in output("import", "net.tflite", "--classes", "cup,=key", "--pixels", "0,1")
    command = "predict", "net.cfit", "bare.png", "both.png"
    assert [
        row[:1] + row[2:5] for row in csv.reader(io.StringIO(output(*command, "--plot", "found.svg")))
    ] == [
        ["file", "object", "x", "y"],
        ["bare.png", "", "", ""],
        ["both.png", "cup", "0.250", "0.250"],
        ["both.png", "'=key", "0.812", "0.812"],
    ]
    assert "cup 100%" in Path("found.svg").read_text()
    for _ in range(2):
        assert list(map(len, facts(*command, "--out", "found.csv")["objects"])) == [0, 2]

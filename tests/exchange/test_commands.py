import json
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import chipfit as cf
from chipfit_host.cli import main
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.exchange.pixels import take_bytes
from command_kit import DATA, facts, output, refusal
from exchange.graphs import Net, run, samples

IRIS = Path(cf.__file__).parents[1] / "examples" / "iris.csv"
CLASSES = ["virginica", "setosa", "versicolor"]


def test_a_trained_model_predicts_alike_in_onnxruntime(chipfit, tmp_path):
    chipfit("train", IRIS, "--out", "iris.cfit")
    assert "input (batch, 4) to scores (batch, 3)" in chipfit("export", "iris.cfit", "iris.onnx").stdout
    file = onnx.load(tmp_path / "iris.onnx")
    classes = json.loads({entry.key: entry.value for entry in file.metadata_props}["classes"])
    scores = run(file, np.loadtxt(IRIS, np.float32, delimiter=",", skiprows=1, usecols=range(4)))[0]
    predicted = json.loads(chipfit("predict", "iris.cfit", IRIS, "--json").stdout)["predictions"]
    assert [classes[best] for best in scores.argmax(1)] == predicted


def test_an_imported_model_trains_on(chipfit, tmp_path):
    net = Net(1, 4).then("Sub", [5.8, 3.1, 3.8, 1.2]).linear(4, 16).then("Relu").linear(16, 3).then("Softmax")
    onnx.save(net.file(), tmp_path / "net.onnx")
    assert "Name them with --classes" in chipfit("import", "net.onnx", "net.cfit").stdout
    found = json.loads(
        chipfit("import", "net.onnx", "net.cfit", "--classes", ", ".join(CLASSES), "--json").stdout
    )
    assert found["layers"] == ["Standardize", "Dense", "ReLU", "Dense"]
    assert json.loads(chipfit("evaluate", "net.cfit", IRIS, "--json").stdout)["accuracy"] < 0.7
    trained = json.loads(chipfit("train", IRIS, "--from", "net.cfit", "--json").stdout)
    assert trained["classes"] == CLASSES
    assert trained["accuracy"] >= 0.9


@pytest.fixture
def fails(monkeypatch, tmp_path):
    """The message of a command, which must leave the folder as it was."""
    monkeypatch.chdir(tmp_path)
    cf.MLP([4, 3], standardize=False).save("net.cfit")
    onnx.save(Net(1, 4).linear(4, 3).file(), "net.onnx")
    for name in ("cfit", "onnx"):
        Path(f"cut.{name}").write_bytes(Path(f"net.{name}").read_bytes()[:60])
    Path("empty").touch()
    for name in ("table.csv", "table.mpy", "table.tflite"):
        Path(name).write_text("a,b,c,d,label\n1,2,3,4,0\n2,3,4,5,1\n")

    def fails(command):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        monkeypatch.setattr(sys, "argv", ["chipfit", *command.split()])
        with pytest.raises(SystemExit) as caught:
            main()
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        return caught.value.code

    return fails


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export cut.cfit new.onnx", "Cannot export cut.cfit: it is damaged or cut short"),
        ("export net.onnx new.onnx", "Cannot export net.onnx: it is not a .cfit file."),
        ("export net.cfit net.cfit", "net.cfit is an input of this command"),
        (
            "import cut.onnx net.cfit",
            "Cannot import cut.onnx: it is not an ONNX or .tflite file, or is cut short.",
        ),
        ("import net.cfit new.cfit", "Cannot import net.cfit: it is not an ONNX or .tflite file"),
        ("import empty net.cfit", "Cannot import empty: it is not an ONNX or .tflite file"),
        ("import net.onnx gone/net.cfit", "Cannot write gone/net.cfit: there is no folder gone."),
        ("import net.onnx net.cfit --classes a,b,c --regression", "A regression has no classes"),
        ("import net.onnx net.cfit --pixels 255", "--pixels takes the values of black and of white"),
        ("import table.tflite net.cfit", "Cannot import table.tflite: it is not a .tflite file."),
        ("import net.onnx table.csv", "table.csv is not a model, and would be lost."),
        (
            "export net.cfit table.csv",
            "table.csv is not an ONNX model that chipfit wrote",
        ),
        ("export net.cfit table.mpy", "table.mpy is not a module that chipfit wrote, and would be lost."),
        ("export net.cfit my-net.mpy", "A board could not import my-net.mpy."),
        ("export net.cfit net.onnx", "net.onnx is not an ONNX model that chipfit wrote"),
        ("export net.cfit chipfit.mpy", "On a board, chipfit is chipfit itself"),
        ("export net.cfit network.mpy", "On a board, network is one of MicroPython's own modules"),
        ("export net.cfit utime.mpy", "On a board, utime is one of MicroPython's own modules"),
        ("export net.cfit neopixel.mpy --force", "On a board, neopixel is one of MicroPython's own modules"),
        ("export net.cfit new.onnx --board virtual", "--board goes with a module"),
        ("quantize net.cfit table.csv --out net.onnx", "net.onnx is not a model, and would be lost."),
    ],
)
def test_a_mistake_gets_one_message(fails, command, message):
    assert fails(command).startswith(f"Error: {message}")


@pytest.mark.parametrize("command", ["export net.cfit new.onnx", "import net.onnx new.cfit"])
def test_without_the_extra_it_says_how_to_install_it(fails, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert fails(command).endswith("pip install 'chipfit[onnx]'")


def test_a_tflite_file_is_imported_without_onnx_and_exported_as_a_module(tmp_path, monkeypatch):
    lite = pytest.importorskip("exchange.lite")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "onnx", None)
    file, x = lite.Lite(6, 6, 3).conv(4, 3, 2, activation="RELU").dense(2).file(int8=True), samples(108)
    Path("net.tflite").write_bytes(file)
    found = facts("import", "net.tflite", "net.cfit", "--classes", "cat,dog", "--pixels", "-1,1")
    assert (found["int8"], found["input_shape"], found["pixels"]) == (True, [6, 6, 3], [-1, 1])
    assert "import pets" in output("export", "net.cfit", "pets.mpy", "--board", "virtual")
    with open_board(BoardOptions()) as link:
        link.put("pets.mpy", Path("pets.mpy").read_bytes())
        link.exec("import pets")
        assert link.eval("pets.classes") == ["cat", "dog"]
        scores = link.eval(f"list(pets.scores({x.tolist()}))")
    np.testing.assert_allclose(scores, lite.LiteRT(file)(x), rtol=1e-6)


def test_quantize_scores_both_forms_on_what_was_held_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digits = DATA / "digits.csv"
    trained = facts("train", digits, "--model", "mlp", "--hidden", "64", "--epochs", "10", "--out", "a.cfit")
    found = facts("quantize", "a.cfit", digits, "--out", "b.cfit")
    assert found["held_out"] and 350 < found["samples"] < 365
    assert found["accuracy_before"] == pytest.approx(trained["accuracy"], abs=0.005)
    assert found["accuracy_after"] == pytest.approx(found["accuracy_before"], abs=0.01)
    assert found["bytes_after"] == Path("b.cfit").stat().st_size
    assert found["weight_bytes_after"] < 0.3 * found["weight_bytes_before"]
    assert facts("evaluate", "b.cfit", digits, "--inference-only")["accuracy"] > 0.95
    assert "is int8 already" in refusal("quantize", "b.cfit", digits, "--out", "c.cfit")

    cf.load("a.cfit").save("a.cfit")
    assert "may have learnt these samples" in output("quantize", "a.cfit", digits, "--out", "b.cfit")


@pytest.mark.parametrize("int8", [False, True])
def test_a_network_is_changed_to_take_bytes(imported, int8):
    lite = pytest.importorskip("exchange.lite")
    file, pixels = lite.Lite(4, 4, 3).conv(2, 3).dense(2).file(int8), np.arange(48) * 5
    model, _ = imported(file)
    model.reading = {"pixels": [-1, 1]}
    take_bytes(model)
    assert model.reading == {"pixels": [0, 255]}
    np.testing.assert_allclose(
        model.scores(pixels.tolist()), lite.LiteRT(file)(pixels / 127.5 - 1), atol=1e-5
    )

"""An output replaces only a file of its own kind that chipfit wrote."""

import io
import shutil
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from chipfit_host.build.bytecode import mpy_cross
from chipfit_host.cli.module_names import check_module_name
from chipfit_host.device.link.link import Link
from chipfit_host.errors import ChipfitError
from command_kit import DATA, IRIS, output, read_csv, refusal
from exchange.graphs import Net

pytestmark = pytest.mark.usefixtures("in_own_folder")

SAMPLES = DATA.parent / "samples"
MODEL, DATASET = SAMPLES / "sefr.cfit", SAMPLES / "floats.cfit"


def drawn(form, inches=(6.4, 4.8)):
    file = io.BytesIO()
    Figure(inches).savefig(file, format=form, dpi=130)
    return file.getvalue()


OTHERS = {
    **{f"own {form}": drawn(form) for form in ("png", "svg", "pdf")},
    "driver": mpy_cross('NAME = "chipfit\'s standalone module"', "driver.py"),
    "network from elsewhere": Net(1, 4).linear(4, 3).file().SerializeToString(),
    "predictions saved from a spreadsheet": "\ufeffline,prediction\r\n2,corrected\r\n".encode(),
    "table": IRIS.read_bytes(),
    "table of production lines": "\ufeffline,speed,label\n1,2.5,ok\n".encode(),
    "photograph": b"\x89PNG\r\n\x1a\n" + bytes(40),
    "model": MODEL.read_bytes(),
    "dataset": DATASET.read_bytes(),
}


@pytest.fixture
def commands(board_port):
    """What each writes, its file's name, and the arguments before that."""
    on_board = "--port", board_port
    output("train", IRIS, "--model", "lda", "--out", "lda.cfit", *on_board)
    return [
        ("model", "a.cfit", ["train", IRIS, "--model", "lda", *on_board, "--out"]),
        ("dataset", "b.cfit", ["inspect", IRIS, "--out"]),
        ("predictions", "c.csv", ["predict", "lda.cfit", IRIS, *on_board, "--out"]),
        ("plot", "d.png", ["evaluate", "lda.cfit", IRIS, *on_board, "--plot"]),
        ("module", "lda.mpy", ["export", "lda.cfit"]),
        ("onnx", "e.onnx", ["export", "lda.cfit"]),
        ("model", "f.cfit", ["import", "e.onnx"]),
    ]


def test_files_on_the_computer(commands):
    for kind, name, arguments in commands:
        path = Path(name)
        for other in OTHERS.keys() - {kind}:
            path.write_bytes(OTHERS[other])
            assert "--force" in refusal(*arguments, name), (kind, other)
            assert path.read_bytes() == OTHERS[other]
        output(*arguments, name, "--force")
        assert path.read_bytes() not in OTHERS.values()
        output(*arguments, name)


@pytest.mark.parametrize("form", ["png", "svg", "pdf"])
def test_a_plot_replaces_only_one_that_chipfit_signed(board_port, form):
    output("train", IRIS, "--model", "lda", "--out", "lda.cfit", "--port", board_port)
    path = Path(f"plot.{form}")
    command = "evaluate", "lda.cfit", IRIS, "--port", board_port, "--plot", path
    for _ in range(2):
        output(*command)
        assert b"chipfit" in path.read_bytes()
    annotated, document = path.read_bytes() + b"1 0 obj\n%%EOF\n", b"%PDF-1.5\n" + path.read_bytes()
    for other in [drawn(form), drawn(form, (5.2, 4.6)), document] + [annotated] * (form == "pdf"):
        path.write_bytes(other)
        assert "not a plot that chipfit drew" in refusal(*command)
        assert path.read_bytes() == other


def test_predictions_do_not_replace_a_table_with_the_targets_name(board_port):
    Path("data.csv").write_text(
        "x,watts\n" + "".join(f"{x * 7 % 31},{x * 7 % 31 * 2.5}\n" for x in range(30))
    )
    output(
        "train", "data.csv", "--target", "watts", "--model", "ridge", "--out", "a.cfit", "--port", board_port
    )
    command = "predict", "a.cfit", "data.csv", "--port", board_port, "--out", "out.csv"
    Path("out.csv").write_text("line,watts\n1,900\n")
    assert "--force" in refusal(*command)
    output(*command, "--force")
    output(*command)


def test_no_module_may_take_the_name_of_one_that_micropython_has(board_port):
    lines = []
    with Link(board_port) as link:
        link.exec("help('modules')", lines.append)
    listing = " ".join(lines).partition("Plus any")[0]
    names = {name.partition("/")[0] for name in listing.split()}
    assert "time" in names
    for name in names:
        with pytest.raises(ChipfitError, match="would hide"):
            check_module_name(name)


def test_a_failed_write_leaves_the_older_predictions(board_port, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("cut")
        raise OSError(28, "No space left on device")

    output("train", IRIS, "--model", "lda", "--out", "lda.cfit", "--port", board_port)
    arguments = "predict", "lda.cfit", IRIS, "--out", "out.csv", "--port", board_port
    output(*arguments)
    write = Path.write_bytes
    monkeypatch.setattr(
        Path, "write_bytes", lambda path, data: (fill_the_disk if b"setosa," in data else write)(path, data)
    )
    assert "No space" in refusal(*arguments)
    assert len(read_csv("out.csv")) == 151


@pytest.mark.parametrize("command", [["push"], ["run", "script.py", "--data"], ["repl", "--data"]], ids=str)
def test_data_does_not_replace_a_model_on_the_board(port, command):
    Path("script.py").write_text("pass")
    output("push", shutil.copy(MODEL, "iris.cfit"), "--port", port)
    assert "/iris.cfit on the board is not a dataset" in refusal(*command, IRIS, "--port", port)
    with Link(port) as again:
        assert again.get("/iris.cfit") == MODEL.read_bytes()


def test_what_push_may_replace(board_port):
    push = "push", "--port", board_port
    shutil.copy(MODEL, "iris.cfit")
    output(*push, IRIS)
    output(*push, IRIS)
    assert "not a model" in refusal(*push, "iris.cfit")
    assert "not a model" in refusal("train", IRIS, "--board-path", "/iris.cfit", "--port", board_port)
    output(*push, "iris.cfit", "--force")
    output(*push, "iris.cfit")
    with Link(board_port) as link:
        assert link.get("/iris.cfit") == MODEL.read_bytes()


def test_code_is_pushed_as_it_is(port):
    files = {"blink.py": b"x = 1\r\n", "model.mpy": b"M\x06\r\n", "blink.mpy": b"M\x06"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    for name in "blink.py", "model.mpy", "blink.py":
        assert f"import {Path(name).stem}" in output("push", name, "--port", port)
    assert "/blink.py" in refusal("push", "blink.mpy", "--port", port)
    del files["blink.mpy"]
    with Link(port) as link:
        assert {name: link.get(name) for name in link.eval("__import__('os').listdir('/')")} == files


def test_an_exported_module_replaces_no_driver_on_the_board(port):
    Path("bme280.mpy").write_bytes(OTHERS["driver"])
    output("push", "bme280.mpy", "--port", port)
    output("export", MODEL, "bme280.mpy", "--force")
    assert "not a module that chipfit wrote" in refusal("push", "bme280.mpy", "--port", port)
    with Link(port) as link:
        assert link.get("/bme280.mpy") == OTHERS["driver"]
    output("push", "bme280.mpy", "--port", port, "--force")
    output("push", "bme280.mpy", "--port", port)
    assert "would hide" in refusal("push", shutil.copy("bme280.mpy", "chipfit.mpy"), "--port", port)

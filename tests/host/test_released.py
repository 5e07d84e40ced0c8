"""Every program of the first manual and its examples runs unchanged. test_released_files.py opens files."""

import re
from pathlib import Path

import pytest

from chipfit_host.cli.push import board_files
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import BoardError

RELEASED = Path(__file__).parents[1] / "samples/released"
IRIS = Path(__file__).parents[2] / "firmware/examples/iris.csv"
# What each example's last lines must be like.
ENDINGS = {
    "iris_network": r"accuracy (0\.9|1).*is setosa\n",
    "own_layer": r"accuracy (0\.9|1).*is setosa\n",
    "own_loop": r"accuracy (0\.9|1)",
    "iris_sefr": r"refined accuracy (0\.9|1)",
    "pretrained": r"is setosa.*is versicolor.*is virginica.*is unlike",
    "regression": r"R2 0\.99",
    "novelty": r"healthy: 0 alarms.*stopped: 20 alarms",
    "gestures": r"made lift, saw lift.*made circle, saw circle.*jab, saw a movement that I do not know",
}
# Bursts along one axis and then another, until it has been read enough.
SENSOR = """
step = 0
def read():
    global step
    step += 1
    if step > 2000:
        raise EOFError
    swing = (2 + step % 7 / 20) * (4 < step % 100 < 30)
    return (0, 0, 1 + swing) if step // 100 % 2 else (swing, 0, 1)
"""
# The manual's programs wait for a keyboard, so this types for them.
TYPIST = """
import chipfit, time, sys
teach = chipfit.teach
chipfit.teach = lambda *arguments, **options: teach(*arguments, commands={commands}, **options)
"""


def programs(page):
    return re.findall(r"```python\n(.*?)```", (RELEASED / f"{page}.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def _board():
    with open_board(BoardOptions()) as link:
        yield link


@pytest.fixture
def link(_board, chipfit):
    if "iris.cfit" not in _board.eval("__import__('os').listdir()"):
        chipfit("train", IRIS, "--out", "iris_model.cfit")
        _board.put("iris_model.cfit", (chipfit.folder / "iris_model.cfit").read_bytes())
        _board.put("iris.cfit", board_files([IRIS])["/iris.cfit"].content)
    _board.soft_reset()
    return _board


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_runs(link, path):
    link.exec("import random; random.seed(2)")
    assert re.search(ENDINGS[path.stem], link.exec(path.read_text()), re.DOTALL)


@pytest.mark.parametrize("page", ["readme", "interface", "moving"])
def test_a_pages_programs_print_what_it_promised(link, page):
    for program in programs(page):
        promised = re.findall(r"^print\(.*\)  # (.*)$", program, re.MULTILINE)
        assert set(promised) <= set(link.exec(program).splitlines())


def test_a_sensor_is_taught_and_then_followed(link):
    teaching, following = programs("signals")
    link.exec("import os\nif 'model.cfit' in os.listdir(): os.remove('model.cfit')")
    link.put("sensor.py", SENSOR.encode())
    link.exec(TYPIST.format(commands=["learn push", "learn lift"] * 3 + ["save"]))
    link.exec("class Instant:\n sleep = lambda seconds: None\nsys.modules['time'] = Instant")
    link.exec(teaching)
    printed = []
    with pytest.raises(BoardError, match="EOFError"):
        link.exec(following, printed.append)
    assert printed[:4] in (["push", "lift"] * 2, ["lift", "push"] * 2)


def test_the_console_reads_a_function(link):
    (program,) = programs("repl")
    link.exec("import os\nos.mkdir('adc')\nos.chdir('adc')")
    link.exec(TYPIST.format(commands=["learn dark", "learn dark", "learn bright", "learn bright", "predict"]))
    link.exec(
        "readings = iter([1, 5, 2, 6, 900, 5, 905, 6, 902, 5])\n"
        "class Machine:\n Pin = int\n class ADC:\n"
        "  __init__ = lambda *_: None\n  read_u16 = lambda _: next(readings)\n"
        "sys.modules['machine'] = Machine"
    )
    assert "bright" in link.exec(program).splitlines()


def test_the_computers_reader_is_called_as_before(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{step % 7},{step % 5 * (1 + step // 1500)}" for step in range(3000)]
    gaits = [f"{row},{'run' if place >= 1500 else 'walk'}\n" for place, row in enumerate(rows)]
    Path("walks.csv").write_text("x,y,gait\n" + "".join(gaits))
    Path("new.csv").write_text("y,x\n" + "\n".join(rows[:128]))
    names = {}
    exec(programs("data-files")[0], names)
    assert (names["training"].shape, len(names["new"])) == ((2, 128), 1)

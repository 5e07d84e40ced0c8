"""Each example, run as its docstring says."""

import math
import re
from pathlib import Path

import pytest

from console_kit import REPL, Terminal, prepare

EXAMPLES = Path(__file__).parents[2] / "firmware/examples"
IRIS = EXAMPLES / "iris.csv"
# The published run of this network gets 27 of its 30 test flowers right.
PUBLISHED = 0.9


@pytest.fixture
def example(chipfit):
    """What an example prints, on the heap of a board without PSRAM."""
    return lambda name, *options: chipfit("run", EXAMPLES / name, "--board", "generic-s3", *options).stdout


def figure(name, output):
    return float(re.search(rf"^{name} (-?[\d.]+)", output, re.MULTILINE)[1])


@pytest.mark.parametrize("name", ["iris_network.py", "own_layer.py"])
def test_networks(example, name):
    output = example(name, "--data", IRIS)
    assert figure("accuracy", output) >= PUBLISHED
    assert output.endswith("is setosa\n")


def test_sefr(example):
    output = example("iris_sefr.py", "--data", IRIS)
    assert 0.8 <= figure("plain accuracy", output) < figure("refined accuracy", output)


def test_own_loop(example):
    output = example("own_loop.py", "--data", IRIS)
    assert "epoch 30  rate 0.0250" in output
    assert figure("accuracy", output) >= PUBLISHED


def test_pretrained(chipfit, example):
    chipfit("train", IRIS, "--out", "iris_model.cfit")
    output = example("pretrained.py", "--data", "iris_model.cfit", "--inference-only")
    assert re.findall(r"\] is (\w+)", output) == ["setosa", "versicolor", "virginica", "unlike"]


def test_regression(example):
    output = example("regression.py")
    assert figure("R2", output) > 0.99
    # By Buck's equation, which the example does not use.
    gamma = math.log(0.62) + (18.678 - 25 / 234.5) * 25 / (257.14 + 25)
    expected = 257.14 * gamma / (18.678 - gamma)
    assert figure("dew point at 25 C and 62 %:", output) == pytest.approx(expected, abs=0.5)


def test_novelty(example):
    assert re.findall(r"(\w+: \w+) after", example("novelty.py")) == [
        *("healthy: normal", "whining: novel", "oiled: normal"),
        *("unbalanced: novel", "balanced: normal", "stopped: novel"),
    ]


def test_own_kind(example):
    assert example("own_kind.py").splitlines()[-2] == "plum"


def test_words(example):
    assert re.findall(r"said (\w+), heard \1", example("words.py")) == ["left", "on", "off"]


def test_vibration(example):
    assert re.findall(r"it is (\w+), felt \1", example("vibration.py")) == ["worn", "healthy", "unbalanced"]


def test_gestures_go_on_after_a_reboot(chipfit, board_port):
    source = (EXAMPLES / "gestures.py").read_text()
    prepare(board_port, {"/main.py": source, "/boot.py": "import random; random.seed(2)"})
    first = chipfit("run", EXAMPLES / "gestures.py", "--port", board_port).stdout
    with Terminal(board_port) as terminal:
        terminal.keys("\r6 * 7\r", "42\r\n" + REPL)
        second = terminal.reboot(REPL)
    assert "Saved gestures.cfit" in first and "learn" not in second
    for output in (first, second):
        assert re.findall(r"made (.+), saw \1", output) == ["lift", "shake", "circle"]
        assert "made jab, saw a movement that I do not know" in output


def test_gestures_from_a_sensor(board_port):
    sensor = (
        "step = 0\n"
        "def read():\n"
        "    global step\n"
        "    step += 1\n"
        "    swing = 2 if 4 < step % 68 < 30 else 0\n"
        "    return (0, 0, 1 + swing) if step // 68 % 2 else (swing, 0, 1)\n"
    )
    prepare(board_port, {"/main.py": (EXAMPLES / "gestures.py").read_text(), "/sensor.py": sensor})
    with Terminal(board_port) as type_:
        type_.keys("\r6 * 7\r", "42\r\n" + REPL)
        type_.reboot()
        for line in ("learn push", "learn lift", "save"):
            type_(line)
        assert type_("quit", "lift\r\n") == "push"

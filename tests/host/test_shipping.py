"""The commands and programs of docs/shipping.md, taken from the page and run on the virtual board."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from chipfit_host.device.board import BoardOptions, serve_virtual_board
from chipfit_host.device.link.link import Link
from chipfit_host.device.virtual import VirtualBoard
from chipfit_host.errors import BoardError
from command_kit import IRIS, facts, output, read_csv, refusal, write_tones

PAGE = (Path(__file__).parents[2] / "docs/shipping.md").read_text(encoding="utf-8")
COMMANDS = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL))
# A program that is added to the page needs a test here.
FIRST_ANSWER, LEARNING, STEPS, MAIN, WAKING, REPLACING = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
RATE_HZ = 500


def stand_in(link, name, **functions):
    """A module that the virtual board lacks."""
    members = ", ".join(f"{key!r}: {source}" for key, source in functions.items())
    link.exec(f"import sys\nsys.modules[{name!r}] = type({name!r}, (), {{{members}}})")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """After the page's commands, with a board that has nothing else on it."""
    folder = tmp_path_factory.mktemp("shipping")
    (folder / "firmware/examples").mkdir(parents=True)
    shutil.copy(IRIS, folder / "firmware/examples")
    with pytest.MonkeyPatch.context() as patch, VirtualBoard(256 << 10) as board:
        patch.chdir(folder)
        # The page's are for an ESP32-S3 on a cable.
        more = {"train": [], "export": ["--board", "virtual"], "push": ["--port", board.port]}
        for line in COMMANDS.splitlines():
            _, command, *arguments = shlex.split(line)
            output(command, *arguments, *more[command])
        yield folder, board.port


@pytest.fixture
def bare(folder):
    with Link(folder[1], is_virtual=True) as link:
        link.soft_reset()
        yield link


@pytest.fixture
def with_chipfit():
    with serve_virtual_board(BoardOptions(inference_only=True)) as port, Link(port, is_virtual=True) as link:
        yield link


@pytest.fixture(scope="module")
def gestures(tmp_path_factory):
    """The model's file, its module, and readings: of one class, of the other, and of neither."""
    folder = tmp_path_factory.mktemp("gestures")
    log = write_tones(folder / "log.csv", {"shake": 6, "wave": 24})
    model, module = folder / "gestures.cfit", folder / "gestures.mpy"
    output("train", log, "--window", 48, "--rate", RATE_HZ, "--out", model)
    output("export", model, module, "--board", "virtual")
    rows = [(float(x), float(y)) for x, y, _ in read_csv(log)[1:]]
    return model, module, rows[:240] + rows[-240:] + [(40 * x, 40 * y) for x, y in rows[:240]]


def test_the_first_answer(bare):
    assert bare.exec(FIRST_ANSWER).split() == ["setosa"]


def test_learning_and_then_training_in_steps(bare):
    assert bare.exec(LEARNING).split() == ["giant", "setosa"]
    bare.soft_reset()
    bare.exec(
        "import learner\nlearner.load('learnt.cfit')\nx = [12.2, 8, 1.1, 5.1]\nbefore = learner.scores(x)"
    )
    bare.exec(STEPS + "asyncio.run(train())")
    assert bare.eval("(learner.classify(x), bytes(learner.scores(x)) != bytes(before))") == ("giant", True)


def test_a_module_is_timed_and_another_chips_is_refused(folder, chipfit):
    results = facts("bench", folder[0] / "learner.mpy")
    assert 0 < results["predict_us"] < results["first_answer_us"] and results["ram_bytes"] > 10_000
    chipfit("export", folder[0] / "iris.cfit", "other.mpy", "--vectors")
    assert "is for an ESP32-S3" in chipfit.fails("bench", "other.mpy")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["m.mpy", "--samples", 9], "go with --learning"),
        (["m.onnx", "--learning"], "go with a module"),
        (["m.mpy", "--vectors", "--board", "virtual"], "--vectors is for an ESP32-S3"),
    ],
)
def test_options_that_do_not_go_together(folder, in_own_folder, options, advice):
    assert advice in refusal("export", folder[0] / "iris.cfit", *options)


def printed_by_main(link, program, readings):
    link.exec(f"readings = {readings[::-1]}")
    stand_in(link, "sensor", read="lambda: readings.pop()")
    return link.exec(f"try:\n exec({program!r})\nexcept IndexError:\n pass").splitlines()


def test_main_with_a_module(bare, gestures):
    _, module, readings = gestures
    bare.put(module.name, module.read_bytes())
    assert printed_by_main(bare, MAIN, readings)[-2:] == ["shake", "wave"]


def test_main_with_a_file(with_chipfit, gestures):
    model, _, readings = gestures
    with_chipfit.put(model.name, model.read_bytes())
    start = re.search(r"begin with `(.*?)` and `(.*?)`", PAGE).groups()
    program = re.sub(r"import gestures.*", "\n".join(start), MAIN)
    assert printed_by_main(with_chipfit, program, readings)[-2:] == ["shake", "wave"]


def test_waking(bare):
    stand_in(bare, "sensor", read="lambda: (6.9, 3.1, 5.8, 2.2)")
    stand_in(bare, "machine", deepsleep="lambda ms: print('asleep', ms)")
    assert bare.exec(WAKING).split() == ["virginica", "asleep", "60000"]


def test_replacing_takes_only_a_whole_model(with_chipfit, folder):
    new = (folder[0] / "iris.cfit").read_bytes()
    with_chipfit.put("model.cfit", b"the old one")
    with_chipfit.put("download.cfit", new[:-9])
    with pytest.raises(BoardError, match=r"ValueError: .*cut short"):
        with_chipfit.exec(REPLACING)
    assert with_chipfit.get("model.cfit") == b"the old one"
    with_chipfit.put("download.cfit", new)
    with_chipfit.exec(REPLACING)
    assert with_chipfit.get("model.cfit") == new

"""The studio's talk with a board, without a page."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from chipfit_host.cli.teach import LessonOptions
from chipfit_host.device.board import BoardOptions, serve_virtual_board
from chipfit_host.errors import ChipfitError
from chipfit_host.studio.session import Session
from console_kit import prepare

# Its readings count up, as fast as they are asked for.
RAMP = """
window, step = cf.Window(3, 1000), 0
def read():
    global step
    step += 1
    return step, 0, -step
"""
MICROPHONE = """
import math, time
from array import array
rate_hz, step = 16000, 0
hush, tone = [array("h", [int(level * math.sin(t / 2.546)) for t in range(256)]) for level in (20, 9000)]
def read():
    global step
    step += 1
    time.sleep_ms(4)
    return tone if step % 120 > 100 else hush
"""


@pytest.fixture(scope="module")
def board():
    with serve_virtual_board(BoardOptions(profile="generic-s3")) as port:
        yield port


@pytest.fixture
def start(board):
    prepare(board)
    with ExitStack() as stack:

        def start(script, kind=None):
            stack.close()
            lesson = LessonOptions(kind, None, None, False, script, "model.cfit", None)
            session = Session(board, True, lesson.open, None)
            session.connect()
            serving = stack.enter_context(ThreadPoolExecutor()).submit(session.serve, print, False)
            stack.callback(serving.result)
            stack.callback(session.close)
            return session

        yield start


def do(session, method, *arguments):
    return session.ask(lambda: getattr(session, method)(*arguments)).result(120)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_signal_faster_than_the_link_is_thinned_for_the_view_alone(start):
    session = start(RAMP)
    until(lambda: len(session.points) > 20)
    shown = np.array(list(session.points))[:, 2]
    assert np.median(np.diff(shown)) > 10
    do(session, "record", "ramp", 2)
    kept = np.frombuffer(session.ask(lambda: session.link.get("model.samples/values")).result(), "<f4")
    assert (np.diff(kept.reshape(2, 3, 1000)[:, 0].ravel()) == 1).all()
    assert do(session, "picture", 2).values.shape == (3, 125)


def test_a_microphone_is_taught_on_a_small_heap_and_later_shows_its_features(start):
    session = start(MICROPHONE)
    until(lambda: any(point[0] > session.state.trigger_db for point in list(session.points)))
    do(session, "record", "beep", 3)
    do(session, "train")
    until(lambda: session.answer)
    assert session.answer.name == "beep" and [x.answer for x in session.verdicts] == ["beep"] * 3
    assert do(session, "picture", 3).values.max() == pytest.approx(9000, rel=0.1)

    loudness = do(start(MICROPHONE), "picture", 3)
    # The tone lasts for 19 blocks of 16 ms, and a frame for 32 ms.
    assert loudness.kind == "features" and (loudness.values > 0.4).sum() in (9, 10)


def test_a_new_take_does_not_get_the_picture_of_one_that_was_taken_back(start):
    session = start("")
    for values in ([1, 2], [3, 4]):
        do(session, "command", f"learn a {values}")
        assert do(session, "picture", 1).values.tolist() == values
        do(session, "command", "undo")


def test_a_failing_sensor_is_reported_until_it_works(start):
    session = start("works = False\ndef read():\n if not works: raise OSError(19)\n return 7")
    until(lambda: session.sensor_trouble)
    assert "ENODEV" in session.sensor_trouble
    with pytest.raises(ChipfitError, match="ENODEV"):
        do(session, "record", "a", 1)
    session.ask(lambda: session.link.exec("works = True")).result()
    until(lambda: not session.sensor_trouble)
    assert session.points[-1][2] == 7 and session.labels == []


@pytest.mark.parametrize("label", ['5"', "3", "1.5", "x5", "a, b", "# c", "日本 語"])
def test_a_label_is_kept_as_it_is(start, label):
    session = start("def read(): return 7")
    do(session, "record", label, 1)
    assert session.labels == [label]

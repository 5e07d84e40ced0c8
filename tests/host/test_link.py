import itertools
import math
import random
from types import SimpleNamespace

import pytest
import serial

from chipfit_host.device.link.link import Link
from chipfit_host.errors import BoardError, ChipfitError, LinkError, OutputLost
from host.fake_devices import Cable

DATA = random.Random(0).randbytes(20_000)


@pytest.fixture
def cable(port):
    with Cable(port) as cable:
        yield cable


@pytest.fixture
def wired(cable):
    """A link through the cable, to a board that says it is an ESP32 and so has a small input ring."""
    with Link(cable.port) as link:
        link.exec("import sys\nclass Esp32:\n    platform, stdin, stdout = 'esp32', sys.stdin, sys.stdout")
        link.call("files.frame_bytes")
        link.exec("_chipfit_files['sys'] = Esp32")
        yield link


def test_exec_returns_output_or_streams_it(link):
    code = "print('größe'); print(); print('no end', end='')"
    assert link.exec(code) == "größe\n\nno end\n"
    lines = []
    link.exec(code, lines.append)
    assert lines == ["größe", "", "no end"]


def test_eval_keeps_the_value_apart_from_what_is_printed(link):
    lines = []
    value = link.eval("print('\\x1e1') or {'a': [1.5, None, b'\\4', '\\x1e', -float('inf')]}", lines.append)
    assert value == {"a": [1.5, None, b"\4", "\x1e", -math.inf]}
    assert lines == ["\x1e1"]
    assert math.isnan(link.eval("float('nan')"))


def test_an_exception_is_typed_and_the_link_goes_on(link):
    with pytest.raises(BoardError) as caught:
        link.exec("x = 5\nraise ValueError('expected 4 values: got 3')")
    assert (caught.value.kind, caught.value.message) == ("ValueError", "expected 4 values: got 3")
    assert "line 2" in caught.value.traceback
    with pytest.raises(BoardError, match="SyntaxError"):
        link.exec("def (\n" + "y = 1\n" * 200)
    assert link.eval("x") == 5


def test_helpers_are_sent_again_after_sys_exit_resets_the_board(link):
    link.put("/a", b"1")
    link.exec("raise SystemExit")
    assert link.get("/a") == b"1"


@pytest.mark.parametrize("reason", [KeyboardInterrupt, RuntimeError])
def test_the_board_stops_when_the_host_gives_up(link, reason):
    def give_up(line):
        raise reason

    with pytest.raises(reason):
        link.exec("try:\n print()\n while True: pass\nfinally:\n stopped = True", give_up)
    assert link.eval("stopped")


@pytest.mark.parametrize(
    "run", [Link.exec, lambda link, code, on_line: link.eval(f"exec({code!r})", on_line)]
)
def test_no_line_is_pieced_together_across_a_ctrl_c(link, monkeypatch, run):
    """Ctrl-C may land when output has left the port and has not been passed on."""
    lines, take = [], link.transport.take

    def lose_some(count=None):
        if lines == ["first"] and link.transport.received.endswith(b"lost"):
            monkeypatch.undo()
            take()
            raise KeyboardInterrupt
        return take(count)

    def on_line(line):
        lines.append(line)
        link.transport.write(b"!")

    monkeypatch.setattr(link.transport, "take", lose_some)
    code = (
        "import sys\ntry:\n print('first\\nbegun', end='')\n sys.stdin.read(1)\n print('lost', end='')\n"
        " while True: pass\nfinally:\n print('end')"
    )
    with pytest.raises(KeyboardInterrupt):
        run(link, code, on_line)
    assert lines == ["first"]


def test_a_line_that_an_error_cuts_short_does_not_hide_the_error(link):
    numbers = []
    with pytest.raises(BoardError, match="MemoryError"):
        link.exec(
            "print(1.5)\nprint('2e', end='')\nraise MemoryError", lambda line: numbers.append(float(line))
        )
    assert numbers == [1.5]


@pytest.mark.parametrize("size", [0, 1, 2, 3, 1535, 1536, 1537, 20_000])
def test_files_arrive_whole(link, size):
    progress = []
    link.put("/new/folder/it's", DATA[:size], lambda *state: progress.append(state))
    assert link.eval("""open("/new/folder/it's", 'rb').read()""") == DATA[:size]
    assert link.get("/new/folder/it's") == DATA[:size]
    assert progress == sorted(progress)
    assert progress[-1] == (size, size)


def test_put_is_lean(cable, wired):
    wired.put("/data", DATA)
    assert cable.sent <= 1.5 * len(DATA)
    assert wired.get("/data") == DATA


def test_put_never_overfills_the_ring_of_a_board_that_is_slow_to_read(wired):
    wired.exec(
        "import select\n"
        "waiting, most = b'', 0\n"
        "poll = select.poll(); poll.register(sys.stdin, select.POLLIN)\n"
        "class Ring:\n"
        "    def readinto(self, text):\n"
        "        global waiting, most\n"
        "        while len(waiting) < len(text) or poll.poll(20):\n"
        "            waiting += sys.stdin.buffer.read(1)\n"
        "        most = max(most, len(waiting))\n"
        "        text[:], waiting = waiting[: len(text)], waiting[len(text) :]\n"
        "class Stdin:\n"
        "    buffer = Ring()\n"
        "Esp32.stdin = Stdin"
    )
    wired.put("/data", DATA[:1000])
    assert 0 < wired.eval("most") < 260


def test_damaged_data_leaves_the_old_file(cable, wired):
    wired.put("/data", b"old")
    cable.damage = lambda data: data.replace(b"AAAA", b"AAAB")
    with pytest.raises(ChipfitError, match="checksum"):
        wired.put("/data", bytes(1000))
    assert wired.get("/data") == b"old"
    assert wired.eval("__import__('os').listdir()") == ["data"]


def test_an_interrupted_put_leaves_the_old_file(link):
    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    link.put("/data", b"old")
    with pytest.raises(KeyboardInterrupt):
        link.put("/data", DATA, interrupt)
    assert link.get("/data") == b"old"
    assert link.eval("__import__('os').listdir()") == ["data"]


def test_a_lost_byte_is_noticed(monkeypatch, cable, wired):
    monkeypatch.setattr("chipfit_host.device.link.link.PATIENCE_S", 0.3)
    wired.put("/data", b"old")
    cable.damage = lambda data: data.replace(b"AAAA", b"AAA", 1)
    with pytest.raises(LinkError, match="Check the cable"):
        wired.put("/data", bytes(1000))
    assert wired.get("/data") == b"old"


def test_a_full_flash_leaves_the_old_file(link):
    link.put("/data", b"old")
    with pytest.raises(ChipfitError, match="Cannot write /data on the board: its file system is full"):
        link.put("/data", bytes(2 << 20))
    assert link.get("/data") == b"old"
    assert link.eval("__import__('os').listdir()") == ["data"]


def test_a_missing_file_is_named(link):
    with pytest.raises(ChipfitError, match="Cannot read /nothing on the board: there is no such file"):
        link.get("/nothing")


def test_an_unplugged_cable_is_named(cable, wired):
    with pytest.raises(LinkError, match="cable was unplugged"):
        wired.exec("print()\nwhile True: pass", lambda line: cable.unplug())


@pytest.fixture
def soon_asking(monkeypatch):
    monkeypatch.setattr("chipfit_host.device.link.answer.QUIET_S", 0.05)


@pytest.mark.parametrize("lost", [b"\x04\x04>", b"\x04>", b"\x04"])
def test_a_lost_end_is_noticed_and_the_link_goes_on(soon_asking, cable, wired, lost):
    cable.lose_after(b"done\r\n", len(lost))
    with pytest.raises(OutputLost, match="has finished"):
        wired.exec("x = 5; print('done')")
    assert wired.eval("x") == 5


def test_a_whole_result_needs_no_end(soon_asking, cable, wired):
    cable.lose_after(b"42\r\n", 3)
    assert wired.eval("6 * 7") == 42
    assert wired.eval("6 * 8") == 48


def test_silent_work_is_waited_for(soon_asking, link):
    assert link.exec("import time; time.sleep(0.6); print('late')") == "late\n"
    with pytest.raises(BoardError, match="ZeroDivisionError"):
        link.exec("time.sleep(0.3); 1 / 0")
    assert link.eval("1 + 1") == 2


def test_time_in_which_this_computer_was_busy_is_not_held_against_the_board(monkeypatch, wired):
    hours = itertools.count(step=3600)
    monkeypatch.setattr("chipfit_host.device.link.transport.time", SimpleNamespace(monotonic=hours.__next__))
    wired.put("/data", DATA[:1000])
    wired.soft_reset()
    assert wired.get("/data") == DATA[:1000]


def test_the_port_is_not_configured_again_once_it_is_in_use(monkeypatch, link):
    changes = []
    monkeypatch.setattr(serial.Serial, "_reconfigure_port", lambda *_, **__: changes.append(1))
    link.put("/data", DATA)
    link.soft_reset()
    assert link.get("/data") == DATA
    assert not changes


def test_code_that_does_not_end_in_time_is_stopped(link):
    with pytest.raises(LinkError, match="stopped answering"):
        link.eval("__import__('time').sleep(999)", within_s=0.1)
    assert link.eval("1 + 1") == 2

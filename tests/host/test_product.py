"""firmware/examples/product, made by its own commands, on a board with no chipfit and a local server."""

import re
import shlex
import shutil
import socket
from pathlib import Path

import pytest

from chipfit_host.device.link.link import Link
from command_kit import output, write_tones
from console_kit import Terminal

MAIN = Path(__file__).parents[2] / "firmware/examples/product/main.py"
SENSOR = """
import math, random
step = 0
def read():
    global step
    step += 1
    return [wave(2 * math.pi * step / {period}) + random.uniform(-0.3, 0.3) for wave in (math.sin, math.cos)]
"""


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


def connection(server):
    with server.accept()[0] as accepted:
        accepted.settimeout(60)
        return accepted.makefile("rw", buffering=1)


def ask(lines, line):
    print(line, file=lines, flush=True)


def skip_to(lines, wanted):
    assert wanted + "\n" in iter(lines.readline, "")


def test_it_learns_in_the_field_and_knows_it_after_a_reboot(in_own_folder, port, server):
    def start(period):
        with Link(port, is_virtual=True) as link:
            link.put("sensor.py", SENSOR.format(period=period).encode())
        with Terminal(port) as terminal:
            terminal.keys("\x03\x02", ">>> ")
            terminal.keys("import machine; machine.reset()\r", "(machine.reset)")
        return connection(server)

    def stop():
        """Before the server hangs up, so that no new call is left waiting."""
        with Terminal(port) as terminal:
            terminal.keys("\x03", ">>> ")

    write_tones("recording.csv", {"shake": 6, "wave": 24}, 3200)
    Path("sensor.py").touch()
    Path("settings.py").write_text(f"SERVER, WIFI = {server.getsockname()}, None")
    shutil.copytree(MAIN.parent, ".", dirs_exist_ok=True)
    more = {"train": ["--rate", 1000], "export": ["--board", "virtual"], "push": ["--port", port]}
    for line in re.findall(r"(?m)^chipfit (.*)", MAIN.read_text()):
        command, *arguments = shlex.split(line)
        output(command, *arguments, *more[command])

    with start(2.7) as lines:
        assert lines.readline() == "started as shipped\n"
        ask(lines, "hello\nlearn buzz\nlearn other")
        assert [lines.readline(), lines.readline()] == ["say: learn NAME\n", "still learning buzz\n"]
        skip_to(lines, "learnt buzz")
        assert lines.readline() == "event buzz\n"
    # It calls again when the server hangs up.
    with connection(server) as lines:
        ask(lines, "hello")
        skip_to(lines, "say: learn NAME")
        stop()
    for period, name in ((2.7, "buzz"), (24, "wave")):
        with start(period) as lines:
            assert [lines.readline(), lines.readline()] == ["started as taught\n", f"event {name}\n"]
            stop()

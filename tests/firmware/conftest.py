"""Runs a test's firmware code on each interpreter and back end.

    def test_something(board):
        def scenario(rows):  # runs on the board, so it imports what it needs and returns plain literals
            ...
        assert board(scenario, [[1, 2]]) == ...

With CHIPFIT_TEST_PORT naming a real board that has the package, `board` is that one.
With CHIPFIT_TEST_MICROPYTHON naming a unix port, such as the oldest supported, every board is that.
"""

import inspect
import os
import textwrap
from contextlib import ExitStack, chdir

import pytest

from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.link.link import Link
from chipfit_host.device.virtual import VirtualBoard
from plain_unix import PlainUnix

PORT = os.environ.get("CHIPFIT_TEST_PORT")
OLD_PORT = os.environ.get("CHIPFIT_TEST_MICROPYTHON")
BOARDS = {
    "compiled": BoardOptions(port=PORT),
    "python": BoardOptions(kernels="python"),
    "inference": BoardOptions(inference_only=True),
    "ample": BoardOptions(),
    "small": BoardOptions(profile="generic-s3"),
}


class CPython:
    name = "cpython"

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, scenario, *arguments):
        with chdir(self.folder):
            return scenario(*arguments)

    def put(self, path, data):
        (self.folder / path).write_bytes(data)

    def get(self, path):
        return (self.folder / path).read_bytes()


class MicroPython:
    """A scenario's exception arrives as a BoardError. Files stay; everything else is reset for each test."""

    def __init__(self, name, link):
        self.name, self.link = name, link
        self.put, self.get = link.put, link.get

    def __call__(self, scenario, *arguments):
        self.link.exec(
            textwrap.dedent(inspect.getsource(scenario)) + "\ninf, nan = float('inf'), float('nan')"
        )
        return self.link.eval(f"{scenario.__name__}(*{arguments!r})")


@pytest.fixture(scope="session")
def _links(tmp_path_factory):
    with ExitStack() as stack:
        opened = {}

        def link_to(name):
            if name not in opened:
                folder = tmp_path_factory.mktemp(name)
                link = PlainUnix(OLD_PORT, folder, BOARDS[name]) if OLD_PORT else open_board(BOARDS[name])
                opened[name] = stack.enter_context(link)
            return opened[name]

        yield link_to


@pytest.fixture
def board_named(_links, tmp_path):
    """`board_named("cpython")`, or a board of BOARDS just after a soft reset."""

    def named(name):
        if name == "cpython":
            return CPython(tmp_path)
        _links(name).soft_reset()
        return MicroPython(name, _links(name))

    return named


@pytest.fixture(params=["compiled"] if PORT else ["cpython", "python", "compiled"])
def board(request, board_named):
    """Each of CPython, MicroPython on Python kernels, and MicroPython on compiled ones."""
    return board_named(request.param)


@pytest.fixture
def compiled(board_named):
    """Only compiled kernels, for work that would take too long on the others."""
    return board_named("compiled")


@pytest.fixture(scope="module")
def bare():
    """A board with no chipfit on it."""
    with VirtualBoard(1 << 20) as board, Link(board.port, is_virtual=True) as link:
        yield link

import pytest

from chipfit_host.link.link import Link
from chipfit_host.virtual import VirtualBoard


@pytest.fixture
def port():
    with VirtualBoard(heap=256 << 10, flash_bytes=1 << 20) as board:
        yield board.port


@pytest.fixture
def link(port):
    with Link(port) as link:
        yield link

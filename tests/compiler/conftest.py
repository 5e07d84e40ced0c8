import pytest

from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import firmware_image
from outside_programs import require


@pytest.fixture(scope="session")
def qemu():
    require("qemu-xtensa")


@pytest.fixture
def chip(qemu):
    """`chip(operations, *given)` runs a program of the firmware's kernels as Xtensa code."""
    with emulator(firmware_image()) as run:
        yield run

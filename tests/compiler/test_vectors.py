"""What stands between the vector kernels and a board that they have never run on."""

import random
from array import array

import pytest

from chipfit.engine import kernels as network
from chipfit.engine import tiles
from chipfit.kernels.language import Floats
from chipfit.kernels.vector_check import vector_check
from chipfit.kernels.vectors import load_vector
from chipfit_host.bench import programs
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import CODE, Image, firmware_image
from chipfit_host.compiler.xtensa.isa import TRANSFER_BYTES
from chipfit_host.errors import ChipfitError
from compiler.test_kernels import CASES

TARGET = "xtensawin-vector"
NOPS = {3: b"\xf0\x20\x00", 4: b"\x3d\xf0" * 2}


def opcode(one):
    return f"{one.name}.ip" if f"{one.name}.ip" in TRANSFER_BYTES else one.name


def buffers():
    return [array(typecode, [0] * size) for typecode, size in {"f": 64, "b": 512, "i": 64, "h": 128}.items()]


def check(image):
    with emulator(image) as run:
        return run([(vector_check, *buffers())])


def test_the_check_notices_any_instruction_that_does_nothing(qemu):
    used = {opcode(one) for one in firmware_image(TARGET).listing.values() if one.is_vector}
    image = Image([{"vector_check": vector_check}], TARGET)
    assert len(used) > 30 and check(image) == 0
    whole, unnoticed = bytes(image.code), []
    for name in sorted(used):
        image.code = bytearray(whole)
        for address, one in image.listing.items():
            if one.is_vector and opcode(one) == name:
                image.code[address - CODE : address - CODE + one.most_bytes] = NOPS[one.most_bytes]
        if check(image) == 0:
            unnoticed.append(name)
    assert not unnoticed


def test_the_check_passes_whatever_the_unit_s_registers_held(qemu):
    with emulator(Image([{"vector_check": vector_check}], TARGET)) as run:
        assert [run([(vector_check, *buffers())]) for _ in range(3)] == [0] * 3


def last_of_four(y: Floats, at: int) -> None:
    y[0] = load_vector(y, at, 4)[3]


@pytest.mark.parametrize("at", [1, 2, 3])
def test_a_misaligned_vector_stops_the_emulator(qemu, at):
    y = array("f", range(8))
    with emulator(Image([{"last_of_four": last_of_four}], TARGET)) as run:
        run([(last_of_four, y, 4)])
        assert y[0] == 7
        with pytest.raises(ChipfitError, match="Illegal instruction"):
            run([(last_of_four, y, at)])


def test_the_vector_tiles_run_as_python_too(monkeypatch):
    def results():
        random.seed(0)
        found = []
        CASES["product.layouts"](lambda calls: found.append((programs.run_as_python(calls), calls[0][1])))
        return found

    scalar, loads = results(), []
    monkeypatch.setattr(network, "HAS_VECTORS", True)
    monkeypatch.setattr(tiles, "load_vector", lambda *where: loads.append(where) or load_vector(*where))
    assert results() == scalar and loads


def test_scalar_kernels_have_no_vector_instruction():
    assert not any(one.is_vector for one in firmware_image().listing.values())

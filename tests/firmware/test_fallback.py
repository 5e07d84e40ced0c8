"""Where compiled kernels cannot run, chipfit runs its Python ones, and says why in one line."""

import subprocess
import sys

import pytest

from board_kit import cf
from onboard_tools import equipped, outcome, with_heap_left

JOB = """
import chipfit as cf
model = cf.SEFR(1, 2)
model.fit(cf.Dataset([[0], [1]], [0, 1]))
cf.MLP([1, 2], standardize=False).predict([1])
print(cf.backend(), model.predict([0.1]), model.predict([0.9]))
"""
OTHER_LAYOUT = """
import sys, uctypes
class Shifted:
    addressof = uctypes.addressof
    bytes_at = lambda address, size: bytes(4) + uctypes.bytes_at(address, size - 4)
sys.modules["uctypes"] = Shifted
"""


def assert_falls_back(printed, reason):
    notice, result = printed.splitlines()
    assert notice.startswith("chipfit: ") and reason in notice and "Python kernels" in notice
    assert result == "python 0 1"


def on_cpython(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True)


def test_compiled_kernels_and_cpython_print_nothing(compiled):
    assert compiled.link.exec(JOB) in ("x64 0 1\n", "xtensawin 0 1\n")
    assert on_cpython(JOB) == "python 0 1\n"


def test_missing_kernels_are_named(board_named):
    assert_falls_back(board_named("python").link.exec(JOB), "run `chipfit deploy` again")


def test_another_layout_of_arrays_never_reaches_native_code(compiled):
    assert_falls_back(compiled.link.exec(OTHER_LAYOUT + JOB), "lays out objects differently")


@pytest.mark.parametrize(
    ("mpy", "machine"),
    [
        (10 << 10 | 0x306, "Generic ESP32S2 module with ESP32S2"),
        (10 << 10 | 0x306, "LOLIN_S2_MINI with ESP32-S2FN4R2"),
        (10 << 10 | 0x206, "Generic ESP32S3 module with ESP32S3"),
        (4 << 10 | 0x306, "Raspberry Pi Pico with RP2040"),
    ],
    ids=["no FPU", "no FPU, by part number", "older firmware", "other processor"],
)
def test_a_chip_without_kernels_is_told_so(mpy, machine):
    posing = "import sys, chipfit\n"
    posing += f"vars(sys.implementation).update(name='micropython', _mpy={mpy}, _machine={machine!r})"
    assert_falls_back(on_cpython(posing + JOB), "no compiled kernels for this chip")


def test_a_lack_of_memory_is_an_error_and_never_a_reason_to_fall_back(board_named):
    def scenario(size):
        return with_heap_left(size, outcome, lambda: cf.backend()).split(":")[0], cf.backend()

    results = {equipped(board_named("small"))(scenario, size) for size in range(1000, 60_000, 3000)}
    assert results == {("MemoryError", "x64"), ("ok", "x64")}

"""The int8 kernels on every back end, against TensorFlow Lite's arithmetic."""

from array import array
from contextlib import nullcontext

import numpy as np
import pytest

from chipfit.int8 import kernels as int8
from chipfit.runtime.program import WRONG_ARGUMENT
from chipfit_host import compiler
from int8_kit import SHAPES, buffer, examples, layer
from machines import TARGETS, machine


@pytest.mark.parametrize("target", ["python", *TARGETS])
def test_every_value_is_the_reference_s(target):
    in_python = nullcontext(lambda kernel, *arguments: kernel(*arguments) or 0)
    with in_python if target == "python" else machine(target, compiler.kernels_of("int8.kernels")) as run:
        for name, (calls, y, expected) in examples().items():
            assert [run(*call) for call in calls] == [0] * len(calls), name
            assert y[: expected.size].tolist() == np.ravel(expected).tolist(), name


@pytest.mark.parametrize(("multiplier", "shift"), [(2**30, 0), (-(2**30), -3)])
def test_a_scale_out_of_range_is_refused(multiplier, shift):
    outputs = array("i", [0] * 16), array("h", [0] * 64)
    numbers = buffer([0]), buffer([0], "i"), buffer([multiplier], "i"), buffer([shift])
    assert int8.prepare(*outputs, *numbers, 1, 0, 0, 0, 0) == WRONG_ARGUMENT


def test_the_vector_unit_is_given_no_misaligned_buffer():
    (_, call), _, _ = layer("convolve", SHAPES[1], 0)
    with machine("xtensawin-vector", {"convolve": int8.convolve}) as run:
        for place in range(1, 8):
            moved = memoryview(call[place][:1] + call[place])[1:]
            assert run(*call[:place], moved, *call[place + 1 :]) == WRONG_ARGUMENT

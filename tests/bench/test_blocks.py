"""Large layers are worked in blocks that fit the cache, which must change no result."""

from array import array

import numpy as np
import pytest

from chipfit.int8.layers import FULL_RANGE, Dequantize, Int8Conv, Quantize, padded
from chipfit.int8.model import Int8Network
from chipfit_host.bench import programs
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import firmware_image
from outside_programs import require
from reference import int8 as reference


@pytest.fixture(scope="module", params=["xtensawin", "xtensawin-vector"])
def machine(request):
    require("qemu-xtensa")
    with emulator(firmware_image(request.param)) as run, programs.run_by(run):
        yield


@pytest.mark.parametrize(("c_in", "c_out"), [(64, 64), (67, 45), (300, 20)])
def test_an_int8_convolution_gives_the_reference_s_values(machine, c_in, c_out):
    random, grid, shape = np.random.default_rng(0), (1.0, 0), (3, 4, c_in)
    x, weights = random.integers(-128, 128, (1, *shape)), random.integers(-127, 128, (c_out, 3, 3, c_in))
    bias = random.integers(-9999, 9999, c_out)
    multipliers, shifts = np.array([reference.fixed_point(s) for s in random.uniform(1e-4, 5e-4, c_out)]).T
    first, conv = Quantize(shape, 1, False, grid), Int8Conv(c_in, c_out, 3, 1, 1, grid, FULL_RANGE)
    model = Int8Network([first, conv, Dequantize()], shape)
    rows = np.pad(weights.reshape(c_out, -1), [(0, 0), (0, padded(9 * c_in) - 9 * c_in)])
    first.arrays = array("f", [0]), array("f", [1])
    numbers = zip("biib", (rows, bias, multipliers, shifts), strict=True)
    conv.arrays = tuple(array(typecode, values.ravel().tolist()) for typecode, values in numbers)
    totals = np.einsum("srcida,odai->srco", reference.windows(x, (3, 4), (3, 3), (1, 1), (1, 1), 0), weights)
    expected = np.clip(reference.scaled(totals + bias, multipliers, shifts), *FULL_RANGE)
    assert list(model.scores(array("f", x.ravel()))) == expected.ravel().tolist()

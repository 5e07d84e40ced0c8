"""Large layers are worked in blocks that fit the cache, which must change no result."""

from array import array
from unittest.mock import patch

import numpy as np
import pytest

import chipfit as cf
from chipfit.engine import linking
from chipfit.int8.layers import FULL_RANGE, Dequantize, Int8Conv, Quantize, padded
from chipfit.int8.model import Int8Network
from chipfit_host.bench import programs
from chipfit_host.bench.counting import profile_prediction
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


class Factored(cf.Layer):
    """Its weights are the product of two parameters, and are used twice."""

    def __init__(self):
        self.parameters = cf.Parameter((48, 48), spread=0.2), cf.Parameter((48, 48), spread=0.2)

    def forward(self, tape, x):
        weights = tape.dense(*self.parameters)
        return tape.dense(tape.dense(x, weights), weights)


NETWORKS = {
    "wide": lambda: cf.MLP([128, 64, 32, 3], standardize=False),
    "odd": lambda: cf.MLP([301, 23, 101, 3], standardize=False),
    "convolution": lambda: cf.CNN1D(30, 12, 3, filters=(24,), kernels=(3,), standardize=False),
    "batch norm": lambda: cf.Sequential([cf.Dense(70, 50), cf.BatchNorm1D(50), cf.ReLU(), cf.Dense(50, 3)]),
    "factored": lambda: cf.Sequential([cf.Dense(5, 48), Factored(), cf.Dense(48, 3)]),
    "shared": lambda: cf.Sequential([twice := cf.Dense(48, 48), cf.ReLU(), twice, cf.Dense(48, 3)]),
}


def noise(model, rows):
    values = np.random.default_rng(0).normal(size=rows * model.n_features)
    return cf.Dataset(array("f", values), [row % 3 for row in range(rows)], shape=model.input_shape)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize(
    "optimizer", [lambda: cf.Adam(0.01), lambda: cf.SGD(0.1, 0.9, 0.01)], ids=["Adam", "SGD"]
)
def test_updates_by_block_give_the_bits_that_whole_gradients_do(machine, name, optimizer):
    by_block, whole = NETWORKS[name](), NETWORKS[name]()
    before, gradients = whole.get_weights(), [x.grad for x in whole.collect_params()]
    for model in (by_block, whole):
        cf.Trainer(model, optimizer()).fit(noise(model, 37), epochs=2, verbose=False)
    assert any(gradients[0]) and whole.get_weights() != before
    assert by_block.get_weights() == whole.get_weights()


def test_a_hand_written_loop_can_follow_a_fit_that_kept_no_gradients(machine):
    by_block, whole = NETWORKS["wide"](), NETWORKS["wide"]()
    assert all(x.grad for x in whole.collect_params())
    for model in (by_block, whole):
        data, optimizer = noise(model, 16), cf.Adam()
        trainer, params, (x, y) = cf.Trainer(model, optimizer), model.collect_params(), data.next_batch(16)
        for _ in range(2):
            trainer.step(x, y)
            outputs = model.forward(x)
            optimizer.zero_grad(params)
            model.backward([[0.1, -0.2, 0.1]] * len(outputs))
            optimizer.step(params)
    assert by_block.get_weights() == whole.get_weights()


def test_divergence_leaves_finite_weights(machine):
    model = NETWORKS["wide"]()
    with pytest.raises(ValueError, match="learning rate"):
        cf.Trainer(model, cf.SGD(1000), "mse").fit(noise(model, 32), verbose=False)
    assert all(np.isfinite(weights).all() for weights in model.get_weights())


def convolved(shape, *layers):
    return cf.Sequential([*layers, cf.GlobalAvgPool(), cf.Dense(layers[-1].parameters[1].size, 3)], shape)


LARGE_PRODUCTS = {
    "long rows": lambda: cf.MLP([785, 22, 400, 3], standardize=False),
    "long signal": lambda: convolved((4, 200), cf.Conv1D(4, 44, 3), cf.ReLU(), cf.Conv1D(44, 42, 3)),
    "small image": lambda: convolved((2, 3, 4), cf.Conv2D(2, 50, 1), cf.Conv2D(50, 30, 3, 1, 1)),
    "pointwise": lambda: convolved((130, 7, 7), cf.Conv2D(130, 40, 1), cf.ReLU(), cf.Conv2D(40, 90, 1)),
}


@pytest.mark.parametrize("name", LARGE_PRODUCTS)
def test_products_in_blocks_give_the_bits_of_whole_ones(machine, name):
    def trained():
        model = LARGE_PRODUCTS[name]()
        data = noise(model, 21)
        cf.Trainer(model, cf.SGD(0.1)).fit(data, epochs=1, verbose=False)
        return model.get_weights(), len(model.record_answer("scores"))

    in_blocks = trained()
    with patch.object(linking, "HAS_SMALL_HEAP", True):
        whole = trained()
    assert in_blocks[0] == whole[0] != LARGE_PRODUCTS[name]().get_weights()
    assert in_blocks[1] > whole[1] or name == "long rows"


@pytest.mark.parametrize(("c_in", "c_out", "side"), [(64, 20, 4), (32, 32, 8)])
def test_a_float_convolution_fetches_its_arrays_only_a_few_times(c_in, c_out, side):
    require("qemu-xtensa")
    model = convolved((c_in, side, side), cf.Conv2D(c_in, c_out, 3, 1, 1))
    floats = 9 * c_in * c_out + (c_in + c_out) * side * side
    misses = profile_prediction(model, array("f", [0] * model.n_features)).total.cache_misses
    assert floats / 8 < misses < 3 * floats / 8

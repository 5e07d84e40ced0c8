"""Counts repeat exactly, so they are held to their budgets. Times are not tested."""

import random

import pytest

import chipfit as cf
from chipfit_host.bench import budgets
from chipfit_host.bench.budgets import BUDGETS, WORKLOADS
from chipfit_host.bench.counting import metered, profile_prediction, profile_workload, work_bytes
from chipfit_host.bench.int8_networks import NETWORKS
from chipfit_host.device.onboard.workloads import Noise, Workload, network
from outside_programs import require

# Counted from the layers' sizes.
PARAMETERS = {
    "mlp-small": 5 * 16 + 17 * 8 + 9 * 3,
    "mlp-digits": 65 * 32 + 33 * 10,
    "mlp-wide": 129 * 64 + 65 * 32 + 33 * 6,
    "cnn1d": 6 * 8 + 25 * 16 + 225 * 32 + 33 * 3,
    "attention": 5 * 32 + 4 * 9 * 8 + 9 * 3,
}


@pytest.mark.parametrize(
    ("target", "budget"), [("xtensawin", "xtensa_step"), ("xtensawin-vector", "vector_step")]
)
@pytest.mark.parametrize("name", WORKLOADS)
def test_instructions_and_estimated_cycles(name, target, budget):
    require("qemu-xtensa")
    has_budget = budget == "vector_step" and "cache_misses" in BUDGETS[name]
    step, prediction = (profile.total for profile in profile_workload(name, target, with_cache=has_budget))
    if has_budget:
        # No cache holds the weights and both of Adam's moments beside the samples.
        assert 2 * 4 * PARAMETERS[name] / 32 < step.cache_misses <= BUDGETS[name]["cache_misses"]
    assert PARAMETERS[name] < prediction.instructions <= BUDGETS[name]["xtensa_predict"]
    assert 2 * 16 * PARAMETERS[name] < step.instructions <= BUDGETS[name][budget]
    assert 1 < step.cycles / step.instructions <= budgets.MOST_CYCLES_AN_INSTRUCTION


@pytest.mark.parametrize("name", WORKLOADS)
def test_working_memory(name):
    assert sum(map(len, network(name).get_weights())) == PARAMETERS[name]
    # Weights and Adam's two moments, at the least.
    assert 3 * 4 * PARAMETERS[name] < work_bytes(name) <= BUDGETS[name]["work_bytes"]


def test_working_memory_when_the_heap_is_short():
    # Weights, their gradients and Adam's two moments, at the least.
    assert 4 * 4 * PARAMETERS["cnn1d"] < work_bytes("cnn1d", rows_a_pass=1) <= 135_000


@pytest.mark.parametrize(
    "sides",
    [
        (16, 16, 16),
        (16, 21, 21),
        (17, 17, 16),
        (19, 19, 16),
        (21, 21, 16),
        (16, 17, 18),
        (17, 23, 16),
        (31, 37, 19),
    ],
    ids=str,
)
def test_products_with_all_sides_16_or_more(sides):
    """A hidden layer's step has a product of these sides each way round."""
    require("qemu-xtensa")
    rows, inputs, outputs = sides
    with metered() as meter:
        trainer = cf.Trainer(cf.MLP([2, inputs, outputs, 2], standardize=False), cf.SGD(0.1))
        meter.start()
        trainer.step([list(Noise(2))] * rows, [0] * rows)
        operations = meter.stop().operations
    work = rows * inputs * outputs
    costs = [
        cost.instructions / work
        for name, cost in operations
        if name.startswith("product") and cost.multiply_adds >= work
    ]
    assert len(costs) == 3
    assert max(costs) <= budgets.MOST_INSTRUCTIONS_A_MULTIPLY_ADD


def test_mlp_wide_in_int8():
    require("qemu-xtensa")
    with metered("xtensawin-vector") as meter:
        work = Workload("mlp-wide", 16)
        model = cf.quantize(work.model, work.data)
        model.predict(work.sample)
        meter.start()
        model.predict(work.sample)
        count = meter.stop().total.instructions
    assert PARAMETERS["mlp-wide"] / 16 < count <= budgets.INT8_BUDGETS["mlp-wide"]["vector_predict"]


@pytest.mark.parametrize(("name", "weights"), [("resnet", 77_360), ("vww", 208_112)])
def test_the_int8_networks_of_mlperf_tiny(name, weights):
    require("qemu-xtensa")
    model, sample = NETWORKS[name]()
    assert sum(x.c_out * x.walk[1] for x in model.int8_layers() if hasattr(x, "walk")) == weights
    cost, budget = profile_prediction(model, sample).total, budgets.INT8_BUDGETS[name]
    assert cost.instructions <= budget["vector_predict"]
    assert weights / 32 < cost.cache_misses <= budget["cache_misses"]


@pytest.mark.parametrize("order", [1, -1], ids=["model first", "data first"])
@pytest.mark.parametrize(
    ("sizes", "count"), [([4, 80, 80, 3], 150), ([64, 96, 10], 500)], ids=["deep", "wide"]
)
def test_7000_parameters_train_with_adam_on_a_board_without_psram(chipfit, tmp_path, order, sizes, count):
    """The model then declines strange input, and can be saved."""
    noise, labels = random.Random(0), [row % sizes[-1] for row in range(count)]
    rows = [[noise.gauss(at == label, 0.3) for at in range(sizes[0])] for label in labels]
    cf.Dataset(rows, labels).save(str(tmp_path / "blobs.cfit"))
    making = [f"model = cf.MLP({sizes})\n", "data = cf.load('blobs.cfit')\n"][::order]
    (tmp_path / "train.py").write_text(
        f"import chipfit as cf\n{''.join(making)}"
        "trainer = cf.Trainer(model, cf.Adam())\n"
        "print(*trainer.fit(data, epochs=2, verbose=False).loss)\n"
        "assert model.classify([99] * model.n_features) is None\n"
        "model.save('model.cfit')"
    )
    short, ample = (
        [*map(float, chipfit("run", "train.py", "--data", "blobs.cfit", "--board", board).stdout.split())]
        for board in ("generic-s3", "generic-s3-octal")
    )
    # The larger dataset is streamed, which shuffles it otherwise.
    assert short == pytest.approx(ample, rel=1e-3 if count == 150 else 0.03)
    assert short[1] < short[0]


def test_cnn1d_trains_from_flash_on_the_heap_of_a_board_without_psram(chipfit, tmp_path):
    Workload("cnn1d").data.save(tmp_path / "noise.cfit")
    (tmp_path / "train.py").write_text(
        "import chipfit as cf\n"
        "model = cf.CNN1D(1, 64, 3, filters=(8, 16), kernels=(5, 3), hidden=20, standardize=False)\n"
        "print(*cf.Trainer(model, cf.Adam()).fit(cf.load('noise.cfit'), epochs=2, verbose=False).loss)"
    )
    short, ample = (
        [*map(float, chipfit("run", "train.py", "--data", "noise.cfit", "--board", board).stdout.split())]
        for board in ("generic-s3", "generic-s3-octal")
    )
    # A streamed file is shuffled in another order.
    assert short == pytest.approx(ample, rel=0.02)
    assert short[1] < short[0]


@pytest.mark.parametrize("batch", [16, 15])
def test_cnn1d_trains_on_gestures_though_no_batch_of_them_fits_the_heap(chipfit, tmp_path, batch):
    noise, labels = random.Random(0), [row % 5 for row in range(97)]
    rows = [[noise.gauss(at // 119 == label, 1) for at in range(6 * 119)] for label in labels]
    cf.Dataset(rows, labels, shape=(6, 119)).save(str(tmp_path / "gestures.cfit"))
    (tmp_path / "train.py").write_text(
        "import chipfit as cf\n"
        "model = cf.CNN1D(6, 119, 5, filters=(8, 16), kernels=(5, 3), pool=4)\n"
        "trainer, data = cf.Trainer(model, cf.Adam()), cf.load('gestures.cfit')\n"
        f"print(*trainer.fit(data, epochs=3, batch_size={batch}, verbose=False).loss)"
    )
    short, ample = (
        [*map(float, chipfit("run", "train.py", "--data", "gestures.cfit", "--board", board).stdout.split())]
        for board in ("generic-s3", "generic-s3-octal")
    )
    # A streamed file is shuffled in another order.
    assert short == pytest.approx(ample, rel=0.1)
    assert short[2] < short[1] < short[0]

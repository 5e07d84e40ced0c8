"""The cost model against QEMU's counts of instructions, and the cache model's of misses."""

import inspect
import math
import random
from array import array

import pytest

import chipfit as cf
from chipfit import TABLE
from chipfit.searching.cost import Cost, cost_of_front_end, cost_of_model
from chipfit.searching.work import Work
from chipfit_host import compiler
from chipfit_host.bench.cache import LINE_BYTES, misses_of
from chipfit_host.bench.counting import metered
from chipfit_host.bench.image import firmware_image
from chipfit_host.bench.int8_networks import NETWORKS
from chipfit_host.build.package import kernel_groups
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.cost import cost_on
from chipfit_host.errors import ChipfitError
from kernel_kit import values
from model_zoo import BUILDERS, behind, built, counted, fitted, network
from outside_programs import require

# What the interpreter adds to every prediction.
CALL = 2500
LARGE = {
    "resnet": lambda: NETWORKS["resnet"]()[0],
    "vww": lambda: NETWORKS["vww"]()[0],
    "mlp": lambda: fitted(cf.MLP([500, 48, 10])),
    "cnn": lambda: network(
        [cf.Conv2D(3, 12, 3), cf.ReLU(), cf.MaxPool2D(2), cf.Conv2D(12, 8, 3)], (3, 32, 32)
    ),
    "rocket": lambda: behind(cf.MiniRocket(3, 64, 336)),
}


@pytest.mark.parametrize("kind", BUILDERS)
def test_instructions_are_within_a_quarter_of_the_count(kind):
    require("qemu-xtensa")
    for seed in range(2):
        model = built(kind, seed)
        for vectors, target in enumerate(("xtensawin", "xtensawin-vector")):
            count = counted(model, target)[1].total().instructions
            estimate = Cost(model, vectors=bool(vectors)).instructions
            assert estimate + CALL == pytest.approx(count + CALL, rel=0.25), "see searching/work.py"


@pytest.mark.parametrize("name", LARGE)
def test_the_time_with_psram_is_within_a_quarter_of_that_from_counts(name):
    require("qemu-xtensa")
    random.seed(name)
    with metered():
        model = LARGE[name]()
    operations, trace = counted(model, "xtensawin-vector")
    sample = values(math.prod(model.input_shape))
    misses = sum(misses_of(firmware_image("xtensawin-vector"), operations, sample, array("f")))
    cost = Cost(model, vectors=True)
    assert cost.fetched_bytes() / LINE_BYTES == pytest.approx(misses, rel=0.4, abs=50)
    for psram, miss_us in ("none", 0), ("octal", 0.4), ("quad", 1):
        counted_us = trace.total().cycles / 240 + misses * miss_us
        assert 1000 * cost.milliseconds(psram) == pytest.approx(counted_us, rel=0.25)


def test_each_formula_takes_its_kernels_numbers_in_their_order():
    groups = [*kernel_groups(inference_only=True), "novelty.learning_kernels"]
    kernels = [x for group in groups for x in compiler.kernels_of(group).items()]
    formulas = {name: formula for name, formula in vars(Work).items() if name[0] != "_"}
    assert formulas.keys() <= dict(kernels).keys()
    for name, kernel in [x for x in kernels if x[0] in formulas]:
        taken = [x for x in inspect.signature(formulas[name]).parameters if x not in ("self", "_")]
        given = [
            x.name for x in inspect.signature(kernel).parameters.values() if x.annotation in (int, float)
        ]
        assert taken == given[: len(taken)], name


def test_every_kind_and_front_end_is_among_the_models():
    require("qemu-xtensa")
    models = [built(kind, 0) for kind in BUILDERS]
    covered = {thing.kind for model in models for thing in (model, model.features) if thing}
    kinds = {word.partition("=")[2] for word in TABLE.split()}
    assert covered >= kinds - {"", "dataset", "mlp", "cnn", "gru", "lstm"}


def test_a_front_end_may_be_given_apart():
    require("qemu-xtensa")
    model = built("spectrum", 0)
    whole, bare = Cost(model), fitted(cf.SEFR(model.n_features, model.n_outputs))
    ram_bytes, instructions = cost_of_model(bare, "none", cost_of_front_end(model.features, "none"))[:2]
    assert instructions == pytest.approx(whole.instructions, rel=0.02)
    assert ram_bytes == pytest.approx(whole.ram_bytes, abs=32)


def test_ram_is_what_the_heap_loses_and_a_board_says_the_same(tmp_path):
    random.seed(0)
    models = {"small": cf.MLP([8, 4, 2], standardize=False), "large": cf.MLP([300, 90, 2], standardize=False)}
    taken = {}
    with open_board(BoardOptions()) as link:
        for name, model in models.items():
            model.save(str(tmp_path / name))
            link.put("/m.cfit", (tmp_path / name).read_bytes())
            link.soft_reset()
            link.exec("import gc, array, chipfit as cf\nm = cf.load('/m.cfit')")
            link.exec("m.predict(array.array('f', range(m.n_features)))\ngc.collect()")
            taken[name] = link.eval("gc.mem_alloc()")
            link.exec("from chipfit.searching.cost import Cost\nc = Cost(m)")
            here = Cost(model)
            assert link.eval("(c.instructions, c.ram_bytes)") == (here.instructions, here.ram_bytes)
    more = Cost(models["large"]).ram_bytes - Cost(models["small"]).ram_bytes
    assert more == pytest.approx(taken["large"] - taken["small"], rel=0.05)


@pytest.mark.parametrize(
    ("sizes", "profile", "obstacle"),
    [
        ([200, 100, 3], "generic-s3", ""),
        ([200, 200, 3], "generic-s3", "its array of 156 kB"),
        ([150, 150, 150, 150, 3], "generic-s3", "its array of 88 kB"),
        ([200, 200, 3], "generic-s3-quad", ""),
        ([1000, 1000, 600, 3], "xiao-esp32s3", "larger than the file system"),
        ([1000, 1000, 600, 3], "feathers3", ""),
    ],
)
def test_whether_a_model_fits(tmp_path, sizes, profile, obstacle):
    require("qemu-xtensa")
    # Python kernels would take seconds to draw the weights.
    with metered():
        cf.MLP(sizes, standardize=False).save(str(path := tmp_path / "m.cfit"))
        cost = cost_on(path, profile)
    assert cost.facts()["fits"] == (not obstacle)
    assert obstacle in cost.describe()
    assert cost.flash_bytes == path.stat().st_size
    assert "estimate" in cost.describe()


def test_what_is_left_for_wifi_falls_as_the_heap_doubles(tmp_path):
    left = []
    for width in 60, 170, 300:
        cf.MLP([4, width, 2 * width // 3, 3], standardize=False).save(str(path := tmp_path / "m.cfit"))
        left.append((cost := cost_on(path, "generic-s3")).facts()["left_for_wifi_bytes"])
        assert ("Left for Wi-Fi" in cost.describe()) == cost.fits
    assert left[0] > 130_000 > left[1] and left[2] is None


def test_a_model_that_cannot_predict_has_no_cost(tmp_path):
    cf.SEFR(4, 3).save(str(tmp_path / "m.cfit"))
    with pytest.raises(ChipfitError, match="no weights yet"):
        cost_on(tmp_path / "m.cfit", "generic-s3")


def test_a_large_model_waits_for_psram_and_a_small_one_does_not(tmp_path):
    boards = ("generic-s3", "xiao-esp32s3", "feathers3")
    cf.MLP([9, 9, 3], standardize=False).save(str(small := tmp_path / "small.cfit"))
    cf.MLP([200, 90, 3], standardize=False).save(str(large := tmp_path / "large.cfit"))
    assert cost_on(small, "feathers3").waiting_ms == 0
    none, octal, quad = (cost_on(large, board) for board in boards)
    # A microsecond for every 32 bytes of weights.
    assert quad.waiting_ms == pytest.approx(4 * 203 * 90 / 32 / 1000, rel=0.05)
    assert 0 == none.waiting_ms < octal.waiting_ms < quad.waiting_ms
    assert quad.estimated_ms == pytest.approx(none.estimated_ms + quad.waiting_ms, abs=1e-3)
    assert "waiting for its octal PSRAM" in octal.describe() and "PSRAM" not in none.describe()

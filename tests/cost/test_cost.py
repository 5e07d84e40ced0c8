"""The cost model against QEMU's counts, on models of other sizes than those that it was fitted to."""

import random

import pytest

import chipfit as cf
from calibrate_costs import places_of
from chipfit import TABLE
from chipfit.searching.cost import weights
from chipfit.searching.cost.estimate import Cost, instructions_within
from chipfit.searching.cost.terms import TERMS
from chipfit_host import compiler
from chipfit_host.bench.counting import metered
from chipfit_host.build.package import kernel_groups
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.cost import cost_on
from chipfit_host.errors import ChipfitError
from model_zoo import BUILDERS, built, counted, fitted
from outside_programs import require

RECALIBRATE = "run `python tests/support/calibrate_costs.py`"
# Kernels of an inference-only build that no prediction runs: those of some modules, and some by name.
OTHER_GROUPS = ("data.", "signal.window", "kernels.vector_check", "declining.")
OTHER_KERNELS = {"transpose", "uniform", "prepare", "hann", "set_first_rounding", "log_power", "mel_corners"}
OTHER_KERNELS |= {"triangles", "dct", "find_roots", "gather"}


@pytest.mark.parametrize("kind", BUILDERS)
def test_instructions_are_within_a_tenth_of_the_count(kind):
    require("qemu-xtensa")
    for seed in range(2):
        model = built(kind, seed)
        for vectors, target in enumerate(("xtensawin", "xtensawin-vector")):
            count = counted(model, target)[1].total().instructions
            assert Cost(model, vectors=bool(vectors)).instructions == pytest.approx(count, rel=0.1), (
                RECALIBRATE
            )


def test_every_kernel_of_a_prediction_has_a_formula():
    groups = [x for x in kernel_groups(inference_only=True) if not x.startswith(OTHER_GROUPS)]
    kernels = {name for group in groups for name in compiler.kernels_of(group)}
    assert kernels - OTHER_KERNELS == TERMS.keys() - {"entry", "regroup"}


@pytest.mark.parametrize("table", ["SCALAR", "VECTOR"])
def test_the_weights_are_those_of_these_formulas(table):
    lines = dict(line.split(" ", 1) for line in getattr(weights, table).strip().splitlines())
    assert lines.keys() == TERMS.keys(), RECALIBRATE
    for name, line in lines.items():
        assert [int(place) for place in line.split(":")[0].split()] == list(places_of(name)), RECALIBRATE


def test_every_kind_and_front_end_is_among_the_models():
    require("qemu-xtensa")
    models = [built(kind, 0) for kind in BUILDERS]
    covered = {thing.kind for model in models for thing in (model, model.features) if thing}
    kinds = {word.partition("=")[2] for word in TABLE.split()}
    assert covered >= kinds - {"", "dataset", "mlp", "cnn"}


def test_a_front_end_may_be_given_apart():
    require("qemu-xtensa")
    model = built("spectrum", 0)
    whole, apart = Cost(model), Cost(fitted(cf.SEFR(model.n_features, model.n_outputs)), model.features)
    assert apart.instructions == pytest.approx(whole.instructions, rel=0.02)
    assert apart.ram_bytes == pytest.approx(whole.ram_bytes, abs=32)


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
            link.exec("from chipfit.searching.cost.estimate import Cost\nc = Cost(m)")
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


def test_a_limit_in_time_becomes_one_in_instructions():
    cost = Cost(cf.MLP([9, 9, 3], standardize=False))
    assert instructions_within(cost.milliseconds()) == pytest.approx(cost.instructions, abs=1)

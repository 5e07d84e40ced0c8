"""`chipfit bench`, as a user runs it."""

import json

import pytest

import chipfit as cf
from chipfit_host.bench.budgets import BUDGETS
from chipfit_host.bench.jobs import CALLS, JOBS
from chipfit_host.bench.wide import CASES, title
from chipfit_host.bench.x64 import x64_step
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.onboard import source
from chipfit_host.device.unix_port import find_micropython
from model_zoo import built, counted
from outside_programs import require


@pytest.fixture
def no_tools(tmp_path):
    """An environment without QEMU or valgrind."""
    return {"PATH": str(tmp_path), "CHIPFIT_MICROPYTHON": str(find_micropython())}


def test_json_has_every_figure(chipfit):
    require("qemu-xtensa")
    results = json.loads(chipfit("bench", "mlp-small", "--json").stdout)
    figures = results["workloads"]["mlp-small"]
    assert results["board"]["backend"] == "x64"
    assert [key for key, value in figures.items() if value is None] == ["x64_step"]
    assert figures["vector_step"] < figures["xtensa_step"]
    # All that it touches fits the cache.
    assert figures["cache_misses"] == 0
    for kind in ("step", "predict"):
        parts = [one["instructions"] for one in figures[f"{kind}_operations"]]
        assert sum(parts) == pytest.approx(figures[f"xtensa_{kind}"], abs=len(parts))


def test_the_table_has_the_peers_the_operations_and_what_is_left_out(chipfit):
    require("qemu-xtensa")
    text = chipfit("bench", "mlp-small", "--no-times", "--operations").stdout
    for part in (
        "146,834",
        "48,000",
        "mlp-small: step",
        "adam",
        "quad PSRAM",
        "interpreter's share",
        "not cycles",
    ):
        assert part in text


def test_without_qemu_it_says_so_and_measures_the_rest_on_a_port(chipfit, no_tools):
    port = chipfit.start("board", "--heap", "260k").stdout.readline().strip()
    result = chipfit("bench", "mlp-small", "mlp-wide", "--port", port, "--json", env=no_tools)
    small, wide = json.loads(result.stdout)["workloads"].values()
    assert "apt-get install qemu-user" in result.stderr
    assert small["xtensa_step"] is None and small["work_bytes"] and small["host_step_us"]
    assert "mlp-wide and its samples do not fit" in result.stderr
    assert wide["host_step_us"] is None


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["mlp-huge"], "mlp-small"),
        (["lost.cfit"], "no file lost.cfit"),
        (["--jobs", "nonsense"], "No job or call has nonsense"),
        (["--operations"], "qemu-user"),
        (["vww"], "qemu-user"),
        (["--x64"], "install valgrind"),
        (["--inference-only"], "training code"),
        (["--wide", "--no-times", "nonsense"], "No case has nonsense"),
    ],
)
def test_refusals(chipfit, no_tools, arguments, advice):
    assert advice in chipfit.fails("bench", *arguments, env=no_tools)


def test_wide_measures_the_cases_named(chipfit):
    require("qemu-xtensa")
    cases = json.loads(chipfit("bench", "--wide", "novelty", "score", "--json").stdout)["cases"]
    assert list(cases) == ["novelty score 7", "novelty score 500"]
    small, large = cases.values()
    assert small["us"] and large["us"] and 500 < large["xtensa"] > small["xtensa"]


def test_every_wide_case_runs_on_a_board_and_leaves_no_file():
    assert len(set(map(title, CASES))) == len(CASES)
    with open_board(BoardOptions()) as link:
        files = link.eval("__import__('chipfit') and __import__('os').listdir()")
        link.exec(source("wide"))
        for case in CASES:
            link.exec(f"prepare(*{case!r})(2)")
        link.exec("tidy()")
        assert link.eval("os.listdir()") == files


def test_x64_instructions_of_the_smallest_step_where_the_interpreter_counts_most():
    require("valgrind")
    assert 10_000 < x64_step("mlp-small") <= BUDGETS["mlp-small"]["x64_step"]


def test_whole_jobs_and_calls_are_measured_on_a_port_and_leave_no_file(chipfit, mpremote):
    port = chipfit.start("board").stdout.readline().strip()
    files = mpremote("connect", port, "ls").stdout
    results = json.loads(chipfit("bench", "--jobs", "--port", port, "--json").stdout)
    assert [*results["jobs"], *results["calls"]] == [
        x.title for x in JOBS + CALLS if not (x.is_least or "--vectors" in x.title)
    ]
    assert all(one["value"] > 0 for group in ("jobs", "calls") for one in results[group].values())
    ram = {title: one["value"] for title, one in results["jobs"].items() if one["unit"] == "bytes"}
    assert ram["RAM for SEFR"] < ram["RAM to train an MLP"]
    assert mpremote("connect", port, "ls").stdout == files


def test_jobs_are_chosen_by_words(chipfit):
    text = chipfit("bench", "--jobs", "push").stdout
    assert "window.push" in text and "3,500" in text and "Iris" not in text


@pytest.mark.parametrize("kind", ["mlp", "spectrum"])
def test_a_model_of_ones_own(chipfit, tmp_path, kind):
    require("qemu-xtensa")
    (model := built(kind, 0)).save(str(tmp_path / "m.cfit"))
    results = json.loads(chipfit("bench", "m.cfit", "--json").stdout)
    assert results["instructions"] == pytest.approx(
        counted(model, "xtensawin-vector")[1].total().instructions, rel=0.1
    )
    assert results["first_answer_us"] > 0 and results["predict_us"] > 0
    assert results["ram_bytes"] > (tmp_path / "m.cfit").stat().st_size
    assert "only timed" in chipfit.fails("bench", "m.cfit", "--x64")


def test_a_model_of_several_channels_is_counted(chipfit, tmp_path):
    require("qemu-xtensa")
    cf.CNN1D(3, 32, 2, standardize=False).save(str(tmp_path / "m.cfit"))
    results = json.loads(chipfit("bench", "m.cfit", "--no-times", "--json").stdout)
    assert results["vector_predict"] > 8 * 3 * 5 * 28


def test_a_model_of_ones_own_is_counted_with_no_board(chipfit, tmp_path):
    require("qemu-xtensa")
    cf.MLP([256, 128, 4], standardize=False).save(str(tmp_path / "m.cfit"))
    results = json.loads(chipfit("bench", "m.cfit", "--no-times", "--json").stdout)
    assert results["vector_predict"] > 256 * 128
    # Its weights are four times the cache, and each is fetched once.
    assert results["cache_misses"] == pytest.approx(4 * (257 * 128 + 129 * 4) / 32, rel=0.05)

"""`--interval`, `--explain` and `--forget`."""

import numpy as np
import pytest

import chipfit as cf
from command_kit import DATA, IRIS, facts, output, read_csv, refusal, write_csv

pytestmark = pytest.mark.usefixtures("in_own_folder")


@pytest.mark.parametrize("kind", ["ridge", "mlp"])
def test_intervals_cover_new_samples_and_a_dead_sensor_gets_none(kind):
    header, *rows = read_csv(DATA / "airfoil.csv")
    rows = np.random.default_rng(0).permutation(rows).tolist()
    write_csv("old.csv", [header, *rows[:900]])
    write_csv("new.csv", [header, *rows[900:], [-200] * 5 + [120]])
    facts("train", "old.csv", "--target", header[-1], "--model", kind, "--out", "m.cfit")
    for _ in range(2):
        said = facts("predict", "m.cfit", "new.csv", "--interval", 0.9, "--out", "p.csv")
    names, *table, dead = read_csv("p.csv")
    assert names == ["line", header[-1], "low", "high"]
    assert dead[2:] == ["", ""]
    assert said["intervals"][-1] is None
    covered = [
        float(low) <= float(row[-1]) <= float(high)
        for row, (*_, low, high) in zip(rows[900:], table, strict=True)
    ]
    # Two deviations of what 180 held-out errors and 603 new samples give by chance.
    assert 0.85 < np.mean(covered) < 0.95
    measured = facts("evaluate", "m.cfit", "new.csv", "--interval", 0.9)
    assert measured["coverage"] == pytest.approx(np.mean(covered))
    assert measured["declined"] == pytest.approx(1 / 604)


def test_each_target_has_its_own_ends():
    random = np.random.default_rng(0)
    rows = [[x, x + random.normal(), 100 * random.normal()] for x in random.normal(size=300)]
    write_csv("two.csv", [["x", "a", "b"], *rows])
    facts(
        "train",
        "two.csv",
        "--target",
        "a",
        "--target",
        "b",
        "--model",
        "ridge",
        "--forget",
        0.999,
        "--out",
        "m.cfit",
    )
    assert cf.load("m.cfit").forget == pytest.approx(0.999)
    for _ in range(2):
        facts("predict", "m.cfit", "two.csv", "--interval", 0.5, "--out", "p.csv")
    first = dict(zip(*read_csv("p.csv")[:2], strict=True))
    for name, deviation in ("a", 1), ("b", 100):
        width = float(first[f"{name}_high"]) - float(first[f"{name}_low"])
        assert width == pytest.approx(2 * 0.6745 * deviation, rel=0.15)


def test_a_signal_is_explained_by_channel_and_band():
    def record(path, tone):
        readings = np.random.default_rng(0).normal(size=(6000, 2))
        readings[:, 1] += tone * np.sin(2 * np.pi * 0.32 * np.arange(6000))
        write_csv(path, [["ax", "az"], *readings.tolist()])

    record("healthy.csv", 0)
    record("whining.csv", 2)
    options = "--window", 256, "--rate", 1000, "--features", "spectrum", "--forget", 0.999
    facts("train", "healthy.csv", "--model", "novelty", *options, "--out", "m.cfit")
    assert cf.load("m.cfit").forget == pytest.approx(0.999)
    for (name, deviations), *_ in facts("predict", "m.cfit", "whining.csv", "--explain")["explanations"]:
        assert name == "az 314.5-330.1 Hz"
        assert deviations > 4
    assert '"az 314.5-330.1 Hz (+' in output("predict", "m.cfit", "whining.csv", "--explain")


def test_options_that_do_not_apply_are_refused():
    facts("train", IRIS, "--model", "lda", "--out", "m.cfit")
    assert "predicts classes" in refusal("evaluate", "m.cfit", IRIS, "--interval", 0.9)
    assert "novelty" in refusal("predict", "m.cfit", IRIS, "--explain")
    assert "--live" in refusal("predict", "m.cfit", IRIS, "--explain", "--live")
    assert "--forget" in refusal("train", IRIS, "--forget", 0.9)
    assert "--forget" in refusal("train", IRIS, "--model", "novelty", "--forget", 0)

"""A regression's error bars."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from board_kit import Noise, cf, math, refusal, refuses
from scenarios import run

AIRFOIL = Path(__file__).parents[1] / "data" / "airfoil.csv"


@pytest.mark.parametrize("kind", ["ridge", "ridge by sample", "forest", "network", "int8"])
def test_covers_its_level_of_new_samples_and_declines_dead_sensors(compiled, tmp_path, kind):
    def scenario(kind):
        data, covered, count = cf.load("airfoil.cfit"), [0, 0], 0
        for seed in range(4):
            train, test = data.split(0.3, seed)
            if kind in ("network", "int8"):
                train, val = train.split(0.25)
                model = cf.MLP([5, 16, 1])
                model.fit(train, val=val, epochs=30)
                model = cf.quantize(model, train) if kind == "int8" else model
            elif kind == "ridge by sample":
                model = cf.Ridge(5)
                for x, y in train.samples():
                    model.learn(x, y)
                model.train()
            else:
                model = cf.Ridge(5) if kind == "ridge" else cf.Forest(5, 1)
                model.fit(train)
            model.save("bars.cfit")
            loaded = cf.load("bars.cfit")
            for x, y in test.samples():
                count += 1
                for place, ends in enumerate((loaded.interval(x), loaded.interval(x, 0.5))):
                    covered[place] += bool(ends) and ends[0] <= y[0] <= ends[1]
            usual = [800, 0, 0.3, 71.3, 0.003]
            assert loaded.interval(usual) == model.interval(usual)
            assert abs(sum(model.interval(usual)) / 2 - model.predict(usual)) < 1e-3
            assert loaded.interval([-200] * 5) is loaded.interval([800, 0, 0.3, 0, 0.003]) is None
        return [hits / count for hits in covered]

    cells = np.loadtxt(AIRFOIL, delimiter=",", skiprows=1)
    cf.Dataset(cells[:, :5].tolist(), targets=cells[:, 5].tolist()).save(tmp_path / "airfoil.cfit")
    compiled.put("airfoil.cfit", (tmp_path / "airfoil.cfit").read_bytes())
    usual, half = run(compiled, scenario, kind)
    assert 0.87 <= usual <= 0.93
    # A forest's errors are those of a trial on fewer samples, so a little too large.
    assert 0.43 <= half <= (0.62 if kind == "forest" else 0.57)


def test_an_interval_is_the_conformal_quantile_of_each_targets_errors(board):
    def scenario(errors):
        model = cf.Ridge(1, 2)
        model.set_model([[1], [0]], [0, 5])
        assert "no held-out errors" in refusal(ValueError, model.interval, [1])
        cf.calibrate(
            model,
            cf.Dataset([[i] for i in range(19)], targets=[[i + e, 5 - 9 * e] for i, e in enumerate(errors)]),
        )
        assert "only 19" in refusal(ValueError, model.interval, [1], 0.99)
        for level in (0, 1, 90, -0.5, float("nan"), "0.9", None):
            refuses(model.interval, [1], level)
        for bad in ([1, 2], [float("nan")]):
            refuses(model.interval, bad)
        return [list(ends) for ends in model.interval([3])]

    errors = np.random.default_rng(0).normal(size=19)
    reach = np.sort(abs(errors))[17] * np.array([1, 9])
    assert np.array(run(board, scenario, errors)) == pytest.approx(
        np.array([[3, 5] - reach, [3, 5] + reach]), abs=1e-4
    )


def test_a_ridge_of_few_samples_has_students_interval(board):
    def scenario(x, y):
        model = cf.Ridge(2, alpha=0)
        for count, row in enumerate(x):
            model.learn(row, y[count])
            if count == 3:
                model.train()
                refusal(ValueError, model.interval, row)
        model.train()
        low, high = model.interval([0, 0])
        model.set_model([1, 1], [0])
        refusal(ValueError, model.interval, [0, 0])
        return (high - low) / 2

    random = np.random.default_rng(1)
    x = random.normal(size=(20, 2))
    y = x @ [3, -1] + random.normal(size=20)
    squares = np.linalg.lstsq(np.column_stack([x, np.ones(20)]), y)[1][0]
    expected = stats.t.ppf(0.95, 17) * np.sqrt(squares / 20) / (1 - 3 / 20)
    assert run(board, scenario, x, y) == pytest.approx(expected, rel=0.01)


def test_a_network_has_intervals_only_while_its_errors_are_current(compiled):
    def scenario():
        noise = Noise(1)
        rows = [[noise.normal()] for _ in range(100)]
        train, val = cf.Dataset(rows, targets=[x + 0.1 * noise.normal() for (x,) in rows]).split(0.3)
        model = cf.MLP([1, 4, 1])
        model.fit(train, val=val, epochs=2)
        low, high = model.interval([0])
        model.fit(train, epochs=100)
        assert "val=" in refusal(ValueError, model.interval, [0])
        cf.calibrate(model, val)
        assert model.interval([0])[1] - model.interval([0])[0] < (high - low) / 2
        classifier = cf.LDA(1, 2)
        classifier.fit(cf.Dataset(rows, [int(x > 0) for (x,) in rows]))
        assert "regression" in refusal(ValueError, classifier.interval, [0])
        assert "regression" in refusal(ValueError, cf.calibrate, classifier, val)

    run(compiled, scenario)


@pytest.mark.parametrize("kind", ["ridge", "cnn"])
def test_a_model_of_a_signal_declines_a_dead_channel(compiled, kind):
    def scenario(kind):
        noise = Noise(2)

        def wave(size):
            return [[size * math.sin(step) + 0.1 * noise.normal(), noise.normal()] for step in range(32)]

        sizes = [1 + noise.uniform() for _ in range(120)]
        flat = [[row[c] for c in range(2) for row in rows] for rows in map(wave, sizes)]
        train, val = cf.Dataset(flat, targets=sizes, shape=(2, 32)).split(0.25)
        model = cf.class_of(kind).blank((2, 32), 1, cf.Features(2, 32) if kind == "ridge" else None)
        model.fit(train, val=val, epochs=3) if kind == "cnn" else model.fit(train)
        assert model.interval(wave(1.5))
        assert model.interval([[row[0], 0] for row in wave(1.5)]) is None

    run(compiled, scenario, kind)

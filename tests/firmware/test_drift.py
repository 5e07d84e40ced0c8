"""A novelty detector that follows a drift, and says what is novel."""

import numpy as np
import pytest

from board_kit import Noise, allocated, array, cf, math, refusal, refuses
from scenarios import run


def weeks_of_ageing(front_end, forget, db_a_week, seed):
    """A motor whose level drifts for six weeks, with a window every 20 minutes. One in ten has a new tone."""
    noise, features = Noise(seed), cf.class_of(front_end)(1, 128)
    detector, x = cf.Novelty(features.n_features, features, forget=forget), array("f", range(128))
    hiss = [0.1 * noise.normal() for _ in range(4001)]

    def record(gain, squeal):
        turn, phase, load = 0.45 * (1 + 0.01 * noise.normal()), 7 * noise.uniform(), 1 + 0.02 * noise.normal()
        at, stride = int(4001 * noise.uniform()), 1 + int(4000 * noise.uniform())
        for step in range(128):
            at = (at + stride) % 4001
            x[step] = gain * (load * math.sin(phase + turn * step) + hiss[at] + squeal * math.sin(2.1 * step))
        return x

    for _ in range(100):
        detector.learn(record(1, 0))
    alarms = [0, 0]
    for step in range(3000):
        is_fault = step % 10 == 9
        record(10 ** (db_a_week * step / 504 / 20), 0.3 * is_fault)
        alarms[is_fault] += detector.is_novel(x) and step >= 2000
        detector.learn(x)
    return alarms[0] / 900, alarms[1] / 100, detector.drift


@pytest.mark.parametrize(("front_end", "db_a_week"), [("summary", 1), ("spectrum", 1), ("summary", -1)])
def test_follows_a_decibel_a_week_and_still_finds_faults(compiled, front_end, db_a_week):
    false_alarms, found, drift = run(compiled, weeks_of_ageing, front_end, 1 - 1 / 72, db_a_week, 1)
    assert false_alarms < 0.03
    assert found >= 0.9
    assert drift > 2


def test_a_lasting_fault_is_not_learnt_even_if_some_of_it_passes(compiled):
    def scenario():
        noise, detector, found = Noise(1), cf.Novelty(4, forget=0.99), 0
        for _ in range(300):
            detector.learn([noise.normal() for _ in range(4)])
        for step in range(3000):
            x = [7.5 + noise.normal()] + [noise.normal() for _ in range(3)]
            found += detector.is_novel(x) and step >= 2500
            detector.learn(x)
        return found / 500, detector.ignored, detector.drift

    found, ignored, drift = run(compiled, scenario)
    assert 0.8 < found < 1
    assert ignored > 2980
    assert drift < 0.3


def test_pulls_far_below_a_floats_last_bit_add_up(compiled):
    def scenario():
        noise, detector = Noise(1), cf.Novelty(1, forget=1 - 2**-20)
        detector.fit(cf.Dataset([[101325 + 10 * noise.normal()] for _ in range(200)]))
        x = array("f", [101335])
        before = detector.explain(x)[0][1]
        for _ in range(1 << 20):
            detector.learn(x)
        assert allocated(lambda: detector.learn(x)) == 0
        return before, detector.explain(x)[0][1], detector.drift

    before, after, drift = run(compiled, scenario)
    assert after == pytest.approx(before / np.e, rel=0.01)
    assert drift == pytest.approx(before - after, rel=0.01)


def test_an_idle_kind_of_normal_drifts_along_and_all_survives_a_file(board, board_named):
    def scenario():
        noise, detector = Noise(1), cf.Novelty(2, kinds=3, forget=0.95)

        def sample(speed, level):
            return [50 * speed + noise.normal(), level + noise.normal()]

        detector.fit(cf.Dataset([sample(row % 2, 0) for row in range(80)]))
        assert detector.drift == 0
        for step in range(150):
            detector.learn(sample(0, step / 15))
        assert [detector.is_novel(x) for x in ([0, 9], [50, 9], [0, 0])] == [False, False, True]
        detector.save("drifted.cfit")
        loaded = cf.load("drifted.cfit")
        for x in [sample(0, 10) for _ in range(10)] + [[0, 99]]:
            detector.learn(x)
            loaded.learn(x)
        assert (loaded.drift, loaded.ignored) == (detector.drift, detector.ignored)
        assert loaded.score([1, 2]) == detector.score([1, 2])
        refuses(loaded.learn, [0, 1e20])
        loaded.reset()
        assert (loaded.drift, loaded.ignored, loaded.forget) == (0, 0, detector.forget)
        for forget in (0, 1.1, "1", float("nan")):
            refuses(cf.Novelty, 2, forget=forget)

    def shipped():
        detector = cf.load("drifted.cfit")
        return detector.drift, detector.explain([0, 0], 1)[0][0]

    run(board, scenario)
    inference = board_named("inference")
    inference.put("drifted.cfit", board.get("drifted.cfit"))
    drift, feature = run(inference, shipped)
    assert 4 < drift < 10
    assert feature == 1


def test_explains_by_columns_or_else_by_index(board):
    def scenario(rows):
        detector = cf.Novelty(3)
        refusal(ValueError, detector.explain, [0, 0, 0])
        detector.fit(cf.Dataset(rows))
        assert [feature for feature, _ in detector.explain([23, 1000, 90], 9)] == [2, 0, 1]
        refuses(detector.explain, [1, 2])
        refuses(detector.explain, [1, 2, 3], 0)
        detector.columns = ["heat", "pressure", "damp"]
        return detector.explain([25, 900, 50], 2)

    rows = np.random.default_rng(0).normal([20, 1000, 50], [1, 10, 5], (200, 3))
    names, deviations = zip(*run(board, scenario, rows), strict=True)
    assert names == ("pressure", "heat")
    assert deviations == pytest.approx((([25, 900, 50] - rows.mean(0)) / rows.std(0))[[1, 0]], rel=0.1)


@pytest.mark.parametrize("front_end", ["summary", "spectrum"])
def test_names_the_channel_and_band_of_a_new_tone(compiled, front_end):
    def scenario(front_end):
        noise, features = Noise(1), cf.class_of(front_end)(2, 200)
        detector = cf.Novelty(features.n_features, features)
        detector.columns, detector.rate_hz = ["ax", "az"], 1000

        def window(tone):
            return [
                [noise.normal(), noise.normal() + tone * math.sin(0.32 * 2 * math.pi * t)] for t in range(200)
            ]

        for _ in range(40):
            detector.learn(window(0))
        return next(name for name, _ in detector.explain(window(1.5)) if name.endswith("Hz"))

    channel, band, _ = run(compiled, scenario, front_end).split()
    low, high = map(float, band.split("-"))
    assert channel == "az"
    assert low < 320 < high <= 500


def test_every_front_end_names_each_feature_differently(board):
    def scenario():
        rocket = cf.MiniRocket(2, 16, 21)
        rocket.mixes[1] = 1
        found = []
        for features in (cf.Features(2, 8), cf.Spectrum(2, 8, 4), cf.Raw(2, 3), rocket, cf.MFCC(800, 8000)):
            for rate_hz in (None, 100):
                names = [features.name_of(at, ["x", "y"], rate_hz) for at in range(features.n_features)]
                assert len(set(names)) == len(names)
            found.append((names[1], names[-1]))
        return found

    assert run(board, scenario) == [
        ("x deviation", "y 43.75-50 Hz"),
        ("x 18.75-31.25 Hz", "y 43.75-50 Hz"),
        ("x 0.01 s ago", "y now"),
        ("y pattern 1 over 0.08 s", "y pattern 20 over 0.08 s"),
        ("cepstral coefficient 1 in part 1 of the sound", "cepstral coefficient 12 in part 6 of the sound"),
    ]


@pytest.mark.parametrize("is_signal", [False, True])
def test_its_monitor_follows_the_drift_and_allocates_nothing(compiled, is_signal):
    def scenario(is_signal):
        noise, features = Noise(1), cf.Raw(1, 4) if is_signal else None
        taught = cf.Novelty(4 if is_signal else 1, features)
        for _ in range(100):
            taught.learn([noise.normal() for _ in range(taught.n_features)])
        taught.save("fixed.cfit")
        heard = []
        for forget in (1, 0.98):
            detector = cf.load("fixed.cfit")
            detector.forget = forget
            monitor = detector.monitor()
            assert detector.ignored == 0
            levels = [step / 200 for step in range(3000)] + [30] * 50
            heard.append([(monitor.push(level + noise.normal()), level) for level in levels])
        assert allocated(lambda: monitor.push(15) or monitor.push(15)) == 0
        return [[event for event in events if event[0]] for events in heard]

    fixed, following = run(compiled, scenario, is_signal)
    assert fixed[1][0] == "novel"
    assert fixed[1][1] < 5
    assert [name for name, _ in following] == ["normal", "novel"]
    assert following[1][1] == 30


@pytest.mark.parametrize("count", [3, 30])
def test_adapting_adds_a_kind_of_normal_and_keeps_the_drifted_one(board, count):
    def scenario(count):
        noise, detector = Noise(1), cf.Novelty(2, forget=0.95)
        detector.fit(cf.Dataset([[noise.normal(), noise.normal()] for _ in range(60)]))
        for step in range(150):
            detector.learn([noise.normal(), step / 10 + noise.normal()])
        detector.adapt(cf.Dataset([[50 + noise.normal(), noise.normal()] for _ in range(count)]))
        return [detector.is_novel(x) for x in ([0, 14], [50, 0], [0, 0], [25, 7])], detector.drift

    assert run(board, scenario, count) == ([False, False, True, True], 0)

"""cf.search: what it picks, and the limits that it keeps."""

import numpy as np
import pytest

from board_kit import Noise, array, blobs, cf, gap, gc, math, refusal, refuses
from scenarios import printed, random_values, run, send_table


def searched(rows, answers, options):
    """The winner's kind, its answers for the last 40 rows, which it has not seen, and what was reported."""
    trials = []
    data = cf.Dataset(rows[:-40], **{name: values[:-40] for name, values in answers.items()})
    model = cf.search(data, report=trials.append, **options)
    assert trials[-1].state == "chosen" and trials[-2].number == trials[-2].total == len(trials) - 1
    reported = {trial.name: (trial.score, trial.bytes, trial.state) for trial in trials}
    return model.kind, [model.predict(row) for row in rows[-40:]], reported


def test_it_prefers_a_small_model_where_that_is_enough(compiled):
    x = random_values(160, 3)
    labels = (np.arange(160) % 2).tolist()
    x[:, 0] += 12 * np.array(labels)
    kind, found, tried = run(compiled, searched, x, {"labels": labels}, {})
    assert kind in ("lda", "sefr") and found == labels[-40:]
    assert {name.split()[0] for name in tried} == {"lda", "sefr", "forest", "mlp"}


def test_a_winner_that_runs_out_of_memory_makes_way_for_the_next_best(compiled):
    def scenario(rows, labels):
        states = []

        def run_out(*_):
            raise MemoryError

        def report(trial):
            states.append((trial.state, trial.kind))
            if trial.state == "chosen" and len([state for state, _ in states if state == "chosen"]) == 1:
                trial.train = run_out

        model = cf.search(cf.Dataset(rows[:-40], labels[:-40]), kinds=("lda", "sefr"), report=report)
        return states[-3:], model.kind, [model.predict(row) for row in rows[-40:]]

    x, labels = random_values(160, 3), (np.arange(160) % 2).tolist()
    x[:, 0] += 3 * np.array(labels)
    (first, skipped, second), kind, found = run(compiled, scenario, x, labels)
    assert tuple(skipped) == ("skipped: no memory to train it", first[1])
    assert tuple(second) == ("chosen", kind) and kind != first[1]
    assert np.mean(np.equal(found, labels[-40:])) >= 0.85


def test_it_says_when_the_next_best_takes_over(compiled, capsys):
    code = """
import chipfit as cf
def run_out(*_):
    raise MemoryError
def report(trial):
    if trial.state == "chosen" and trial.runners_up:
        trial.train = run_out
rows = [[n % 2 + n * 7 % 11 / 5, n % 3] for n in range(40)]
print(cf.search(cf.Dataset(rows, [n % 2 for n in range(40)]), kinds=("lda", "sefr"), report=report).kind)
"""
    notice, kind = printed(compiled, capsys, code)
    other = {"lda": "sefr", "sefr": "lda"}[kind]
    assert notice == f"There was no memory to train {other} in full, so the search takes {kind}."


def test_it_drops_linear_models_where_they_fail(compiled):
    x = random_values(300, 2)
    labels = (x[:, 0] * x[:, 1] > 0).astype(int).tolist()
    kind, found, tried = run(compiled, searched, x, {"labels": labels}, {})
    assert kind in ("forest", "network") and np.mean(np.equal(found, labels[-40:])) >= 0.9
    assert tried["lda"][0] < 0.7 and "dropped" in {state for _, _, state in tried.values()}


@pytest.mark.parametrize(("power", "kinds"), [(1, {"ridge"}), (2, {"network", "forest"})])
def test_amounts(compiled, power, kinds):
    x = random_values(190, 2)
    targets = 1000 + 3 * x[:, 0] ** power - x[:, 1]
    kind, found, tried = run(compiled, searched, x, {"targets": targets.tolist()}, {})
    assert kind in kinds and np.mean((found - targets[-40:]) ** 2) < 0.1 * targets.var()
    centred = np.column_stack([x[:150], np.ones(150)])
    residue = np.linalg.lstsq(centred, targets[:150])[1][0] / 150 / targets[:150].var()
    assert tried["ridge"][0] == pytest.approx(1 - residue, abs=0.15)


def test_it_validates_by_groups(compiled):
    """Rows of a group are nearly equal and labels are arbitrary, so any skill would be leakage."""
    groups = np.arange(240) // 6
    x = random_values(40, 4)[groups] + random_values(240, 4, seed=1) / 128
    answers = {"labels": (groups % 2).tolist(), "groups": groups.tolist()}
    _, _, tried = run(compiled, searched, x, answers, {"kinds": ("forest",)})
    assert max(score for score, _, _ in tried.values()) < 0.75


def test_balance_counts_each_class_alike(compiled):
    labels = (np.arange(240) % 10 == 0).astype(int).tolist()
    for balance, least, most in ((False, 0.85, 0.92), (True, 0.3, 0.7)):
        options = {"kinds": ("lda", "sefr"), "balance": balance}
        tried = run(compiled, searched, random_values(240, 2), {"labels": labels}, options)[2]
        assert least < tried["lda"][0] < most


@pytest.mark.parametrize("board_name", ["compiled", "small"])
def test_it_finds_the_front_end_that_sees_the_order_in_time(board_named, board_name):
    def scenario():
        noise = Noise(1)

        def ramp(row):
            """Up or down: the two have the same statistics and spectrum."""
            gc.collect()
            start = int(20 * noise.uniform())
            values = [(step - start) / 20 if 0 <= step - start < 20 else 0 for step in range(48)]
            return array("f", [x + noise.uniform() / 8 for x in (values if row % 2 else reversed(values))])

        data = cf.Dataset([ramp(row) for row in range(30)], [row % 2 for row in range(30)], shape=(1, 48))
        model = cf.search(data, kinds=("mlp",))
        return model.features.kind, [model.predict(ramp(row)) for row in range(10)]

    assert run(board_named(board_name), scenario) == ("rocket", [0, 1] * 5)


@pytest.mark.parametrize("board_name", ["compiled", "small"])
def test_of_those_that_make_no_mistake_it_takes_one_with_room(board_named, board_name):
    def scenario():
        noise, tried = Noise(1), []

        def hum(label, gain):
            """Two tones of one octave. Here the higher is also a little louder, which a summary can see."""
            size, turn = gain * (1 + 0.12 * label + 0.08 * noise.uniform()), (0.95, 1.4)[label]
            start = 6 * noise.uniform()
            return array("f", (size * math.sin(start + turn * t) + noise.uniform() / 8 for t in range(64)))

        labels = [row % 2 for row in range(40)]
        data = cf.Dataset([hum(label, 1) for label in labels], labels, shape=(1, 64))
        model = cf.search(data, front_ends=("summary", "spectrum"), report=tried.append)
        flawless = {trial.front_end for trial in tried if trial.score == 1}
        return flawless, [model.predict(hum(label, gain)) for gain in (0.7, 1.4) for label in (0, 1)]

    assert run(board_named(board_name), scenario) == ({"summary", "spectrum"}, [0, 1, 0, 1])


@pytest.mark.parametrize(("pitch_tells", "loud_gain"), [(True, 0.2), (False, 1)])
def test_short_sounds_are_told_by_loudness_only_if_nothing_else_does(compiled, pitch_tells, loud_gain):
    """The second class was recorded louder. One odd take is no reason to rely on that."""

    def scenario(pitch_tells, loud_gain):
        noise = Noise(1)

        def sound(is_high, gain):
            turn = (0.9 if is_high and pitch_tells else 0.4) + 0.02 * noise.uniform()
            return array("f", (gain * (math.sin(turn * t) + noise.uniform() / 8) for t in range(1024)))

        labels = [row % 2 for row in range(24)]
        takes = [sound(label and row != 1, 1 if label else 0.2) for row, label in enumerate(labels)]
        data = cf.Dataset(takes, labels, shape=(1, 1024))
        data.rate_hz, data.trigger_db = 8000, 15
        model = cf.search(data, kinds=("lda",), front_ends=("mfcc", "summary"))
        return model.features.kind, [model.predict(sound(0, 0.2)), model.predict(sound(1, loud_gain))]

    assert run(compiled, scenario, pitch_tells, loud_gain) == ("mfcc" if pitch_tells else "summary", [0, 1])


def test_a_steady_sound_that_any_front_end_can_tell_gets_the_spectrum(compiled):
    def scenario():
        noise, labels = Noise(1), [row // 15 for row in range(30)]
        hums = [
            array("f", (math.sin((0.4 + label) * t) + noise.uniform() / 8 for t in range(4096)))
            for label in labels
        ]
        data = cf.Dataset(hums, labels, shape=(1, 4096))
        data.rate_hz, data.hop = 8000, 4096
        return cf.search(data, kinds=("lda",)).features.kind

    assert run(compiled, scenario) == "spectrum"


def test_an_amount_that_the_latest_readings_tell_gets_them_raw(compiled):
    def scenario(x, targets):
        model = cf.search(cf.Dataset(x[:-20], targets=targets[:-20], shape=(2, 12)))
        return model.features.kind, [model.predict(list(zip(row[:12], row[12:]))) for row in x[-20:]]

    x = random_values(200, 24)
    targets = 2 * x[:, 11] - x[:, 22]
    kind, found = run(compiled, scenario, x, targets)
    assert kind == "raw" and found == pytest.approx(targets[-20:], abs=0.1)


def test_limits_hold_for_the_model_that_it_returns(compiled):
    def scenario():
        noise, cost_of = Noise(1), cf.module("searching.cost").Cost
        rows = [noise.values(2) for _ in range(150)]
        data = cf.Dataset(rows, [int(math.sin(20 * x) > 0) for x, _ in rows])
        free = cost_of(cf.search(data, kinds=("forest",)))
        small = cost_of(cf.search(data, max_bytes=free.ram_bytes // 3, kinds=("forest",)))
        quick = cost_of(cf.search(data, max_instructions=free.instructions // 3))
        assert small.ram_bytes <= free.ram_bytes // 3 and quick.instructions <= free.instructions // 3
        return refusal(ValueError, cf.search, data, max_bytes=100)

    assert "no model fits" in run(compiled, scenario)


def test_a_limit_in_time_counts_the_wait_for_psram(compiled):
    def scenario():
        noise = Noise(1)
        data = cf.Dataset([noise.values(100) for _ in range(8)], [0, 1] * 4)
        options = {"kinds": ("mlp",), "hidden": [100], "max_ms": 0.6}
        model = cf.search(data, psram="none", **options)
        assert cf.module("searching.cost").Cost(model).milliseconds("none") <= 0.6
        return [refusal(ValueError, cf.search, data, psram=kind, **options) for kind in ("quad", "hex")]

    slow, unknown = run(compiled, scenario)
    assert "too many milliseconds" in slow and "psram" in unknown


def test_it_repeats_and_survives_ctrl_c_and_a_lack_of_time(compiled):
    def scenario(name, width):
        from board_kit import table

        rows, labels = table(name, width)
        data, states = cf.Dataset(rows, labels), []
        first, second = (cf.search(data, seed=3, kinds=("mlp",)) for _ in range(2))
        assert gap([first.scores(row) for row in rows], [second.scores(row) for row in rows]) == 0

        def interrupt(trial):
            if trial.number == 2 and trial.state != "chosen":
                raise KeyboardInterrupt

        hurried = cf.search(data, seconds=0.001, report=lambda trial: states.append(trial.state))
        assert "skipped: out of time" in states and "tried" not in states[1:]
        models = (cf.search(data, report=interrupt), hurried)
        return [(model.kind, sum(model.predict(x) == y for x, y in zip(rows, labels))) for model in models]

    for kind, right in run(compiled, scenario, *send_table(compiled, "iris")):
        assert kind in ("lda", "sefr") and right >= 140


def test_one_sample_a_class_is_enough(compiled):
    def scenario():
        return cf.search(cf.Dataset([[0, 1], [5, 3]], ["near", "far"])).predict([4, 3])

    assert run(compiled, scenario) == 1


def test_bad_arguments_are_refused(compiled):
    def scenario():
        rows, labels = blobs()
        data = cf.Dataset(rows, labels)
        for bad in (rows, cf.Dataset(rows), cf.Dataset(rows, ["a"] * len(rows))):
            refuses(cf.search, bad)
        for options in (
            {"seconds": 0},
            {"max_bytes": -1},
            {"kinds": "lda"},
            {"kinds": ("ridge",)},
            {"front_ends": ("mfcc",)},
            {"seed": 0.5},
        ):
            refuses(cf.search, data, **options)

    run(compiled, scenario)

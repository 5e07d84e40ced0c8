"""The novelty detector, and `classify` declining what a model was never taught."""

import numpy as np
import pytest

from board_kit import Noise, array, blobs, cf, made, math, refusal, refuses, table
from scenarios import TABLES, random_values, run, send_table


def alarm_rates(channels, length, seed, trials):
    """For a healthy machine and each fault. Speed and load wander; one axis feels gravity and the tone."""
    noise = Noise(seed)
    speed, tone = 2 * math.pi * (0.05 + 0.05 * noise.uniform()), 2 * math.pi * (0.27 + 0.2 * noise.uniform())
    gains = [0.5 + noise.uniform() for _ in range(channels)]
    hiss = [0.1 * noise.normal() for _ in range(4001)]
    window, reading = cf.Window(channels, length, hop=length), array("f", [0] * channels)

    def record(motor, squeal):
        turn, phase = speed * (1 + 0.01 * noise.normal()), 7 * noise.uniform()
        load, at = motor * (1 + 0.05 * noise.normal()), int(4001 * noise.uniform())
        stride = 1 + int(4000 * noise.uniform())
        for step in range(length):
            angle = phase + turn * step
            shake = load * (math.sin(angle) + 0.3 * math.sin(2 * angle))
            for channel in range(channels):
                at = (at + stride) % 4001
                reading[channel] = gains[channel] * shake + hiss[at]
            reading[0] += 9.81 + gains[0] * squeal * math.sin(tone * step)
            window.push(reading)
        return window

    features = cf.Features(channels, length)
    detector = cf.Novelty(features.n_features, features=features)
    for _ in range(60):
        detector.learn(record(1, 0))
    states = ((1, 0, 5 * trials), (1, 0.5, trials), (2, 0, trials), (0, 0, trials))
    return [sum(detector.is_novel(record(a, b)) for _ in range(count)) / count for a, b, count in states]


@pytest.mark.parametrize(("channels", "length"), [(1, 64), (1, 128), (3, 128), (6, 119), (2, 256)])
def test_finds_machine_faults_with_few_false_alarms(compiled, channels, length):
    rates = [run(compiled, alarm_rates, channels, length, seed, 20) for seed in range(1, 6)]
    false_alarms, new_tone, doubled, stopped = np.mean(rates, 0)
    assert false_alarms <= 0.01
    assert min(new_tone, doubled, stopped) >= 0.95, rates


def test_scores_thresholds_and_saves(board):
    def scenario():
        noise, detector = Noise(1), cf.Novelty(3)
        refusal(ValueError, detector.score, [0, 0, 0])
        rows = [[101325 + 10 * noise.normal(), 0.01 * noise.normal(), 5] for _ in range(100)]
        for row in rows:
            detector.learn(row)
        for bad in ([1, 2], [1, 2, float("nan")]):
            refuses(detector.learn, bad)
            refuses(detector.is_novel, bad)
        odd = [[101325, 0, 5], [101425, 0, 5], [101325, -0.1, 5], [101325, 0, 6]]
        assert [detector.is_novel(row) for row in odd] == [False, True, True, True]
        detector.threshold = detector.score(odd[1]) + 0.5
        detector.save("normal.cfit")
        loaded, fitted = cf.load("normal.cfit"), cf.Novelty(3)
        fitted.fit(cf.Dataset(rows))
        assert not loaded.is_novel(odd[1])
        assert loaded.score(odd[2]) == fitted.score(odd[2]) == detector.score(odd[2])
        return rows, detector.score(odd[1])

    rows, score = run(board, scenario)
    x = np.array(rows)[:, :2]
    # Its variances are propped up a little, so its scores are a little lower.
    assert 0.9 < score / np.sqrt(np.sum((([101425, 0] - x.mean(0)) / x.std(0)) ** 2) / 3) <= 1


SIGNAL_MODELS = [
    "SEFR(27, 3, features= Features(3, 32))",
    "LDA(27, 3, features= Features(3, 32))",
    "MLP([27, 16, 3], features= Features(3, 32))",
    "CNN1D(3, 32, 3)",
]


@pytest.mark.parametrize("each", [5, 20])
@pytest.mark.parametrize("source", SIGNAL_MODELS)
def test_a_board_lying_still_gets_no_gesture(compiled, source, each):
    def scenario(source, each, seed):
        noise, names = Noise(seed), ["shake", "wave", "lift"]

        def gesture(axis, size=4):
            size, turn = size * (1 + 0.15 * noise.normal()), (0.3 + 0.4 * axis) * (1 + 0.1 * noise.normal())
            gains = [size * (1 if channel == axis else 0.25) for channel in range(3)]
            return [
                [gains[c] * math.sin(turn * step) + 0.05 * noise.normal() + 9.81 * (c == 2) for c in range(3)]
                for step in range(32)
            ]

        model, data = made(source), cf.Dataset([gesture(row % 3) for row in range(3 * each)], names * each)
        if hasattr(model, "learn"):
            model.fit(data)
        else:
            cf.Trainer(model, cf.Adam(3e-3)).fit(data, verbose=False)
        model.save("gestures.cfit")
        model = cf.load("gestures.cfit")
        still = [gesture(0, 0) for _ in range(10)] + [[[0, 0, 9.81]] * 32]
        right = sum(model.classify(gesture(row % 3)) == names[row % 3] for row in range(30))
        return [model.classify(readings) for readings in still], right

    still, right = zip(*[run(compiled, scenario, source, each, seed) for seed in range(1, 9)])
    assert np.mean([answer is None for answers in still for answer in answers]) >= 0.9
    assert np.mean(right) >= (0.95 if each > 5 else 0.9) * 30


@pytest.mark.parametrize("name", TABLES)
def test_true_samples_are_rarely_declined(compiled, name):
    def scenario(name, width):
        (rows, labels), found = table(name, width), []
        data, classes, test = cf.Dataset(rows[::2], labels[::2]), max(labels) + 1, rows[1::2]
        wild = [100 * max(row[column] for row in rows) for column in range(width)]
        models = [cf.SEFR(width, classes), cf.LDA(width, classes), cf.MLP([width, classes])]
        models[0].fit(data)
        models[1].fit(data)
        cf.Trainer(models[2], cf.Adam()).fit(data, epochs=1, verbose=False)
        for model in models:
            answers = [model.classify(row) for row in test]
            assert all(answer in (None, str(model.predict(row))) for answer, row in zip(answers, test))
            found.append((answers.count(None) / len(test), model.classify(wild)))
        return found

    for declined, wild in run(compiled, scenario, *send_table(compiled, name)):
        assert declined <= 0.05
        assert wild is None


def test_every_way_of_training_a_network_lets_it_decline(board):
    def scenario():
        data, found = cf.Dataset(*blobs()), []
        for standardize, by_steps in ((True, False), (False, False), (True, True)):
            model = cf.MLP([3, 3], standardize=standardize)
            trainer = cf.Trainer(model, cf.SGD(0.1))
            if by_steps:
                model.fit_scaling(data)
                trainer.step(*blobs())
            else:
                trainer.fit(data, epochs=1, verbose=False)
            found.append(model.classify([500, -500, 500]))
        return found

    assert run(board, scenario) == [None] * 3


@pytest.mark.parametrize("features", [2, 8, 32])
@pytest.mark.parametrize("order", ["one after another", "mixed"])
def test_several_kinds_of_normal(compiled, features, order):
    """Idle is quiet and rare, the others are noisy. A fault lies between two of them, where their mean is."""
    ways = np.sign(random_values(3, features)) * [[0], [12], [12]]
    ways[2, 0] = -ways[1, 0]

    def regimes(kinds, seed):
        return ways[kinds] + random_values(len(kinds), features, seed=seed) * np.where(kinds, 1, 0.3)[:, None]

    kinds = np.resize([0, 1, 2, 1, 2], 300)
    x = regimes(kinds if order == "mixed" else np.sort(kinds), 1)
    faults = [regimes(np.ones(300, int), 3) - ways[1] / 2, regimes(np.zeros(300, int), 4) + 3]
    normal, *found = detect(compiled, x, [regimes(kinds, 2), *faults], saved_at=40)[1]
    assert normal <= 0.03
    assert min(found) >= 0.95


def detect(board, x, asked, saved_at=-1):
    """What a detector of x leaves out, and its share of alarms in each table that it is asked about."""

    def scenario(width, sizes, saved_at):
        with open("rows.bin", "rb") as file:
            detector = cf.Novelty(width)
            for place in range(sizes[0]):
                detector.learn(array("f", file.read(4 * width)))
                if place == saved_at % sizes[0]:
                    left_out = detector.left_out
                    detector.save("normal.cfit")
                    detector = cf.load("normal.cfit")
                    assert detector.left_out == left_out
            return detector.left_out, [
                sum(detector.is_novel(array("f", file.read(4 * width))) for _ in range(size)) / size
                for size in sizes[1:]
            ]

    board.put("rows.bin", np.vstack([x, *asked]).astype("f").tobytes())
    return run(board, scenario, x.shape[1], [len(rows) for rows in (x, *asked)], saved_at)


@pytest.mark.parametrize(
    ("rows", "faulty", "size"), [(1000, 3, 12), (1000, 10, -12), (100, 3, 12), (1000, 3, 1e4), (300, 1, 30)]
)
def test_a_few_faulty_samples_do_not_blind_it_and_are_counted(compiled, rows, faulty, size):
    x, fresh, way = random_values(rows, 32), random_values(100, 32, seed=1), np.arange(32) % 4 == 0
    x[rows // 2 : rows // 2 + faulty] += size * way
    asked = np.array([fresh, fresh + size * way, fresh + 6 * way])
    left_out, (false_alarms, *found) = detect(compiled, x, asked)
    assert left_out == faulty
    assert false_alarms <= 0.01
    assert found == [1, 1]


def test_unrelated_glitches_do_not_blind_it(compiled):
    x, fresh = random_values(1000, 16), random_values(16, 16, seed=1)
    x[50::60] += 1e4 * np.eye(16)
    assert detect(compiled, x, np.array([fresh, fresh + 10 * np.eye(16)])) == (16, [0, 1])


def test_a_new_kind_of_normal_counts_once_there_is_enough_of_it(compiled):
    x = np.vstack([random_values(2000, 8), random_values(25, 8, seed=1) + 12])
    left_out, (alarms,) = detect(compiled, x, random_values(1, 100, 8, seed=2) + 12)
    assert left_out == 0
    assert alarms <= 0.03


def test_fit_says_what_it_left_out(compiled):
    rows = [*random_values(50, 3).tolist(), [90, 0, 0]]
    printed = compiled.link.exec(f"import chipfit as cf\ncf.Novelty(3).fit(cf.Dataset({rows}))")
    assert printed.strip().endswith("too few to count as normal: 1")


@pytest.mark.parametrize("z", [6, -6])
def test_one_feature_that_rises_or_drops_is_found(compiled, z):
    asked = random_values(1, 32, 32, seed=1)
    np.fill_diagonal(asked[0], z)
    assert detect(compiled, random_values(500, 32), asked)[1] == [1]


def test_the_dips_of_log_powers_are_no_alarms(compiled):
    x = np.log(np.random.default_rng(0).exponential(size=(900, 32)))
    assert detect(compiled, x[:500], x[None, 500:])[1][0] <= 0.01

"""Size alone removes no value. A sensor's error code must not ruin a model, and is counted."""

import numpy as np
import pytest

from board_kit import cf, gap, lists, weights_of
from scenarios import assert_close, random_values, run

LABELS = np.arange(150) % 3
CLEAN = random_values(150, 3) + 2 * np.eye(3)[LABELS] + 20
GLITCHES = {
    "first": {0: [65535] * 3},
    "early, one value": {5: [20, -9999, 20]},
    "last": {149: [65535] * 3},
    "several": {2: [65535, 20, 20], 40: [65535] * 3, 41: [65535] * 3, 90: [20, 20, -327.68]},
}
any_glitch = pytest.mark.parametrize("glitch", GLITCHES)


def spoilt(glitch):
    x = CLEAN.copy()
    for row, values in GLITCHES[glitch].items():
        x[row] = values
    return x, list(GLITCHES[glitch])


@any_glitch
@pytest.mark.parametrize("kind", ["SEFR", "LDA", "Ridge"])
def test_the_model_is_that_of_the_other_samples(compiled, kind, glitch):
    def scenario(kind, x, labels, wild):
        def taught(rows, at_once):
            model = cf.Ridge(3) if kind == "Ridge" else getattr(cf, kind)(3, 3)
            samples, answers = [x[row] for row in rows], [labels[row] for row in rows]
            if at_once:
                model.fit(cf.Dataset(samples, **{"targets" if kind == "Ridge" else "labels": answers}))
            else:
                for sample, answer in zip(samples, answers):
                    model.learn(sample, answer)
                model.train()
            assert model.left_out == len([row for row in rows if row in wild])
            return weights_of(model)

        tame = [row for row in range(len(x)) if row not in wild]
        return [gap(taught(range(len(x)), at_once), taught(tame, at_once)) for at_once in (False, True)]

    x, wild = spoilt(glitch)
    assert max(run(compiled, scenario, kind, x, LABELS, wild)) < 1e-3


@any_glitch
def test_novelty_and_declining_stay_keen(compiled, glitch):
    def scenario(x, labels, asked):
        data, models = cf.Dataset(x, labels), [cf.Novelty(3), cf.LDA(3, 3), cf.MLP([3, 3])]
        models[0].fit(data)
        models[1].fit(data)
        models[2].fit_scaling(data)
        return [[model.classify(row) is None for row in asked] for model in models]

    fresh = random_values(150, 3, seed=1) + 2 * np.eye(3)[LABELS] + 20
    strange = 20 + np.vstack([12 * np.eye(3), -12 * np.eye(3), [[65515] * 3]])
    for declined in run(compiled, scenario, spoilt(glitch)[0], LABELS, np.vstack([fresh, strange])):
        assert np.mean(declined[:150]) <= 0.05
        assert all(declined[150:156])


@pytest.mark.parametrize(("rows", "label"), [(1, 3), (2, 3), (5, 3), (30, 3), (30, 0)])
def test_what_lies_far_off_but_is_no_glitch_is_learnt(board, rows, label):
    """A rare class, or a new regime of an old one."""

    def scenario(x, labels):
        model = cf.LDA(3, 4)
        for sample, label in zip(x, labels):
            model.learn(sample, label)
        return [model.count(c) for c in range(4)]

    x = np.vstack([CLEAN[:75], random_values(rows, 3) + 5000, CLEAN[75:]])
    labels = np.concatenate([LABELS[:75], [label] * rows, LABELS[75:]])
    assert run(board, scenario, x, labels) == np.bincount(labels, minlength=4).tolist()


@pytest.mark.parametrize("span", [3690, 65535])
@pytest.mark.parametrize("is_span_first", [False, True])
def test_a_two_point_calibration_keeps_its_second_point(board, span, is_span_first):
    def scenario(x, y, span):
        at_once, one_by_one = cf.Ridge(1), cf.Ridge(1)
        at_once.fit(cf.Dataset(x, targets=y))
        for sample, target in zip(x, y):
            one_by_one.learn(sample, target)
        one_by_one.train()
        return [[model.count(), model.predict([span])] for model in (at_once, one_by_one)]

    order = -1 if is_span_first else 1
    x, y = [[410 + row % 5] for row in range(20)] + [[span]], [0] * 20 + [100]
    assert_close(run(board, scenario, x[::order], y[::order], span), [[21, 100]] * 2, 1e-3)


def test_a_model_that_learns_one_sample_at_each_wake_up_adapts(compiled):
    def scenario():
        model = cf.Ridge(1, forget=0.9)
        for row in range(70):
            model.learn([410 + row % 3 if row < 50 else 3690], 0 if row < 50 else 100)
            if row >= 49:
                model.train()
                model.save("awake.cfit")
                model = cf.load("awake.cfit")
        return model.count(), model.predict([3690])

    assert run(compiled, scenario) == (70, pytest.approx(100, abs=0.1))


def test_a_save_keeps_the_samples_that_wait_and_the_count_of_errors(board):
    """The code is an error in one class, and what the other is like."""

    def scenario():
        model = cf.LDA(1, 3, ["cold", "warm", "unplugged"])
        samples = [(-127, "cold"), (-127, "unplugged")]
        for value, label in samples + [(row % 2 * 10 + row % 3, row % 2) for row in range(12)]:
            model.learn([value], label)
            model.save("waiting.cfit")
            model = cf.load("waiting.cfit")
        model.train()
        model.save("waiting.cfit")
        model = cf.load("waiting.cfit")
        return [model.count(c) for c in range(3)], model.left_out, model.predict_batch([[1], [11], [-127]])

    assert run(board, scenario) == ([6, 6, 1], 1, [0, 1, 2])


def test_a_code_among_readings_near_it_is_believed(board):
    """As when a sensor saturates."""

    def scenario(x, labels):
        model = cf.SEFR(1, 2)
        model.fit(cf.Dataset(x, labels))
        return model.count(1), model.left_out

    x = [[32767], [30000], [25000], [32767], [28000]] + [[row] for row in range(20)]
    assert run(board, scenario, x, [1] * 5 + [0] * 20) == (5, 0)


def test_a_network_learns_a_load_that_is_seldom_on(compiled):
    def scenario(x, watts):
        model = cf.MLP([2, 32, 1])
        cf.Trainer(model, cf.Adam(0.003)).fit(cf.Dataset(x, targets=watts), verbose=False)
        return [model.predict([amps, 230]) for amps in (8.5, 10, 11.5)]

    random = np.random.default_rng(0)
    amps = np.where(np.arange(800) % 50, random.uniform(0.02, 0.1, 800), random.uniform(8, 12, 800))
    x = np.column_stack([amps, random.normal(230, 2, 800)])
    assert run(compiled, scenario, x, x.prod(1)) == pytest.approx([1955, 2300, 2645], rel=0.05)


def test_a_network_tells_short_spikes_apart_by_their_height(compiled):
    def scenario(x, labels):
        trainer = cf.Trainer(cf.CNN1D(1, 128, 2, pool=8), cf.Adam(0.003))
        trainer.fit(cf.Dataset(x[:120], labels[:120], shape=(1, 128)), epochs=30, verbose=False)
        return trainer.evaluate_accuracy(cf.Dataset(x[120:], labels[120:], shape=(1, 128)))

    random, labels = np.random.default_rng(0), np.arange(160) % 2
    x = random.integers(-3, 4, (160, 128))
    x[np.arange(160), random.integers(8, 120, 160)] = 80 + 160 * labels
    assert run(compiled, scenario, x, labels) >= 0.95


@pytest.mark.parametrize("large", ["rare events", "an error", "a glitch that is no code"])
def test_int8_keeps_the_accuracy_of_a_model_with_large_inputs(compiled, large):
    def scenario(x, labels):
        model, data = cf.MLP([3, 16, 2]), cf.Dataset(x, labels)
        cf.Trainer(model, cf.Adam(0.003)).fit(data, epochs=20, verbose=False)
        return [each.predict_batch(data) for each in (model, cf.quantize(model, data))]

    labels = np.arange(400) % 2
    x = random_values(400, 3) * [1, 1, 0.01] + labels[:, None] * [5, 0, 0]
    rows, value = {"rare events": (12, 9), "an error": (1, 65535)}.get(large, (1, 1e6))
    x[:rows, 2] = value
    assert np.mean(np.array(run(compiled, scenario, x, labels)) == labels, axis=1).min() > 0.97


def test_an_error_among_the_targets_does_not_limit_later_steps(compiled):
    def scenario(x, y, later):
        trainer = cf.Trainer(cf.MLP([1, 16, 1]), cf.Adam(0.003))
        trainer.fit(cf.Dataset(x, targets=y), verbose=False)
        first = trainer.model.predict([0.5])
        for step in range(2000):
            batch = later[step % 10 :: 10]
            trainer.step(batch, [2 * row[0] for row in batch])
        return first, trainer.model.predict([2.9])

    x = np.linspace(0, 1, 160)[:, None]
    y = 2 * x[:, 0]
    y[7] = 65535
    assert run(compiled, scenario, x, y, 3 * x) == pytest.approx((1, 5.8), rel=0.02)


def test_tails_are_logarithmic_and_stored(board):
    def scenario(x, asked):
        model = cf.Sequential([cf.Standardize()], 1)
        model.fit_scaling(cf.Dataset(x))
        model.save("tails.cfit")
        return [lists(each.scores([z]) for z in asked) for each in (model, cf.load("tails.cfit"))]

    expected = [[-4 - np.log(997)], [-4], [0.5], [4 + np.log(2)], [4 + np.log(1e12)]]
    assert_close(run(board, scenario, [[-1], [1]] * 4, [-1000, -4, 0.5, 5, 1e12]), [expected] * 2)

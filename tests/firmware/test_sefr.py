"""SEFR against NumPy, and the calls that it shares with LDA."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from board_kit import array, blobs, cf, gap, lists, refusal, refuses, table, weights_of
from reference import sefr
from scenarios import TABLES, assert_close, random_values, read_table, run, send_table

either_model = pytest.mark.parametrize("kind", ["SEFR", "LDA"])


def plain_and_refined(name, width, offset=0, repeats=1):
    """For each: the weights and biases, and the scores of every row."""
    rows, labels = table(name, width)
    rows = [array("f", [value + offset for value in row]) for row in rows] if offset else rows
    model, samples, found = cf.SEFR(width, max(labels) + 1), list(zip(rows, labels)), []
    for begin, take, end in (
        (model.reset, model.learn, model.train),
        (model.begin_refine, model.refine, model.end_refine),
    ):
        begin()
        for _ in range(repeats):
            for row, label in samples:
                take(row, label)
        end()
        weights = [list(model.weights(c)) + [model.bias(c)] for c in range(max(labels) + 1)]
        found.append((model.refined, weights, [model.predict(row) for row in rows]))
    return found


def expected_for(name):
    x, labels = read_table(name)
    plain = sefr.train(x, labels)
    for weights, biases in (plain, sefr.refine(x, labels, *plain)):
        yield np.column_stack([weights, biases]), x @ weights.T + biases


def assert_agrees(board, name):
    x, found = read_table(name)[0], run(board, plain_and_refined, *send_table(board, name))
    assert [refined for refined, _, _ in found] == [False, True]
    for (refined, weights, predictions), (expected, scores) in zip(found, expected_for(name)):
        assert np.mean(predictions == scores.argmax(1)) >= 0.999
        if not refined:
            assert_close(weights, expected)
        # Only the differences between a row's scores mean anything.
        own = np.column_stack([x, np.ones(len(x))]) @ np.transpose(weights)
        size = scores.std(1).mean()
        assert_close((own - own.mean(1)[:, None]) / size, (scores - scores.mean(1)[:, None]) / size, 1e-2)


def test_agrees_with_numpy_on_iris(board):
    assert_agrees(board, "iris")


@pytest.mark.parametrize("name", TABLES[1:])
def test_agrees_with_numpy(compiled, name):
    assert_agrees(compiled, name)


@pytest.mark.parametrize(
    ("offset", "repeats"), [(1e5, 1), (0, 6667), (1e5, 6667)], ids=["offset", "million", "both"]
)
def test_stays_accurate_with_a_large_offset_and_over_a_million_samples(compiled, offset, repeats):
    found = run(compiled, plain_and_refined, *send_table(compiled, "iris"), offset, repeats)
    labels = read_table("iris")[1]
    for (_, _, predictions), (_, scores) in zip(found, expected_for("iris")):
        assert np.mean(predictions == labels) == pytest.approx(np.mean(scores.argmax(1) == labels), abs=0.01)


def test_two_classes_refine_to_the_right_probabilities(board):
    def scenario(x, labels):
        model = cf.SEFR(3, 2)
        model.fit(cf.Dataset(x, labels))
        return [model.predict_proba(row)[1] for row in x]

    labels = np.arange(24) % 4 // 3
    x = random_values(24, 3) * [1, 64, 0] + labels[:, None] * [2, -64, 0]
    weights, biases = sefr.refine(x, labels, *sefr.train(x, labels))
    assert_close(run(board, scenario, x, labels), 1 / (1 + np.exp((x @ weights.T + biases) @ [1, -1])), 1e-3)


def test_fit_refines_from_five_samples_a_class_and_train_discards_that(board):
    def scenario():
        few, plain, refined = (cf.SEFR(3, 3) for _ in range(3))
        few.fit(cf.Dataset(*blobs(14)))
        plain.fit(cf.Dataset(*blobs(15)), refine=False)
        refined.fit(cf.Dataset(*blobs(15)))
        assert [model.refined for model in (few, plain, refined)] == [False, False, True]
        assert gap(weights_of(plain), weights_of(refined)) > 1
        refined.train()
        assert (refined.refined, weights_of(refined)) == (False, weights_of(plain))

    run(board, scenario)


def test_refinement_refuses_calls_out_of_turn(board):
    def scenario():
        (x, labels), model = blobs(), cf.SEFR(3, 3, ["a", "b", "c"])
        assert "train()" in refusal(ValueError, model.begin_refine)
        for place in range(3):
            model.learn(x[place], place)
            if place == 1:
                model.train()
                assert "every class" in refusal(ValueError, model.begin_refine)
        model.train()
        weights = weights_of(model)
        assert "begin_refine" in refusal(ValueError, model.refine, x[0], 0)
        assert "begin_refine" in refusal(ValueError, model.end_refine)
        model.begin_refine()
        model.refine(x[0], "a")
        refuses(model.refine, x[0], 3)
        assert "every class" in refusal(ValueError, model.end_refine)
        assert (model.refined, weights_of(model)) == (False, weights)
        for row, label in zip(x, labels):
            model.refine(row, label)
        model.end_refine()
        assert [model.classify(row) for row in x] == labels
        assert "begin_refine" in refusal(ValueError, model.refine, array("f", x[0]), 0)

    run(board, scenario)


@either_model
def test_learning_carries_on_after_train_and_after_a_reload(board, kind):
    def scenario(kind):
        (x, labels), at_once = blobs(), getattr(cf, kind)(3, 3)
        at_once.fit(cf.Dataset(x, labels))
        model = getattr(cf, kind)(3, 3, classes=["a", "b", "c"])
        for place, row in enumerate(x):
            model.learn(row if place % 2 else array("f", row), labels[place] if place % 4 < 2 else place % 3)
            if place in (3, 6):
                model.train()
            if place in (0, 6):
                model.save("partial.cfit")
                model = cf.load("partial.cfit")
        model.train()
        assert [model.count(label) for label in (0, "b", 2)] == [4, 4, 4]
        assert weights_of(model) == weights_of(at_once)
        model.fit(cf.Dataset([x[2], x[0]], ["c", "a"]))
        assert [model.count(label) for label in "abc"] == [5, 4, 5]

        model.reset()
        assert (model.count("a"), model.classes) == (0, ["a", "b", "c"])
        assert "train()" in refusal(ValueError, model.predict, array("f", x[0]))
        model.fit(cf.Dataset(x, labels))
        assert weights_of(model) == weights_of(at_once)

    run(board, scenario, kind)


@either_model
def test_a_class_wins_nothing_until_it_has_samples(board, kind):
    def scenario(kind):
        (x, labels), model = blobs(), getattr(cf, kind)(3, 3, ["empty", "a", "b"])
        for row, label in zip(x, labels):
            if label != "c":
                model.learn(row, label)
        model.train()
        far = [[sign * 1e6 * value for value in row] for row in x for sign in (1, -1)]
        predictions = model.predict_batch(x + far)
        assert sorted(set(predictions)) == [1, 2]
        assert model.add_class("c") == 3
        assert model.predict_batch(x + far) == predictions
        assert model.predict_proba(x[2])[3] < 1e-20
        for row in x[2::3]:
            model.learn(row, "c")
        model.train()
        assert [model.classes[model.predict(row)] for row in x] == labels

    run(board, scenario, kind)


@either_model
def test_set_model_takes_rows_or_flat_weights_and_ties_go_to_the_lowest_class(board, kind):
    def scenario(kind):
        rows, found = [[0, 1], [2, 0], [2, 0]], []
        for weights in (rows, [0, 1, 2, 0, 2, 0], array("f", [0, 1, 2, 0, 2, 0])):
            model = getattr(cf, kind)(2, 3)
            model.learn([100, 200], 0)
            model.set_model(weights, (1, -1, -1))
            for bad in ((rows[:2], [0, 0, 0]), (rows, [0, 0]), ([1] * 6, [0, 0, float("nan")])):
                refuses(model.set_model, *bad)
            assert (lists(model.weights(c) for c in range(3)), model.bias(2)) == (rows, -1)
            found.append((list(model.scores([3, 1])), model.predict([3, 1]), model.classify([1, 0])))
        return found

    assert run(board, scenario, kind) == [([2, 5, 5], 1, "0")] * 3


@either_model
def test_bad_samples_are_refused_and_change_nothing(board, kind):
    def scenario(kind):
        (x, labels), models = blobs(), [getattr(cf, kind)(3, 3, list("abc")) for _ in range(2)]
        model, good = models[0], array("f", x[0])
        for each in models:
            each.learn(good, 0)
        assert "two classes" in refusal(ValueError, model.train)
        for label in (3, -1, 1 << 40, 0.5, "z", None):
            refuses(model.learn, good, label)
        for sample in ([1, 2], [1, 2, 3, 4], [1, 2, float("nan")], [1, 2, float("inf")]):
            refuses(model.learn, sample, 0)
            refuses(model.learn, array("f", sample), 0)
        for data in (
            cf.Dataset(x, targets=[0.5] * 12),
            cf.Dataset(x[:2], ["a", "z"]),
            cf.Dataset([[1]], ["a"]),
            x,
        ):
            refuses(model.fit, data)
        for sizes in ((0, 2), (3, 1), (3.0, 2), (3, 2, ["a"]), (3, 2, ["a", "a"])):
            refuses(getattr(cf, kind), *sizes)
        refuses(model.count, "z")
        for each in models:
            each.fit(cf.Dataset(x, labels))
        assert weights_of(models[0]) == weights_of(models[1])

    run(board, scenario, kind)


def test_loads_no_network_code(compiled):
    def scenario():
        import sys

        import chipfit as cf

        model = cf.SEFR(1, 2)
        model.fit(cf.Dataset([[row] for row in range(10)], [0] * 5 + [1] * 5))
        model.save("sefr.cfit")
        return cf.load("sefr.cfit").classify([8]), list(sys.modules)

    answer, modules = compiled(scenario)
    assert answer == "1"
    assert any("sefr" in name for name in modules)
    words = ("network", "layers", "tape")
    assert [name for name in modules if any(word in name for word in words)] == []


def fitted_predictions(kind, x, labels):
    model, data = getattr(cf, kind)(len(x[0]), max(labels) + 1), cf.Dataset(x, labels)
    model.fit(data)
    return model.refined, model.predict_batch(data)


def clouds(classes, features, noise, each, seed=0):
    labels = np.arange(classes * each) // each
    centres = random_values(classes, features, seed=seed) * 64 + 128
    return centres[labels] + random_values(len(labels), features, seed=seed + 1) * noise, labels


@pytest.mark.parametrize(
    ("classes", "features", "noise"),
    [
        (12, 3, 4),
        (49, 2, 1),
        (49, 2, 8),
        (30, 1, 0.25),
        (7, 7, 32),
        (8, 7, 1 / 16),
        (2, 20, 128),
        (100, 5, 16),
    ],
)
def test_any_number_of_classes_and_features_agrees_with_float64(compiled, classes, features, noise):
    x, labels = clouds(classes, features, noise, max(12, 6 * features))
    plain = sefr.train(x, labels)
    answers = [
        (x @ weights.T + biases).argmax(1) for weights, biases in (plain, sefr.refine(x, labels, *plain))
    ]
    helps = np.mean(answers[1] == labels) >= np.mean(answers[0] == labels)
    refined, found = run(compiled, fitted_predictions, "SEFR", x, labels)
    assert refined == helps
    assert np.mean(found == answers[int(helps)]) >= 0.995
    found = run(compiled, fitted_predictions, "LDA", x, labels)[1]
    assert np.mean(found == LinearDiscriminantAnalysis().fit(x, labels).predict(x)) >= 0.99


def test_refinement_that_does_harm_is_not_kept(compiled):
    """Where classes overlap, it does now and then."""
    harmed = 0
    for seed in range(16):
        labels = np.arange(60) % 3
        x = np.float32(random_values(60, 2, seed=seed) + labels[:, None]).astype(float)
        plain = sefr.train(x, labels)
        right = [
            np.sum((x @ w.T + b).argmax(1) == labels) for w, b in (plain, sefr.refine(x, labels, *plain))
        ]
        refined, found = run(compiled, fitted_predictions, "SEFR", x, labels)
        assert (refined, np.sum(found == labels)) == (right[1] >= right[0], max(right))
        harmed += right[1] < right[0]
    assert harmed


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("more", ["a few", "one class", "a new class"])
def test_more_data_keeps_the_refinement(compiled, name, more):
    def scenario(name, width, first, second):
        (rows, labels), models = table(name, width), []
        for parts in ([first + second], [first, second]):
            known = sorted({str(labels[row]) for row in parts[0]})
            model = cf.SEFR(width, len(known), known)
            for part in parts:
                for label in {str(labels[row]) for row in part} - set(model.classes):
                    model.add_class(label)
                model.fit(cf.Dataset([rows[row] for row in part], [str(labels[row]) for row in part]))
                model.save("more.cfit")
                model = cf.load("more.cfit")
                models.append(model.refined)
            models.append([int(model.classes[best]) for best in model.predict_batch(rows)])
        return models

    labels = read_table(name)[1]
    rows, last = np.random.default_rng(0).permutation(len(labels))[:400], labels.max()
    if more == "a new class" and last == 1:
        pytest.skip("two classes leave none to add")
    own = rows[labels[rows] == last]
    second = {"a few": rows[:8], "one class": own[:10], "a new class": own}[more]
    found = run(compiled, scenario, *send_table(compiled, name), rows[~np.isin(rows, second)], second)
    _, at_once, was_refined, is_refined, in_two = found
    assert is_refined or not was_refined
    assert np.mean(in_two == labels) >= np.mean(at_once == labels) - 0.02


@either_model
def test_balance_finds_a_rare_class(compiled, kind):
    def scenario(kind, x, labels):
        model, found = getattr(cf, kind)(2, 2), []
        for balance in (False, True):
            model.reset()
            model.fit(cf.Dataset(x, labels), balance=balance)
            found.append(model.predict_batch(x))
        return found

    labels = (np.arange(1000) % 25 == 0).astype(int)
    x = random_values(1000, 2) + labels[:, None]
    plain, balanced = np.array(run(compiled, scenario, kind, x, labels))
    expected = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(x, labels).predict(x)
    recalls = [[np.mean(found[labels == c] == c) for c in (0, 1)] for found in (plain, balanced, expected)]
    assert recalls[0][1] < 0.3
    assert recalls[1] == pytest.approx(recalls[2], abs=0.06)

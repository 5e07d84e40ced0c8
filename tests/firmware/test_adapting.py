"""`adapt` makes a few samples matter, and forgets nothing."""

import numpy as np
import pytest

from board_kit import cf, made, refusal, refuses, table, weights_of
from scenarios import random_values, run, send_table

CENTRES = 2.5 * random_values(4, 8, seed=5)


def wearer(rows, seed, is_new=False):
    """A new wearer's first class looks much like the others' second, but for an offset in every sample."""
    labels = np.arange(rows) % 3
    x = CENTRES[labels] + 0.6 * random_values(rows, 8, seed=seed)
    if is_new:
        x += np.outer(labels == 0, 0.6 * (CENTRES[1] - CENTRES[0])) + CENTRES[3]
    return x, labels


@pytest.mark.parametrize("source", ["SEFR(8, 3)", "LDA(8, 3)", "MLP([8, 16, 3])"])
def test_a_new_wearer_is_understood_and_the_others_still_are(compiled, source):
    def scenario(source, shipped, few, new, old):
        def right(model, data):
            return sum(model.classify(x) == str(y) for x, y in zip(*data)) / len(data[1])

        model = made(source)
        model.fit(cf.Dataset(*shipped))
        model.save("model.cfit")
        model = cf.load("model.cfit")
        before = right(model, new)
        model.adapt(cf.Dataset(*few))
        return before, right(model, new), right(model, old), getattr(model, "refined", None)

    sets = wearer(600, 0), wearer(12, 1, True), wearer(90, 2, True), wearer(90, 3)
    before, new, old, refined = run(compiled, scenario, source, *[[x.tolist(), y.tolist()] for x, y in sets])
    assert before < 0.5
    assert min(new, old) >= 0.9
    assert refined or "SEFR" not in source


@pytest.mark.parametrize(
    "source", ["SEFR(64, 9)", "LDA(64, 9)", "MLP([64, 32, 9])", "MLP([64, 10])", "frozen"]
)
def test_a_class_is_added_from_its_own_samples(compiled, source):
    def scenario(source, file):
        def accuracy(data):
            return sum(
                model.classes[p] == data.classes[y]
                for p, (_, y) in zip(model.predictions(data), data.samples())
            ) / len(data)

        def part(data, is_new):
            rows = [(x[:], data.classes[y]) for x, y in data.samples() if (y == 4) == is_new]
            return cf.Dataset([x for x, _ in rows], [y for _, y in rows])

        train, test = cf.Dataset(*table(*file)).split(0.3)
        model = cf.MLP([64, 32, 9]) if source == "frozen" else made(source)
        model.fit(part(train, False))
        if source == "frozen":
            model.layers[1].frozen = True
        before, first = accuracy(part(test, False)), weights_of(model)[0]
        model.adapt(part(train, True).subset(range(40)))
        is_kept = first == weights_of(model)[0]
        return before - accuracy(part(test, False)), accuracy(part(test, True)), model.n_outputs, is_kept

    lost, new, outputs, is_kept = run(compiled, scenario, source, send_table(compiled, "digits"))
    assert lost <= 0.02 and new >= 0.85
    assert (outputs, is_kept) == (10, source == "frozen")


@pytest.mark.parametrize("source", ["Ridge(2)", "MLP([2, 16, 1])"])
def test_a_regression_learns_a_new_range_and_keeps_the_old(compiled, source):
    """The second input has hardly moved so far, so its effect was not to be seen."""

    def scenario(source, old, few, new):
        def data(rows):
            return cf.Dataset(rows, targets=[2 * a + max(b - 1, 0) for a, b in rows])

        def error(rows):
            return sum(abs(model.predict(x) - y[0]) for x, y in data(rows).samples()) / len(rows)

        model = made(source)
        model.fit(data(old))
        before = error(new)
        model.adapt(data(few))
        return before, error(new), error(old)

    old, new = (random_values(rows, 2, seed=rows) * [1, 0.2] for rows in (500, 40))
    before, after, kept = run(compiled, scenario, source, old, new[:10] + [0, 4], new[10:] + [0, 4])
    assert before > 2 and after < 0.4 and kept < 0.25


@pytest.mark.parametrize("front_end", ["summary", "float", "int8"])
def test_a_class_is_added_behind_a_front_end(compiled, front_end):
    def scenario(front_end, x, labels):
        def part(rows):
            return cf.Dataset([x[i] for i in rows], ["abc"[labels[i]] for i in rows], shape=(1, 32))

        features = cf.Features(1, 32)
        if front_end != "summary":
            network = cf.CNN1D(1, 32, 3)
            network.fit(part(range(120)))
            features = (cf.quantize(network, part(range(120))) if front_end == "int8" else network).backbone()
        model = cf.MLP([features.n_features, 2], features=features)
        model.fit(part([i for i in range(120) if labels[i] < 2]))
        model.adapt(part(range(2, 30, 3)))
        return sum(model.predict(x[i]) == labels[i] for i in range(120, 180))

    labels = np.arange(180) % 3
    x = np.sin(np.outer(0.3 + labels, np.arange(32))) * (1 + labels[:, None]) + 0.2 * random_values(180, 32)
    assert run(compiled, scenario, front_end, x, labels) >= 58


@pytest.mark.parametrize("source", ["LDA(8, 3)", "MLP([8, 3])"])
def test_bad_data_changes_nothing(compiled, source):
    def scenario(source, x, labels):
        model = made(source)
        model.fit(cf.Dataset(x, labels))
        before, edited = weights_of(model), cf.Dataset(x[:1], ["new"])
        edited.values[0] = float("nan")
        bad = [
            x,
            cf.Dataset([[1, 2]], ["new"]),
            cf.Dataset(x[:1]),
            cf.Dataset(x[:1], targets=[[1, 2, 3]]),
            edited,
        ]
        return [refuses(model.adapt, data) for data in bad] + [
            weights_of(model) == before,
            model.n_outputs == 3,
        ]

    assert all(run(compiled, scenario, source, *wearer(30, 0)))


def test_what_would_forget_refuses(compiled):
    def scenario(x, labels):
        data, new = cf.Dataset(x, labels, shape=(1, 8)), cf.Dataset(x[:2], ["new"] * 2, shape=(1, 8))
        network, forest, given = cf.CNN1D(1, 8, 3), cf.Forest(8, 3, 2), cf.LDA(8, 3)
        network.fit(data, epochs=1)
        forest.fit(data)
        given.set_model([1] * 24, [0] * 3)
        messages = [refusal(ValueError, model.adapt, new) for model in (network, given, forest)]
        return messages, network.n_outputs, given.n_outputs

    (network, given, forest), *outputs = run(compiled, scenario, *wearer(30, 0))
    assert "forget 0, 1, 2" in network and "forget 0, 1, 2" in given and "cannot go on learning" in forest
    assert outputs == [3, 3]


def test_adapting_again_and_again_never_fills_the_counts(compiled):
    def scenario(x, labels):
        model = cf.LDA(8, 3)
        for first in range(0, len(x), 3):
            model.adapt(cf.Dataset(x[first : first + 3], labels[first : first + 3]))
        return model.count(0), sum(model.predict(row) == label for row, label in zip(x, labels))

    count, right = run(compiled, scenario, *wearer(900, 0))
    assert count < 300_000 and right == 900


@pytest.mark.parametrize("source", ["MLP([2, 1])", "MLP([2, 2], standardize=False)"])
def test_every_back_end_rehearses(board, source):
    def scenario(source):
        model = made(source)
        model.fit(cf.Dataset([[0, 0], [0, 1], [4, 0], [4, 1]], ["a", "a", "b", "b"]), epochs=40, lr=0.1)
        losses, few = [], cf.Dataset([[1, 9]], ["b"])
        rehearse = cf.module("network.learning.adapting").rehearse
        rehearse(model, few, 40, 4, 0.1, on_epoch=lambda _, loss: losses.append(loss))
        return [model.predict(x) for x in ([0, 0], [4, 0], [1, 9])], len(losses)

    assert tuple(run(board, scenario, source)) == ([0, 1, 1], 40)

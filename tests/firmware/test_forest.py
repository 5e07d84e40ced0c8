"""Forests, against scikit-learn's extremely randomised trees and an independent walk of the saved file."""

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import r2_score
from sklearn.tree import ExtraTreeClassifier

import cfit_reference
from board_kit import Noise, array, blobs, cf, lists, refuses, table
from cfit_reference import Array
from reference.forest import forest_scores
from scenarios import TABLES, TESTS, assert_close, random_values, read_table, run, send_table


def folds_of(count):
    return [(np.arange(count) % 5 != fold, np.arange(count) % 5 == fold) for fold in range(5)]


@pytest.mark.parametrize("name", TABLES)
def test_is_within_a_point_of_scikit_learn(compiled, name):
    def scenario(name, width):
        (rows, labels), right = table(name, width), 0
        for fold in range(5):
            train = [row for row in range(len(rows)) if row % 5 != fold]
            data = cf.Dataset([rows[row] for row in train], [labels[row] for row in train])
            for seed in range(3):
                model = cf.Forest(width, max(labels) + 1, seed=seed)
                model.fit(data)
                right += sum(model.predict(rows[row]) == labels[row] for row in range(fold, len(rows), 5))
        return right / (3 * len(rows))

    x, labels = read_table(name)
    expected = [
        ExtraTreesClassifier(24, random_state=seed).fit(x[train], labels[train]).score(x[test], labels[test])
        for train, test in folds_of(len(x))
        for seed in range(3)
    ]
    assert run(compiled, scenario, *send_table(compiled, name)) >= np.mean(expected) - 0.01


@pytest.mark.parametrize("offset", [0, 1e5])
def test_amounts_are_as_good_as_scikit_learns(compiled, offset):
    def scenario(x, y, new):
        model = cf.Forest(len(x[0]), 1)
        model.fit(cf.Dataset(x, targets=y))
        return [model.predict(row) for row in new]

    cells = np.loadtxt(TESTS / "data/airfoil.csv", delimiter=",", skiprows=1)
    x, y, (train, test) = cells[:, :-1], cells[:, -1] + offset, folds_of(len(cells))[0]
    expected = ExtraTreesRegressor(24, random_state=0).fit(x[train], y[train]).score(x[test], y[test])
    assert r2_score(y[test], run(compiled, scenario, x[train], y[train], x[test])) >= expected - 0.01


@pytest.mark.parametrize("kind", ["labels", "targets"])
@pytest.mark.parametrize("max_bytes", [None, 1200])
def test_scores_are_those_of_the_saved_trees(board, kind, max_bytes):
    def scenario(x, answers, new, max_bytes):
        model = cf.Forest(4, 3, trees=5, max_bytes=max_bytes)
        model.fit(cf.Dataset(x, **answers))
        model.save("forest.cfit")
        loaded = cf.load("forest.cfit")
        return [lists(each.scores(row) for row in x + new) for each in (model, loaded)]

    x, new = random_values(60, 4), random_values(10, 4, seed=1)
    truth = np.eye(3)[x[:, :3].argmax(axis=1)] if kind == "labels" else x[:, :3] * [1, 1000, 0]
    answers = {kind: (truth.argmax(axis=1) if kind == "labels" else truth).tolist()}
    found, reloaded = run(board, scenario, x, answers, new, max_bytes)
    assert found == reloaded
    assert_close(found, forest_scores(board.get("forest.cfit"), [*x, *new]))
    # Trees that are grown in full know each training sample.
    assert np.allclose(found[:60], truth, atol=1e-3) == (max_bytes is None)


@pytest.mark.parametrize(("max_bytes", "least"), [(8_000, 0.85), (32_000, 0.94)])
def test_it_fills_its_bytes_and_no_more(compiled, max_bytes, least):
    def scenario(name, width, max_bytes):
        rows, labels = table(name, width)
        model = cf.Forest(width, 10, max_bytes=max_bytes)
        model.fit(cf.Dataset(rows[1::2], labels[1::2]))
        model.save("forest.cfit")
        return sum(model.predict(rows[row]) == labels[row] for row in range(0, len(rows), 2)) / len(rows[::2])

    assert run(compiled, scenario, *send_table(compiled, "digits"), max_bytes) >= least
    assert 0.85 * max_bytes < len(compiled.get("forest.cfit")) < max_bytes + 500


def test_it_trains_from_flash_on_a_small_heap(board_named, tmp_path):
    def scenario():
        train, test = cf.load("digits.cfit").split(0.2)
        model = cf.Forest(64, 10)
        model.fit(train)
        return sum(model.predict(x) == label for x, label in test.samples()) / len(test)

    # As floats it is twice the heap; and sorted, so that no stretch of the file holds every class.
    x, labels = read_table("digits")
    by_class = labels.argsort()
    values = array("f", np.float32(x[by_class] / 3).tobytes())
    cf.Dataset(values, labels[by_class].tolist(), shape=64).save(str(tmp_path / "digits.cfit"))
    small = board_named("small")
    small.put("digits.cfit", (tmp_path / "digits.cfit").read_bytes())
    # What as many trees reach that each see only as many rows as fit in 26 kB.
    train, test = folds_of(len(x))[0]
    few = BaggingClassifier(ExtraTreeClassifier(), 24, max_samples=96, bootstrap=False, random_state=0)
    assert run(small, scenario) >= few.fit(x[train], labels[train]).score(x[test], labels[test]) - 0.03


@pytest.mark.parametrize(("noise", "trees"), [(0, {6}), (1, {12, 24})])
def test_a_default_forest_makes_the_best_of_a_small_heap(board_named, tmp_path, noise, trees):
    def scenario():
        train, test = cf.load("rows.cfit"), cf.load("new.cfit")
        model = cf.Forest(5, 1)
        model.fit(train)
        model.save("forest.cfit")
        return model.trees, model.remark, model.predict_batch(test)

    cells = np.loadtxt(TESTS / "data/airfoil.csv", delimiter=",", skiprows=1)
    cells = np.random.default_rng(0).permutation(cells).astype(np.float32)
    x, y, (train, test) = cells[:, :-1], cells[:, -1], folds_of(len(cells))[0]
    y = y + noise * y.std() * random_values(len(y))
    small = board_named("small")
    for name, rows in ("rows.cfit", train), ("new.cfit", test):
        cf.Dataset(x[rows].tolist(), targets=y[rows].tolist()).save(str(tmp_path / name))
        small.put(name, (tmp_path / name).read_bytes())
    count, remark, found = run(small, scenario)
    assert count in trees and "cut to fit" in remark
    assert_close(found, forest_scores(small.get("forest.cfit"), x[test])[:, 0])
    # A leaf and its split take 16 bytes.
    rivals = [ExtraTreesRegressor(n, max_leaf_nodes=2048 // n, random_state=0) for n in (6, 12, 24)]
    best = max(rival.fit(x[train], y[train]).score(x[test], y[test]) for rival in rivals)
    assert r2_score(y[test], found) >= best - 0.03


def test_a_default_forest_needs_no_large_block_and_ignores_what_is_free(board_named):
    def scenario(has_gaps):
        noise, held = Noise(1), []
        data = cf.Dataset(noise.values(8 * 400), [row % 3 for row in range(400)], shape=8)
        model = cf.Forest(8, 3, trees=24)
        cf.Forest(8, 3, trees=1).fit(data)
        # Fills the heap, and then frees all of it but a small block after every 12 kB.
        while has_gaps:
            try:
                held.append((bytearray(12_000), bytearray(2000)))
            except MemoryError:
                held = [pair[1] for pair in held]
                break
        model.fit(data)
        return [list(model.scores(x)) for x, _ in data.subset(range(20)).samples()]

    assert run(board_named("small"), scenario, True) == run(board_named("small"), scenario, False)


def test_a_forest_that_finds_no_room_names_max_bytes_and_keeps_its_trees(board_named):
    def scenario():
        data = cf.Dataset(Noise(1).values(4 * 400), [row % 3 for row in range(400)], shape=4)
        model = cf.Forest(4, 3, trees=24)
        model.fit(data.subset(range(12)))
        before, held, message = list(model.scores([0, 0, 0, 0])), [], ""
        try:
            while True:
                held.append(bytearray(4000))
        except MemoryError:
            del held[:5]
        try:
            model.fit(data)
        except MemoryError as error:
            message = str(error)
        return message, list(model.scores([0, 0, 0, 0])) == before

    message, is_unchanged = run(board_named("small"), scenario)
    assert "max_bytes below 32768" in message and is_unchanged


def test_balance_finds_a_rare_class(compiled):
    def scenario(x, labels, new):
        found = []
        for balance in False, True:
            model = cf.Forest(2, 2, max_bytes=4000)
            model.fit(cf.Dataset(x, labels), balance=balance)
            found.append(sum(model.predict(row) for row in new) / len(new))
        return found

    labels = (np.arange(2000) % 40 == 0).astype(int)
    x, rare = random_values(2000, 2) + labels[:, None], random_values(200, 2, seed=1) + 1
    plain, balanced = run(compiled, scenario, x, labels, rare)
    assert plain < 0.2 < 0.5 < balanced


def test_classes_are_matched_by_name_and_strange_samples_declined(board):
    def scenario():
        rows, labels = blobs(30)
        model = cf.Forest(3, 3, trees=4, classes=["c", "a", "b"])
        before = refuses(model.predict, rows[0])
        model.fit(cf.Dataset(rows, labels))
        answers = [model.classify(row) for row in rows[:3] + [[90, -90, 90]]]
        added = model.add_class("d"), model.predict(rows[0]), list(model.predict_proba(rows[0]))
        model.save("forest.cfit")
        refuses(model.fit, cf.Dataset(rows, targets=rows))
        refuses(model.predict, [0, float("nan"), 0])
        tiny = refuses(cf.Forest(3, 3, max_bytes=100).fit, cf.Dataset(rows, labels))
        return before, answers, added, cf.load("forest.cfit").classes, tiny

    before, answers, added, classes, tiny = run(board, scenario)
    assert "fit()" in before and "max_bytes" in tiny
    assert (answers, classes) == (["a", "b", "c", None], ["c", "a", "b", "d"])
    assert added == (3, 1, pytest.approx([0, 1, 0, 0]))


LEAF, HALF, NAN = -(1 << 31), 0x3F000000, 0x7FC00000
SOUND = [3 << 14 | 1, HALF, LEAF, LEAF | 1]
DAMAGED = {
    "a feature too far": [3 << 14 | 2, HALF, LEAF, LEAF | 1],
    "a jump beyond the end": [9 << 14 | 1, HALF, LEAF, LEAF | 1],
    "a jump to itself": [1, HALF, LEAF, LEAF | 1],
    "a jump onto a threshold": [1 << 14 | 1, HALF, LEAF, LEAF | 1],
    "a class too far": [3 << 14 | 1, HALF, LEAF, LEAF | 2],
    "a second class too far": [3 << 14 | 1, HALF, LEAF, LEAF | 1 << 24 | 2 << 12],
    "no threshold": [3 << 14 | 1, NAN, LEAF, LEAF | 1],
    "cut short": SOUND[:-1],
    "more than its trees": [*SOUND, LEAF],
    "endless depth": [4 << 14, HALF] * 500,
    "nothing": [],
}


def test_damaged_trees_are_refused(board):
    def make():
        model = cf.Forest(2, 2, trees=1)
        model.fit(cf.Dataset([[0, 0], [1, 1]], [0, 1]))
        model.save("forest.cfit")

    def answers():
        try:
            model = cf.load("forest.cfit")
        except ValueError as error:
            return str(error)
        return model.predict([9, 0]), model.predict([0, 9])

    run(board, make)
    fields = cfit_reference.parse(board.get("forest.cfit"))
    for name, words in {"sound": SOUND, **DAMAGED}.items():
        board.put("forest.cfit", cfit_reference.write(fields | {"nodes": Array.of("I", words)}))
        expected = (0, 1) if name == "sound" else "cannot load forest.cfit: its trees are damaged"
        assert run(board, answers) == expected, name

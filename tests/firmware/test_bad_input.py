"""Bad input is refused and changes nothing; awkward input trains properly."""

import pytest

from board_kit import Noise, array, blobs, cf
from onboard_tools import (
    NAMES,
    data_for,
    dataset,
    equipped,
    fit,
    is_refusal,
    outcome,
    snapshot,
    specimen,
    trained,
    untrained,
)

INF, NAN = float("inf"), float("nan")
BAD_VALUES = [NAN, INF, -INF, 1e39, -(10**40), 10**400, None, "1", [1]]
BAD_SAMPLES = [[], [1, 2, 3], [1, 2, 3, 4, 5], [[1, 2], [3]], None, 1.5, "1234", {0: 1, 1: 1, 2: 1, 3: 1}]
BAD_SAMPLES += [[1, 2, 3, value] for value in BAD_VALUES] + [[NAN, 2, 3, 4]]
BAD_LABELS = [3, -1, 2**16, 2**32, 2**64, 0.5, NAN, INF, "unknown", None]

# Each is given `it`, the bad value `bad`, and `x`, a good sample.
PREDICTING = ["it.predict(bad)", "it.scores(bad)", "it.classify(bad)", "it.predict_batch([x, bad])"]
STEP = "cf.Trainer(it, cf.Adam()).step"
TAKING_SAMPLES = {
    "mlp": PREDICTING + ["it.predict_proba(bad)", "it.forward([x, bad])", STEP + "([x, bad], [0, 1])"],
    "attention": [STEP + "([x, bad], [0, 1])", "it.forward([x, bad])"],
    "regression": ["it.predict(bad)"],
    "sefr": PREDICTING
    + ["it.learn(bad, 0)", "it.begin_refine() or it.refine(bad, 0)", "it.set_model([x, x, bad], [0, 0, 0])"],
    "lda": PREDICTING + ["it.learn(bad, 0)"],
    "novelty": PREDICTING + ["it.learn(bad)", "it.score(bad)", "it.is_novel(bad)"],
    "floats": [
        "it.append(bad, 'new')",
        "cf.Dataset([x, bad], [0, 1])",
        "cf.Dataset([x, x], targets=[x, bad])",
    ],
    "bytes": [
        "it.append(bad, 0)",
        "cf.Window(4, 2).push(bad)",
        "cf.Features(4, 2)([x, bad])",
        "cf.mse([x, bad], [x, x])",
        "cf.mae_backward([x, x], [x, bad])",
        "cf.cross_entropy([x, bad], [0, 1])",
        "cf.train_step([x, bad], [0, 1], [x] * 4, x, [x] * 4, x, 0.1)",
        "cf.train_step([x, x], [0, 1], [x] * 4, x, [x, x, x, bad], x, 0.1)",
    ],
}
TAKING_LABELS = {
    "mlp": [STEP + "([x, x], [0, bad])", "cf.cross_entropy_backward(it.forward([x, x]), [0, bad])"],
    "sefr": [
        "it.learn(x, bad)",
        "it.begin_refine() or it.refine(x, bad)",
        "it.count(bad)",
        "it.weights(bad)",
    ],
    "lda": ["it.learn(x, bad)", "it.bias(bad)"],
    "floats": ["cf.Dataset([x, x], [0, bad], classes=['a', 'b', 'c'])"],
}
TAKING_VALUES = {
    "mlp": [
        "it.set_weights([[0] * 12, [0] * 3, [0] * 9, [0, 0, bad]])",
        "it.forward([x]) and it.backward([[0, 0, bad]])",
    ],
    "regression": [STEP + "([x], [[0, bad]])"],
    "targets": ["it.append(x, [0, bad])", "it.split(bad)", "it.shuffle(bad)", "it.next_batch(bad)"],
    "cnn": ["it.predict([[0, 0]] * 7 + [[0, bad]])"],
    "features": ["it.classify([[0, 0]] * 7 + [[0, bad]])", "cf.Adam(bad)", "cf.SGD(0.1, weight_decay=bad)"],
}


@pytest.mark.parametrize(
    ("calls", "values"),
    [(TAKING_SAMPLES, BAD_SAMPLES), (TAKING_LABELS, BAD_LABELS), (TAKING_VALUES, BAD_VALUES)],
    ids=["samples", "labels", "values"],
)
@pytest.mark.parametrize("name", ["cpython", "compiled"])
def test_every_entry_point_refuses_and_changes_nothing(board_named, name, calls, values):
    def scenario(calls, values):
        # An array('f') takes the short way, straight into native code.
        values = values + [
            array("f", x) for x in values if isinstance(x, list) and outcome(array, "f", x) == "ok"
        ]
        faults = []
        for kind, expressions in calls.items():
            names = {"cf": cf, "it": specimen(kind), "x": array("f", [1, 2, 3, 4])}
            for expression in expressions:
                before = snapshot(names["it"])
                for names["bad"] in values:
                    error = outcome(eval, expression, names)
                    if not is_refusal(error):
                        faults.append((expression, repr(names["bad"])[:40], error))
                if snapshot(names["it"]) != before:
                    faults.append((expression, kind, "changed"))
        return faults

    assert equipped(board_named(name))(scenario, calls, values) == []


@pytest.mark.parametrize("is_fresh", [True, False])
def test_a_dataset_that_is_refused_teaches_nothing(board, is_fresh):
    def scenario(is_fresh):
        def datasets(kind):
            rows, names = blobs(12, NAMES, 4)
            answers = {"targets": [row[:2] for row in rows]} if kind == "regression" else {"labels": names}
            yield "narrow", cf.Dataset([row[:3] for row in rows], **answers)
            yield "empty", cf.Dataset([], [])
            yield "rows", rows
            yield "vast", cf.Dataset(rows[:-1] + [[1e30] * 4], **answers)
            flat = array("f", [x for row in rows for x in row])
            spoilt = cf.Dataset(flat, shape=4, **answers)
            flat[-1] = float("nan")
            yield "spoilt afterwards", spoilt
            if kind != "novelty":
                yield "other classes", cf.Dataset(rows, names[:-1] + ["unknown"])
                yield "unlabelled", cf.Dataset(rows)

        faults = []
        for kind in ("mlp", "regression", "sefr", "lda", "novelty"):
            for name, data in datasets(kind):
                model = (untrained if is_fresh else trained)(kind)
                before, error = snapshot(model), outcome(fit, model, data)
                if not is_refusal(error) or snapshot(model) != before:
                    faults.append((kind, name, error))
        return faults

    assert equipped(board)(scenario, is_fresh) == []


def test_a_refused_reading_leaves_no_trace_in_a_window(board):
    def scenario(trigger):
        results = []
        for junk in ([], [[1, float("nan")], [1], [float("inf"), 1], [1, "2"]]):
            window, windows = cf.Window(2, 4, trigger=trigger), []
            for step in range(60):
                assert all(outcome(window.push, bad) != "ok" for bad in junk)
                if window.push([step // 30 * 9, step / 64]):
                    windows.append(list(window.values()))
            results.append(windows)
        return results

    for trigger in (None, 2):
        clean, disturbed = equipped(board)(scenario, trigger)
        assert clean and clean == disturbed


@pytest.mark.parametrize("kind", ["mlp", "sefr", "lda"])
def test_awkward_data_trains_as_well_as_plain_data(compiled, kind):
    def scenario(kind):
        def accuracy(change, keep=90):
            noise, (rows, labels) = Noise(1), blobs(180, (0, 1, 2), 4)
            rows = [[x + noise.uniform() for x in row] for row in rows]
            tests, wanted = rows[90:], labels[90:]
            kept = [row for row in range(90) if labels[row] != 2 or row < keep]
            data = cf.Dataset([change(rows[row]) for row in kept], [labels[row] for row in kept])
            model = cf.MLP([4, 16, 3]) if kind == "mlp" else untrained(kind)
            predicted = fit(model, data, 40).predict_batch([change(row) for row in tests])
            return sum(a == b for a, b in zip(predicted, wanted)) / 90

        return {
            "plain": accuracy(list),
            "constant feature": accuracy(lambda row: row[:3] + [0.1]),
            "large constant": accuracy(lambda row: row[:3] + [101325.3]),
            "pascals": accuracy(lambda row: [x + 101325 for x in row]),
            "mixed units": accuracy(lambda row: [row[0] * 1e6, row[1] * 1e-6] + row[2:]),
            "class of one sample": accuracy(list, 3),
        }

    # The classes lie apart, so all of these can be told without error.
    results = equipped(compiled)(scenario, kind)
    assert {name: accuracy for name, accuracy in results.items() if accuracy < 0.95} == {}


@pytest.mark.parametrize(
    "optimizer", ["SGD(1e4)", "SGD(10, momentum=0.9)", "SGD(1e12, weight_decay=1)", "Adam(1e12)"]
)
@pytest.mark.parametrize("has_batch_norm", [False, True])
def test_divergence_stops_with_advice_and_finite_weights(compiled, optimizer, has_batch_norm):
    def scenario(optimizer, has_batch_norm):
        middle = [cf.BatchNorm1D(8)] if has_batch_norm else []
        model = cf.Sequential([cf.Dense(4, 8)] + middle + [cf.LeakyReLU(), cf.Dense(8, 2)])
        trainer = cf.Trainer(model, eval("cf." + optimizer, {"cf": cf}))
        error = outcome(lambda: trainer.fit(dataset("targets"), epochs=200, batch_size=4, verbose=False))
        model.save("diverged.cfit")
        return error, is_finite(model), outcome(cf.load, "diverged.cfit")

    error, is_finite, loading = equipped(compiled)(scenario, optimizer, has_batch_norm)
    assert error.startswith("ValueError: training diverged") and "lower the learning rate" in error
    assert (is_finite, loading) == (True, "ok")


def test_a_loss_that_explodes_without_overflowing_is_divergence_too(board):
    def scenario():
        trainer, data = cf.Trainer(untrained("mlp"), cf.Adam(1e5)), data_for("mlp")
        return outcome(lambda: trainer.fit(data, verbose=False))

    assert "lower the learning rate" in equipped(board)(scenario)


def test_scores_that_overflow_are_refused(board):
    def scenario():
        network, linear = cf.Sequential([cf.Dense(2, 2)]), cf.SEFR(2, 2)
        calls = []
        for model in (network, linear):
            model.set_weights([[4, 4, -4, 4], [0, 0]])
            calls += [model.predict, model.predict_proba, model.scores]
        return [outcome(call, [3e38, 3e38]).split(":")[0] for call in calls]

    assert equipped(board)(scenario) == ["ValueError"] * 6

"""The ways to train other than `fit`: a hand-written loop, `Trainer.step` and `train_step`."""

import numpy as np
import pytest

from board_kit import array, batches, blobs, cf, gap, lists, made, network, refusal, refuses, weights_of
from reference import training
from scenarios import assert_close, random_values, run


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        ("MLP([3, 4, 3])", "cross_entropy"),
        ("MLP([3, 4, 3], 'gelu')", "binary_ce"),
        ("MLP([3, 4, 2])", "mse"),
        ("MLP([3, 4, 1])", "mae"),
        ("Sequential([Dense(3, 4, bias=False), BatchNorm1D(4), Dropout(0.2), Dense(4, 3)])", "cross_entropy"),
    ],
)
def test_own_loop_and_step_give_the_weights_of_fit(board, model, loss):
    def scenario(source, loss):
        (x, labels), models = blobs(11), [made(source) for _ in range(3)]
        width = len(models[0].get_weights()[-1])
        targets = [[100 * value for value in row[:width]] for row in x]
        data = cf.Dataset(x, targets=targets) if loss in ("mse", "mae") else cf.Dataset(x, labels)
        fitter = cf.Trainer(models[0], cf.Adam(0.01), loss)
        histories = [fitter.fit(data, epochs=3, batch_size=4, verbose=False).loss, [0] * 3, [0] * 3]
        model, optimizer, stepper = models[1], cf.Adam(0.01), cf.Trainer(models[2], cf.Adam(0.01), loss)
        model.fit_scaling(data)
        stepper.model.fit_scaling(data)
        params = model.collect_params()
        optimizer.init(params)
        for epoch in range(3):
            data.shuffle(epoch + 1)
            for rows, y in batches(data, 4):
                outputs = model.forward(rows)
                histories[1][epoch] += getattr(cf, loss)(outputs, y) * len(rows) / 11
                optimizer.zero_grad(params)
                model.backward(getattr(cf, loss + "_backward")(outputs, y))
                optimizer.step(params)
                histories[2][epoch] += stepper.step(rows, y) * len(rows) / 11
        assert models[0].classes == models[1].classes == models[2].classes
        ends = [[w for row in weights_of(model) for w in row] for model in models]
        return histories, ends, lists(model.scores(x[0]) for model in models)

    for fitted, looped, stepped in run(board, scenario, model, loss):
        assert_close([looped, stepped], [fitted, fitted], 1e-5)


def test_gradients_accumulate_until_zeroed(board):
    def scenario(layers, weights, x, labels):
        model, optimizer = network(layers, weights=weights), cf.SGD(1)
        params = model.collect_params()
        model.backward(cf.cross_entropy_backward(model.forward(x), labels))
        optimizer.zero_grad(params)
        first = model.forward(x[:3])
        kept, gradient = lists(first), cf.cross_entropy_backward(first, labels[:3])
        # Predicting between forward and backward disturbs neither.
        model.predict(x[4])
        model.backward(gradient)
        model.backward(gradient)
        model.backward(cf.cross_entropy_backward(model.forward(x[3:]), labels[3:]))
        assert lists(first) == kept
        optimizer.step(params)
        return weights_of(model)

    layers = "Dense(3, 4), ReLU(), Dense(4, 4), Sigmoid(), Dense(4, 3)"
    reference, x, labels = training.Network(layers), random_values(5, 3), np.arange(5) % 3
    found = run(board, scenario, layers, reference.flat_weights(), x, labels)
    first, second = (
        reference.gradients("cross_entropy", x[rows], np.eye(3)[labels[rows]])[1]
        for rows in ([0, 1, 2], [3, 4])
    )
    for place, weight in enumerate(reference.weights):
        assert_close(found[place], (weight - 2 * first[place] - second[place]).ravel())


def test_step_takes_every_form_of_batch(board):
    def scenario():
        x, labels = [[1, 0, 2], [0, 3, 1], [2, 2, 0]], [2, 0, 1]
        fetched = cf.Dataset(x, ["c", "a", "b"]).next_batch(3)
        rows = [x, tuple(map(tuple, x)), [bytes(row) for row in x], fetched[0], fetched[0][:]]
        rows += [[array(code, row) for row in x] for code in "fdhB"] + [
            [memoryview(array("f", r)) for r in x]
        ]
        answers = [
            tuple(labels),
            bytes(labels),
            array("i", labels),
            array("f", labels),
            list("cab"),
            fetched[1],
        ]
        answers.append([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
        results = []
        for batch in [(form, labels) for form in rows] + [(x, form) for form in answers]:
            model = network("Dense(3, 3)")
            model.classes = ["a", "b", "c"]
            loss = cf.Trainer(model, cf.SGD(0.1), "cross_entropy").step(*batch)
            results.append([loss] + weights_of(model)[0])
        return results

    results = run(board, scenario)
    assert_close(results, results[:1] * 17, 1e-6)


def test_steps_take_signals_as_readings_and_windows(board):
    def scenario(source, readings):
        windows = [cf.Window(2, 8) for _ in readings]
        for window, rows in zip(windows, readings):
            for reading in rows:
                window.push(reading)
        data, results = cf.Dataset(readings, [0, 1]), []
        for x in (data.next_batch(2)[0], readings, windows):
            model = made(source)
            model.fit_scaling(data)
            assert gap(model.forward(x), [model.scores(rows) for rows in readings]) < 1e-5
            trainer = cf.Trainer(model, cf.SGD(0.1))
            refuses(trainer.step, [window.values() for window in windows], [0, 1])
            results.append([trainer.step(x, [0, 1])] + weights_of(model)[0])
        assert results[0] == results[1] == results[2]

    for source in ("CNN1D(2, 8, 2, (2,), (3,), hidden=4)", "MLP([14, 2], features= Features(2, 8))"):
        run(board, scenario, source, random_values(2, 8, 2))


def test_a_regression_steps_on_lone_numbers_whole_or_not(board):
    def scenario():
        found = []
        for y in ([3.0, 0.0], [3, 0], [3, 0.0], [[3], [0]], array("f", [3, 0])):
            model = network("Dense(1, 1, bias=False)", weights=[[1]])
            found.append((cf.Trainer(model, cf.SGD(0.5), "mse").step([[1], [2]], y), model.predict([1])))
        return found

    assert run(board, scenario) == [(4, 0)] * 5


def test_a_bad_batch_changes_nothing(board):
    def scenario():
        model, x, nan = network("Dense(2, 3)"), [[1, 2], [3, 4]], float("nan")
        trainer, weights = cf.Trainer(model, cf.Adam()), weights_of(model)
        assert "forward" in refusal(ValueError, model.backward, [[0, 0, 0]])
        for rows in ([], [[1, 2], [3]], [[1, 2, 3]] * 2, [[1, 2], [3, nan]], [[1, 2], "ab"], [1, 2], None):
            refuses(trainer.step, rows, [0, 1])
            refuses(model.forward, rows)
        for y in ([0], [0, 3], [0, -1], [0, 1.5], [0, None], ["x", "y"], [[1, 0]] * 2, 1, None):
            refuses(trainer.step, x, y)
        model.forward(x)
        for gradient in ([[0, 0, 0]], [[0, 0]] * 2, [[0, 0, nan]] * 2):
            refuses(model.backward, gradient)
        assert (weights_of(model), model.classes) == (weights, ["0", "1", "2"])

    run(board, scenario)


@pytest.mark.parametrize(
    ("rows", "inputs", "hidden", "classes", "scale"), [(1, 1, 1, 2, 1), (5, 3, 7, 4, 1), (4, 3, 3, 3, 1024)]
)
def test_train_step_agrees_with_the_reference(board, rows, inputs, hidden, classes, scale):
    def scenario(x, labels, weights, lr):
        given = [[array("f", row) for row in weights[0]], array("f", weights[1]), weights[2], weights[3]]
        kept = repr(given)
        first = cf.train_step(x, labels, *(given + [lr]))
        first_kept = repr(first)
        second = cf.train_step(x, labels, *(list(first[1:]) + [lr]))
        assert (repr(given), repr(first)) == (kept, first_kept)
        refuses(cf.train_step, x, [len(weights[3])] * len(x), *(given + [lr]))
        refuses(cf.train_step, [row + [0] for row in x], labels, *(given + [lr]))
        return [(r[0], lists(r[1]), list(r[2]), lists(r[3]), list(r[4])) for r in (first, second)]

    reference = training.Network(f"Dense({inputs}, {hidden}), ReLU(), Dense({hidden}, {classes})")
    x, labels, lr = random_values(rows, inputs) * scale, np.arange(rows) % classes, 0.5 / scale**2
    for loss, *weights in run(board, scenario, x, labels, [w.T.tolist() for w in reference.weights], lr):
        assert_close(loss, reference.step(training.SGD(lr), "cross_entropy", x, np.eye(classes)[labels]))
        for found, expected in zip(weights, reference.weights):
            assert_close(found, expected.T)


@pytest.mark.parametrize(("rows", "width"), [(3, 1), (16, 3), (64, 2), (43, 3)])
def test_outputs_and_gradients_outlast_later_steps(board, rows, width):
    def scenario(given, identity):
        width = len(given[0][0])
        model, origin = (
            network(f"Dense({width}, {width})", weights=[identity, [0] * width]),
            [[0] * width] * len(given[0]),
        )
        outputs, gradients = [], []
        for x in given:
            outputs.append(model.forward(x))
            gradients.append(cf.mse_backward(outputs[-1], origin[: len(x)]))
        # Earlier ones serve as outputs, as targets, as inputs and as a gradient.
        found = [[cf.mse(outputs[0], origin), cf.mse(model.forward(origin), outputs[1])]]
        found += lists(model.forward(model.forward(outputs[2])))
        model.backward(gradients[3])
        return (
            [lists(x) for x in outputs],
            [lists(x) for x in gradients],
            found,
            list(model.parameters()[1].grad),
        )

    given = [random_values(rows - (place == 7), width) + place for place in range(12)]
    outputs, gradients, found, bias_gradient = run(
        board, scenario, [x.tolist() for x in given], np.eye(width)
    )
    for place, x in enumerate(given):
        assert_close(outputs[place], x)
        assert_close(gradients[place], 2 * x / x.size)
    assert_close(found[0], [np.mean(x**2) for x in given[:2]])
    assert_close(found[1:], given[2])
    assert_close(bias_gradient, 2 * given[3].sum(0) / given[3].size)


def test_a_repeated_loss_keeps_its_checks(board):
    def scenario():
        model = network("Dense(2, 3)")
        for x, y, wrong in (([[1, 2]], [1], (1, [], [3], [1, 1])), ([[1, 2]] * 2, [0, 1], ([0], [0, None]))):
            for loss in (cf.cross_entropy, cf.cross_entropy_backward):
                for answers in wrong:
                    logits = model.forward(x)
                    loss(logits, y)
                    refuses(loss, logits, answers)
        model.add_class("new")
        assert "forward" in refusal(ValueError, model.backward, [[0] * 4] * 2)
        assert len(cf.cross_entropy_backward(model.forward(x), [0, 3])[0]) == 4

    run(board, scenario)

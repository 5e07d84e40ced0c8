"""Scaling withstands a few far values, and `balance` weighs classes equally."""

import numpy as np
import pytest

from board_kit import cf, lists, network, refuses, weights_of
from reference import training
from scenarios import assert_close, random_values, read_table, run


def scaling_of(board, x, is_streamed=False, **answers):
    """The means and factors of the inputs; and for targets, their means and deviations."""

    def scenario(x, is_streamed, answers):
        data = cf.Dataset(x, **answers)
        if is_streamed:
            data.save("data.cfit")
            data = cf.load("data.cfit")
            assert data.release()
        model = cf.MLP([data.n_features, 2]) if len(data.shape) == 1 else cf.CNN1D(*data.shape, 2, (1,), (1,))
        model.fit_scaling(data)
        return [lists(x.data for x in layer.state) for layer in model.layers if layer.state]

    return run(board, scenario, x, is_streamed, answers)


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    ("rows", "wild"),
    [(300, [65535]), (300, [-32768, 32767, 4095, 512]), (300, [-200] * 9), (300, [200]), (15, [65535])],
)
def test_the_scaling_is_that_of_the_ordinary_values(compiled, rows, wild, is_streamed):
    clean = random_values(rows, 3) + [0, 0, 1000]
    x = clean.copy()
    x[: len(wild), 1] = wild
    x[-1, 2] = 0
    [(means, factors)] = scaling_of(compiled, x, is_streamed)
    ordinary = [clean[:, 0], clean[len(wild) :, 1], clean[:-1, 2]]
    assert means == pytest.approx([values.mean() for values in ordinary], abs=0.05)
    assert factors == pytest.approx([1 / values.std() for values in ordinary], rel=0.1)


def test_targets_and_the_channels_of_a_signal_withstand_an_error_code(board):
    x, targets = random_values(40, 2 * 4), random_values(40, 2, seed=1)
    x[3, 5] = targets[7, 0] = 65535
    inputs, outputs = scaling_of(board, x, shape=(2, 4), targets=targets.tolist())
    channels, targets = np.delete(x, [3, 7], 0).reshape(-1, 2, 4), np.delete(targets, [3, 7], 0)
    assert_close(inputs, [channels.mean((0, 2)), 1 / channels.std((0, 2))], 0.05)
    assert_close(outputs, [targets.mean(0), targets.std(0)], 0.05)


@pytest.mark.parametrize("kind", ["breast_cancer", "wine", "long tail"])
def test_ordinary_data_is_scaled_by_its_mean_and_deviation(compiled, kind):
    x = np.exp(random_values(400, 8)) if kind == "long tail" else read_table(kind)[0][:400]
    [(means, factors)] = scaling_of(compiled, x)
    assert_close(means, x.mean(axis=0), 1e-3)
    assert_close(factors, 1 / np.where(x.std(axis=0), x.std(axis=0), 1), 1e-3)


@pytest.mark.parametrize("way", ["fit", "patience", "more data", "step", "regression"])
def test_a_glitch_costs_no_accuracy(compiled, way):
    def scenario(way, x, answers, glitches):
        def part(first, end):
            rows, y = lists(x[first:end]), answers[first:end]
            for place in glitches if first < 300 else ():
                rows[place][place % 3] = 65535
                y[place + 1] = 65535 if way == "regression" else y[place + 1]
            return cf.Dataset(rows, targets=y) if way == "regression" else cf.Dataset(rows, y)

        train, test = part(0, 240), part(300, 600)
        trainer = cf.Trainer(cf.MLP([3, 8, 1 if way == "regression" else 3]), cf.SGD(0.05))
        if way == "more data":
            trainer.fit(cf.Dataset(x[600:], answers[600:]), epochs=1, verbose=False)
        if way == "step":
            trainer.model.fit_scaling(train)
            for _ in range(450):
                trainer.step(*train.next_batch(16) or train.reset() or train.next_batch(16))
        else:
            stopping = {"val": part(240, 300), "patience": 5} if way == "patience" else {}
            trainer.fit(train, epochs=30, verbose=False, **stopping)
        return (trainer.evaluate_r2 if way == "regression" else trainer.evaluate_accuracy)(test)

    x = random_values(630, 3)
    answers = x @ [1, -2, 3] if way == "regression" else x.argmax(axis=1)
    clean, glitched = (run(compiled, scenario, way, x, answers, places) for places in ([], [4, 20]))
    assert clean > 0.9 and glitched > clean - 0.03


@pytest.mark.parametrize("width", [1, 3])
def test_balance_gives_the_gradient_and_the_loss_of_a_mean_over_classes(board, width):
    def scenario(layers, weights, x, labels):
        trainer, data = cf.Trainer(network(layers, weights=weights), cf.SGD(1)), cf.Dataset(x, labels)
        history = trainer.fit(data, val=data, epochs=1, balance=True, verbose=False)
        refuses(
            cf.Trainer(network(layers), cf.SGD(1)).fit,
            cf.Dataset(x, targets=[[0] * len(weights[1])] * 9),
            balance=True,
        )
        return weights_of(trainer.model), history.val_loss[0]

    layers, x = f"Dense(2, {width})", random_values(9, 2)
    labels = np.array([0] * 6 + [1] * 2 + [width - 1 if width > 1 else 1])
    reference, loss = training.Network(layers), "cross_entropy" if width > 1 else "binary_ce"
    weights, val_loss = run(board, scenario, layers, reference.flat_weights(), x, labels)
    targets = np.eye(width)[labels] if width > 1 else labels[:, None]

    def by_class():
        return [reference.gradients(loss, x[labels == c], targets[labels == c]) for c in set(labels)]

    steps = [np.mean([gradients[place] for _, gradients in by_class()], axis=0) for place in (0, 1)]
    reference.weights = [weight - step for weight, step in zip(reference.weights, steps)]
    assert_close(np.concatenate(weights), np.concatenate(reference.flat_weights()))
    assert_close(val_loss, np.mean([value for value, _ in by_class()]))

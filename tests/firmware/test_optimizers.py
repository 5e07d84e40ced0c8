"""SGD and Adam, with each of their options."""

import pytest

from board_kit import blobs, cf, gap, made, network, refusal, refuses, weights_of
from scenarios import assert_close, assert_trains_like_the_reference, run


@pytest.mark.parametrize(
    "optimizer",
    [
        "SGD(0.1)",
        "SGD(0.05, momentum=0.9)",
        "SGD(0.1, weight_decay=0.1)",
        "SGD(0.05, 0.8, 0.05)",
        "Adam()",
        "Adam(0.03)",
        "Adam(0.01, beta1=0.5, beta2=0.9)",
        "Adam(0.01, beta1=0, beta2=0, eps=1e-2)",
        "Adam(0.01, weight_decay=0.1)",
    ],
)
def test_agrees_with_the_reference(board, optimizer):
    layers = "Dense(3, 5), ReLU(), Dense(5, 3)"
    assert_trains_like_the_reference(board, layers, (3,), "cross_entropy", optimizer, labelled=True)


def test_the_rate_can_be_set_at_any_time(board):
    def scenario():
        model, optimizer, seen = network("Dense(1, 1, bias=False)", weights=[[0]]), cf.SGD(1), []
        trainer = cf.Trainer(model, optimizer, "mae")
        for optimizer.lr in (1, 0.25, 0, 2):
            trainer.step([[1]], [100.0])
            seen.append(weights_of(model)[0][0])
        refuses(setattr, optimizer, "lr", -1)
        return seen, optimizer.lr

    assert run(board, scenario) == ([1, 1.25, 1.25, 3.25], 2)


def test_adam_moves_by_its_rate_whatever_the_size_of_the_gradient(board):
    def scenario(gradients):
        model, optimizer = network("Dense(1, 7, bias=False)", weights=[[0] * 7]), cf.Adam(0.5)
        params = model.collect_params()
        for _ in range(4):
            model.forward([[1]])
            optimizer.zero_grad(params)
            model.backward([gradients])
            optimizer.step(params)
        return weights_of(model)[0]

    gradients = [0, 1e-25, 1e-8, -1e-4, 1, -1e6, 1e12]
    assert_close(run(board, scenario, gradients), [-2 * g / (abs(g) + 1e-8) for g in gradients])


def test_init_starts_afresh(board):
    def scenario(source):
        model, optimizer, (x, y) = cf.MLP([3, 3], standardize=False), made(source), blobs()
        start, params, ends = model.get_weights(), model.collect_params(), []
        for is_fresh in (True, True, False):
            model.set_weights(start)
            if is_fresh:
                optimizer.init(params)
            for _ in range(3):
                optimizer.zero_grad(params)
                model.backward(cf.cross_entropy_backward(model.forward(x), y))
                optimizer.step(params)
            ends.append(weights_of(model))
        assert ends[0] == ends[1]
        assert gap(ends[0], ends[2]) > 1e-3

    run(board, scenario, "Adam(0.1)")
    run(board, scenario, "SGD(0.1, 0.9)")


def test_divergence_is_an_error_that_leaves_finite_weights(board):
    def scenario():
        model = cf.MLP([3, 4, 3], standardize=False)
        trainer = cf.Trainer(model, cf.SGD(1000), "mse")
        message = refusal(ValueError, trainer.fit, cf.Dataset(*blobs()), verbose=False)
        return message, [weight for row in weights_of(model) for weight in row]

    message, weights = run(board, scenario)
    assert "learning rate" in message
    assert all(abs(weight) < 3.5e38 for weight in weights)


def test_bad_settings_are_refused(board):
    def scenario():
        for settings in ({"lr": -1}, {"lr": "1"}, {"lr": float("nan")}, {"lr": 1, "weight_decay": -1}):
            for kind in (cf.SGD, cf.Adam):
                assert max(settings) in refuses(kind, **settings)
        assert "momentum" in refuses(cf.SGD, 0.1, momentum=1.5)
        for name, value in (("beta1", 1), ("beta2", -0.1), ("eps", -1)):
            assert name in refuses(cf.Adam, **{name: value})
        assert "collect_params" in refuses(cf.Adam().init, cf.MLP([2, 2]).get_weights())

    run(board, scenario)

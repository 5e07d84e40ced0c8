"""The four losses: in the Trainer, and as functions."""

import numpy as np
import pytest
from autograd import value_and_grad

from board_kit import array, cf, lists, network, refusal, refuses
from reference.training import LOSSES
from scenarios import assert_close, assert_trains_like_the_reference, random_values, run


@pytest.mark.parametrize("labelled", [True, False], ids=["labels", "targets"])
@pytest.mark.parametrize(
    ("loss", "outputs"), [(loss, 3) for loss in LOSSES] + [("binary_ce", 1), ("mse", 1), ("mae", 1)]
)
def test_training_agrees_with_the_reference(board, loss, outputs, labelled):
    layers = f"Dense(2, 3), Tanh(), Dense(3, {outputs})"
    assert_trains_like_the_reference(board, layers, (2,), loss, labelled=labelled)


@pytest.mark.parametrize("loss", LOSSES)
def test_functions_take_any_rows_however_large(board, loss):
    def scenario(name, outputs, labels):
        loss, backward = getattr(cf, name), getattr(cf, name + "_backward")
        one_hot = [[float(label == place) for place in range(4)] for label in labels]
        forms = [
            (outputs, labels),
            (tuple(tuple(row) for row in outputs), array("B", labels)),
            ([array("f", row) for row in outputs], bytes(labels)),
            ([array("d", row) for row in outputs], one_hot),
        ]
        return [(loss(x, y), lists(backward(x, y))) for x, y in forms]

    labels = np.array([0, 3, 1, 1, 2])
    # Probabilities underflow in the last two rows.
    outputs = random_values(5, 4) * np.array([[1], [1], [16], [512], [4096]])
    expected, gradient = value_and_grad(LOSSES[loss])(outputs, np.eye(4)[labels])
    for value, found in run(board, scenario, loss, outputs, labels):
        assert_close(value, expected)
        assert_close(found, gradient)


def test_one_output_takes_lone_numbers(board):
    def scenario():
        outputs = [[0.5], [-2.0]]
        return [
            cf.mse(outputs, [1.5, 0.0]),
            cf.mse(outputs, [3, -2]),
            cf.mse([0.5, -2.0], [1.5, 0.0]),
            cf.mae(outputs, array("f", [1.5, 0])),
            cf.binary_ce(outputs, [1, 0]),
            cf.binary_ce(outputs, [True, False]),
        ]

    binary = LOSSES["binary_ce"](np.array([0.5, -2]), np.array([1, 0]))
    assert_close(run(board, scenario), [2.5, 3.125, 2.5, 1.5, binary, binary])


def test_cross_entropies_refuse_a_model_that_ends_in_probabilities(board):
    def scenario():
        data = cf.Dataset([[0, 1], [1, 0]], [0, 1])
        for last in ("Softmax", "Sigmoid"):
            model = network("Dense(2, 2), " + last + "()")
            assert last in refusal(ValueError, cf.Trainer(model, cf.SGD(0.1)).fit, data)
            for loss in ("cross_entropy", "binary_ce"):
                assert "logits" in refusal(ValueError, cf.Trainer, model, cf.SGD(0.1), loss)
                assert "logits" in refusal(ValueError, getattr(cf, loss), model.forward([[0, 1]]), [1])

    run(board, scenario)


def test_bad_arguments_are_refused(board):
    def scenario():
        for loss in (cf.cross_entropy, cf.binary_ce_backward, cf.mse, cf.mae_backward):
            for y in ([0], [0, 3], [0, -1], [0, 0.5], [[1, 0], [0, 1]], [[0, 0, 1], [0, 0, float("nan")]]):
                refuses(loss, [[1, 2, 3], [4, 5, 6]], y)
            refuses(loss, [], [])
            refuses(loss, [[1, 2], [3]], [0, 1])
            refuses(loss, [[1, float("inf")]], [0])
        assert "cross_entropy" in refuses(cf.Trainer, cf.MLP([2, 2]), cf.Adam(), "hinge")
        refuses(cf.Trainer, cf.MLP([2, 1]), cf.Adam(), "cross_entropy")
        # Its loss would be 0 whatever the logit.
        refuses(cf.cross_entropy, [[0.3], [2.0]], [0, 1])

    run(board, scenario)

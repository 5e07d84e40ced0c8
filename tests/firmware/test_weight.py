"""A sample that is learnt with a weight counts as if it had been repeated."""

import numpy as np
import pytest

from board_kit import cf, made, refuses, weights_of
from scenarios import random_values, run

SOURCES = ["SEFR(3, 2)", "LDA(3, 2)", "Ridge(3)", "Ridge(3, forget=0.99)"]


@pytest.mark.parametrize("source", SOURCES)
def test_a_weight_is_a_repetition(compiled, source):
    def scenario(source, x, weights):
        weighted, repeated = made(source), made(source)
        for place, (row, weight) in enumerate(zip(x, weights)):
            weighted.learn(row, place % 2, weight)
            for _ in range(weight):
                repeated.learn(row, place % 2)
        weighted.save("model.cfit")
        models = (cf.load("model.cfit"), repeated)
        for model in models:
            model.train()
        return [(weights_of(own), own.count() if own.can_regress else own.count(1)) for own in models]

    weights = [7, 1, 30, 2, 1, 100, 3, 1, 12, 5, 1, 64]
    (weighted, count), (repeated, same) = run(compiled, scenario, source, random_values(12, 3) + 5, weights)
    assert count == same == sum(weights if "Ridge" in source else weights[1::2])
    for own, other in zip(weighted, repeated, strict=True):
        np.testing.assert_allclose(own, other, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("source", SOURCES[:3])
def test_a_bad_weight_changes_nothing(compiled, source):
    def scenario(source):
        model = made(source)
        model.learn([1, 2, 3], 0, weight=2)
        bad = (0, -1, 0.5, 2.5, "3", None, float("nan"), 1_000_001, 1 << 70)
        refused = [refuses(model.learn, [1, 2, 3], 0, weight) for weight in bad]
        refused += [refuses(model.learn, x, 0, 2) for x in ([1, 2], [1, 2, float("inf")])]
        return all(refused), model.count() if model.can_regress else model.count(0)

    assert tuple(run(compiled, scenario, source)) == (True, 2)


def test_a_sample_that_waits_keeps_its_weight(compiled):
    """-127 may be an error code, but here it is an ordinary value."""

    def scenario():
        model = cf.LDA(1, 2)
        for value in range(-126, -100):
            model.learn([value], value % 2)
        model.learn([-127], 0, weight=9)
        model.save("model.cfit")
        model = cf.load("model.cfit")
        waiting = len(model.waiting), model.count(0)
        model.train()
        return waiting + (len(model.waiting), model.count(0))

    assert tuple(run(compiled, scenario)) == (1, 22, 0, 22)

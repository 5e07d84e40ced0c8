"""The models that learn in one pass, and declining."""

from array import array

import pytest

import chipfit as cf
from chipfit.declining.model import Decliner
from chipfit.runtime.program import load_kernels
from kernel_kit import labelled, values

SIZES = list(zip((1, 2, 3, 4, 5, 7, 9, 17), (2, 3, 4, 5, 6, 9, 13, 2), strict=True))


def linear_classifiers(twin):
    for features, classes in SIZES:
        data = labelled(3 * classes + 2 * features + 4, (features,), classes)
        for model in (cf.SEFR(features, classes), cf.LDA(features, classes)):
            model.fit(data, refine=False) if isinstance(model, cf.SEFR) else model.fit(data)
            model.classify(values(features))
            model.classify([1e4] * features)
            model.reset()


def error_codes(twin):
    rows = [[65535, 0.5] if row % 24 == 3 else values(2) for row in range(60)]
    model = cf.SEFR(2, 2)
    for place, row in enumerate(rows):
        model.learn(row, place % 2)
    model.train()
    cf.LDA(2, 2).fit(cf.Dataset(rows, [0, 1] * 30))
    network = cf.MLP([2, 2])
    network.fit_scaling(cf.Dataset([*rows, [0.5, -1e4]]))
    network.scores([1e3, -1e3])


def a_new_output(twin):
    cf.MLP([3, 5, 2]).add_class("more")


def newcomers(twin):
    """With centres of their own, and with one centre a class."""
    for slots in (8, 1):
        model = cf.SEFR(3, 2)
        model.decliner = Decliner(3, 2, slots)
        model.fit(labelled(70 if slots > 1 else 20, (3,), 2), refine=False)
        for _ in range(3):
            model.learn([value + 30 for value in values(3)], 0)
        model.train()
        model.classify([30.5] * 3)


def many_samples(twin):
    """So many that the decliner clears its marks of those that it has seen."""
    model = cf.SEFR(1, 2)
    model.learn([0.5], 0)
    model.decliner.seen[-1] = 1024
    for row in range(9):
        model.learn(values(1), row % 2)


def factorizing_in_place(twin):
    model, kernels = cf.LDA(5, 2), load_kernels("lda.learning_kernels")
    model.fit(labelled(20, (5,), 2))
    sums, scatter, before, ridge = (
        model.statistics,
        model.scatter,
        list(model.scatter),
        array("f", [0.25] * 5 + [0.05]),
    )
    system = (scatter, scatter, ridge, sums.sums, sums.counts, 5, 2, 0)
    twin([(kernels.solve, model.matrix, model.biases, *system), (kernels.unfactorize, scatter, ridge, 5)])
    assert list(scatter) == pytest.approx(before, abs=1e-5)


def refinement(twin):
    for features, classes in ((17, 3), (2, 4)):
        model = cf.SEFR(features, classes)
        model.fit(labelled(40, (features,), classes))
        model.refined = True
        model.add_class("more")
        model.fit(cf.Dataset([values(features) for _ in range(3)], ["more"] * 3))


def regression(twin):
    for features, targets in ((1, 1), (2, 3), (5, 1)):
        model = cf.Ridge(features, targets, forget=0.875)
        for _ in range(30):
            model.learn(values(features), values(targets))
        model.train()


def novelty(twin):
    for features, kinds in ((1, 8), (2, 8), (3, 3), (5, 7), (9, 5), (6, 3), (16, 3)):
        detector = cf.Novelty(features, kinds=kinds)
        for row in range(40):
            detector.learn([value + 8 * (row % 2) for value in values(features)])
        detector.is_novel(values(features))

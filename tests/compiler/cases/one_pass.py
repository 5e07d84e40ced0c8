"""The models that learn in one pass, and declining."""

from pathlib import Path

import pytest

import chipfit as cf
from chipfit.runtime.program import load_kernels
from kernel_kit import labelled, values

SAMPLES = Path(__file__).parents[2] / "samples"
SIZES = list(zip((1, 2, 3, 4, 5, 7, 9, 17), (2, 3, 4, 5, 6, 9, 13, 2), strict=True))


def linear_classifiers(twin):
    for features, classes in SIZES:
        data = labelled(3 * classes + 2 * features + 4, (features,), classes)
        for model in (cf.SEFR(features, classes), cf.LDA(features, classes)):
            model.fit(data, refine=False) if isinstance(model, cf.SEFR) else model.fit(data)
            model.classify(values(features))
            model.classify([1e4] * features)
            model.reset()


def wild_samples(twin):
    model = cf.SEFR(2, 2)
    for row in range(225):
        model.learn([1e4, row] if row % 24 == 3 else values(2), row % 2)
    model.train()


def many_samples(twin):
    """So many that the decliner clears its marks of those that it has seen."""
    model = cf.SEFR(1, 2)
    model.learn([0.5], 0)
    model.decliner.seen[-1] = 1024
    for row in range(9):
        model.learn(values(1), row % 2)


def factorizing_in_place(twin):
    model = cf.LDA(5, 2)
    model.fit(labelled(20, (5,), 2))
    solve = list(model.record_training(False)[0])
    solve[3], share, ridge = model.scatter, solve[5], solve[6]
    before = list(model.scatter)
    twin([tuple(solve), (load_kernels("lda.learning_kernels").unfactorize, model.scatter, share, ridge, 5)])
    assert list(model.scatter) == pytest.approx(before, abs=1e-5)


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


def released_files(twin):
    for kind in ("sefr", "novelty"):
        cf.load(str(SAMPLES / f"{kind}.cfit"))

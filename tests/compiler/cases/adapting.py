"""Weighted samples, and adapting."""

import chipfit as cf
from chipfit.network.learning.adapting import rehearse
from chipfit.runtime.program import Program, run
from kernel_kit import labelled, values


def weights(twin):
    for model in (cf.LDA(3, 2), cf.Ridge(3, forget=0.875)):
        for row, weight in enumerate((5, 1, 2, 1000, 6, 3)):
            model.learn(values(3), row % 2, weight)


def rehearsal(twin):
    """Around centres, with a class that has none; and over the whole spread of a signal's channels."""
    table, signal = labelled(12, (3,), 2), labelled(4, (2, 3), 2)
    for model, data in ((cf.MLP([3, 3]), table), (cf.CNN1D(2, 3, 2, (1,), (2,), 1, 2), signal)):
        model.fit(data, epochs=1)
        rehearse(model, data.subset(range(3)), 2, batch_size=8)


def keeping(twin):
    """More samples than there is room for, of a classifier and of a regression; and each program on them."""
    classifier, regression = cf.MLP([3, 3]), cf.MLP([3, 2])
    classifier.classes, regression.classes = ["a", "b", "c"], None
    parts, of_amounts = classifier.module_parts(5), regression.module_parts(5)
    for row, label in enumerate((0, 0, 0, 1, 0, 1, 2, 1, 2, 2)):
        run(Program(*parts["learn"]).code, values(3), label, 1 + row % 2)
        run(Program(*of_amounts["learn"]).code, values(3), values(2), 1)
    run(Program(*parts["tally"]).code)
    run(Program(*of_amounts["drop"]).code, 1)
    run(Program(*of_amounts["fetch"]).code, 2, values(3), values(2))

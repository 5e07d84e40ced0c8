"""What every model refuses."""

from array import array

import pytest

import chipfit as cf
from chipfit.runtime.samples import floats
from kernel_kit import labelled


def refusals(_):
    window, model, sefr = cf.Window(3, 4), cf.MLP([3, 2], standardize=False), cf.SEFR(3, 2)
    sefr.fit(labelled(4, (3,), 2))
    for wrong in (array("f", [1, float("nan"), 2]), array("f", [1, 2, float("inf")]), array("f", [1, 2])):
        for call in (window.push, model.predict, sefr.predict, sefr.classify, lambda x: sefr.learn(x, 0)):
            with pytest.raises(ValueError):
                call(wrong)
    with pytest.raises(ValueError, match="diverged"):
        cf.Trainer(model, cf.SGD(0.1)).step([[1e20, -1e20, 1e20]] * 2, [0, 1])


def rows_of_readings(_):
    cf.CNN1D(3, 8, 2, standardize=False).predict([[step, 1.5, -step] for step in range(8)])


def long_blocks(_):
    model = cf.MLP([131, 2], standardize=False)
    for typecode in "ihHBb":
        model.predict(array(typecode, [place % 100 for place in range(131)]))
    for values in ([1.5] * 131, [float("inf")] * 131):
        floats(array("f", values), 131)

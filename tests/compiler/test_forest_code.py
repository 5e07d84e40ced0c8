"""A module's trees as machine code, against the library's walk of their table."""

from array import array

import numpy as np
import pytest

import chipfit as cf
from chipfit.forest.kernels import LEAF
from chipfit.forest.model import SUMMED
from chipfit.kernels.language import bits
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import Image
from chipfit_host.bench.trace import trace
from chipfit_host.build import forest_code, linking
from outside_programs import require
from scenarios import random_values

X = random_values(90, 5)
X -= X.mean()


def grown(outputs=3, max_bytes=None, **answers):
    model = cf.Forest(5, outputs, trees=4, max_bytes=max_bytes)
    model.fit(cf.Dataset(X[:60].tolist(), **{name: y[:60].tolist() for name, y in answers.items()}))
    return model


def summed():
    """Two blocks, with thresholds of both signs and of zero, and leaves for one output and for two."""
    model = cf.Forest(5, 3)
    first = [4 << 14 | 1, bits(0.0), LEAF | 2, bits(0.3), LEAF | 1 << 12, bits(-1.5), bits(0.7)]
    second = [4 << 14 | 4, bits(-0.25), LEAF | 1, bits(2.0), LEAF | 1, bits(-0.1)]
    model.hold([array("i", first), array("i", second)], 2, SUMMED)
    return model


FORESTS = {
    "whole votes": lambda: grown(labels=X[:, :3].argmax(axis=1)),
    "shared votes": lambda: grown(max_bytes=400, labels=X[:, :3].argmax(axis=1)),
    "amounts": lambda: grown(2, targets=X[:, :2]),
    "summed": summed,
}


def programs_of(model):
    """The walk and the code, in one image."""
    require("qemu-xtensa")
    walk = linking.as_linked(model.record_answer("scores"))
    [code] = forest_code.with_trees_as_code([walk])
    kernels = dict.fromkeys(operation[0] for operation in (*walk, *code))
    return walk, code, Image([{f"kernel{place}": kernel for place, kernel in enumerate(kernels)}])


@pytest.mark.parametrize("code_bytes", [24_000, 500])
@pytest.mark.parametrize("name", FORESTS)
def test_code_gives_the_walks_scores_to_the_bit(monkeypatch, name, code_bytes):
    monkeypatch.setattr(forest_code, "_CODE_BYTES", code_bytes)
    model = FORESTS[name]()
    walk, code, image = programs_of(model)
    assert [x[0] for x in code] != [x[0] for x in walk]
    at_thresholds = [[value] * 5 for value in (0.0, -0.0, -0.25, np.nan)]
    with emulator(image) as run:
        for row in [*X.tolist(), *at_thresholds, [1.0] * 4]:
            x, scores = array("f", row), [array("f", [0] * model.n_outputs) for _ in range(2)]
            assert run(walk, x, scores[0]) == run(code, x, scores[1])
            assert bytes(scores[0]) == bytes(scores[1])


def test_code_takes_under_half_the_instructions_of_the_walk():
    model = cf.Forest(5, 3, trees=16)
    model.fit(cf.Dataset(abs(X).tolist(), abs(X)[:, :3].argmax(axis=1).tolist()))
    walk, code, image = programs_of(model)
    given = array("f", abs(X[0])), array("f", [0] * 3)
    walked, coded = (trace(image, program, *given).operations[0].instructions for program in (walk, code))
    assert coded < walked / 2


def test_the_code_of_a_large_forest_stays_within_its_bytes(monkeypatch):
    monkeypatch.setattr(forest_code, "_CODE_BYTES", 2000)
    _, code, _ = programs_of(FORESTS["amounts"]())
    own = Image([{"trees": code[0][0]}])
    assert len(own.spans[1]) < 2500

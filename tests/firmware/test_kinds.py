"""A kind of model from outside the package works in the console, the search and a standalone module."""

from types import ModuleType

import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid

import chipfit as cf
from board_kit import blobs
from chipfit_host.build.standalone import standalone_module
from chipfit_host.device.board import BoardOptions, serve_virtual_board
from chipfit_host.device.link.link import Link
from scenarios import TESTS, random_values, run

# The manual's own example.
MEANS = (TESTS.parent / "firmware/examples/own_kind.py").read_text().partition("\nif __name__")[0]
ROWS, LABELS = blobs(18)
NEW = (4 * random_values(20, 3)).tolist()
EXPECTED = NearestCentroid().fit(ROWS, LABELS).predict(NEW).tolist()


@pytest.fixture(params=["compiled", "small"])
def extended(request, board_named):
    board = board_named(request.param)
    board.put("means.py", MEANS.encode())
    board.link.exec("import means")
    return board


def test_the_console_teaches_it_and_goes_on_from_its_file(extended):
    def scenario(rows, labels, new):
        import os

        lines = [f"learn {label} {' '.join(map(str, row))}" for row, label in zip(rows, labels)]
        cf.teach("means", path="means.cfit", commands=lines[:5] + ["save"])
        model = cf.teach(path="means.cfit", commands=lines[5:] + ["save", "status"])
        cf.teach(path="means.cfit", commands=["reset", "purge"])
        os.remove("means.py")
        return model.kind, [model.classify(x) for x in new]

    assert run(extended, scenario, ROWS, LABELS, NEW) == ("means", EXPECTED)


def test_the_search_tries_it_for_what_it_can_do(extended):
    def scenario(rows, labels, new):
        tried = []
        cf.search(cf.Dataset(rows, labels), report=tried.append)
        own = max(trial.score for trial in tried if trial.kind == "means")
        tried.clear()
        cf.search(cf.Dataset(rows, targets=[row[0] for row in rows]), report=tried.append)
        model = cf.search(cf.Dataset(rows, labels), max_bytes=10_000, kinds=("means",))
        return own, {trial.kind for trial in tried}, [model.classify(x) for x in new]

    own, for_amounts, found = run(extended, scenario, ROWS, LABELS, NEW)
    assert (own, for_amounts, found) == (1, {"ridge", "forest", "mlp"}, EXPECTED)


def test_it_makes_a_standalone_module(monkeypatch, tmp_path):
    monkeypatch.setattr("chipfit.added_kinds", added := {})
    monkeypatch.setattr("chipfit.kinds.added_kinds", added)
    means = ModuleType("means")
    exec(MEANS, vars(means))
    model = means.Means(3, 3, classes=["a", "b", "c"])
    model.fit(cf.Dataset(ROWS, LABELS))
    model.save(str(tmp_path / "means.cfit"))
    with serve_virtual_board(BoardOptions(), blank=True) as port, Link(port, is_virtual=True) as link:
        link.put("alone.mpy", standalone_module(cf.load(str(tmp_path / "means.cfit")), "x64"))
        link.exec("import alone")
        assert link.eval(f"[alone.classify(x) for x in {NEW}]") == EXPECTED
    assert len(np.unique(EXPECTED)) == 3


@pytest.mark.parametrize("name", ["", "lda", "network", "spectrum"])
def test_a_name_that_is_taken_is_refused(name):
    with pytest.raises(ValueError, match="a name that chipfit does not use"):
        cf.add_kind(type("Own", (cf.Model,), {"kind": name}))

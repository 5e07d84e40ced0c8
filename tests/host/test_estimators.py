"""The scikit-learn estimators, and the page that describes them."""

import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import joblib
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from chipfit_host.device.link.link import Link
from chipfit_host.sklearn import Classifier, Regressor

ROOT = Path(__file__).parents[2]
IRIS = ROOT / "firmware/examples/iris.csv"
X, Y = load_iris(return_X_y=True)


@parametrize_with_checks([Classifier(), Regressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_page_runs_in_a_notebook_and_under_pytest(tmp_path):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    cell, *files = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "firmware").symlink_to(ROOT / "firmware")
    in_loop = "import asyncio; asyncio.get_running_loop(); Classifier(model='auto').fit(X, y)"
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, (cell, in_loop))))
    nbclient.execute(notebook, cwd=tmp_path)
    [printed], [shown] = (cell.outputs for cell in notebook.cells)
    assert f"# {float(printed.text):.2f}\n" in cell
    assert "Classifier" in shown.data["text/html"]
    for text in files:
        (tmp_path / re.match(r"# (\S+)", text)[1]).write_text(text)
    run = subprocess.run([sys.executable, "-m", "pytest", "test_app.py"], cwd=tmp_path, capture_output=True)
    assert b"1 passed" in run.stdout, run.stdout


def test_the_model_is_the_one_that_the_command_trains(chipfit, tmp_path):
    table = pd.read_csv(IRIS)
    labels = table.pop("label")
    model = Classifier(hidden=(16, 12), epochs=7, lr=0.01, seed=3).fit(table, labels)
    options = "--hidden 16,12 --epochs 7 --lr 0.01 --seed 3 --split none --out command.cfit".split()  # noqa: SIM905
    chipfit("train", IRIS, *options)
    model.save(tmp_path / "saved.cfit")
    assert (tmp_path / "saved.cfit").read_bytes() == (tmp_path / "command.cfit").read_bytes()
    assert len(model.loss_curve_) == 7


@pytest.mark.parametrize("names", [["z", " z", "é,\n"], ["1.0", "1", "01"], [7, -1, 3], ["nan", "", "NA"]])
def test_labels_come_back_as_given_with_their_own_probabilities(names):
    labels = np.array(names)[Y]
    model, reference = Classifier(model="lda").fit(X, labels), LinearDiscriminantAnalysis().fit(X, labels)
    assert model.predict(X).tolist() == reference.predict(X).tolist()
    assert np.abs(model.predict_proba(X) - reference.predict_proba(X)).mean() < 0.01
    assert model.classify([X[0], [50, 0, 0, 0]]).tolist() == [names[0], None]


def test_several_targets_keep_their_names(chipfit, tmp_path):
    table = pd.DataFrame(X, columns=list("abcd"))
    targets = pd.DataFrame({"sum": table.a + table.b, "double": 2 * table.c})
    model = pickle.loads(pickle.dumps(Regressor(model="ridge").fit(table, targets)))
    assert model.predict(table) == pytest.approx(targets.to_numpy(), abs=0.01)
    model.save(tmp_path / "model.cfit")
    pd.concat([targets, table[list("dcba")]], axis=1).to_csv(tmp_path / "data.csv", index=False)
    assert json.loads(chipfit("evaluate", "model.cfit", "data.csv", "--json").stdout)["r2"] > 0.999


def test_signals_get_a_front_end_and_images_a_cnn():
    random, labels = np.random.default_rng(0), np.arange(60) % 2
    signals = random.normal(size=(60, 2, 64))
    signals[:, 1] += 3 * np.sin(np.arange(64)) * labels[:, None]
    model = Classifier(model="lda").fit(signals[:40], labels[:40], groups=list("abcd") * 10)
    assert model.front_end_ and len(model.tried_) > 1
    assert model.score(signals[40:], labels[40:]) == 1
    with pytest.raises(ValueError, match=r"shape \(2, 32\)"):
        model.predict(signals[:, :, :32])
    images = signals.reshape(60, 2, 8, 8)
    model = Classifier(epochs=20).fit(images[:40], labels[:40])
    assert model.kind_ == "cnn" and model.score(images[40:], labels[40:]) >= 0.9


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_pipeline_in_parallel_scores_as_it_does_in_turn(backend):
    pipeline = make_pipeline(PCA(2), Classifier(model="auto"))
    with joblib.parallel_config(backend):
        scores = cross_val_score(pipeline, X, Y, cv=2, n_jobs=2, error_score="raise")
    assert scores.tolist() == cross_val_score(clone(pipeline), X, Y, cv=2).tolist()
    assert scores.mean() > 0.9


def test_a_grid_search_tells_options_apart():
    grid = {"epochs": np.array([1, 60]), "hidden": [(), 16]}
    assert GridSearchCV(Classifier(), grid, cv=2).fit(X, Y).best_params_["epochs"] == 60


def test_a_board_on_a_port_does_the_work_and_keeps_no_file(board_port):
    assert Classifier(model="forest", port=board_port).fit(X, Y).score(X, Y) > 0.97
    with Link(board_port) as link:
        assert link.eval("__import__('os').listdir('/')") == ["lib"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svm"}, "'model'.*'svm' is not one of"),
        ({"model": "ridge"}, r"^model='ridge' predicts amounts, not classes\.$"),
        ({"model": "novelty"}, "neither classes nor amounts"),
        ({"batch_size": 0}, "'batch_size'"),
        ({"hidden": (4000, 4000), "board": "generic-s3"}, "too little memory.*smaller hidden, model='auto'"),
    ],
)
def test_a_refusal_names_the_keyword_and_leaves_no_model(options, message):
    model = Classifier().fit(X, Y).set_params(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_samples_that_are_left_out_are_told():
    readings = X.copy()
    readings[5, 0] = 65535
    with pytest.warns(UserWarning, match="1 sample with a sensor's error code"):
        Classifier(model="lda").fit(readings, Y)


def test_save_replaces_only_a_model(tmp_path):
    model, path = Classifier(model="sefr").fit(X, Y), tmp_path / "notes.txt"
    path.write_text("mine")
    with pytest.raises(ValueError, match="would be lost"):
        model.save(path)
    assert path.read_text() == "mine"

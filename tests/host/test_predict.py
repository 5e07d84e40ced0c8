"""`chipfit predict` and `chipfit evaluate`."""

import codecs
import csv
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import chipfit as cf
from chipfit_host.device.board import BoardOptions, serve_virtual_board
from command_kit import DATA, IRIS, facts, output, read_csv, refusal, write_blobs, write_csv, write_tones

pytestmark = pytest.mark.usefixtures("in_own_folder")

HEADER, *ROWS = read_csv(IRIS)
SPECIES = ["setosa", "versicolor", "virginica"]


@pytest.fixture(scope="module")
def on_board():
    with serve_virtual_board(BoardOptions()) as port:
        yield "--port", port


@pytest.fixture(scope="module")
def model(on_board, tmp_path_factory):
    """Trained so briefly that it makes mistakes."""
    path = tmp_path_factory.mktemp("model") / "iris.cfit"
    facts("train", IRIS, "--epochs", 3, "--out", path, *on_board)
    return path


@pytest.fixture(scope="module")
def expected(model):
    """The model's answer for each row of Iris, by NumPy."""
    loaded = cf.load(str(model))
    centre, scale = (np.array(tensor.data) for tensor in loaded.layers[0].state)
    w1, b1, w2, b2 = map(np.array, loaded.get_weights())
    x = (np.array([row[:4] for row in ROWS], float) - centre) * scale
    scores = np.maximum(x @ w1.reshape(-1, 4).T + b1, 0) @ w2.reshape(3, -1).T + b2
    return [SPECIES[best] for best in scores.argmax(axis=1)]


def test_standard_output_is_csv_alone(chipfit, model, expected):
    lines = chipfit("predict", model, IRIS, "--inference-only").stdout.splitlines()
    loaded = cf.load(str(model))
    declined = [int(loaded.classify(list(map(float, row[:4]))) is None) for row in ROWS]
    rows = [f"{place + 2},{expected[place]},{declined[place]}" for place in range(len(ROWS))]
    assert lines == ["line,prediction,declined", *rows]


def test_what_classify_declines_is_reported(model, on_board):
    # Every fifth setosa is made ten times as long as any flower.
    rows = [[70, *row[1:]] if place < 50 and place % 5 == 0 else row for place, row in enumerate(ROWS)]
    data, loaded = write_csv("long.csv", [HEADER, *rows]), cf.load(str(model))
    x, true = np.array([row[:4] for row in rows], float).tolist(), np.array([row[4] for row in rows])
    named = np.array([loaded.classify(sample) or "" for sample in x])
    declined = named == ""
    assert declined[:50:5].all()
    predicted = facts("predict", model, data, *on_board)
    assert predicted["declined"] == declined.tolist()
    assert predicted["predictions"] == [loaded.classes[loaded.predict(sample)] for sample in x]
    result = facts("evaluate", model, data, *on_board)
    assert result["declined"] == declined.mean()
    assert result["declined_by_class"] == {name: declined[true == name].mean() for name in SPECIES}
    assert result["classify_accuracy"] == (named == true).mean()
    text = output("evaluate", model, data, *on_board)
    assert f"with predict, and {(named == true).mean():.1%} with classify" in text
    assert f"({declined.sum()} of 150). By class: setosa {declined[:50].mean():.0%}" in text
    for _ in range(2):
        assert f"declines {declined.sum()} of" in output("predict", model, data, "--out", "p.csv", *on_board)


@pytest.mark.parametrize(
    "rows",
    [
        [row[3::-1] for row in [HEADER, *ROWS]],
        [["extra", *map(str.upper, HEADER)], *([7.5, *row] for row in ROWS)],
        [row[:4] for row in ROWS],
    ],
    ids=["reversed", "another column and case", "no header"],
)
def test_columns_are_found(model, expected, on_board, rows):
    assert facts("predict", model, write_csv("new.csv", rows), *on_board)["predictions"] == expected


def test_a_stored_dataset_is_matched_by_name(model, expected, on_board):
    output("inspect", write_csv("new.csv", [row[::-1] for row in [HEADER, *ROWS[::-1]]]), "--out", "new.cfit")
    assert facts("predict", model, "new.cfit", *on_board)["predictions"] == expected[::-1]
    assert facts("evaluate", model, "new.cfit", *on_board) == facts("evaluate", model, IRIS, *on_board)


def test_evaluate_matches_classes_by_name(model, expected, on_board):
    data = write_csv("two.csv", [row[::-1] for row in [HEADER, *ROWS[:49:-1]]])
    true, predicted = [row[4] for row in ROWS[50:]], expected[50:]
    result = facts("evaluate", model, data, *on_board)
    assert 0.5 < result["accuracy"] == metrics.accuracy_score(true, predicted) < 1
    assert result["confusion"] == metrics.confusion_matrix(true, predicted, labels=SPECIES).tolist()
    text = output("evaluate", model, data, *on_board)
    table = [line.split()[:-1] for line in text.splitlines() if line.startswith(tuple(SPECIES))]
    assert table == [[name, *map(str, row)] for name, row in zip(SPECIES, result["confusion"], strict=True)]
    assert "no sample of setosa" in text


def test_uneven_classes_lead_with_balanced_accuracy(model, expected, on_board):
    # The last three are versicolor, called setosa: a rare class that the model never finds.
    rows = ROWS[50:] + [[*row[:4], "setosa"] for row in ROWS[50:53]]
    true, predicted = [row[4] for row in rows], expected[50:] + expected[50:53]
    data = write_csv("uneven.csv", [HEADER, *rows])
    result = facts("evaluate", model, data, *on_board)
    balanced = metrics.balanced_accuracy_score(true, predicted)
    assert result["balanced_accuracy"] == pytest.approx(balanced)
    assert result["recall"] == dict(
        zip(SPECIES, metrics.recall_score(true, predicted, average=None), strict=True)
    )
    text = output("evaluate", model, data, *on_board)
    assert f"\nBalanced accuracy {balanced:.1%}" in text
    assert "never found setosa" in text


@pytest.mark.parametrize("targets", [["sound_db"], ["chord_m", "sound_db"]], ids=["one", "two"])
def test_regression(on_board, targets):
    airfoil = DATA / "airfoil.csv"
    options = [word for name in targets for word in ("--target", name)]
    facts("train", airfoil, *options, "--epochs", 20, "--out", "m.cfit", *on_board)
    header, *predicted = csv.reader(output("predict", "m.cfit", airfoil, *on_board).splitlines())
    assert header == ["line", *targets]
    columns, *rows = read_csv(airfoil)
    true = np.array(rows, float)[:, list(map(columns.index, targets))]
    predicted = np.array(predicted, float)[:, 1:]
    result = facts("evaluate", "m.cfit", airfoil, *on_board)
    assert 0.5 < result["r2"] == pytest.approx(metrics.r2_score(true, predicted), rel=1e-4)
    assert result["mae"] == pytest.approx(metrics.mean_absolute_error(true, predicted), rel=1e-4)


def test_windows_are_cut_as_in_training_or_by_hop(on_board):
    tones = write_tones("tones.csv", {"slow": 16, "fast": 5}, 320)
    facts("train", tones, "--window", 32, "--out", "m.cfit", *on_board)
    live = write_csv("live.csv", [row[1::-1] for row in read_csv(tones)[:129]])
    result = facts("predict", "m.cfit", live, *on_board)
    assert (result["lines"], result["predictions"]) == (list(range(2, 99, 16)), ["slow"] * 7)
    assert facts("predict", "m.cfit", live, "--hop", 48, *on_board)["lines"] == [2, 50, 98]
    assert facts("evaluate", "m.cfit", tones, "--hop", 32, *on_board)["confusion"] == [[10, 0], [0, 10]]


def test_labels_stay_text(on_board):
    names = ["=1+1", "007", "é'\"), print(1 #\\"]
    data = write_blobs("odd.csv", names)
    assert facts("train", data, "--model", "sefr", "--out", "m.cfit", *on_board)["classes"] == names
    assert facts("predict", "m.cfit", data, "--out", "out.csv", *on_board)["predictions"][::20] == names
    assert [name for _, name, _ in read_csv("out.csv")[1::20]] == ["'=1+1", "'007", names[2]]
    assert Path("out.csv").read_bytes().startswith(codecs.BOM_UTF8)


def test_bad_rows_are_refused_or_reported(model, expected, on_board):
    data = write_csv("gap.csv", [HEADER, ROWS[0], ["5.0", "", "1.4", "0.2", "setosa"], ROWS[140]])
    assert "line 3" in refusal("predict", model, data, *on_board)
    result = facts("predict", model, data, "--skip-bad-rows", *on_board)
    assert (result["lines"], result["predictions"]) == ([2, 4], [expected[0], expected[140]])


def test_mistakes(model, tmp_path):
    assert HEADER[0] in refusal("predict", model, write_csv("few.csv", [row[1:] for row in [HEADER, *ROWS]]))
    assert "no class 'rose'" in refusal("evaluate", model, write_csv("r.csv", [HEADER, [5, 3, 1, 0, "rose"]]))
    assert "--label" in refusal("evaluate", model, write_csv("x.csv", [row[:4] for row in [HEADER, *ROWS]]))
    assert "not a model" in refusal("predict", IRIS, model)
    assert "not data" in refusal("predict", model, model)
    assert "would be lost" in refusal("predict", model, IRIS, "--out", model)
    assert "not signals" in refusal("predict", model, IRIS, "--hop", 2)
    (tmp_path / "cut.cfit").write_bytes(model.read_bytes()[:-9])
    assert "damaged" in refusal("predict", "cut.cfit", IRIS)

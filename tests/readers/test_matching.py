"""Reading data for a model that exists."""

import pytest

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import ModelInputs, ReadOptions, read_for_model

CLASSIFIER = ModelInputs((2,), ["left_mm", "right_mm"], ["up", "down", "still"])
UNNAMED = ModelInputs((2,), None, ["0", "1"])
REGRESSOR = ModelInputs((2,), ["left_mm", "right_mm"], n_targets=1)
VALUES = [[1.5, 2], [3, 4.5]]


@pytest.mark.parametrize(
    "content",
    [
        "left_mm,right_mm,label\n1.5,2,down\n3,4.5,up\n",
        "class,right_mm,left_mm\ndown,2,1.5\nup,4.5,3\n",
        "Right mm,volts,seen,LEFT_MM,who\n2,,Down,1.5,ann\n4.5,3.3,UP,3,bob\n",
        "1.5,2,down\n3,4.5,up\n",
        "down,1.5,2\nup,3,4.5\n",
    ],
)
def test_columns_and_classes_are_matched(write, content):
    table = read_for_model(write(content), CLASSIFIER)
    assert (table.values.tolist(), table.labels) == (VALUES, ["down", "up"])


@pytest.mark.parametrize(
    "content",
    ["right_mm,left_mm\n2,1.5\n4.5,3\n", "1.5,2\n3,4.5\n", "left_mm,right_mm,label\n1.5,2,\n3,4.5,new\n"],
)
@pytest.mark.parametrize("model", [CLASSIFIER, ModelInputs((2,), ["left_mm", "right_mm"])])
def test_predicting_needs_no_labels(write, model, content):
    table = read_for_model(write(content), model, labelled=False)
    assert (table.values.tolist(), table.labels) == (VALUES, None)


def test_the_models_columns_are_features_whatever_they_look_like(write):
    model = ModelInputs((2,), ["time", "switch"], ["a", "b"])
    table = read_for_model(write("time,switch\n" + "5,0\n7,1\n" * 2), model, labelled=False)
    assert table.values.tolist() == [[5, 0], [7, 1]] * 2


@pytest.mark.parametrize(
    ("content", "values", "labels"),
    [
        ("1.5,2,1\n3,4.5,1\n", VALUES, ["1", "1"]),
        ("id,p,q,r\n8,1.5,2,1\n9,3,4.5,0\n", VALUES, ["1", "0"]),
    ],
)
def test_without_names_the_width_decides(write, content, values, labels):
    table = read_for_model(write(content), UNNAMED)
    assert (table.values.tolist(), table.labels) == (values, labels)


def test_a_feature_that_rises_for_a_few_rows_is_no_clock(write):
    table = read_for_model(write("1,5\n2,3\n3,9\n4,2\n"), UNNAMED, labelled=False)
    assert table.values.tolist() == [[1, 5], [2, 3], [3, 9], [4, 2]]


def test_a_file_named_for_its_class(write):
    assert read_for_model(write("1,2\n", "still.3.csv"), CLASSIFIER).labels == ["still"]
    assert read_for_model(write("1,2\n", "spin.csv"), CLASSIFIER, new_classes=True).labels == ["spin"]


def test_new_classes_pass_when_training_on(write):
    assert read_for_model(write("1,2,spin\n3,4,Up\n"), CLASSIFIER, new_classes=True).labels == ["spin", "up"]


@pytest.mark.parametrize(
    ("content", "model", "options"),
    [
        ("force,right_mm,left_mm\n7,2,1.5\n8,4.5,3\n", REGRESSOR, {}),
        ("1.5,2,7\n3,4.5,8\n", REGRESSOR, {}),
        ("force,right_mm,left_mm,v\n7,2,1.5,0\n8,4.5,3,0\n", REGRESSOR, {"target": ["force"]}),
        ("force,p,q,v\n7,1.5,2,0\n8,3,4.5,0\n", ModelInputs((2,), ["p", "q"], None, 1, ["force"]), {}),
    ],
)
def test_targets(write, content, model, options):
    table = read_for_model(write(content), model, ReadOptions(**options))
    assert (table.values.tolist(), table.targets.tolist()) == (VALUES, [[7], [8]])


@pytest.mark.parametrize(
    ("content", "model", "message"),
    [
        ("left_mm,top,label\n1,2,up\n", CLASSIFIER, "lacks 1 column .*: right_mm. It has left_mm, top"),
        ("left_mm,right_mm,label\n1,,up\n", CLASSIFIER, "'right_mm', but it is empty"),
        ("1.5,up\n", CLASSIFIER, "line 1: 1 column of features, but the model takes 2"),
        ("1.5,2,3.5\n", CLASSIFIER, "3 columns of features.*--ignore"),
        ("1,2,up\n3,4,spin\n", CLASSIFIER, "line 2: the model has no class 'spin'"),
        ("1,2\n", CLASSIFIER, "no label column.*--label"),
        ("left_mm,right_mm,f,g\n1,2,3,4\n", REGRESSOR, "--target"),
    ],
)
def test_mismatches(write, content, model, message):
    with pytest.raises(ChipfitError, match=message):
        read_for_model(write(content), model)


def test_a_novelty_model_has_no_use_for_bad_labels(write):
    table = read_for_model(write("v,label\n1,up\n2,\n"), ModelInputs((1,), ["v"]))
    assert (len(table), table.labels) == (2, None)


def test_other_text_among_the_features_is_no_label(write):
    assert read_for_model(write("left_mm,who,right_mm\n1,ann,2\n", "up.csv"), CLASSIFIER).labels == ["up"]

"""Tree ensembles. scikit-learn says what its own must give, and onnxruntime what the others must."""

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper
from skl2onnx import to_onnx
from sklearn import ensemble
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import chipfit as cf
from chipfit_host.exchange import exporting
from exchange.graphs import run

X, NUMBERS = load_wine(return_X_y=True)
X = X.astype(np.float32)
NAMES = np.array(["rosé", "barolo", "grignolino"])[NUMBERS]
LABELS = {"three": NAMES, "two": np.where(NUMBERS == 1, "yes", "no")}


def forest(trees=7, **options):
    return ensemble.RandomForestClassifier(trees, min_samples_leaf=3, random_state=0, **options)


CLASSIFIERS = {
    "tree": lambda: DecisionTreeClassifier(max_depth=3, random_state=0),
    "forest": forest,
    "boosted": lambda: ensemble.GradientBoostingClassifier(n_estimators=25, random_state=0),
    "histograms": lambda: ensemble.HistGradientBoostingClassifier(max_iter=6),
    "pipeline": lambda: make_pipeline(
        SimpleImputer(), StandardScaler(), MinMaxScaler(), SelectKBest(k=5), forest()
    ),
}


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_gives_the_originals_probabilities_and_names(board, imported, name, labels):
    original = CLASSIFIERS[name]().fit(X[::2], LABELS[labels][::2])
    path = imported(to_onnx(original, X[:1]))[1]
    np.testing.assert_allclose(board.answers(path, X, "predict_proba"), original.predict_proba(X), atol=1e-5)
    assert list(board.answers(path, X, "classify")) == list(original.predict(X))


@pytest.mark.parametrize(
    ("original", "y"),
    [
        (ensemble.RandomForestRegressor(5, random_state=0), X[:, 10:]),
        (ensemble.GradientBoostingRegressor(n_estimators=9, random_state=0), X[:, 12]),
    ],
)
def test_a_regressor_gives_the_originals_amounts(board, imported, original, y):
    x = X[:, :10]
    model, path = imported(to_onnx(original.fit(x[::2], y[::2]), x[:1]))
    assert model.classes is None
    np.testing.assert_allclose(board.answers(path, x).squeeze(), original.predict(x), rtol=1e-5)


def test_a_data_frames_columns_keep_their_names_and_order(board, imported):
    frame = pd.DataFrame(X[:, :4], columns=["alcohol", "acid", "ash", "alkali"])
    scaling = ColumnTransformer([("some", StandardScaler(), ["ash", "alcohol"])], remainder="passthrough")
    original = make_pipeline(scaling, forest()).fit(frame, NAMES)
    model, path = imported(to_onnx(original, frame[:1]))
    assert model.columns == list(frame)
    found = board.answers(path, X[:, :4], "predict_proba")
    np.testing.assert_allclose(found, original.predict_proba(frame), atol=1e-5)


def stumps(thresholds, mode="BRANCH_LT", operator="TreeEnsembleRegressor", before=None, **changes):
    """A tree for each threshold, which adds its own power of two if the split is true."""
    count, prefix = len(thresholds), "target" if operator.endswith("Regressor") else "class"
    lists = {
        "nodes_treeids": np.repeat(range(count), 3).tolist(),
        "nodes_nodeids": [0, 1, 2] * count,
        "nodes_modes": [mode, "LEAF", "LEAF"] * count,
        "nodes_featureids": [0] * 3 * count,
        "nodes_values": np.repeat(thresholds, 3).tolist(),
        "nodes_truenodeids": [1, 0, 0] * count,
        "nodes_falsenodeids": [2, 0, 0] * count,
        f"{prefix}_treeids": np.repeat(range(count), 2).tolist(),
        f"{prefix}_nodeids": [1, 2] * count,
        f"{prefix}_ids": [0] * 2 * count,
        f"{prefix}_weights": [x for tree in range(count) for x in (2.0 ** (tree % 20), 0.0)],
    } | ({"n_targets": 1} if prefix == "target" else {"classlabels_int64s": [0, 1]})
    outputs = [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, None])]
    if prefix == "class":
        outputs.insert(0, helper.make_tensor_value_info("label", TensorProto.INT64, [None]))
    nodes = [helper.make_node("Scaler", ["x"], ["scaled"], domain="ai.onnx.ml", **before)] if before else []
    source, names = "scaled" if before else "x", [x.name for x in outputs]
    nodes.append(helper.make_node(operator, [source], names, domain="ai.onnx.ml", **lists | changes))
    graph = helper.make_graph(
        nodes, "g", [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 1])], outputs
    )
    opsets = [helper.make_opsetid("", 15), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


@pytest.mark.parametrize("before", [None, {"offset": [0.3], "scale": [-7.1]}])
@pytest.mark.parametrize("mode", ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT"])
def test_values_at_a_threshold_and_next_to_it_take_the_right_side(board, imported, mode, before):
    thresholds = [-np.inf, -2.5, 0.0, 0.1, 1e9, np.inf]
    file = stumps(thresholds, mode, before=before, base_values=[0.5])
    edges = np.float32([*thresholds[1:-1], *(np.array(thresholds[1:-1]) / -7.1 + 0.3), -0.0])
    x = np.concatenate([edges + steps * np.spacing(abs(edges) + 1e-20) for steps in range(-3, 4)])[:, None]
    np.testing.assert_array_equal(board.answers(imported(file)[1], x), run(file, x)[0])


def test_two_boosted_classes_are_one_score_and_a_start(board, imported):
    """As XGBoost and LightGBM write them."""
    settings = {"post_transform": "LOGISTIC", "base_values": [-0.4], "class_weights": [1.5, -0.5, -0.2, 0.3]}
    file, x = stumps([0.0, 1.0], operator="TreeEnsembleClassifier", **settings), np.float32([[-1], [0], [2]])
    found = board.answers(imported(file)[1], x, "predict_proba")
    np.testing.assert_allclose(found, run(file, x)[1], atol=1e-6)


@pytest.mark.parametrize("kind", ["labels", "targets", "signal", "one tree"])
def test_an_exported_forest_imports_back(board, imported, kind):
    x = X[:, :12].reshape(-1, 2, 6) if kind == "signal" else X
    features = cf.Features(2, 6) if kind == "signal" else None
    model = cf.Forest(
        features.n_features if features else 13, 3, 1 if kind == "one tree" else 5, 900, None, features
    )
    answers = {"targets": X[:, :3].tolist()} if kind == "targets" else {"labels": NAMES.tolist()}
    rows = (x.transpose(0, 2, 1) if features else x).tolist()
    model.fit(cf.Dataset(rows[::2], **{name: y[::2] for name, y in answers.items()}))
    file = exporting.to_onnx(model)
    back, path = imported(file)
    assert (back.classes, back.input_shape) == (model.classes, model.input_shape)
    expected = [model.scores(row) for row in rows[:30]]
    np.testing.assert_allclose(board.answers(path, x[:30]), expected, atol=1e-5)
    np.testing.assert_allclose(run(exporting.to_onnx(back), x[:30])[0], expected, atol=1e-5)


def test_boosted_trees_can_be_grown_anew_but_take_no_class(imported):
    model = cf.load(str(imported(to_onnx(CLASSIFIERS["boosted"]().fit(X, NAMES), X[:1]))[1]))
    with pytest.raises(ValueError, match="boosted"):
        model.add_class("port")
    model.fit(cf.Dataset(X[::4].tolist(), NAMES[::4].tolist()))
    assert max(model.predict_proba(X[0].tolist())) == pytest.approx(1)


def chain(depth):
    """One tree whose every split has a leaf as its first child."""
    ids = list(range(2 * depth + 1))
    return stumps(
        [0.0],
        nodes_treeids=[0] * len(ids),
        nodes_nodeids=ids,
        nodes_modes=["BRANCH_LEQ", "LEAF"] * depth + ["LEAF"],
        nodes_featureids=[0] * len(ids),
        nodes_values=list(map(float, ids)),
        nodes_truenodeids=[node + 1 for node in ids],
        nodes_falsenodeids=[node + 2 for node in ids],
    )


def test_the_deepest_tree_is_taken(imported):
    assert imported(chain(200))[0].predict([-1]) == 1


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: chain(201), "limit is 200"),
        (lambda: stumps([0.0] * 4097), "4,097 trees"),
        (lambda: stumps([0.0], n_targets=1 << 30), "outputs, and chipfit's limit"),
        (lambda: stumps([0.0], n_targets=2), "the first of several targets"),
        (lambda: stumps([0.0], "BRANCH_EQ"), "splits by category"),
        (lambda: stumps([0.0], aggregate_function="MAX"), "MAX"),
        (lambda: stumps([0.0], post_transform="PROBIT"), "PROBIT"),
        (lambda: stumps([0.0], nodes_truenodeids=[0, 0, 0]), "two parents"),
        (lambda: stumps([0.0], nodes_falsenodeids=[7, 0, 0]), "missing"),
        (lambda: stumps([0.0], nodes_featureids=[1, 0, 0]), "none of its 1 features"),
        (lambda: stumps([0.0], target_ids=[0, -1]), "none of its 1 outputs"),
        (lambda: stumps([0.0], target_weights=[np.nan, 1.0]), "NaN"),
        (lambda: to_onnx(make_pipeline(PCA(2), forest()).fit(X, NAMES), X[:1]), "MatMul before trees"),
        (lambda: to_onnx(ensemble.BaggingClassifier(n_estimators=2).fit(X, NAMES), X[:1]), "2 ensembles"),
    ],
)
def test_a_refusal_names_its_cause(refusal, make, cause):
    assert cause in refusal(make())


def test_a_step_that_changes_the_result_is_refused(refusal):
    file = stumps([0.0])
    file.graph.node.append(onnx.helper.make_node("Exp", ["y"], ["z"]))
    file.graph.output[0].name = "z"
    assert "Exp after trees" in refusal(file)


def test_a_damaged_file_is_refused_in_one_line(damage):
    assert damage(to_onnx(forest(2).fit(X, NAMES), X[:1]).SerializeToString(), "onnx", 150) > 30

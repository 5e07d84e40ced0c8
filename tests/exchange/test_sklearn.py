"""Models that scikit-learn fits and skl2onnx writes. scikit-learn says what each must give."""

import numpy as np
import pytest
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler

from exchange.graphs import run

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, NUMBERS = load_wine(return_X_y=True)
X = X.astype(np.float32)
NAMES = np.array(["rosé", "barolo", "grignolino"])[NUMBERS]
LABELS = {"names": NAMES, "numbers": 10 * NUMBERS - 1, "two": np.where(NUMBERS == 1, "yes", "no")}


def mlp(kind=MLPClassifier, **options):
    return kind(hidden_layer_sizes=(8, 5), max_iter=20, learning_rate_init=0.02, random_state=0, **options)


CLASSIFIERS = {
    "standard": lambda: [StandardScaler(), mlp()],
    "min-max": lambda: [MinMaxScaler(), mlp(activation="tanh")],
    "robust": lambda: [RobustScaler(), mlp(activation="logistic")],
    "max-abs": lambda: [MaxAbsScaler(), mlp(activation="identity")],
    "pca": lambda: [StandardScaler(), PCA(4, whiten=True), mlp()],
    "logistic": lambda: [StandardScaler(), LogisticRegression()],
}


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_gives_the_same_probabilities_and_names(board, imported, name, labels, zipmap):
    pipeline, x = make_pipeline(*CLASSIFIERS[name]()).fit(X, LABELS[labels]), X[::15]
    _, path = imported(to_onnx(pipeline, X[:1], options={"zipmap": zipmap}))
    expected = pipeline.predict_proba(x)[:, int(labels == "two") :]
    np.testing.assert_allclose(board.answers(path, x, "predict_proba"), expected, rtol=0, atol=1e-4)
    assert board.answers(path, x, "classify").tolist() == [str(label) for label in pipeline.predict(x)]


@pytest.mark.parametrize("targets", [1, 2])
@pytest.mark.parametrize("make", [lambda: mlp(MLPRegressor), LinearRegression], ids=["mlp", "linear"])
def test_a_regressor_gives_the_same_amounts(board, imported, make, targets):
    x = X[:, 2:]
    pipeline = make_pipeline(StandardScaler(), make()).fit(x, X[:, :targets].squeeze())
    model, path = imported(to_onnx(pipeline, x[:1]))
    assert model.classes is None
    expected = pipeline.predict(x[:9]).reshape(9, targets)
    np.testing.assert_allclose(board.answers(path, x[:9]), expected, rtol=0, atol=1e-4)


def test_a_scaler_keeps_the_digits_of_a_large_offset(board, imported):
    x = X + 101325
    file = to_onnx(make_pipeline(StandardScaler(), mlp()).fit(x, NAMES), x[:1], options={"zipmap": False})
    found = board.answers(imported(file)[1], x[::9], "predict_proba")
    np.testing.assert_allclose(found, run(file, x[::9])[1], rtol=0, atol=1e-4)


def test_an_input_for_each_column_names_the_columns(board, imported):
    x, columns = X[:, :3], ["alcohol", "acid", "ash"]
    pipeline = make_pipeline(StandardScaler(), mlp()).fit(x, NAMES)
    model, path = imported(
        to_onnx(pipeline, initial_types=[(name, FloatTensorType([None, 1])) for name in columns])
    )
    assert model.columns == columns
    found = board.answers(path, x[:9], "predict_proba")
    np.testing.assert_allclose(found, pipeline.predict_proba(x[:9]), rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ([Normalizer(), mlp()], "Normalizer"),
        ([ColumnTransformer([("some", StandardScaler(), [0, 2])]), mlp()], "ArrayFeatureExtractor"),
    ],
)
def test_other_estimators_are_refused_by_name(refusal, steps, name):
    assert name in refusal(to_onnx(make_pipeline(*steps).fit(X, NAMES), X[:1]))

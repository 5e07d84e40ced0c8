"""The calls that all models share, and the examples in the manual."""

import platform
import re

import numpy as np
import pytest

from board_kit import array, blobs, cf, lists, made, network, refusal, refuses, table, weights_of
from reference.layers import Softmax
from scenarios import TESTS, assert_close, printed, run, send_table

every_model = pytest.mark.parametrize(
    "source", ["MLP([3, 4, 3], standardize=False)", "SEFR(3, 3)", "LDA(3, 3)"]
)


def test_the_package_says_what_it_is(board):
    def scenario():
        assert "Perceptron" in refusal(AttributeError, getattr, cf, "Perceptron")
        return cf.TRAINING_ENABLED, cf.backend()

    enabled, backend = run(board, scenario)
    assert enabled is True
    has_kernels = board.name == "compiled" and platform.machine() == "x86_64"
    assert backend in (("x64", "xtensawin") if has_kernels else ("python", "xtensawin"))


@every_model
def test_a_sample_is_any_flat_sequence_of_numbers(board, source):
    def scenario(source):
        model, x = made(source), [1, 2, 3]
        if hasattr(model, "learn"):
            model.fit(cf.Dataset(*blobs()))
        forms = [array("f", x), x, (1.0, 2, 3), [True, 2, 3], range(1, 4), bytes(x), bytearray(x)]
        forms += [array(code, x) for code in "bBhHiIlLqQd"]
        forms += [memoryview(array(code, [0] + x))[1:] for code in "fhB"]
        predictions = [model.predict(form) for form in forms] + model.predict_batch(forms)
        assert all(type(prediction) is int for prediction in predictions)
        assert model.predict_batch([]) == []
        assert len({model.classify(form) for form in forms}) == 1
        return lists(model.scores(form) for form in forms), predictions, list(model.predict_proba(x))

    scores, predictions, probabilities = run(board, scenario, source)
    assert scores == scores[:1] * 21
    assert predictions == [np.argmax(scores[0])] * 42
    assert_close(probabilities, Softmax()(np.array(scores[0])), 1e-6)


@every_model
def test_a_bad_sample_is_refused_saying_what_was_expected(board, source):
    def scenario(source):
        model, good = made(source), array("f", [4, 0, 0])
        if hasattr(model, "learn"):
            model.fit(cf.Dataset(*blobs()))
        for call in (model.predict, model.classify, model.scores, model.predict_proba):
            before = repr(call(good))
            for short in ([1, 2], array("f", [1, 2]), array("i", [1, 2])):
                assert "expected 3 values, got 2" in refusal(ValueError, call, short)
            for value in (float("nan"), float("inf")):
                assert "finite" in refusal(ValueError, call, array("f", [1, value, 3]))
            for bad in ([], [1, 2, 3, 4], None, 3, "123", [1, 2, "3"], [1, None, 3], {0: 1, 1: 2, 2: 3}):
                refuses(call, bad)
            assert repr(call(good)) == before

    run(board, scenario, source)


def test_results_are_new_arrays_unless_one_is_given(board):
    def scenario():
        model, out = network("Dense(2, 2)", weights=[[1, 0, 0, 1], [0, 0]]), array("f", [0, 0])
        first, second = model.scores([1, 2]), model.scores([3, 4])
        assert lists([first, second]) == [[1, 2], [3, 4]]
        assert model.scores([5, 6], out) is out
        assert list(model.scores(out, out)) == [5, 6]
        assert model.predict_proba([7, 7], out=out) is out
        assert abs(out[0] - 0.5) < 1e-6
        for bad in (array("f", [0]), array("i", [0, 0]), array("d", [0, 0]), [0, 0]):
            assert "array" in refuses(model.scores, [1, 2], bad)
            assert not any(bad)

    run(board, scenario)


def test_probabilities_are_not_squashed_twice(board):
    def scenario():
        return [
            list(network(last, 2).predict_proba([0, 1])) for last in ("Flatten()", "Softmax()", "Sigmoid()")
        ]

    high = 1 / (1 + np.exp(-1))
    assert_close(run(board, scenario), [[1 - high, high], [1 - high, high], [0.5, high]])


def test_weights_are_copied_in_and_out_and_checked_first(board):
    def scenario():
        model, given = network("Dense(2, 3), Dense(3, 1, bias=False)"), array("f", [1, 2, 3])
        model.predict([0, 0])
        model.set_weights([[[1, 2], [3, 4], [5, 6]], (7, 8, 9), given])
        given[0] = model.get_weights()[0][0] = 100
        assert [repr(weights)[:9] for weights in model.get_weights()] == ["array('f'"] * 3
        for last in ([], [[0, 0]], [[0, 0, float("nan")]], [[0, 0, 0], [0]], [None]):
            refuses(model.set_weights, [[0] * 6, [0] * 3] + last)
        return weights_of(model), model.scores([1, 0])[0]

    assert run(board, scenario) == ([[1, 2, 3, 4, 5, 6], [7, 8, 9], [1, 2, 3]], 8 + 2 * 11 + 3 * 14)


def test_an_image_is_taken_nested_or_flat(board):
    def scenario():
        model, image = (
            network("Conv2D(2, 2, 2), Flatten()", (2, 2, 3)),
            [[[1, 2, 3], [4, 5, 6]], [[7, 8, 9]] * 2],
        )
        flat = [value for plane in image for row in plane for value in row]
        data = cf.Dataset([image], [0])
        assert (data.shape, lists(data.next_batch(1)[0])) == ((2, 2, 3), [flat])
        return lists(
            [model.scores(image), model.scores(flat), model.forward([image])[0], model.forward([flat])[0]]
        )

    scores = run(board, scenario)
    assert_close(scores, scores[:1] * 4, 1e-6)


def test_classes_can_be_renamed(board):
    def scenario():
        (x, labels), model = blobs(), cf.SEFR(3, 3)
        assert (model.classes, model.columns) == (["0", "1", "2"], None)
        model.fit(cf.Dataset(x, labels))
        model.classes = ["red", "green", "blue"]
        model.save("renamed.cfit")
        return model.classify(x[1]), cf.load("renamed.cfit").classify(x[2])

    assert run(board, scenario) == ("green", "blue")


def test_summary_shows_shapes_parameters_and_bytes(board, capsys):
    lines = printed(
        board, capsys, "import chipfit as cf\ncf.CNN1D(3, 20, 4).summary()\ncf.SEFR(5, 3).summary()"
    )
    lines = [" ".join(line.split()) for line in lines]
    total = (8 * 3 * 5 + 8) + (64 * 32 + 32) + (32 * 4 + 4)
    expected = ["Conv1D (8, 16) 128", "MaxPool1D (8, 8) 0", "Dense (4,) 132", "SEFR (3,) 18"]
    assert {*expected, f"{total} parameters, {4 * total} bytes"} <= set(lines)


@pytest.mark.parametrize("page", ["interface.md", "moving.md", "../README.md"])
def test_the_manuals_examples_run(compiled, page):
    def save_iris(name, width):
        rows, labels = table(name, width)
        cf.Dataset(rows, labels, classes=["setosa", "versicolor", "virginica"]).save("iris.cfit")

    run(compiled, save_iris, *send_table(compiled, "iris"))
    compiled.link.soft_reset()
    pages = [page, "networks.md", "one-pass.md", "forests.md"] if page == "interface.md" else [page]
    text = "".join((TESTS.parent / "docs" / name).read_text() for name in pages)
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        promised = re.findall(r"^print\(.*\)  # (.*)$", example, re.MULTILINE)
        lines = compiled.link.exec(example).splitlines()
        assert [line for line in promised if line not in lines] == []

"""Networks that keep state. LiteRT says what they give, call after call."""

import numpy as np
import pytest

import chipfit as cf
from exchange.graphs import samples
from exchange.lite import LiteRT
from exchange.streams import Stream, chained, mixed


def lite_stream(file, x):
    lite = LiteRT(file)
    return np.array([lite(step) for step in x])


@pytest.mark.parametrize(
    "form", [{}, {"int8": True}, {"whole_window": True}, {"int8": True, "whole_window": True}, {"start": 0.5}]
)
def test_state_carries_over_as_in_litert(board, imported, form):
    file, x = chained().streaming_file(**form), samples(12, 3, 8)
    expected = lite_stream(file, x)
    assert np.ptp(expected) > 0.05
    found = board.flat_answers(imported(file)[1], x, "predict_proba")
    np.testing.assert_allclose(found, expected, atol=1 / 256 if "int8" in form else 1e-5)


@pytest.mark.parametrize(
    ("second_starts_at", "int8", "is_merged"), [(3, True, True), (2, True, False), (3, False, False)]
)
def test_kernels_of_mixed_lengths_are_one_convolution_where_they_can_be(
    board, imported, second_starts_at, int8, is_merged
):
    file, x = mixed(second_starts_at).streaming_file(int8), samples(9, 1, 8)
    model, path = imported(file)
    assert any(isinstance(layer, cf.Concat) for layer in model.network.layers) != is_merged
    np.testing.assert_allclose(board.flat_answers(path, x), lite_stream(file, x), atol=1e-5)


def test_all_answers_share_one_state_which_only_reset_forgets_and_no_file_holds(imported, tmp_path):
    file, x = chained().streaming_file(), samples(4, 3, 8)
    model, expected = imported(file)[0], lite_stream(file, x)
    model.predict(x[0].tolist())
    model.classify(x[1].tolist())
    with pytest.raises(ValueError, match="NaN"):
        model.predict((x[2] * np.nan).tolist())
    assert model.predict_proba(x[2].tolist())[0] == pytest.approx(expected[2, 0], abs=1e-5)
    model.save(tmp_path / "used.cfit")
    model.reset()
    for fresh in (model, cf.load(str(tmp_path / "used.cfit"))):
        assert fresh.predict_proba(x[0].tolist())[0] == pytest.approx(expected[0, 0], abs=1e-5)


def test_a_monitor_gives_it_each_reading_once(imported):
    file, x = chained().streaming_file(), samples(3, 3, 8)
    model = imported(file)[0]
    monitor = model.monitor()
    for reading in x[:2].reshape(-1, 8).tolist():
        monitor.push(reading)
    assert model.predict_proba(x[2].tolist())[0] == pytest.approx(lite_stream(file, x)[2, 0], abs=1e-5)


def test_other_state_is_refused_by_its_name(refusal):
    file = Stream(1, 8).reshape(1, 1, 8).history(4).dense(2).streaming_file(keeps_oldest=True)
    assert "no state but the last steps of a result" in refusal(file)


def test_a_damaged_file_is_refused_in_one_line(damage):
    assert damage(mixed().streaming_file(True), "tflite", 150) > 10

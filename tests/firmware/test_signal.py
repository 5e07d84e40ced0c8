"""Windows over a stream of readings, their features, and the models that take them."""

import numpy as np
import pytest

from board_kit import Noise, array, cf, gap, lists, made, math, refusal, refuses
from reference import signal
from scenarios import assert_close, random_values, run


def features_of(windows):
    found = []
    for readings in windows:
        features = cf.Features(len(readings[0]), len(readings))
        found.append(list(features(readings)))
        assert len(found[-1]) == features.n_features
    return found


def assert_features_agree(board, windows):
    for readings, found in zip(windows, run(board, features_of, [x.tolist() for x in windows])):
        expected = signal.features(readings)
        found = np.reshape(found, expected.shape)
        assert_close(found[:, :4], expected[:, :4], what=f"{readings.shape}")
        # float32 cannot resolve a band whose amplitude is below a millionth of the whole.
        amplitudes, expected_amplitudes = np.exp(found[:, 4:] / 2), np.exp(expected[:, 4:] / 2)
        errors = np.abs(amplitudes - expected_amplitudes)
        assert np.all(errors <= 1e-4 * expected_amplitudes + 1e-6 * expected_amplitudes.max(1)[:, None])


def test_features_agree_with_numpy(board):
    lengths = [*range(2, 19), 31, 32, 33, 64, 119]
    assert_features_agree(board, [random_values(length, 1 + length % 3, seed=length) for length in lengths])


def test_features_of_long_windows_agree_with_numpy(compiled):
    assert_features_agree(compiled, [random_values(length, 1) for length in (128, 255, 257, 500, 1024, 2049)])


def test_features_of_offset_constant_and_pure_signals(board):
    steps = np.arange(32)
    noise = np.round(random_values(32) * 64) / 64
    channels = [
        noise + 101325,
        np.full(32, 9.81),
        0 * steps,
        (-1.0) ** steps,
        np.sin(steps * np.pi / 4),
        noise * 3e4,
    ]
    assert_features_agree(board, [np.column_stack(channels).astype(np.float32).astype(float)])


def windows_of(readings, *settings):
    """The number of each reading that completed a window, with that window's values."""
    window = cf.Window(len(readings[0]), *settings)
    return [(at, list(window.values())) for at, reading in enumerate(readings) if window.push(reading)]


def assert_same_windows(found, expected):
    assert [at for at, _ in found] == [at for at, _ in expected]
    assert_close([values for _, values in found], [values for _, values in expected], 1e-6)


@pytest.mark.parametrize(("length", "hop"), [(6, None), (7, None), (5, 1), (4, 4), (3, 7), (1, None)])
def test_a_window_slides(board, length, hop):
    readings = random_values(30, 2)
    ends = range(length, 31, hop or max(length // 2, 1))
    expected = [(end - 1, readings[end - length : end].T.ravel().tolist()) for end in ends]
    found = run(board, windows_of, readings, length, hop)
    assert_same_windows(found, expected)


def test_a_triggered_window_starts_with_each_burst_once(board):
    readings = random_values(300, 3) / 64 + [0, 0, 9.75]
    # A short burst, one that swings through rest, and one much longer than the window.
    readings[20:25, 0] += 3
    readings[70:94, 1] += np.tile([3, 0, -3, 0], 6)
    readings[150:230, 2] += np.tile([-3, 3], 40)
    readings[270:272] += 1
    expected = [(start + 15, readings[start : start + 16].T.ravel().tolist()) for start in (20, 70, 150, 270)]
    found = run(board, windows_of, readings, 16, None, 2)
    assert_same_windows(found, expected)


def test_a_triggered_window_recovers_when_the_board_is_turned_over(compiled):
    readings = np.zeros((1000, 2))
    readings[:50, 0] = readings[50:, 1] = 9.75
    readings[900:905, 0] = 5
    assert [at for at, _ in run(compiled, windows_of, readings, 16, None, 2)] == [50 + 15, 900 + 15]


def test_push_takes_every_form_and_refuses_without_losing_its_place(board):
    def scenario():
        window, lone = cf.Window(2, 5), cf.Window(1, 3)
        refuses(window.values)
        for place, reading in enumerate(([1, 2], (3.0, 4), array("f", [5, 6]), array("h", [7, 8]), b"\t\n")):
            for bad in ([1], [1, 2, 3], array("f", [1]), [1, float("nan")], [1, "2"], 5, None):
                refuses(window.push, bad)
            assert window.push(reading) is (place == 4)
        assert [lone.push(reading) for reading in (1, 2.5, [3])] == [False, False, True]
        values = list(window.values()), list(lone.values())
        lone.reset()
        assert [lone.push(reading) for reading in range(3)] == [False, False, True]
        for settings in ((0, 4), (1, 0), (1, 4, 0), (1, 4, None, 0), (1, 4.0)):
            refuses(cf.Window, *settings)
        return values

    assert run(board, scenario) == ([1, 3, 5, 7, 9, 2, 4, 6, 8, 10], [1, 2.5, 3])


@pytest.mark.parametrize("typecode", "bBhHid")
@pytest.mark.parametrize("shape", [(2, 5), (1, 4100)])
def test_push_takes_an_array_of_any_type_as_one_reading(compiled, typecode, shape):
    def scenario(typecode, channels, length):
        window = cf.Window(channels, length)
        refuses(window.push, array(typecode, [1] * 2 * channels))
        ready = [at for at in range(length) if window.push(array(typecode, [at % 100] * channels))]
        return ready, list(window.values()) == [at % 100 for at in range(length)] * channels

    assert run(compiled, scenario, typecode, *shape) == ([shape[1] - 1], True)


@pytest.mark.parametrize(
    "source",
    [
        "SEFR(16, 2, features= Features(2, 16))",
        "LDA(16, 2, features= Features(2, 16))",
        "MLP([16, 2], features= Features(2, 16))",
        "CNN1D(2, 16, 2, (3,), (3,), 4, hidden=6)",
    ],
)
def test_a_model_of_a_signal_takes_windows_and_readings_but_nothing_flat(board, source):
    def scenario(source):
        noise = Noise(1)
        recordings = [
            [
                [math.sin(step * (0.4, 2)[row % 2]) + noise.uniform() / 4, 9 + noise.uniform()]
                for step in range(16)
            ]
            for row in range(8)
        ]
        model, data = made(source), cf.Dataset(recordings[:6], ["slow", "fast"] * 3)
        data.hop = 3
        if hasattr(model, "learn"):
            model.fit(data)
        else:
            cf.Trainer(model, cf.Adam(0.05)).fit(data, epochs=8, verbose=False)
        model.save("signal.cfit")
        loaded = cf.load("signal.cfit")
        window = loaded.window()
        assert (window.shape, window.hop, window.trigger) == ((2, 16), 3, None)
        assert "full" in refusal(ValueError, loaded.predict, window)
        for reading in recordings[7]:
            window.push(reading)
        assert gap([loaded.scores(window)], [model.scores(recordings[7])]) == 0
        assert model.predict_batch(recordings[6:] + [window]) == [0, 1, 1]
        assert model.predict_batch(data) == [0, 1] * 3
        transposed = lists(zip(*recordings[7]))
        for bad in (window.values(), list(window.values()), transposed, recordings[7][1:], cf.Window(2, 8)):
            for call in (model.predict, model.classify, model.scores):
                refuses(call, bad)

    run(board, scenario, source)


def test_a_model_sees_the_features_that_a_user_computes(board):
    def scenario(windows):
        features = cf.Features(1, 8)
        inside, outside = cf.SEFR(7, 2, features=features), cf.SEFR(7, 2)
        for place, values in enumerate(windows):
            inside.learn(values, place % 2)
            outside.learn(features(values), place % 2)
        inside.train()
        outside.train()
        assert "7" in refuses(cf.SEFR, 8, 2, features=features)
        refuses(outside.window)
        return gap(
            [inside.scores(array("f", x)) for x in windows], [outside.scores(features(x)) for x in windows]
        )

    assert run(board, scenario, random_values(4, 8)) == 0

"""Rows, recordings and windows, the trigger, and the hold-out."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import (
    ModelInputs,
    hold_out,
    make_samples,
    read_for_model,
    read_table,
    samples_for_model,
)


def log(*recordings):
    """Recordings of (label, length) stretches. x numbers the readings, and y is -x."""
    lines, x = ["x,y,label"], 0
    for stretches in recordings:
        for label, length in stretches:
            lines += [f"{n},{-n},{label}" for n in range(x, x + length)]
            x += length
        lines.append("")
    return "\n".join(lines)


def readings(samples):
    return set(samples.values[:, : samples.shape[1]].ravel().tolist())


def signal_file(signals):
    return "\n\n".join("\n".join(f"{x:.4f},{y:.4f}" for x, y in signal) for signal in signals) + "\n"


def test_blank_lines_between_classes_leave_plain_rows(read):
    samples = make_samples(read(log([("a", 5)], [("a", 5)], [("b", 5)])))
    assert (samples.shape, len(samples), samples.values[3].tolist()) == ((2,), 15, [3, -3])


def test_channels(read):
    samples = make_samples(read("1,2,3,7,8,9,a\n4,5,6,1,2,3,b\n"), channels=2)
    assert (samples.shape, samples.values[0].tolist()) == ((2, 3), [1, 2, 3, 7, 8, 9])


def test_recordings_are_resampled_to_the_median_length(read):
    table = read(log([("a", 9)], [("a", 3)], [("a", 5)], *[[("b", 5)]] * 3))
    samples = make_samples(table)
    assert (samples.shape, samples.labels, samples.hop) == ((2, 5), list("aaabbb"), None)
    assert samples.values[0].tolist() == [0, 2, 4, 6, 8, 0, -2, -4, -6, -8]
    assert samples.values[1, :5].tolist() == [9, 9.5, 10, 10.5, 11]
    assert "resampled from 3 to 9" in samples.note
    assert len(make_samples(table, rows=True)) == 32


def test_windows_stay_inside_a_recording_and_a_label(read):
    samples = make_samples(read(log([("a", 7), ("b", 5)], [("b", 4)], [("a", 3)])), window=4)
    assert (samples.values[:, 0].tolist(), samples.labels) == ([0, 2, 7, 12], list("aabb"))
    assert (samples.shape, samples.hop) == ((2, 4), 2)
    assert samples.values[1].tolist() == [2, 3, 4, 5, -2, -3, -4, -5]
    assert "Too short for one: 1 recording" in samples.note


def test_a_windows_target_is_its_last_readings(read):
    table = read(log([("a", 7)]), target=["y"])
    assert make_samples(table, window=4, hop=3).targets.tolist() == [[-3], [-6]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 20}, "longest stretch .* has 9"),
        ({"window": 6}, "no stretch of b"),
        ({"window": 4, "hop": 0}, "--hop must be at least 1"),
        ({"window": 1}, "--window must be at least 2"),
        ({"hop": 2}, "needs --window"),
        ({"channels": 3}, "2 features are not 3 signals"),
        ({"channels": 2}, "pass --window"),
        ({"channels": 1, "window": 4}, "only one"),
    ],
)
def test_bad_shapes(read, options, message):
    with pytest.raises(ChipfitError, match=message):
        make_samples(read(log([("a", 9), ("b", 5)])), **options)


@pytest.mark.parametrize("options", [{}, {"rows": True}, {"channels": 1}, {"window": 4, "hop": 1}])
def test_a_test_file_is_cut_as_the_training_file_was(read, write, options):
    content = log(*[[("a", 6)], [("b", 8)]] * 3)
    trained = make_samples(read(content), **options)
    backwards = "\n".join(",".join(line.split(",")[::-1]) for line in content.split("\n"))
    model = trained.model_inputs
    tested = samples_for_model(read_for_model(write(backwards), model), model)
    assert np.array_equal(tested.values, trained.values)
    assert (tested.shape, tested.labels) == (trained.shape, trained.labels)


def test_a_long_log_is_not_squeezed_into_one_gesture(read):
    with pytest.raises(ChipfitError, match=r"about 10 readings, not 90.*--hop"):
        samples_for_model(read(log([("a", 90)])), ModelInputs((2, 10)))


def test_the_trigger_recovers_the_threshold_that_started_the_recordings(read):
    generator, time, rest = np.random.default_rng(0), np.arange(200), np.array([0.0, 9.8])
    recordings = []
    for size in generator.uniform(4, 8, 30):
        burst = size * np.exp(-(((time - 60) / 15) ** 2))
        stream = rest + np.outer(burst, [1, -0.5]) + generator.normal(0, 0.02, (200, 2))
        start = np.argmax(np.abs(stream - rest).sum(axis=1) >= 2)
        recordings.append(stream[start : start + 100])
    assert make_samples(read(signal_file(recordings))).trigger == pytest.approx(2, rel=0.12)


@pytest.mark.parametrize("kind", ["tone", "noise", "drift", "centred burst", "constant"])
def test_other_recordings_get_no_trigger(read, kind):
    generator, time = np.random.default_rng(0), np.arange(100)[:, None]
    noise = generator.normal(0, 0.02, (30, 100, 2))
    signals = {
        "tone": noise + np.sin(time / 3 + generator.uniform(0, 6, (30, 1, 2))),
        "noise": noise,
        "drift": noise.cumsum(axis=1),
        "centred burst": noise + np.exp(-(((time - 45) / 8) ** 2)),
        "constant": noise * 0 + 1.5,
    }
    samples = make_samples(read(signal_file(signals[kind])))
    assert (samples.shape, samples.trigger) == ((2, 100), None)


def test_the_hold_out_is_stratified_and_seeded(read):
    samples = make_samples(read(log([("a", 50), ("b", 20), ("pair", 2), ("single", 1)])))
    training, test = hold_out(samples, seed=1)
    assert Counter(test.labels) == {"a": 10, "b": 4, "pair": 1}
    assert sorted([*training.values[:, 0], *test.values[:, 0]]) == list(range(73))
    assert test.classes == ["a", "b", "pair", "single"]
    assert np.array_equal(hold_out(samples, seed=1)[1].values, test.values)
    assert not np.array_equal(hold_out(samples, seed=2)[1].values, test.values)


def test_targets_are_held_out_with_their_rows(read):
    _, test = hold_out(make_samples(read(log([("a", 30)]), target=["y"])))
    assert len(test) == 6 and np.array_equal(test.targets, -test.values)


@pytest.mark.parametrize("recordings", [[[("a", 20)], [("b", 20)]] * 5, [[("a", 20), ("b", 20)]] * 5])
def test_recordings_are_held_out_whole(read, recordings):
    training, test = hold_out(make_samples(read(log(*recordings)), window=4))
    size = 200 // len(recordings)
    assert not {x // size for x in readings(training)} & {x // size for x in readings(test)}
    assert (Counter(test.labels), len(training)) == ({"a": 9, "b": 9}, 72)


@pytest.mark.parametrize("seed", range(4))
def test_a_lone_recording_is_parted_in_time_with_a_gap(read, seed):
    training, test = hold_out(make_samples(read(log([("a", 104), ("b", 104)])), window=8), seed)
    assert not readings(training) & readings(test)
    assert (Counter(test.labels), Counter(training.labels)) == ({"a": 5, "b": 5}, {"a": 19, "b": 19})


@pytest.fixture
def signal_data():
    if "CHIPFIT_SIGNAL_DATA" not in os.environ:
        pytest.skip("CHIPFIT_SIGNAL_DATA names no folder with gestures/ and exercises.csv")
    return Path(os.environ["CHIPFIT_SIGNAL_DATA"])


def test_real_gestures(signal_data):
    samples = make_samples(read_table(signal_data / "gestures"))
    first = np.loadtxt(signal_data / "gestures/circ.csv", np.float32, delimiter=",", skiprows=1, max_rows=119)
    assert (len(samples), samples.shape, len(samples.classes)) == (120, (6, 119), 5)
    assert np.array_equal(samples.values[0], first.T.ravel())
    assert samples.trigger is not None


def test_real_exercises(signal_data):
    table = read_table(signal_data / "exercises.csv")
    training, test = hold_out(make_samples(table, window=128))
    assert (table.columns, len(table.recordings), len(training), len(test)) == (list("xyz"), 50, 240, 60)
    assert not {span.start // 500 for span in training.spans} & {span.start // 500 for span in test.spans}
    assert make_samples(table).trigger is None

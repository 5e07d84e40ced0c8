"""`chipfit train`, on a virtual board with the heap of an S3 without PSRAM."""

import itertools
import json
import math
import os
import random
import re
import signal
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean
from xml.etree import ElementTree

import pytest
import serial

import chipfit as cf
from chipfit_host.device import jobs
from chipfit_host.device.link.link import Link
from command_kit import (
    DATA,
    IRIS,
    attempt,
    facts,
    output,
    read_csv,
    refusal,
    signal_data,
    write_blobs,
    write_csv,
    write_tones,
)

pytestmark = pytest.mark.usefixtures("in_own_folder")

SPECIES = ["setosa", "versicolor", "virginica"]


@pytest.fixture
def train(board_port):
    return lambda *arguments: facts("train", *arguments, "--port", board_port)


def files_on(port):
    with Link(port) as link:
        return set(link.eval("__import__('os').listdir('/')"))


@pytest.mark.parametrize("heap", [[], ["--board", "generic-s3"]], ids=["8M", "no PSRAM"])
def test_digits(chipfit, heap):
    result = json.loads(chipfit("train", DATA / "digits.csv", "--json", *heap).stdout)
    assert (result["backend"], result["rows"], result["features"]) == ("x64", 1797, 64)
    assert (result["classes"], result["board_path"]) == (list("0123456789"), "/model.cfit")
    assert result["accuracy"] >= 0.95
    assert result["seconds"] > 0


@pytest.mark.parametrize(
    ("arguments", "key", "least"),
    [
        ([IRIS], "accuracy", 0.91),
        ([DATA / "wine.csv"], "accuracy", 0.95),
        ([DATA / "breast_cancer.csv"], "accuracy", 0.95),
        ([DATA / "digits.csv"], "accuracy", 0.96),
        ([DATA / "airfoil.csv", "--target", "sound_db", "--epochs", 100], "r2", 0.82),
    ],
    ids=["iris", "wine", "breast cancer", "digits", "airfoil"],
)
def test_defaults_on_tables(train, arguments, key, least):
    assert mean(train(*arguments, "--seed", seed)[key] for seed in range(5)) >= least


@pytest.mark.parametrize(
    ("name", "options", "least"), [("gestures", [], 0.91), ("exercises.csv", ["--window", 128], 0.94)]
)
def test_defaults_on_signals(train, name, options, least):
    assert mean(train(signal_data(name), *options, "--seed", seed)["accuracy"] for seed in range(5)) >= least


LIVE = """
import random
import chipfit as cf

model, data = cf.load("taught.cfit"), cf.load("gestures.cfit")

def still(gravity, count, noise=0.01):
    jitter = lambda: random.uniform(-noise, noise)
    return [[g + jitter() for g in gravity] + [100 * jitter() for _ in range(3)] for _ in range(count)]

random.seed(1)
poses = (0, 0, 1), (0, 1, 0), (1, 0, 0), (0, 0, -1)
assert {model.classify(still(pose, 119, noise)) for pose in poses for noise in (0, 0.01)} == {None}
window, aligned, right = model.window(), 0, 0
for x, label in data.samples():
    gesture = [[x[channel * 119 + t] for channel in range(6)] for t in range(119)]
    for reading in still(gesture[-1][:3], 150) + gesture:
        if window.push(reading):
            aligned += bytes(window.values()) == bytes(x)
            right += model.classify(window) == data.classes[label]
print(aligned, right)
"""


def test_live_windows_start_as_the_recorded_gestures_did(train, tmp_path):
    gestures = signal_data("gestures")
    train(gestures, "--out", "taught.cfit")
    (tmp_path / "live.py").write_text(LIVE)
    aligned, right = map(int, output("run", "live.py", "--data", "taught.cfit", "--data", gestures).split())
    assert min(aligned, right) >= 0.9 * 120


@pytest.mark.parametrize("kind", ["sefr", "lda"])
def test_one_pass_models(train, kind):
    result = train(DATA / "wine.csv", "--model", kind, "--out", "model.cfit")
    assert result["accuracy"] >= 0.94
    assert cf.load("model.cfit").kind == kind


@pytest.mark.parametrize(("kind", "window"), [("mlp", 32), ("sefr", 32), ("cnn", 32), ("cnn", 8)])
def test_windows_of_a_continuous_recording(train, kind, window):
    tones = write_tones("tones.csv", {"slow": 16, "fast": 5})
    assert (
        train(tones, "--model", kind, "--window", window, "--hop", 20, "--out", "m.cfit")["accuracy"] > 0.95
    )
    model = cf.load("m.cfit")
    assert (model.input_shape, model.hop, model.columns) == ((2, window), 20, ["ax", "ay"])


def test_rows_that_are_signals(train):
    _, *readings = read_csv(write_tones("tones.csv", {"slow": 16, "fast": 5}))
    parts = [readings[at : at + 32] for at in range(0, len(readings), 32)]
    rows = [[*(x for x, _, _ in part), *(y for _, y, _ in part), part[0][2]] for part in parts]
    assert train(write_csv("rows.csv", rows), "--channels", 2, "--out", "m.cfit")["accuracy"] == 1
    assert cf.load("m.cfit").input_shape == (2, 32)


def test_novelty_learns_unlabelled_rows_as_normal(board_port):
    rows = [row[:3] for row in read_csv(write_blobs("blob.csv", ["any"], 200))]
    text = output("train", write_csv("running.csv", rows), "--model", "novelty", "--port", board_port)
    assert "False alarms 0.0% (0 of 40)" in text


def test_novelty_learns_no_faults(train, board_port):
    data = write_blobs("motor.csv", ["Normal", "rattle", "stall"], 50)
    result = train(data, "--model", "novelty", "--out", "m.cfit")
    assert (result["training_samples"], result["confusion"]) == (40, [[10, 0], [0, 100]])
    assert facts("evaluate", "m.cfit", data, "--port", board_port)["confusion"] == [[50, 0], [0, 100]]


def test_the_options_reach_the_model(train):
    def weights(*options):
        train(IRIS, "--epochs", 2, "--hidden", "6,5", "--out", "m.cfit", *options)
        return [list(values) for values in cf.load("m.cfit").get_weights()]

    first = weights()
    assert list(map(len, first)) == [4 * 6, 6, 6 * 5, 5, 5 * 3, 3]
    assert weights() == first
    for option in ("--seed", 1), ("--lr", 0.01), ("--batch-size", 8):
        assert weights(*option) != first


def test_a_test_file_is_matched_by_name(train):
    header, *rows = read_csv(IRIS)
    # Another order of columns and of classes, and a class missing.
    test = write_csv("test.csv", [row[::-1] for row in [header, *rows[100:], *rows[:50]]])
    result = train(IRIS, "--test", test)
    assert (result["training_samples"], result["classes"]) == (150, SPECIES)
    assert list(map(sum, result["confusion"])) == [50, 0, 50]
    assert result["accuracy"] > 0.95
    assert not result["held_out"]


@pytest.mark.parametrize("kind", ["mlp", "sefr", "lda"])
def test_training_on_adds_a_class(train, kind):
    header, *rows = read_csv(IRIS)
    train(write_csv("two.csv", [header, *rows[50:]]), "--model", kind, "--out", "m.cfit")
    result = train(write_csv("all.csv", [row[::-1] for row in [header, *rows]]), "--from", "m.cfit")
    assert (result["model"], result["classes"]) == (kind, ["versicolor", "virginica", "setosa"])
    assert result["accuracy"] >= 0.9


def test_training_on_keeps_what_was_learnt(train):
    fresh = train(IRIS, "--epochs", 1)["loss"]
    train(IRIS, "--out", "m.cfit")
    assert train(IRIS, "--from", "m.cfit", "--epochs", 1)["loss"] < fresh / 5
    some = write_csv("some.csv", read_csv(IRIS)[:101])
    train(some, "--from", "m.cfit", "--out", "adapted.cfit")
    assert cf.load("adapted.cfit").classify([6.7, 3.0, 5.7, 2.2]) == SPECIES[2]
    assert train(some, "--from", "m.cfit", "--allow-forgetting")["classes"] == SPECIES


def test_the_report_in_words(board_port):
    rows = [
        ["id", "a", "label"],
        ["Booting the sensor"],
        *([n, n % 2 + n / 99, "ab"[n % 2]] for n in range(40)),
    ]
    text = output("train", write_csv("log.csv", rows), "--epochs", 200, "--port", board_port)
    assert "40 rows of 1 feature (a)" in text
    assert "Left out: id (a time or an id); line 2" in text
    losses = [float(loss) for loss in re.findall(r"epoch +\d+/200  loss (\S+)", text)]
    assert len(losses) == 5
    assert losses == sorted(losses, reverse=True)
    assert "Accuracy 100.0% (8 of 8)" in text


def test_a_terminal_gets_a_bar_and_ctrl_c_tidies_up(chipfit, board_port):
    before = files_on(board_port)
    screen, terminal = os.openpty()
    arguments = "train", IRIS, "--epochs", 10**7, "--port", board_port, "--json"
    process = chipfit.start(*arguments, stderr=terminal, env={"TERM": "xterm", "COLUMNS": "120"})
    os.close(terminal)
    shown = b""
    while not re.search(rb"Training.*epoch +\d+/10000000  loss \d", shown):
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    with suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert (process.wait(), process.stdout.read()) == (130, "")
    assert b"Traceback" not in shown
    assert files_on(board_port) == before


def test_the_model_stays_on_the_board_and_replaces_none(train, board_port, tmp_path):
    before = files_on(board_port)
    paths = [train(IRIS, "--epochs", n, "--out", f"{n}.cfit")["board_path"] for n in (1, 2)]
    assert files_on(board_port) - before == {path[1:] for path in paths}
    assert train(IRIS, "--epochs", 3, "--out", "3.cfit", "--board-path", "/mine.cfit")["board_path"]
    with Link(board_port) as link:
        stored = [link.get(path) for path in [*paths, "/mine.cfit"]]
    assert stored == [(tmp_path / f"{n}.cfit").read_bytes() for n in (1, 2, 3)]


def test_bytes_on_the_wire(train, monkeypatch):
    sent, write = [], serial.Serial.write
    monkeypatch.setattr(
        serial.Serial, "write", lambda port, data: sent.append(len(data)) or write(port, data)
    )
    train(DATA / "digits.csv", "--epochs", 1)
    # A byte for each pixel and each label.
    assert 1 < sum(sent) / (1797 * 65) <= 1.6


def test_a_plot_keeps_labels_as_text(train, tmp_path):
    names = ["$5-$10", "<b>&\\x", "geöffnet"]
    train(write_blobs("odd.csv", names), "--epochs", 30, "--plot", "run.svg")
    texts = {element.text for element in ElementTree.parse("run.svg").iterfind(".//{*}text")}
    assert texts >= {*names, "Loss", "Test accuracy", "Accuracy 100.0% (12 of 12)"}
    train(DATA / "airfoil.csv", "--target", 6, "--epochs", 1, "--plot", "run.png")
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def test_a_short_heap_drops_only_the_curve(monkeypatch):
    def train_unless_testing(link, recipe, settings, has_test, *others):
        if has_test:
            raise jobs.TooLittleMemory("The board has too little memory.")
        return train(link, recipe, settings, has_test, *others)

    train = jobs.train
    monkeypatch.setattr(jobs, "train", train_unless_testing)
    result = attempt("train", DATA / "digits.csv", "--epochs", 3, "--json")
    assert "Memory is short" in result.err
    assert json.loads(result.out)["accuracy"] > 0.9


def test_python_kernels_learn_the_same(train):
    slow = facts("train", IRIS, "--epochs", 2, "--kernels", "python")
    assert slow["backend"] == "python"
    assert slow["loss"] == pytest.approx(train(IRIS, "--epochs", 2)["loss"], rel=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--lr", "inf"], "--lr must be"),
        (["--lr", "0"], "--lr must be"),
        (["--hidden", "big"], "--hidden takes"),
        (["--hidden", "2000"], "too little memory"),
        (["--lr", "1e12", "--hidden", "8,8,8"], "diverged"),
        (["--model", "cnn"], "--window"),
        (["--label", "colour"], "colour"),
        (["--target", "1", "--model", "sefr"], "not amounts"),
        (["--from", IRIS], "not a model"),
        (["--out", IRIS], "would be lost"),
        (["--out", "nowhere/m.cfit"], "no folder"),
        (["--plot", "run.bmp"], ".png"),
        (["--board-path", "/nowhere/m.cfit"], "/nowhere"),
        (["--test", DATA / "wine.csv"], "lacks 4 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_mistakes_get_one_message_and_leave_nothing(board_port, options, message):
    before = files_on(board_port)
    assert message in refusal("train", IRIS, *options, "--port", board_port)
    assert files_on(board_port) == before


@pytest.mark.parametrize(("switch", "message"), [("0", "cannot train"), ("false", "must be 0 or 1")])
def test_the_training_switch(chipfit, switch, message):
    assert message in chipfit.fails("train", IRIS, env={"TINY_AI_TRAINING_ENABLED": switch})


def test_a_board_without_the_package(port):
    assert "`chipfit deploy`" in refusal("train", IRIS, "--port", port)
    assert not files_on(port)


def test_training_on_with_another_seed_tests_the_same_unseen_rows(train):
    # Labels at random, which a wide network learns by heart: only a leak can score well.
    noise = random.Random(0)
    rows = [[*(round(noise.random(), 3) for _ in range(20)), noise.choice("ab")] for _ in range(300)]
    data = write_csv("noise.csv", rows)
    assert train(data, "--epochs", 200, "--out", "m.cfit")["loss"] < 0.05
    for seed in 1, 2:
        again = train(data, "--from", "m.cfit", "--seed", seed, "--epochs", 1, "--out", "m.cfit")
        assert (again["held_out"], again["test_samples"]) == (True, 60)
        assert again["accuracy"] < 0.7

    more = write_csv("more.csv", [*rows[::-1], *([*row[-2::-1], row[-1]] for row in rows)])
    result = train(more, "--from", "m.cfit", "--epochs", 1)
    assert result["held_out"] and 50 < result["test_samples"] < 100
    assert result["accuracy"] < 0.7


def test_no_score_is_called_held_out_that_may_not_be(train, board_port):
    train(IRIS, "--split", "none", "--model", "lda", "--out", "all.cfit")
    result = train(IRIS, "--from", "all.cfit")
    assert (result["accuracy"], result["training_samples"]) == (None, 150)
    # Any other save drops the record of what was learnt.
    cf.load("all.cfit").save("unknown.cfit")
    assert not train(IRIS, "--from", "unknown.cfit")["held_out"]
    text = output("train", IRIS, "--from", "unknown.cfit", "--port", board_port)
    assert "no held-out score" in text and "samples held out" not in text


def test_a_test_file_that_the_model_learnt_earlier_is_not_held_out(train):
    header, *rows = read_csv(IRIS)
    first, second, new = (write_csv(f"{part}.csv", [header, *rows[part::3]]) for part in range(3))
    train(first, "--split", "none", "--model", "lda", "--out", "m.cfit")
    found = [train(second, "--from", "m.cfit", "--test", test)["held_out"] for test in (first, new)]
    assert found == [False, True]


def test_a_lone_candidate_is_chosen(train):
    tones = write_tones("tones.csv", {"slow": 16, "fast": 5}, 320)
    tried = train(tones, "--window", 32, "--features", "spectrum", "--model", "lda")["tried"]
    assert [trial["front_end"] for trial in tried if trial["state"] == "chosen"] == ["spectrum"]


def test_a_tiny_network_is_not_left_stuck(train):
    noise = random.Random(0)
    corners = [(a, b) for a in (0, 1) for b in (0, 1)] * 50
    rows = [[a + noise.gauss(0, 0.05), b + noise.gauss(0, 0.05), "ny"[a ^ b]] for a, b in corners]
    data = write_csv("xor.csv", rows)
    assert [train(data, "--hidden", 3, "--seed", seed)["accuracy"] for seed in range(8)] == [1] * 8


def test_thousands_of_classes_need_no_matrix():
    rows = [[label % 40 + take / 10, label // 40, f"c{label}"] for label in range(1200) for take in range(3)]
    result = facts("train", write_csv("many.csv", rows), "--model", "lda")
    assert (result["confusion"], len(result["recall"])) == (None, result["test_samples"])


def test_data_that_the_flash_holds_only_in_turn_or_not_at_all(port):
    def write(name, share_of_flash):
        count = int(share_of_flash * free / (50 * 4))
        rows = [[*(noise.random() + row % 2 for _ in range(50)), "ab"[row % 2]] for row in range(count)]
        return write_csv(name, rows)

    noise, options = random.Random(0), ("--model", "lda", "--port", port)
    output("deploy", "--port", port)
    with Link(port) as link:
        free = jobs.free_flash(link)
    assert facts("train", write("a.csv", 0.7), "--test", write("b.csv", 0.7), *options)["accuracy"] == 1
    assert "flash has room for" in refusal("train", write("c.csv", 1.5), *options)


def test_auto_shows_what_it_tried_and_repeats():
    def search():
        return facts("train", DATA / "wine.csv", "--model", "auto", "--out", "m.cfit", "--plot", "run.svg")

    result = search()
    tried = result["tried"]
    [chosen] = [trial for trial in tried if trial["state"] == "chosen"]
    assert {trial["kind"] for trial in tried} == {"lda", "sefr", "forest", "mlp"}
    assert chosen["kind"] == result["model"] and result["accuracy"] > 0.9
    texts = {element.text for element in ElementTree.parse("run.svg").iterfind(".//{*}text")}
    assert texts >= {"Score against bytes", chosen["name"]} and not any("$" in text for text in texts)
    first = Path("m.cfit").read_bytes()
    assert search()["tried"] == tried and Path("m.cfit").read_bytes() == first


@pytest.mark.parametrize(
    ("option", "key", "limit"),
    [
        (["--max-ram", "3k"], "bytes", 3072),
        (["--max-ms", 0.02], "instructions", 0.02 * 240_000 / 1.25 - 2500),
    ],
)
def test_a_limit_starts_a_search_that_keeps_to_it(option, key, limit):
    tried = facts("train", DATA / "wine.csv", *option)["tried"]
    assert all(trial[key] <= limit for trial in tried if trial["score"] is not None)
    assert any(trial[key] > limit for trial in tried)
    assert "no model fits" in refusal("train", DATA / "wine.csv", "--max-ram", "10")


def test_ctrl_c_keeps_the_best_so_far(chipfit):
    screen, terminal = os.openpty()
    arguments = "train", DATA / "digits.csv", "--model", "auto", "--json"
    process = chipfit.start(*arguments, stderr=terminal, env={"TERM": "xterm", "COLUMNS": "160"})
    os.close(terminal)
    shown = b""
    while b"best so far: " not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    with suppress(OSError):
        while os.read(screen, 4096):
            pass
    os.close(screen)
    assert process.wait() == 0
    assert json.loads(process.stdout.read())["accuracy"] > 0.85


def test_a_forest_and_a_ridge(train):
    airfoil = DATA / "airfoil.csv", "--target", "sound_db"
    assert 0.4 < train(*airfoil, "--model", "ridge")["r2"] < 0.65
    assert train(*airfoil, "--model", "forest", "--out", "m.cfit")["r2"] > 0.7
    assert "cannot go on learning" in refusal("train", *airfoil, "--from", "m.cfit")


def test_a_forecast_is_set_beside_no_change(train):
    wave = [round(math.sin(step / 5), 4) for step in range(602)]
    data = write_csv("wave.csv", [["slope", "level"], *([b - a, b] for a, b in itertools.pairwise(wave))])
    result = train(data, "--target", "level", "--horizon", 5, "--model", "ridge")
    # A sine moves by 2 sin(1/2) of its amplitude in a radian, and 2/pi of that on average.
    assert result["no_change"]["mae"] == pytest.approx(4 * math.sin(0.5) / math.pi, rel=0.05)
    assert result["split"] == "time" and result["mae"] < 0.01


@pytest.mark.parametrize(("horizon", "hours_back"), [(6, 24), (30, 48)])
def test_a_forecast_takes_raw_readings_and_is_set_beside_a_day_earlier(train, horizon, hours_back):
    noise, start = random.Random(0), datetime(2024, 3, 1)
    levels = [round(10 * math.sin(hour * math.pi / 12) + noise.gauss(0, 1), 2) for hour in range(600)]
    # A lost row must not shift the hours that are compared.
    lost = 494 - hours_back
    rows = [[start + timedelta(hours=hour), level] for hour, level in enumerate(levels) if hour != lost]
    data = write_csv("daily.csv", [["time", "level"], *rows])
    options = "--target", "level", "--horizon", horizon, "--window", 24, "--hop", 1
    result = train(data, *options, "--out", "m.cfit")
    levels[lost] = levels[lost - 1]
    errors = [
        abs(levels[hour] - levels[hour - hours_back]) for hour in range(600 - result["test_samples"], 600)
    ]
    assert result["day_earlier"]["mae"] == pytest.approx(sum(errors) / len(errors), rel=1e-4)
    # The noise alone is an error of 0.8.
    assert result["front_end"] == "raw" and result["mae"] < 1.1

    later = write_csv("later.csv", [["time", "level"], *rows[-100:]])
    errors = [abs(levels[hour] - levels[hour - hours_back]) for hour in range(523 + horizon, 600)]
    daily = json.loads(output("evaluate", "m.cfit", later, "--json"))["day_earlier"]
    assert daily["mae"] == pytest.approx(sum(errors) / len(errors), rel=1e-4)


def test_raw_features_export_to_onnx(train):
    tones = write_tones("tones.csv", {"slow": 16, "fast": 5}, 320)
    assert train(tones, "--window", 8, "--features", "raw", "--out", "m.cfit")["front_end"] == "raw"
    output("export", "m.cfit", "m.onnx")
    output("import", "m.onnx", "back.cfit")
    assert (
        facts("predict", "back.cfit", tones)["predictions"]
        == facts("predict", "m.cfit", tones)["predictions"]
    )


def test_it_says_when_a_forest_is_cut_to_fit(chipfit):
    arguments = "train", DATA / "airfoil.csv", "--target", "sound_db", "--model", "forest"
    said = [chipfit(*arguments, *board).stderr for board in (["--board", "generic-s3"], [])]
    assert ["cut to fit" in text for text in said] == [True, False]


@pytest.mark.parametrize("kind", ["mlp", "lda", "sefr", "forest"])
def test_balance_finds_the_rare_class(train, kind):
    noise = random.Random(0)
    labels = ["rare" if row % 25 == 0 else "common" for row in range(2000)]
    rows = [[*(noise.gauss(name == "rare", 1) for _ in range(2)), name] for name in labels]
    data = write_csv("uneven.csv", rows)
    plain, balanced = (train(data, "--model", kind, *more) for more in ([], ["--balance"]))
    assert plain["accuracy"] > 0.9
    assert plain["recall"]["rare"] < balanced["recall"]["rare"]


def test_a_novelty_detectors_scores(train, board_port):
    data = write_blobs("motor.csv", ["normal", "rattle"], 50)
    train(data, "--model", "novelty", "--out", "m.cfit")
    arguments = "predict", "m.cfit", data, "--port", board_port
    result, model = facts(*arguments, "--plot", "scores.svg", "--out", "scores.csv"), cf.load("m.cfit")
    expected = [model.score(list(map(float, row[:3]))) for row in read_csv(data)[1:]]
    assert result["scores"] == pytest.approx(expected, rel=1e-4)
    assert result["predictions"] == ["novel" if score > model.threshold else "normal" for score in expected]
    assert read_csv("scores.csv")[0] == ["line", "prediction", "score"]
    assert "threshold" in Path("scores.svg").read_text()


@pytest.mark.parametrize("kind", ["ridge", "mlp"])
def test_samples_with_an_error_code_are_reported(train, board_port, kind):
    write_csv(
        "level.csv", [("x", "y"), *((row / 100, 65535 if row == 7 else row / 50) for row in range(100))]
    )
    arguments = "level.csv", "--target", "y", "--model", kind, "--split", "none"
    assert train(*arguments)["left_out_samples"] == 1
    assert "1 sample with a sensor's error code" in output("train", *arguments, "--port", board_port)

"""The teaching console, typed at through a virtual board's port; and `chipfit teach`."""

import csv
import math
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import chipfit as cf
from console_kit import PROMPT, REPL, Terminal, prepare

IRIS = Path(__file__).parents[2] / "firmware/examples/iris.csv"
FRUIT = """
    teach> learn apple 150 7
    apple: 1 sample (a new class)
    teach> learn apple, 170, 7.5
    apple: 2 samples
    teach> learn plum 40,4
    plum: 1 sample (a new class)
    teach> LEARN plum  50   4.5
    plum: 2 samples
"""
# A sensor of one tone. `times` are those of its first and its latest reading.
TONE = """
import math, time, chipfit as cf
pitch, step, times = 0.3, 0, []
def read():
    global step
    step += 1
    times[min(len(times), 1):] = [time.ticks_us()]
    return math.sin(pitch * step) + 0.05 * math.sin(step * step)
"""


@pytest.fixture
def boot(board_port):
    """Starts a board on a main.py, and gives a terminal on it."""
    with ExitStack() as stack:

        def start(main="cf.teach()", files=None, until=PROMPT):
            stack.close()
            prepare(board_port, {"/main.py": f"import chipfit as cf\n{main}\n", **(files or {})})
            terminal = stack.enter_context(Terminal(board_port))
            terminal.keys("\r6 * 7\r", "42\r\n" + REPL)
            terminal.greeting = terminal.reboot(until)
            return terminal

        yield start


@pytest.mark.parametrize(
    "model", ["None", "'lda'", "'mlp'", "cf.SEFR(2, 2)", "cf.LDA(2, 5)", "cf.MLP([2, 8, 2])"]
)
def test_teaching_goes_on_after_reboots(boot, model):
    type_ = boot(f"cf.teach({model})")
    type_.play(FRUIT)
    assert "apple: 2 samples\n  plum: 2 samples" in type_.reboot()
    type_.play("""
        teach> train
        Trained: it gets 4 of its 4 samples right.
        teach> predict 160 7.2
        apple
        teach> save
        Saved model.cfit.
        teach> learn "water melon" 160 25
        water melon: 1 sample (a new class)
    """)
    greeting = type_.reboot()
    assert "trained, saved as model.cfit" in greeting and "type train" in greeting
    type_.play("""
        teach> predict 45 4.2
        The samples have changed since it was trained: type train.
        plum
        teach> train
        Trained: it gets 5 of its 5 samples right.
        teach> predict 160, 24
        water melon
    """)
    assert "not saved" in type_("quit", REPL)


def test_no_sample_counts_twice_and_a_given_model_is_taught_in_place(boot):
    type_ = boot("model = cf.SEFR(2, 2)\ncf.teach(model)")
    type_.play(FRUIT)
    for line in ("save", "train", "learn plum 45 4", "save"):
        type_(line)
    type_.reboot()
    type_("train")
    type_("quit", REPL)
    assert (
        type_("model.count('apple'), model.count('plum'), model.classify([45, 4])", REPL) == "(2, 3, 'plum')"
    )
    for start in ("cf.teach(model)", "cf.teach(cf.load('model.cfit'))", "cf.teach('lda')", "cf.teach()"):
        type_(start)
        type_("learn plum 46 4")
        type_("train")
        type_("quit", REPL)
    assert type_("cf.teach(model, commands=['train']).count('plum')", REPL).endswith("\n7")
    assert type_("cf.teach(commands=['train']).count('plum')", REPL).endswith("\n7")


def test_save_takes_in_every_sample_and_sefr_is_refined_early_if_it_must_be(boot):
    type_ = boot()
    for line in ("learn cold 5", "learn hot 35", "save", "learn cool 7", "learn warm 33"):
        type_(line)
    assert type_("save") == "Trained and refined: it gets 4 of its 4 samples right.\nSaved model.cfit."
    type_.reboot()
    assert [type_(f"predict {celsius}") for celsius in (5, 7, 33, 35)] == ["cold", "cool", "warm", "hot"]


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        ("cf.SEFR(1, 3)", "['b', '0', 'class 2']"),
        ("cf.MLP([1, 4, 3])", "['b', '0', 'class 2']"),
        ("cf.LDA(1, 2, ['0', 'z'])", "['0', 'z', 'b']"),
    ],
)
def test_names_claim_unnamed_classes(boot, model, classes):
    type_ = boot(f"model = cf.teach({model})")
    for line in ("learn b 1", "learn 0 9", "train"):
        type_(line)
    assert (type_("predict 1"), type_("predict 9")) == ("b", "0")
    type_("quit", REPL)
    assert sorted(eval(type_("model.classes", REPL))) == sorted(eval(classes))


def test_a_class_that_the_model_cannot_take_is_refused_at_once(boot):
    type_ = boot("cf.teach(cf.MLP([2, 8, 1]))")
    type_.play(FRUIT)
    assert type_("learn melon 900 20").startswith("Error: model: expected one with an output for each class")
    assert type_("train") == "Trained: it gets 4 of its 4 samples right."


def test_a_mistyped_line_gets_one_line_and_loses_nothing(boot):
    type_ = boot()
    type_.play("""
        teach> predict 1 2
        Error: learn samples of two classes first.
        teach> load
        Error: nothing is saved as model.cfit.
        teach> learn apple 150 7 5
        apple: 1 sample (a new class)
        teach> undo
        Took back a sample of apple, which has 0 left.
    """)
    type_.reboot()
    type_.play(FRUIT)
    type_("train")
    before = type_("status")
    for line, explanation in {
        "lern apple 1 2": "no command 'lern'",
        "learn": "the label comes first",
        "learn 1.5 2": "the label comes first",
        "learn pear": "no sensor",
        "learn pear 1": "expected 2 values, got 1",
        "learn pear 1 2 3": "expected 2 values, got 3",
        "learn pear 1 two": "'two' is not a number",
        "learn pear 1 .": "'.' is not a number",
        "learn pear 1,,2": "value 2 is missing",
        "learn pear 1 nan": "finite",
        "learn pear 1 1e30": "finite",
        'learn "pear 1 2': "quote",
        f"learn {'p' * 65} 1 2": "at most 64",
        "predict 1": "expected 2 values, got 1",
        "predict 1 inf": "finite",
        "watch": "no sensor",
        "reset 1 2": "takes nothing",
        "load 7": "no backup",
    }.items():
        answer = type_(line)
        assert answer.startswith("Error: ") and explanation in answer and "\n" not in answer, line
    assert "not UTF-8" in type_.keys(b"learn \xff\xfe 1 2\r")
    assert type_("status") == before


def test_keys(boot):
    type_ = boot()
    erase = "\b \b"
    assert type_.keys("lex\x7farn é\bö\t1\n") == f"lex{erase}arn é{erase}ö 1\nö: 1 sample (a new class)\n"
    assert type_.keys("ab\x15\x1b[A\x1b[3~learn ö 2\r\n") == f"ab{erase * 2}learn ö 2\nö: 2 samples\n"
    assert type_.keys("# a remark\r") == "# a remark\n"
    type_.keys("learn ö 3", until="3")
    assert type_.keys("\x03") == "\n"
    assert "ö: 2 samples" in type_("status")
    type_.keys("\x04", REPL)


def test_a_long_paste_gives_the_model_that_scikit_learn_does(boot):
    rows = list(csv.reader(IRIS.open()))[1:]
    taught, asked = [row for place, row in enumerate(rows) if place % 10], rows[::10]
    type_ = boot("cf.teach('lda')")
    paste = "".join(f"learn {row[4]} {','.join(row[:4])}\r\n" for row in taught) + "train\r\n"
    assert "Error" not in type_.keys(paste, "of its 135 samples right.\r\n" + PROMPT)
    reference = LinearDiscriminantAnalysis().fit(
        np.array(taught)[:, :4].astype(float), np.array(taught)[:, 4]
    )
    expected = reference.predict(np.array(asked)[:, :4].astype(float))
    assert [type_("predict " + " ".join(row[:4])) for row in asked] == list(expected)
    assert type_("predict 50 30 1 9").startswith("Unlike anything taught")


def test_reset_and_load_destroy_nothing(boot):
    type_ = boot()
    type_.play(FRUIT)
    type_("save")
    type_.play("""
        teach> learn melon 900 25
        melon: 1 sample (a new class)
        teach> reset
        Starting again. To go back, type load 1.
        teach> predict 150 7
        Error: learn samples of two classes first.
        teach> learn hot 90
        hot: 1 sample (a new class)
    """)
    type_.reboot()
    type_.play("""
        teach> load
        What was here is now backup 2.
        SEFR, 2 values: trained, saved as model.cfit.
        apple: 2 samples
        plum: 2 samples
        melon: 1 sample
        The samples have changed since it was trained: type train.
        Backups: 2
        teach> predict 150 7
        The samples have changed since it was trained: type train.
        apple
        teach> load 2
        What was here is now backup 3.
        SEFR, 1 value: not trained.
        hot: 1 sample
        Backups: 3
        teach> purge
        Deleted 1 backup.
    """)
    type_("quit", REPL)
    assert type_("import os; sorted(os.listdir())", REPL) == "['.chipfit', 'lib', 'main.py', 'model.samples']"


def test_another_kind_takes_over_the_samples_but_another_shape_is_refused(boot):
    type_ = boot()
    type_.play(FRUIT)
    type_("save")
    type_("quit", REPL)
    assert "samples of shape (2,), not (3,)" in type_("cf.teach(cf.SEFR(3, 2))", REPL)
    assert "expected one that learns classes, got 'novelty'" in type_("cf.teach(cf.Novelty(2))", REPL)
    assert "Network with hidden sizes [6], 2 values: not trained" in type_("cf.teach([6])")
    assert type_("predict 45 4").endswith("\nplum")
    assert type_("save") == "What model.cfit held is now backup 1.\nSaved model.cfit."


def test_a_damaged_model_is_trained_again_from_its_samples(boot):
    type_ = boot()
    type_.play(FRUIT)
    type_("quit", REPL)
    type_("f = open('model.cfit', 'w'); f.write('CFIT and no more'); f.close()", REPL)
    assert "Going on from the samples alone" in type_.reboot()
    assert type_("predict 45 4").endswith("\nplum")


def test_a_reset_between_a_samples_two_writes_spoils_nothing(boot):
    type_ = boot("model = cf.teach()")
    type_.play(FRUIT)
    type_("quit", REPL)
    type_("f = open('model.samples/values', 'ab'); f.write(b'\\xff' * 8); f.close()", REPL)
    type_.reboot()
    assert type_("learn plum 45 4") == "plum: 3 samples"
    assert type_("train") == "Trained: it gets 5 of its 5 samples right."


def test_values_from_a_sensor(boot):
    type_ = boot(
        "readings = iter([(1, 2), (1.2, 2), (8, 9), (8, 8.5), (1,)])\ncf.teach(read=lambda: next(readings))"
    )
    type_.play("""
        teach> learn low x2
        low: 1 sample (a new class)
        low: 2 samples
        teach> learn high
        high: 1 sample (a new class)
        teach> predict
        Trained: it gets 3 of its 3 samples right.
        high
        teach> learn low
        Error: expected 2 values, got 1.
    """)


@pytest.mark.parametrize("model", ["None", "'mlp'", "cf.CNN1D(1, 256, 2, (2,), hidden=4)"])
def test_windows_from_a_sensor(boot, model):
    """Twenty windows are more than the console holds in RAM."""
    type_ = boot(TONE, until=REPL)
    type_(f"cf.teach({model}, read, 50000, cf.Window(1, 256, hop=100))")
    assert type_("learn low x10").endswith("low: 10 samples")
    type_.reboot(REPL)
    type_("pitch = 1.5; cf.teach(read=read)")
    type_("learn high x10")
    assert "gets 20 of its 20" in type_("save")
    assert type_("predict").endswith("\nhigh")
    type_.keys("watch\r", "high\r\n")
    assert type_.keys("\x03").endswith("Stopped.\n")
    type_.reboot(REPL)
    assert type_("m = cf.load('model.cfit'); m.rate_hz, m.hop, m.trigger", REPL) == "(50000.0, 100, None)"
    assert "rate_hz: expected 50000" in type_("cf.teach(read=read, rate_hz=10)", REPL)
    type_("cf.teach(read=read)")
    assert type_("predict").endswith("\nlow")


def test_readings_come_no_faster_than_the_rate_and_a_slow_sensor_is_reported(boot):
    type_ = boot(TONE + "cf.teach(read=read, rate_hz=200, window=cf.Window(1, 21))")
    type_("learn a")
    type_("quit", REPL)
    assert int(type_("time.ticks_diff(times[1], times[0])", REPL)) > 0.9 * 20 * 5000
    type_("cf.teach(read=lambda: time.sleep_ms(15) or 1)")
    assert "keeps up with only about" in type_("learn a")


def test_ctrl_c_stops_a_wait_for_a_burst_and_keeps_the_earlier_ones(boot):
    bursts = "([0, 0],) * 5 + ([3, 1],) * 4"
    main = f"rows = list({bursts}) * 2\nread = lambda: rows.pop(0) if rows else [0, 0]\n"
    type_ = boot(main + "cf.teach(None, read, 1000, cf.Window(2, 4, trigger=1))")
    type_.keys("learn tap x3\r", "tap: 2 samples\r\n")
    assert type_.keys("\x03") == "Stopped.\n"
    assert "with ; between readings" in type_("learn push 1 2 3 4 5 6 7 8")
    assert type_("learn push 1 2; 3 4; 5 6; 7 8") == "push: 1 sample (a new class)"
    assert type_("predict 3 1; 3 1; 3 1; 3 1").endswith("\ntap")
    type_("quit", REPL)
    stored = "import array; list(array.array('f', open('model.samples/values', 'rb').read()))"
    assert eval(type_(stored, REPL)) == [3, 3, 3, 3, 1, 1, 1, 1] * 2 + [1, 3, 5, 7, 2, 4, 6, 8]


def test_a_full_flash_loses_nothing(port, chipfit):
    chipfit("deploy", "--port", port)
    with Terminal(port) as type_:
        type_.keys("\r6 * 7\r", "42\r\n" + REPL)
        type_("import chipfit as cf; cf.teach(read=lambda: [1] * 1000)")
        *kept, last = type_("learn a x1000").splitlines()
        assert last == "Error: the flash is full."
        assert type_("status").endswith(kept[-1])


@pytest.mark.parametrize("kind", ["sefr", "mlp"])
def test_it_goes_on_from_chipfit_train(board_port, chipfit, kind):
    prepare(board_port)
    chipfit("train", IRIS, "--model", kind, "--port", board_port)
    lines = ["predict 5.1 3.5 1.4 0.2", "learn giant 12 8 1 5", "learn giant 12.5 8 1.2 5.2", "train"]
    lines += ["learn setosa 5 3.4 1.5 0.2", "learn versicolor 5.9 2.8 4.3 1.3"]
    lines += ["learn virginica 6.6 3 5.6 2", "train"]
    lines += ["predict 12.2 8 1.1 5.1", "predict 7.2 3.2 6 2.3", "save"]
    transcript = chipfit("teach", "--port", board_port, input="\n".join(lines)).stdout
    assert "forget" not in transcript and "Error" not in transcript
    assert ("Trained and refined" in transcript) == (kind == "sefr")
    answers = [exchange.splitlines()[1] for exchange in transcript.split(PROMPT + "predict")[1:]]
    assert answers == ["setosa", "giant", "virginica"]
    assert "trained, saved as model.cfit" in chipfit("teach", "--port", board_port).stdout


def test_out_and_from(chipfit, tmp_path):
    lines = "".join(
        f"learn {name} {math.sin(i) + level}\n" for name, level in (("a", 0), ("b", 9)) for i in range(3)
    )
    chipfit("teach", "--out", "m.cfit", input=lines)
    chipfit("teach", "--from", "m.cfit", "--out", "m.cfit", input="learn b 9.5\n")
    model = cf.load(str(tmp_path / "m.cfit"))
    # It adapts, so the one new sample counts as much as the three old ones.
    assert (model.count("a"), model.count("b"), model.classify([9])) == (3, 6, "b")


def test_hidden_and_path_and_the_end_of_a_virtual_board(chipfit):
    result = chipfit(
        "teach", "--hidden", "8,4", "--path", "x.cfit", input="learn a 0\nlearn b 1\nsave\nstatus\n"
    )
    assert "Network with hidden sizes [8, 4], 1 value: trained, saved as x.cfit." in result.stdout
    assert "so is what you taught it. --out" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "sefr", "--hidden", "8"], "does not go with"),
        (["--hidden", "wide"], "--hidden takes"),
        (["--out", "nowhere/m.cfit"], "no folder"),
        (["--out", "m.cfit"], "No model was trained"),
        (["--from", IRIS], "not a model"),
        (["--inference-only"], "inference-only"),
    ],
)
def test_bad_options(chipfit, options, message):
    assert message in chipfit.fails("teach", *options)


def test_setup_gives_a_sensor_of_blocks_and_a_front_end(chipfit, tmp_path):
    (tmp_path / "sensor.py").write_text(
        "import math, chipfit as cf\nfrom array import array\n"
        "pitches = iter([0.3] * 3 + [2] * 4)\nrate_hz, features = 1000, cf.Spectrum(1, 64, 8)\n"
        "def read():\n    pitch = next(pitches)\n"
        "    return array('h', [int(999 * math.sin(pitch * t)) for t in range(64)])\n"
    )
    lines = "learn low x3\nlearn high x3\npredict\n"
    result = chipfit("teach", "--setup", "sensor.py", "--model", "lda", "--out", "m.cfit", input=lines)
    assert "\nhigh\n" in result.stdout.partition("predict")[2]
    model = cf.load(str(tmp_path / "m.cfit"))
    assert (model.features.kind, model.rate_hz, model.count("low")) == ("spectrum", 1000, 3)


def test_a_backbone(chipfit, tmp_path):
    cf.MLP([2, 5, 3], "tanh", False).save(str(tmp_path / "net.cfit"))
    chipfit("teach", "--backbone", "net.cfit", "--out", "m.cfit", input="learn a 0 1\nlearn b 1 0\n")
    model = cf.load(str(tmp_path / "m.cfit"))
    assert (model.features.kind, model.n_features, model.classify([1, 0])) == ("backbone", 5, "b")


def test_a_dataset_at_the_path_is_left_alone(board_port, chipfit):
    prepare(board_port)
    chipfit("push", IRIS, "--port", board_port)
    assert "got 'dataset'" in chipfit.fails("teach", "--path", "iris.cfit", "--port", board_port)

"""`chipfit inspect`, and with it the options for reading data. tests/readers covers the reader itself."""

from pathlib import Path

import pytest

import chipfit as cf
from command_kit import IRIS, facts, output, read_csv, refusal, write_tones

pytestmark = pytest.mark.usefixtures("in_own_folder")


def written(text):
    Path("data.csv").write_text(text, encoding="utf-8")
    return "data.csv"


def test_a_log():
    log = written("time;ax;ay;Label\n0;0,5;-1;auf\n10;0,25;2;auf\nSensor is ready\n\n20;1,5;3;zu\n")
    expected = {
        "columns": ["ax", "ay"],
        "rows": 3,
        "first_row": [0.5, -1],
        "label": "Label",
        "classes": ["auf", "zu"],
        "recordings": 2,
        "skipped_lines": [4],
    }
    assert facts("inspect", log).items() >= expected.items()
    assert output("inspect", log).splitlines()[1:] == [
        "Left out: time (a time or an id); line 4 (text).",
        "First row: 0.5, -1",
        "Rows by class: auf 2, zu 1",
    ]


TABLE = "id,a,b,kind\n1,0.5,7.5,x\n2,0.25,6.5,y\n"
RECORDINGS = "a,b\n" + "0.5,1.5\n0.1,2.5\n0.7,0.5\n0.2,1.5\n\n" * 3


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1.5,2.5\n0.5,3.5\n", [], {"columns": None, "label": None, "classes": None}),
        (TABLE, ["--keep", "id", "--ignore", "3"], {"columns": ["id", "a"]}),
        (TABLE, ["--label", "id"], {"label": "id", "classes": ["1", "2"]}),
        (TABLE, ["--target", "b"], {"columns": ["a"], "targets": ["b"]}),
        ("a;b\n1,250;3\n2,500;7\n", ["--decimal", "comma"], {"first_row": [1.25, 3]}),
        ("a;b\n1,250;3\n2,500;7\n", ["--decimal", "point"], {"first_row": [1250, 3]}),
        ("a,b\n1.5,2.5\n,0.5\n0.5,1.5\n", ["--skip-bad-rows"], {"rows": 2, "skipped_lines": [3]}),
        (RECORDINGS, [], {"samples": 3, "shape": [2, 4]}),
        (RECORDINGS, ["--rows"], {"samples": 12, "shape": [2]}),
        (RECORDINGS, ["--window", "2", "--hop", "2"], {"samples": 6, "shape": [2, 2]}),
        (RECORDINGS, ["--channels", "1"], {"samples": 12, "shape": [1, 2]}),
    ],
    ids=range(11),
)
def test_options(text, options, expected):
    assert facts("inspect", written(text), *options).items() >= expected.items()


def test_a_dataset_is_saved_and_shown():
    header, *rows = read_csv(IRIS)
    output("inspect", IRIS, "--out", "iris.cfit")
    data = cf.load("iris.cfit")
    stored = [[*(f"{value:g}" for value in x), data.classes[label]] for x, label in data.samples()]
    assert stored == rows
    result = facts("inspect", "iris.cfit")
    assert (result["kind"], result["rows"], result["columns"]) == ("dataset", 150, header[:4])


def test_a_dataset_of_windows_trains_as_its_text_does():
    tones = write_tones("tones.csv", {"slow": 16, "fast": 5}, 400)
    output("inspect", tones, "--window", 32, "--out", "tones.cfit")
    stored, text = facts("train", "tones.cfit"), facts("train", tones, "--window", 32)
    # 48 windows, less one at each cut, which would overlap both sides.
    assert stored["training_samples"] + stored["test_samples"] == 46
    assert (stored["test_samples"], stored["accuracy"]) == (text["test_samples"], text["accuracy"])


def test_a_model():
    model = cf.MLP([4, 8, 2])
    model.classes = ["open", "\x1b[2Jshut"]
    model.save("m.cfit")
    result = facts("inspect", "m.cfit")
    assert (result["kind"], result["shape"], result["classes"]) == ("network", [4], model.classes)
    assert result["parameters"] == 4 * 8 + 8 + 8 * 2 + 2
    text = output("inspect", "m.cfit")
    assert "58 parameters" in text
    assert "\x1b" not in text


def test_mistakes():
    assert "line 3" in refusal("inspect", written("a,b\n1.5,2.5\n,0.5\n0.5,1.5\n"))
    assert "data.csv" in refusal("inspect", written(""))
    assert "would be lost" in refusal("inspect", written(TABLE), "--out", "data.csv")
    Path("junk.cfit").write_bytes(b"junk")
    assert "not a .cfit file" in refusal("inspect", "junk.cfit")
    assert "settled" in refusal("inspect", "junk.cfit", "--label", "a")


def test_a_table_needs_nothing_heavy(chipfit):
    imports = chipfit("inspect", IRIS, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "llvmlite", "mpremote", "rich", "matplotlib"}
    assert not imported & {"dateutil", "python_calamine", "soundfile", "PIL"}


@pytest.mark.parametrize(
    ("build", "kind", "front_end"),
    [
        (lambda: cf.Ridge(3), "ridge", None),
        (lambda: cf.Forest(3, 2), "forest", None),
        (lambda: cf.Novelty(8, features=cf.Spectrum(1, 64, bands=8)), "novelty", "spectrum"),
    ],
)
def test_every_kind_of_model_describes_itself(build, kind, front_end):
    model = build()
    model.rate_hz = 50
    model.save("m.cfit")
    assert facts("inspect", "m.cfit").items() >= {"kind": kind, "front_end": front_end, "rate_hz": 50}.items()


def test_what_a_model_costs_on_a_board():
    for name, hidden in ("small.cfit", [8]), ("large.cfit", [300, 300]):
        model = cf.MLP([2, *hidden, 2])
        model.fit_scaling(cf.Dataset([[0.5, 1], [2, 3]], [0, 1]))
        model.save(name)
    small, large = (facts("inspect", name, "--board", "generic-s3") for name in ("small.cfit", "large.cfit"))
    assert (small["fits"], large["fits"]) == (True, False)
    assert large["flash_bytes"] > 4 * large["parameters"] and small["instructions"] > 0
    assert "is not a model" in refusal("inspect", IRIS, "--board", "generic-s3")


def test_a_model_remembers_how_its_data_was_read():
    rows = "".join(f"{10 * n},{-200 if n % 9 == 4 else n % 7},{n % 5}.5\n" for n in range(80))
    data = written("millis,a,b\n" + rows)
    output(
        "train",
        data,
        "--target",
        "b",
        "--horizon",
        2,
        "--missing",
        -200,
        "--model",
        "ridge",
        "--out",
        "m.cfit",
    )
    assert facts("inspect", "m.cfit").items() >= {"rate_hz": 100, "horizon": 2, "columns": ["a", "b"]}.items()
    marked, filled = facts("predict", "m.cfit", written("a,b\n-200,1.5\n3,1.5\n"))["predictions"]
    assert marked == filled


def test_what_a_module_costs_on_a_board():
    cf.MLP([100, 90, 3], standardize=False).save("m.cfit")
    output("export", "m.cfit", "plain.mpy")
    output("export", "m.cfit", "learner.mpy", "--learning")
    model, plain, learner = (
        facts("inspect", name, "--board", "generic-s3") for name in ("m.cfit", "plain.mpy", "learner.mpy")
    )
    weight_bytes = 4 * (101 * 90 + 91 * 3)
    assert weight_bytes < plain["ram_bytes"] < 1.2 * weight_bytes and plain["fits"] and not plain["learns"]
    # Adam keeps two moments for each weight.
    assert learner["ram_bytes"] > 3 * weight_bytes and learner["learns"]
    assert plain["instructions"] == model["scalar_instructions"]
    assert plain["left_for_wifi_bytes"] > model["left_for_wifi_bytes"]
    assert plain["flash_bytes"] == Path("plain.mpy").stat().st_size
    assert facts("inspect", "plain.mpy", "--board", "feathers3")["waiting_ms"] > 1
    assert "it is for an ESP32-S3" in output("inspect", "plain.mpy", "--board", "virtual")
    assert "a learning module" in output("inspect", "learner.mpy")
    Path("cut.mpy").write_bytes(Path("plain.mpy").read_bytes()[:-9])
    assert "not a whole module" in refusal("inspect", "cut.mpy")

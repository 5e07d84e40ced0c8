"""`predict --live` and `evaluate --live`."""

import re
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from chipfit_host.device.replay import Event
from chipfit_host.errors import ChipfitError
from chipfit_host.readers import ModelInputs, ReadOptions, recording
from chipfit_host.readers.spans import Span
from chipfit_host.training.events import score_events
from chipfit_host.training.outline import Outline
from command_kit import IRIS, attempt, facts, output, read_csv, refusal, write_csv, write_tones

pytestmark = pytest.mark.usefixtures("in_own_folder")

PITCHES = {"low": 400, "high": 1500}
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    """A model of two states at 100 Hz, and a detector that knows only the slow one."""
    folder = tmp_path_factory.mktemp("tones")
    for name, kind, periods in (
        ("states", "lda", {"slow": 16, "=fast": 5}),
        ("detector", "novelty", {"slow": 16}),
    ):
        log = write_tones(folder / f"{name}.csv", periods, 4000)
        output("train", log, "--window", 32, "--rate", 100, "--model", kind, "--out", folder / f"{name}.cfit")
    return folder / "states.cfit", folder / "detector.cfit"


def beep(hz, rate, random):
    time = np.arange(int(0.3 * rate)) / rate
    return 0.2 * np.sin(2 * np.pi * hz * random.uniform(0.97, 1.03) * time) * np.hanning(len(time))


def write_sound(path, pitches, rate, random, seconds_each=1.5):
    """Each beep starts a third of the way into its time."""
    sound = random.normal(0, 1e-3, int(seconds_each * rate * len(pitches)))
    for place, hz in enumerate(pitches):
        start, tone = int((place + 1 / 3) * seconds_each * rate), beep(hz, rate, random)
        sound[start : start + len(tone)] += tone
    soundfile.write(path, sound, rate)


def test_sounds_against_audacity_labels():
    random = np.random.default_rng(0)
    for name, hz in PITCHES.items():
        Path("clips", name).mkdir(parents=True)
        for take in range(12):
            write_sound(f"clips/{name}/{take}.wav", [hz], 8000, random, 0.5)
    output("train", "clips", "--model", "lda", "--out", "m.cfit")
    write_sound("room.wav", [400, 1500, 1500, 400], 8000, random)
    # The third beep has no label that the model knows, and the last label has no beep.
    Path("room.txt").write_text(
        "0.5\t0.8\tlow\n\\\t10\t900\n2,0\t2,3\tHigh\n3.5\t3.8\ta cough\n5\t5.3\tlow\n4\t4\tlow\n"
    )
    live = ("m.cfit", "room.wav", "--live", "--limit", "inf")
    result = facts("evaluate", *live, "--labels", "room.txt", "--board", "generic-s3")
    assert [result[key] for key in ("found", "missed", "false_alarms")] == [3, 1, 1]
    assert result["false_alarms_per_hour"] == 600 and 0.2 < result["latency_s"] < 0.6
    assert facts("predict", *live)["events"] == result["events"]
    background = facts("evaluate", *live)
    assert [background[key] for key in ("found", "missed", "false_alarms", "latency_s")] == [0, 0, 4, None]


def test_states_against_a_label_column(tones, monkeypatch):
    _, *rows = read_csv(write_tones("log.csv", {"slow": 16, "=fast": 5, "": 16}, 1000))
    write_csv("log.csv", [["label", "ay", "ax"], *(row[::-1] for row in rows)])
    whole = facts("evaluate", tones[0], "log.csv", "--live")
    assert [whole[key] for key in ("found", "missed", "false_alarms", "seconds")] == [2, 0, 1, 30]
    # Four windows of 32 readings, 16 apart.
    assert whole["events"][0] == [0.8, "slow"]
    assert facts("evaluate", tones[0], "log.csv", "--live", "--background", "slow")["false_alarms"] == 0
    monkeypatch.setattr(recording, "PART_BYTES", 5000)
    assert facts("evaluate", tones[0], "log.csv", "--live") == whole
    for _ in range(2):
        output("predict", tones[0], "log.csv", "--live", "--hold", 2, "--hop", 8, "--out", "events.csv")
    header, first, second, *_ = read_csv("events.csv")
    assert (header, first, second[1]) == (["seconds", "event"], ["0.4", "slow"], "'=fast")


def test_a_detectors_alarms_and_their_plot(tones):
    write_tones("log.csv", {"normal": 16, "worn": 5, "Normal": 16}, 600)
    result = facts("evaluate", tones[1], "log.csv", "--live", "--plot", "live.svg")
    assert [name for _, name in result["events"]] == ["normal", "novel", "normal"]
    assert [result[key] for key in ("found", "missed", "false_alarms")] == [1, 0, 0]
    assert len({each["limit"] for each in result["limits"]}) == 7
    assert all(text in Path("live.svg").read_text() for text in ("Found 1 of 1", "novel", "threshold"))
    output("predict", tones[1], "log.csv", "--live", "--plot", "live.svg")
    assert "3 events" in Path("live.svg").read_text()


def test_a_label_with_no_name_is_a_fault_to_a_detector(tones):
    write_tones("log.csv", {"normal": 16, "worn": 5, "Normal": 16}, 600)
    Path("log.txt").write_text("6.000000\t12.000000\t\r\n")
    result = facts("evaluate", tones[1], "log.csv", "--live", "--labels", "log.txt")
    assert [result[key] for key in ("found", "missed", "false_alarms")] == [1, 0, 0]


def test_the_manuals_programs(tones):
    _, *rows = read_csv(write_tones("log.csv", {"slow": 16, "fast": 5}, 100))
    readings = [(float(x), float(y)) for x, y, _ in rows]
    Path("sensor.py").write_text(f"rest = {readings}\ndef read(): return rest.pop(0)")
    Path("model.cfit").write_bytes(tones[0].read_bytes())
    Path("main.py").write_text(
        re.findall(r"```python\n(.*?)```", (ROOT / "docs/live.md").read_text(), re.S)[0]
    )
    assert attempt("run", "main.py", "--data", "sensor.py", "--data", "model.cfit").out.split()[:2] == [
        "slow",
        "=fast",
    ]


def test_refusals(tones):
    model, log = tones[0], write_tones("log.csv", {"slow": 16}, 100)
    Path("bad.txt").write_text("1\t2\tslow\n3\t2\tslow\n")
    Path("late.txt").write_text("50\t51\tslow\n")
    Path("unnamed.txt").write_text("0.5\t0.9\t\n")
    Path("junk.wav").write_bytes(b"RIFF junk")
    output("train", IRIS, "--model", "lda", "--out", "iris.cfit")
    for arguments, message in [
        ((model, log, "--labels", "bad.txt"), "--labels goes with --live"),
        ((model, log, "--live", "--labels", "bad.txt"), "bad.txt, line 2"),
        ((model, log, "--live", "--labels", "late.txt"), "ends at 1 s"),
        ((model, log, "--live", "--labels", "unnamed.txt"), "a label with no name at 0.5 s"),
        ((model, log, "--live", "--background", "idle"), "no class"),
        ((model, log, "--live", "--rate", 400), "the model takes 100 Hz"),
        ((model, log, log, "--live"), "one file"),
        ((model, "junk.wav", "--live"), "junk.wav"),
        ((model, IRIS, "--live"), "lacks 2 columns"),
        (("iris.cfit", IRIS, "--live"), "--rate HZ"),
    ]:
        assert message in refusal("evaluate", *arguments)
    assert facts("evaluate", "iris.cfit", IRIS, "--live", "--rate", 1)["found"] == 3


def test_a_late_part_of_a_text_names_its_own_lines(monkeypatch):
    monkeypatch.setattr(recording, "PART_BYTES", 1000)
    rows = [[f"{at % 7}.5", "oops" if at == 700 else f"{at % 5}.25"] for at in range(1000)]
    log, model = Path(write_csv("log.csv", [["x", "y"], *rows])), ModelInputs((2, 8), "xy", ["a"], rate_hz=10)
    with pytest.raises(ChipfitError, match=r"^log.csv, line 702"):
        list(recording.parts_of(log, model, ReadOptions()))
    parts = list(recording.parts_of(log, model, ReadOptions(skip_bad_rows=True)))
    assert sum(len(part.readings) for part in parts) == 999
    assert "line 702" in "".join(part.remark for part in parts)


@pytest.mark.parametrize("own_rate", [8000, 16000, 44100])
def test_sound_is_resampled_without_seams(own_rate):
    def tone(rate):
        return np.sin(2 * np.pi * 333.3 * np.arange(20 * rate) / rate) / 2

    soundfile.write("tone.wav", np.column_stack([tone(own_rate)] * 2), own_rate)
    parts = recording.parts_of(Path("tone.wav"), ModelInputs((1, 256), rate_hz=16000), ReadOptions())
    readings = np.concatenate([part.readings for part in parts])[:, 0]
    assert np.abs(readings - 32768 * tone(16000))[4000:-4000].max() < 8


@pytest.mark.parametrize("name", ["long.wav", "long.csv"])
def test_memory_does_not_grow_with_the_recording(monkeypatch, name):
    monkeypatch.setattr(recording, "PART_BYTES", 20_000)
    peaks = []
    for times in (3, 3, 12):
        if name == "long.wav":
            soundfile.write(name, np.zeros(times << 17), 8000)
        else:
            write_csv(name, [["x"], *([at % 97 / 7] for at in range(1000 * times))])
        tracemalloc.start()
        for _ in recording.parts_of(
            Path(name), ModelInputs((1, 8), None, ["a"], rate_hz=8000), ReadOptions()
        ):
            pass
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_an_outline_holds_the_extremes():
    readings, outline = np.random.default_rng(0).normal(size=(8 * 1500, 2)), Outline(2)
    for part in np.split(readings, [1, 1001, 5003]):
        outline.add(part)
    assert np.array_equal(outline.lowest[:1500], readings.reshape(-1, 8, 2).min(axis=1))
    assert np.array_equal(outline.highest[:1500], readings.reshape(-1, 8, 2).max(axis=1))


@pytest.mark.parametrize(
    ("hold", "times", "expected"),
    [
        (0, [10.5, 12.5], (2, 0, 0, 0.75)),
        (0, [9.9, 14.1], (0, 2, 2, None)),
        (0, [10.2, 10.4], (1, 1, 1, 0.2)),
        (3, [10.5], (1, 0, 0, 0.5)),
        (3, [10.5, 12.5], (1, 0, 1, 0.5)),
    ],
)
def test_which_events_count(hold, times, expected):
    replay = SimpleNamespace(events=[Event(time, "a") for time in times], hold=hold, delay_s=1, seconds=60)
    score = score_events(replay, [Span(10, 11, "a"), Span(11.5, 12.5, "a"), Span(20, 21, "b")], {"a"}).facts()
    assert tuple(score[key] for key in ("found", "missed", "false_alarms", "latency_s")) == expected

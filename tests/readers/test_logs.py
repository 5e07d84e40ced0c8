"""Logs with clocks, tags and several sensors, and cells that are missing or wild."""

import json

import numpy as np
import pytest

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import (
    ReadOptions,
    make_samples,
    read_for_model,
    read_table,
    samples_for_model,
    split_samples,
)

VALUES = np.random.default_rng(0).normal(size=(60, 4)).round(2).tolist()


def lines(template, header=""):
    return header + "".join(
        template.format(*row, n=n, ms=1000 + 20 * n) + "\n" for n, row in enumerate(VALUES)
    )


def rows_of(table):
    return [list(row) for row in zip(*table.features, strict=True)]


@pytest.mark.parametrize(
    ("template", "header", "columns"),
    [
        ("ACC,{},{}\nGYR,{},{}", "", "ACC_1 ACC_2 GYR_1 GYR_2"),
        ("{ms},accel,{},{}\n{ms},gyro,{},{}", "", "accel_1 accel_2 gyro_1 gyro_2"),
        ("{ms};A;{};{}\n{ms};G;{};{}", "time;sensor;x;y\n", "A_x A_y G_x G_y"),
        ("ACC,{},{},{}\nTEMP,{}", "", "ACC_1 ACC_2 ACC_3 TEMP_1"),
        ("a,{},{}\ng,{},{}", "", "a_1 a_2 g_1 g_2"),
        ("{ms},co,{},{}\n{ms},no,{},{}", "time,name,v,w\n", "co_v co_w no_v no_w"),
        ("ACC {} {}\nGYR {} {}", "", "ACC_1 ACC_2 GYR_1 GYR_2"),
        ("[Left] x: {} y: {}\n[Right] x: {} y: {}", "", "Left_x Left_y Right_x Right_y"),
        (
            '{{"sensor": "acc", "x": {}, "y": {}}}\n{{"sensor": "mag", "x": {}, "y": {}}}',
            "",
            "acc_x acc_y mag_x mag_y",
        ),
    ],
)
def test_interleaved_sensors_are_one_reading(read, template, header, columns):
    table = read(lines(template, header))
    assert (table.columns, rows_of(table), table.labels) == (columns.split(), VALUES, None)


@pytest.mark.parametrize("names", [("up", "down"), ("0", "1")])
def test_a_label_after_interleaved_readings_stays_one_label(read, names):
    labels = [names[n >= 30] for n in range(60)]
    table = read(
        "".join(
            f"ACC,{a},{b},{label}\nGYR,{c},{d},{label}\n"
            for (a, b, c, d), label in zip(VALUES, labels, strict=True)
        )
    )
    assert (rows_of(table), table.labels) == (VALUES, labels)


def test_a_slower_sensor_and_a_chosen_one(read):
    content = lines("ACC,{0}\nMAG,{1}\nACC,{2}")
    assert rows_of(read(content)) == [[value, row[1]] for row in VALUES for value in row[:3:2]]
    assert rows_of(read(content, sensors=["mag"])) == [row[1:2] for row in VALUES]


def test_tags_that_take_turns_are_classes_in_one_file_and_sensors_in_several(read, write):
    content = lines("L,{},{}\nR,{},{}")
    assert read(content).classes == ["L", "R"]
    table = read_table([write(content, "nod.csv"), write(content, "tap.csv")])
    assert (table.classes, rows_of(table)) == (["nod", "tap"], VALUES * 2)


@pytest.mark.parametrize(
    "lead",
    [
        "2026-03-08 07:15:{n:02}, ",
        "8:4:{n} - ",
        "Mar 8 07:15:{n:02} ",
        "[Knob] ",
        "[{ms}] [INFO] ",
        "IMU: ",
        "2026-03-08 07:15:{n:02},123 - INFO - ",
        "DATA,",
        "{ms} | ",
        "8/3/2026 7:15:{n:02} PM\t",
    ],
)
def test_a_date_or_a_tag_before_pairs(read, lead):
    table = read(lines(lead + "a: {}, b: {}, c: {}, d: {}"))
    assert (table.columns, rows_of(table), table.labels) == (list("abcd"), VALUES, None)


@pytest.mark.parametrize(
    "template",
    [
        '8:12:{n} AM.339,"a: {}, b: {}, c: {}, d: {}\\r\\n",received',
        '8:12:{n},"a: {}, b: {}, c",received\n8:12:{n},": {}, d: {}\\r\\n",received\n8:12:{n},go 1\\n,sent',
        '8:12:{n},"a={} b={} c={} d={}",received',
    ],
)
def test_a_serial_monitors_export(read, template):
    table = read(lines(template, "Timestamp,Value,Type\n"))
    assert (table.columns, rows_of(table)) == (list("abcd"), VALUES)


@pytest.mark.parametrize(
    "template",
    [
        "{ms},{},{},{ms},{},{}",
        "{},{},{ms},{},{}",
        "{n},{},{},{},{},0.{ms}",
        '"8:4:{n}","2026.2.3","{}","{}","{}","{}"',
        "{}℃,{}% damp,{} lux,{} deg C",
    ],
)
def test_clocks_and_units_without_a_header(read, template):
    table = read(lines(template))
    assert (table.columns, rows_of(table), table.labels) == (None, VALUES, None)


@pytest.mark.parametrize(
    ("header", "clock", "rate"),
    [
        ("millis", lambda n: 1000 + 20 * n + n % 2, 50),
        ("timestamp", lambda n: 10 * n + 5000 * (n > 40), 100),
        ("Time (s)", lambda n: n / 8, 8),
        ("t_us", lambda n: 2500 * n, 400),
        ("logged", lambda n: 1_700_000_000_000_000_000 + 4_000_000 * n, 250),
        ("time", lambda n: 1_700_000_000 + n // 4, 4),
        ("when", lambda n: f"2025-06-07T08:01:{n / 2:06.3f}Z", 2),
        ("when", lambda n: f"{1 + n // 24:02}/02/2025 {n % 24:02}:00", 1 / 3600),
        ("when", lambda n: f"02/{1 + n // 24:02}/2025 {n % 24:02}:00", 1 / 3600),
        ("time", lambda n: 45_720 + n / 24, 1 / 3600),
        ("index", lambda n: n, None),
        ("time", lambda n: 2500 * n, None),
        ("time", lambda n: 300 * n, None),
        ("millis", lambda n: 300 * n, 10 / 3),
    ],
)
def test_the_rate_comes_from_a_clock(read, header, clock, rate):
    content = f"{header},v\n" + "".join(f"{clock(n)},{row[0]}\n" for n, row in enumerate(VALUES))
    assert make_samples(read(content), window=8).rate_hz == (rate and pytest.approx(rate, rel=0.06))
    assert make_samples(read(content, rate_hz=7), window=8).rate_hz == 7


@pytest.mark.parametrize(("header", "is_assumed"), [("time", True), ("millis", False)])
def test_a_unit_that_is_only_assumed_is_named(read, header, is_assumed):
    note = make_samples(read(lines("{ms},{0}", f"{header},v\n")), window=8).note
    assert "50 Hz" in note and ("if that is in milliseconds" in note) == is_assumed


@pytest.mark.parametrize(("window", "options"), [(8, {}), (None, {"target": ("v",), "horizon": 2})])
def test_readings_at_another_rate_than_the_models_are_refused(read, write, window, options):
    def log(step):
        return "millis,v\n" + "".join(f"{step * n},{row[0]}\n" for n, row in enumerate(VALUES))

    def cut(step, rate_hz=None):
        table = read_for_model(
            write(log(step), "new.csv"), model, ReadOptions(rate_hz=rate_hz), labelled=False
        )
        return samples_for_model(table, model)

    model = make_samples(read(log(20), **options), window=window).model_inputs
    for step, rate in ((10, 100), (40, 25)):
        with pytest.raises(ChipfitError, match=f"came at {rate} Hz, but the model takes 50 Hz"):
            cut(step)
    assert len(cut(21)) == len(cut(40, rate_hz=50)) > 0


def csv_recording(step_ms, count):
    return "millis,v\n" + "".join(f"{round(step_ms * n)},{VALUES[n][0]}\n" for n in range(count))


def json_recording(step_ms, count):
    sensors = [{"name": name} for name in "abcd"]
    return json.dumps({"payload": {"interval_ms": step_ms, "sensors": sensors, "values": VALUES[:count]}})


@pytest.mark.parametrize(("recording", "suffix"), [(csv_recording, "csv"), (json_recording, "json")])
def test_windows_are_not_cut_from_recordings_at_different_rates(write, recording, suffix):
    def cut(step_ms, window=8, **options):
        paths = [write(recording(10, 60), f"run.{suffix}"), write(recording(step_ms, 50), f"walk.{suffix}")]
        return make_samples(read_table(paths, ReadOptions(**options)), window=window)

    for step_ms, ratio in ((40, "0.25"), (5, "2")):
        with pytest.raises(ChipfitError, match=rf"walk.{suffix}.* {ratio} times the rate .* 100 Hz"):
            cut(step_ms)
    assert len(cut(10.5)) == len(cut(40, rate_hz=100)) == 14 + 11
    assert len(cut(40, window=None)) == 110


def test_the_rate_comes_from_a_monitors_stamps(read):
    assert (
        read("".join(f"08:01:{n / 4:06.3f} -> {row[0]},{row[1]}\n" for n, row in enumerate(VALUES))).rate_hz
        == 4
    )


def test_a_label_between_a_subject_and_the_readings(read, refusal):
    rows = [
        f"{n // 120 + 7},{'Jog' if n % 120 < 60 else 'Sit'},{50 * n},{row[0]},{row[1]};\n"
        for n, row in enumerate(VALUES * 4)
    ]
    table = read("".join(rows))
    assert (table.label, table.group, table.values.shape) == ("column 2", "column 1", (240, 2))
    assert "--label 1 or --label 2" in refusal(
        "".join(f"{'ab'[n % 2]},{'xyz'[n % 3]},{row[0]}\n" for n, row in enumerate(VALUES))
    )


GAPS = "a,b,y\n" + "".join(
    f"{n},{'-200' if n in (3, 90) else n * n % 101},{n % 7 if n != 5 else -200}\n" for n in range(100)
)


def test_missing_cells_are_filled_from_the_training_side(read, write):
    table = read(GAPS, target=["y"], missing=["-200"])
    assert (len(table), table.inspect()["skipped_lines"]) == (99, [7])
    training, test, *_ = split_samples(make_samples(table), "time")
    median = np.median([n * n % 101 for n in range(80) if n not in (3, 5)])
    assert (training.values[3].tolist(), test.values[10].tolist()) == ([3, median], [90, median])
    model = training.model_inputs
    new = samples_for_model(
        read_for_model(write("a,b\n1,-200.0\n2,\n3,1000\n"), model, labelled=False), model
    )
    assert new.values[:, 1].tolist() == [median, median, 1000]


def test_empty_cells_are_filled_only_on_request(read, refusal):
    content = GAPS.replace(",-200,", ",,")
    assert "--fill" in refusal(content, target=["y"])
    assert len(read(content, target=["y"], fill=True)) == 100
    assert len(read(GAPS, target=["y"], missing=["-200"], skip_bad_rows=True)) == 97
    assert "not a number" in refusal(GAPS.replace(",-200,", ",1.2.3,"), target=["y"], fill=True)


def test_in_a_signal_a_missing_reading_is_the_one_before(read):
    table = read("a,b\nERR,1\n2,5\nERR,3\n4,8\n", missing=["ERR"])
    assert make_samples(table, window=4).values.tolist() == [[2, 2, 2, 4, 1, 5, 3, 8]]


def test_wild_values_are_pointed_out(read):
    content = lines("{},{}", "a,b\n")
    assert "Wild" not in read(content).describe()
    assert "Wild values: 65535 in b (1 cell, from line 62)" in read(content + "0.5,65535\n").describe()
    assert "Wild" not in read(content + "0.5,2340\n").describe()
    assert "--missing -9" in read(content + "-9,0.5\n0.25,1\n" * 20).describe()


def test_a_forecast_has_the_target_as_a_feature_and_counts_rows_across_gaps(read, write):
    content = "day,v\n" + "".join(f"2025-01-{n + 1:02},{'' if n == 4 else n * n}\n" for n in range(12))
    samples = make_samples(read(content, target=["v"], horizon=2, skip_bad_rows=True))
    days = [0, 1, 3, 5, 6, 7, 8, 9]
    assert samples.values.tolist() == samples.unchanged.tolist() == [[n * n] for n in days]
    assert samples.targets.tolist() == [[(n + 2) ** 2] for n in days]

    model = make_samples(read(content, target=["v"], horizon=2, fill=True), window=3, hop=1).model_inputs
    header, *rows = content.splitlines(keepends=True)
    newest_first = write(header + "".join(reversed(rows)))
    tested = samples_for_model(read_for_model(newest_first, model), model)
    assert (tested.values[-1].tolist(), tested.targets[-1], tested.unchanged[-1]) == ([49, 64, 81], 121, 81)
    assert samples_for_model(read_for_model(newest_first, model, labelled=False), model).values[-1, -1] == 121


def test_a_forecast_stays_with_its_device(read):
    content = "device,v\n" + "".join(f"a,{n}.5\nb,{100 + n}.5\n" for n in range(6))
    samples = make_samples(read(content, target=["v"], horizon=1))
    assert (samples.targets - samples.values).tolist() == [[1]] * 10
    assert list(map(len, split_samples(samples)[:2])) == [5, 5]


def test_a_forecast_needs_a_target_and_a_future(read, refusal):
    assert "--target" in refusal(GAPS, horizon=1)
    with pytest.raises(ChipfitError, match="smaller --horizon"):
        make_samples(read(GAPS, target=["y"], horizon=100))
    with pytest.raises(ChipfitError, match="--horizon must be at least 1"):
        ReadOptions(horizon=0)


def test_a_marker_for_no_reading_leaves_classes_and_flags_alone(read):
    table = read("door,v,label\noff,-1,-1\non,2.5,1\noff,3.5,-1\n", missing=["-1", "0"])
    assert (table.labels, table.missing_cells) == (["-1", "1", "-1"], 1)

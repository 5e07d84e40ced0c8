"""What the names and places of files say: classes, takes, sensors, subjects and lists of labels."""

import pytest

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import (
    ModelInputs,
    ReadOptions,
    datafiles,
    make_samples,
    read_for_model,
    read_table,
    split_samples,
)

LOG = "x,y\n0.5,1.5\n2.5,0.25\n1.25,3.5\n0.75,2\n"


@pytest.fixture
def folder(write, tmp_path):
    def folder(names, content=LOG):
        for name in names.split():
            write(content, name.replace("+", " ") + ".csv" * ("." not in name[-5:-2]))
        return tmp_path

    return folder


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ("shake_0 shake_1 tilt_0 tilt_1", "shake tilt"),
        ("shake1 shake2 shake10 tilt1", "shake tilt"),
        ("shake_01 shake_02 tilt-1 tilt-2 idle", "idle shake tilt"),
        ("gesture1.1 gesture1.2 gesture2.1 gesture2.2", "gesture1 gesture2"),
        ("wave wave+(1) wave+(2) idle", "idle wave"),
        ("nod_take1 nod_take2 tap_take1", "nod tap"),
        ("01_nod 02_tap 03_nod 04_tap", "nod tap"),
        ("3_0 3_1 7_0 7_1", "3 7"),
        ("nod_2025-06-07_08-01-59 nod_20250608 tap-1700000000", "nod tap"),
        ("Speed_2 Speed_3", "Speed_2 Speed_3"),
        ("0.5 0.7 1.5 1.7", "0.5 0.7 1.5 1.7"),
        ("fan_1/a fan_2/a off/a", "fan_1 fan_2 off"),
        ("export/train/nod/a export/train/tap/a export/test/nod/b", "nod tap"),
        ("nod/2025-06-07/Accelerometer tap/2025-06-08/Accelerometer", "nod tap"),
        ("subject1/nod subject1/tap subject2/nod", "nod tap"),
        ("person1/gait person2/gait", "person1 person2"),
        ("speaker1/speaker1_1 speaker1/speaker1_2 speaker2/speaker2_1", "speaker1 speaker2"),
        ("2025-06-07/nod 2025-06-07/tap 2025-06-08/nod", "nod tap"),
        ("bus/a train/a walk/a", "bus train walk"),
        ("acceleration braking", "acceleration braking"),
        ("take1 take2 take3", ""),
    ],
)
def test_classes_from_names(folder, names, classes):
    assert sorted(read_table(folder(names)).classes or ()) == classes.split()


@pytest.mark.parametrize(
    ("names", "takes", "classes"),
    [
        ("Speed_1 Speed_2 off", "Speed off", "Speed_1 Speed_2 off"),
        ("fan_50 fan_100 pump_25 pump_75", "fan pump", "fan_100 fan_50 pump_25 pump_75"),
        ("fan1_1 fan1_2 fan2_1 pump1_1 pump1_2", "fan pump", "fan1 fan2 pump1"),
    ],
)
def test_numbers_that_may_be_takes_or_classes_need_the_option(folder, names, takes, classes):
    with pytest.raises(ChipfitError, match="--numbered takes or --numbered classes"):
        read_table(path := folder(names))
    for numbered, expected in ("takes", takes), ("classes", classes):
        assert sorted(read_table(path, ReadOptions(numbered=numbered)).classes) == expected.split()


def test_a_model_finds_its_class_in_a_numbered_name(write):
    def label(name, *classes):
        return read_for_model(write(LOG, name), ModelInputs((2,), None, classes), new_classes=True).labels[0]

    assert label("shake_7.csv", "shake", "tilt") == "shake"
    assert label("spin_7.csv", "shake", "tilt") == "spin"
    assert label("gesture2.9.csv", "gesture1", "gesture2") == "gesture2"
    assert label("Speed_4.csv", "Speed_2", "Speed_3") == "Speed_4"


def test_folders_given_one_by_one_are_the_classes(folder):
    root = folder("nod/1 nod/2 tap/1")
    assert read_table([root / "nod", root / "tap"]).classes == ["nod", "tap"]


def test_subjects_and_the_test_side_from_folders(folder, write):
    for at, name in enumerate(f"user{n}/{label}" for n in (1, 2, 3) for label in ("nod", "tap")):
        write(LOG.replace(".5", f".{at}1"), f"people/{name}.csv")
        write(LOG.replace(".5", f".{at}1"), f"sides/{'test' if at > 3 else 'train'}/{name[6:]}_{at}.csv")
    for name, reason in ("people", "by subject"), ("sides", "by folder"):
        split = split_samples(make_samples(read_table(folder("") / name)))
        assert (len(split.training), len(split.test), reason in split.reason) == (4, 2, True)


def test_side_files_are_passed_over_and_reported(folder, write):
    for name in ("hop", "stroll"):
        write("version,device\n3,phone\n", f"{name}/Metadata.csv")
        write("", f"{name}/Annotation.csv")
        write("", f"{name}/Pedometer.csv")
        write("event,time\nSTART,0.0\n", f"{name}/meta/time.csv")
    table = read_table(folder("hop/Accelerometer stroll/Accelerometer"))
    assert (table.classes, len(table), table.columns) == (["hop", "stroll"], 8, ["x", "y"])
    assert "Metadata.csv" in table.describe()


def test_an_empty_file_cannot_take_its_class_with_it(folder, write):
    write("", "idle.csv")
    with pytest.raises(ChipfitError, match=r"idle\.csv is empty"):
        read_table(folder("nod tap"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("annotations.csv", "filename,activity\nr1.csv,nod\nr2.csv,tap\nr3.csv,nod\n"),
        ("labels.txt", "r3 nod\nr2 tap\nr1 nod\n"),
        ("overview.csv", "seconds;class;path\n2,5;nod;r1.csv\n2;tap;./r2.csv\n3;nod;r3.csv\n"),
        ("labels.json", '{"r1.csv": "nod", "r2.csv": "tap", "r3.csv": "nod"}'),
    ],
)
def test_a_list_of_labels(folder, write, name, content):
    write(content, name)
    table = read_table(folder("r1 r2 r3 r4"))
    assert (table.labels[::4], table.columns) == (["nod", "tap", "nod"], ["x", "y"])
    assert "r4.csv" in table.describe()


def test_a_list_with_subjects_and_no_plain_label(folder, write):
    write("file,wearer,move,hand\nr1.csv,ann,nod,l\nr2.csv,bob,tap,r\n", "index.csv")
    with pytest.raises(ChipfitError, match=r"\(move, hand\) with --label"):
        read_table(folder("r1 r2"))
    table = read_table(folder(""), ReadOptions(label="move"))
    assert (table.labels[::4], table.groups[::4]) == (["nod", "tap"], ["ann", "bob"])


@pytest.mark.parametrize(
    "pattern", ["{label}/{sensor}", "{label}_{sensor}", "{sensor}/{label}", "{label}/{sensor}_01"]
)
def test_files_of_different_sensors_are_picked_or_joined_by_their_clocks(write, tmp_path, pattern):
    for label in ("hop", "stroll"):
        for sensor, times in ("Accelerometer", range(0, 400, 10)), ("Gyroscope", range(1, 400, 30)):
            rows = "".join(f"{time},{time % 70}.5\n" for time in times)
            write("time,x\n" + rows, pattern.format(label=label, sensor=sensor) + ".csv")
    with pytest.raises(ChipfitError, match=r"Accelerometer, Gyroscope.*--sensor"):
        read_table(tmp_path)
    picked = read_table(tmp_path, ReadOptions(sensors=["gyro"]))
    assert (picked.columns, len(picked), picked.classes) == (["x"], 28, ["hop", "stroll"])
    joined = read_table(tmp_path, ReadOptions(sensors=["gyro", "acc"]))
    assert (joined.columns, len(joined), joined.rate_hz) == (["Accelerometer_x", "Gyroscope_x"], 80, 100)
    assert joined.values[:4].tolist() == [[0.5, 1.5], [10.5, 1.5], [20.5, 31.5], [30.5, 31.5]]
    model = make_samples(joined).model_inputs
    assert read_for_model(tmp_path, model).values.tolist() == joined.values.tolist()


def test_a_model_of_one_sensor_refuses_another(folder):
    with pytest.raises(ChipfitError, match="not of the sensor 'gyro', but of Accelerometer"):
        read_for_model(folder("hop/Accelerometer"), ModelInputs((2,), sensors=["gyro"]))


@pytest.mark.parametrize(
    ("names", "pattern", "labels"),
    [
        ("7_cam1_20310106 4_x4_spare", "{label}_*", "4 7"),
        ("frame_3_label_1 frame_4_label_turn_left", "*_label_{label}.csv", "1 turn_left"),
        ("ann_2_nod bob_tap", "*_{label}", "nod tap"),
        ("s1_nod_2_x s2_tap_1_y", "*_{label}_*", "nod tap"),
        ("a+(0.5+kilo) b+(1.5+kilo)", "? ({label} kilo)", "0.5 1.5"),
        ("monday/nod/1 monday/tap/1 tuesday/nod/1", "{label}/*", "nod tap nod"),
        ("a.turn_left b.stand_up", "*.{label}", "turn_left stand_up"),
        ("x_nod", "x_{label}", "nod"),
    ],
)
def test_a_pattern_gives_the_classes(folder, names, pattern, labels):
    table = read_table(folder(names, "x,label\n0.5,up\n"), ReadOptions(label_from=pattern))
    assert (table.labels, table.columns) == (labels.split(), ["x"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_from": "{label}_*"}, r"tap\.csv does not fit"),
        ({"label_from": "*"}, "needs {label} once"),
        ({"label_from": "{label}", "label": "x"}, "Leave out --label"),
    ],
)
def test_a_pattern_that_cannot_be_followed(folder, options, message):
    with pytest.raises(ChipfitError, match=message):
        read_table(folder("nod_1 tap"), ReadOptions(**options))


def test_a_model_remembers_its_pattern(folder, write):
    table = read_table(folder("4_7 7_4"), ReadOptions(label_from="*_{label}"))
    model = datafiles.inputs_of(datafiles.load(write(datafiles.encode(make_samples(table)), "a.cfit")))
    assert read_for_model(write(LOG, "new/4_7.csv"), model).classes == ["7"]
    assert read_for_model(write(LOG, "new/4.csv"), model).classes == ["4"]


@pytest.mark.parametrize(
    ("names", "content"),
    [
        ("f_0_label_1_x f_1_label_2_x f_2_label_1_x f_3_label_2_x", LOG),
        ("7f0df8a 1c77e9b 3d4a02c 9b1e55d", LOG),
        ("ann_nod bob_nod cy_tap di_tap", "1.5,2.5\n"),
        ("0_01_dial 0_02_dial 4_03_dial 0_04_cam 4_05_cam", LOG),
    ],
)
def test_a_guess_that_is_not_credible_is_refused(folder, names, content):
    with pytest.raises(ChipfitError, match="--label-from"):
        read_table(folder(names, content))


def test_a_column_with_a_name_for_each_row_is_no_label(read):
    assert read("".join(f"{n * 7 % 11}.5,probe {n}\n" for n in range(20))).labels is None


def test_one_long_recording_for_each_class_is_credible(folder):
    assert (
        len(
            read_table(
                folder("ball_007 ball_014 inner_007 inner_014 a b c d e"), ReadOptions(numbered="classes")
            ).classes
        )
        == 9
    )
    assert len(read_table([folder("") / f"{name}.csv" for name in "abcde"]).classes) == 5


def test_a_folder_that_holds_every_file_is_no_class(folder, write, tmp_path):
    table = read_table(folder("a/Samples/lime a/Samples/plum") / "a")
    model = make_samples(table).model_inputs
    assert table.classes == read_for_model(tmp_path / "a", model).classes == ["lime", "plum"]
    assert read_for_model(folder("b/lime/monday b/lime/friday") / "b", model).classes == ["lime"]


@pytest.mark.parametrize("statuses", [["0x05"] * 4, ["OK"] * 4, ["0x05", "0x05", "0x07", "0x05"]])
def test_a_status_is_no_label_beside_names_that_give_classes(folder, statuses):
    content = "".join(f"{row},{status}\n" for row, status in zip(LOG.split()[1:], statuses, strict=True))
    table = read_table(path := folder("nod nod+2 tap", content))
    assert table.classes == ["nod", "tap"]
    assert read_for_model(path / "tap.csv", make_samples(table).model_inputs).classes == ["tap"]


def test_no_folder_or_file_of_readings_vanishes_unreported(folder, write):
    write(b"", "coins/photo.png")
    table = read_table(folder("coins/a coins/b/c/d/e/f/g/h/i notes/a"))
    assert (table.labels[::4], "photo.png" in table.describe()) == (["coins", "coins", "notes"], True)

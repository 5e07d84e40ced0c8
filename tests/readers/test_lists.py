"""Cells that hold a list of readings, and labels that take several columns."""

import json

import numpy as np
import pytest

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import ReadOptions, make_samples, read_for_model, read_table

CHANNELS = np.random.default_rng(0).integers(-40, 40, (12, 128)).tolist()
LABELS = ["sit", "walk", "run"] * 4


def packets(template, header="", rows=CHANNELS):
    return header + "".join(
        template.format(
            spaced=" ".join(map(str, row)),
            commas=",".join(map(str, row)),
            python=row,
            numpy=np.array(row),
            nested=np.reshape(row, (-1, 2)).tolist(),
            rssi=-50 - at * 7 % 11,
            mac=f"a4:cf:12:9b:00:0{at % 3 % 2}",
            label=LABELS[at],
        )
        + "\n"
        for at, row in enumerate(rows)
    )


@pytest.mark.parametrize(
    ("template", "header"),
    [
        ("CSI_DATA,AP,{mac},{rssi},11,1,128,[{spaced} ]", ""),
        ('CSI_DATA,{mac},{rssi},1,"[{commas}]"', "type,mac,rssi,first_word,data\n"),
        ("CSI_DATA,{mac},{rssi},1,[{commas}]", "type,mac,rssi,first_word,data\n"),
        ("10:15:02.101 -> {mac},{rssi},{python},6", ""),
        ("{rssi};{python}", "rssi;data\n"),
        ("{rssi}\t[{spaced}]", ""),
        ("CSI {rssi} [{spaced}]", ""),
        ('{rssi},"{numpy}"', "rssi,data\n"),
        ('{rssi},"{nested}"', "rssi,data\n"),
        ("{rssi},{spaced}", "rssi,data\n"),
        ('"{python}"', "data\n"),
        ("[{spaced}]", ""),
        ('{{"mac": "{mac}", "rssi": {rssi}, "csi": {python}}}', ""),
        ('{{"rssi": {rssi}, "data": "{python}"}}', ""),
    ],
)
def test_a_long_list_is_the_readings(write, template, header):
    paths = [write(packets(template, header), name) for name in ("empty.csv", "walk.csv")]
    table = read_table(paths)
    assert (table.values.tolist(), table.classes, table.skipped) == (CHANNELS * 2, ["empty", "walk"], [])
    model = make_samples(table, rows=True).model_inputs
    again = read_for_model(paths[1], model)
    assert (again.values.tolist(), again.classes) == (CHANNELS, ["walk"])


def test_options_count_a_list_as_one_column(read):
    content = packets("{rssi},{python},{label}")
    table = read(content, label="3", keep=["1"])
    assert (table.values[0].tolist(), table.labels) == ([-50, *CHANNELS[0]], LABELS)
    assert read(content).labels == read(packets("{label},{python}")).labels == LABELS
    assert read("rssi,data,label\n" + content, ignore=["data"]).columns == ["rssi"]


def test_short_lists_stand_among_the_other_columns(read):
    table = read("acc,heat,mag\n(1.5, 2, 0),20.5,[7 1]\n(0.5, 3, 1),21,[8 0]\n(2.5, 1, 0),20,[6 0]\n")
    assert (table.columns, table.labels) == (["acc_1", "acc_2", "acc_3", "heat", "mag_1", "mag_2"], None)
    assert table.values[1].tolist() == [0.5, 3, 1, 21, 8, 0]
    assert read('v,label\n1.5,"(1,2)"\n0.5,"(2,2)"\n').labels == ["(1,2)", "(2,2)"]


@pytest.mark.parametrize("template", ["P,{rssi},[{spaced}]", "P,{rssi},[{commas}]", 'P,{rssi},"[{commas}]"'])
def test_packets_that_were_cut_off_are_reported(read, template):
    table = read(packets(template)[30:-30])
    assert (table.values.tolist(), table.inspect()["skipped_lines"]) == (CHANNELS[1:-1], [1, 12])


def test_a_list_of_another_length_is_an_error_unless_skipped(read, refusal):
    content = packets("{rssi},[{spaced}]", rows=[CHANNELS[0], CHANNELS[1] * 2, *CHANNELS[2:]])
    assert "line 2: a list of 256 numbers where other rows have 128" in refusal(content)
    assert read(content, skip_bad_rows=True).values.tolist() == [CHANNELS[0], *CHANNELS[2:]]


NOISE = np.random.default_rng(1).normal(size=(12, 2)).round(2)
ONE_HOT = np.eye(3, dtype=int)[np.arange(12) % 3]


@pytest.mark.parametrize(
    ("header", "template", "labels"),
    [
        ("a,b,sit,walk,run\n", "{0},{1},{2},{3},{4}", LABELS),
        ("a,b,y_sit,y_walk,y_run\n", "{0},{1},{2}.0,{3}.0,{4}.0", LABELS),
        ("label_sit,label_walk,label_run,a,b\n", "{2},{3},{4},{0},{1}", LABELS),
        ("", "{0},{1},{2},{3},{4}", list("012") * 4),
        ("a,b,y\n", '{0},{1},"[{2}, {3}, {4}]"', list("012") * 4),
    ],
)
def test_one_hot_columns_are_one_label(write, header, template, labels):
    path = write(
        header + "".join(template.format(*x, *y) + "\n" for x, y in zip(NOISE, ONE_HOT, strict=True))
    )
    table = read_table(path)
    for found in table, read_for_model(path, make_samples(table).model_inputs):
        assert (found.labels, np.transpose(found.features).tolist()) == (labels, NOISE.tolist())


@pytest.mark.parametrize(
    "y", [ONE_HOT, ONE_HOT > 0, ONE_HOT * 0.9 + 0.03, 2 * ONE_HOT - 1, np.arange(12.0)[:, None] % 3]
)
@pytest.mark.parametrize("name", ["y", "Y", "y_train", "labels"])
def test_an_archives_answers_are_never_features(tmp_path, name, y):
    np.savez(tmp_path / "a.npz", **{name: y, "X": NOISE})
    table = read_table(tmp_path / "a.npz")
    assert (table.labels, np.transpose(table.features).tolist()) == (list("012") * 4, NOISE.tolist())


@pytest.mark.parametrize(("y", "target"), [(NOISE[:, 0] * 3, []), (1 - ONE_HOT, []), (np.arange(12), ["y"])])
def test_an_archives_other_answers_are_amounts(tmp_path, y, target):
    np.savez(path := tmp_path / "a.npz", X=NOISE, y=y)
    table = read_table(path, ReadOptions(target=target))
    for found in table, read_for_model(path, make_samples(table).model_inputs):
        assert found.columns == ["X_1", "X_2"] and np.allclose(found.targets, y.reshape(12, -1))


def test_an_archive_with_two_sets_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=NOISE, y_train=ONE_HOT, x_test=NOISE, y_test=ONE_HOT)
    with pytest.raises(ChipfitError, match="one set of readings"):
        read_table(tmp_path / "a.npz")


@pytest.mark.parametrize("y", [[0, 1, 2] * 4, ONE_HOT.tolist()])
def test_answers_beside_a_block_of_json(read, y):
    table = read(json.dumps({"X": NOISE.tolist(), "y": y}))
    assert (table.labels, np.transpose(table.features).tolist()) == (list("012") * 4, NOISE.tolist())

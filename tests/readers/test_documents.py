"""The same readings as JSON, workbooks and NumPy arrays."""

import json
import string
import zipfile

import numpy as np
import pytest

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import ModelInputs, ReadOptions, make_samples, read_for_model, read_table

NAMES = ["gx", "gy", "gz"]
ROWS = [[n * 7 % 11 - 3.5, n * 5 % 13 / 4, 30 - n * 3 % 7] for n in range(20)]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in NAMES}
IMPULSE = {
    "protected": {"ver": "v1"},
    "payload": {
        "interval_ms": 16,
        "sensors": [{"name": name, "units": "g"} for name in NAMES],
        "values": ROWS,
    },
}
DOCUMENTS = {
    "records": RECORDS,
    "records under a key": {"device": "k7", "battery": 3.9, "tags": ["a", "b"], "data": RECORDS},
    "Edge Impulse": IMPULSE,
    "names and a block": {"columns": NAMES, "index": list(range(20)), "data": ROWS},
    "names elsewhere": {"head": {"fields": NAMES}, "body": {"block": ROWS}},
    "a header row": [NAMES, *ROWS],
    "columns": {"rate": 50, **COLUMNS},
    "columns by row": {name: dict(enumerate(values)) for name, values in COLUMNS.items()},
    "readings by id": {"log": {f"-Nk{at}": record for at, record in enumerate(RECORDS)}},
    "batches": [{"rssi": -70 - at, "readings": RECORDS[at : at + 5]} for at in range(0, 20, 5)],
}


def rows_of(table):
    return [list(row) for row in zip(*table.features, strict=True)]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_json(read, document, indent):
    table = read(json.dumps(document, indent=indent))
    assert (table.columns, rows_of(table), table.labels, len(table.recordings)) == (NAMES, ROWS, None, 1)


def test_indented_json_among_other_text(read):
    assert rows_of(read(f"// export\n```\n{json.dumps(IMPULSE, indent=1)}\n```\n")) == ROWS
    assert rows_of(read("".join(json.dumps(record, indent=1) + "\nsent\n" for record in RECORDS))) == ROWS


def test_json_lines_with_batches_among_other_lines(read):
    lines = [json.dumps(batch) for batch in DOCUMENTS["batches"]]
    table = read("\n".join(["boot ok", *lines, lines[0][:30]]))
    assert (table.columns, rows_of(table), table.inspect()["skipped_lines"]) == (NAMES, ROWS, [1, 6])


def test_nested_values_are_named_by_their_paths(read):
    lines = [
        json.dumps({"acc": {"x": x, "y": y}, "mag": [z, x], "open": z > 26, "label": "ab"[x > 0]})
        for x, y, z in ROWS
    ]
    table = read("\n".join(lines))
    assert table.columns == ["acc_x", "acc_y", "mag_1", "mag_2", "open"]
    assert rows_of(table) == [[x, y, z, x, z > 26] for x, y, z in ROWS]


def test_labelled_batches_are_recordings(read):
    table = read(json.dumps([{"label": name, "data": ROWS[at::4]} for at, name in enumerate("aabb")]))
    assert (len(table.recordings), table.classes, len(table.features)) == (4, ["a", "b"], 3)


def test_an_edge_impulse_export(write, tmp_path):
    paths = ["training/s.1.json", "training/s.2.json", "training/s.3.json", "testing/s.4.json"]
    for path in paths:
        write(json.dumps(IMPULSE), path)
    files = [
        {"path": path, "name": "s", "label": {"type": "label", "label": name}}
        for path, name in zip(paths, "abab", strict=True)
    ]
    write(json.dumps({"version": 1, "files": files}), "info.labels")
    table = read_table(tmp_path)
    assert (table.labels[::20], table.test_recordings, table.rate_hz) == (list("baba"), [0], 62.5)


def test_damaged_json_is_refused_by_line(refusal):
    assert "line 4: the JSON is damaged" in refusal(json.dumps(RECORDS, indent=1).replace('"gy"', "gy", 1))
    assert "nested too deeply" in refusal("[" * 100_000)


def write_workbook(path, **sheets):
    def cell(value):
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f"<c><v>{value}</v></c>"
        )

    with zipfile.ZipFile(path, "w") as book:
        entries = "".join(f'<sheet name="{name}" sheetId="1" r:id="{name}"/>' for name in sheets)
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="r"><sheets>{entries}</sheets></workbook>')
        links = "".join(
            f'<Relationship Id="{name}" Type="{RELATION}/worksheet" Target="worksheets/{name}.xml"/>'
            for name in sheets
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        link = f'<Relationship Id="1" Type="{RELATION}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{link}</Relationships>")
        for name, rows in sheets.items():
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>"
            )
    return path


RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    table = read_table(
        write_workbook(tmp_path / "b.xlsx", About=[["Bench 2"]], Run=[["Monday"], NAMES, *ROWS])
    )
    assert (table.columns, rows_of(table), table.places[0].line) == (NAMES, ROWS, 3)


def test_a_log_pasted_into_one_column(tmp_path):
    lines = [[",".join(map(str, row))] for row in [NAMES, *ROWS]]
    assert rows_of(read_table(write_workbook(tmp_path / "b.xlsx", Sheet1=lines))) == ROWS


def test_worksheets_are_classes_or_sensors(tmp_path):
    sheet = [NAMES, *ROWS]
    assert read_table(write_workbook(tmp_path / "a.xlsx", idle=sheet, walk=sheet)).classes == ["idle", "walk"]
    assert read_table(write_workbook(tmp_path / "b.xlsx", Sheet1=sheet, Sheet2=sheet)).classes == ["b"]
    phone = write_workbook(tmp_path / "c.xlsx", Accelerometer=sheet, Gyroscope=sheet)
    with pytest.raises(ChipfitError, match="different sensors: Accelerometer, Gyroscope"):
        read_table(phone)
    assert rows_of(read_table(phone, ReadOptions(sensors=["acc", "gyro"]))) == [row * 2 for row in ROWS]


def test_arrays(tmp_path):
    path, values = tmp_path / "a.npy", np.array(ROWS)
    for array in (values, np.asfortranarray(values), values.astype(">f4")):
        np.save(path, array)
        assert (read_table(path).columns, rows_of(read_table(path))) == (None, ROWS)
    np.save(path, np.rec.fromrecords([(*row, "up") for row in ROWS], names=[*NAMES, "label"]))
    assert (read_table(path).columns, read_table(path).classes) == (NAMES, ["up"])


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
def test_an_archive_of_recordings_and_their_labels(tmp_path, axes):
    signals = np.random.default_rng(0).normal(size=(8, 3, 10)).astype(np.float32)
    np.savez(tmp_path / "a.npz", X=signals.transpose(axes), y=np.arange(8) % 2)
    samples = make_samples(read_table(tmp_path / "a.npz"))
    assert (samples.shape, samples.labels) == ((3, 10), list("01010101"))
    assert np.array_equal(samples.values, signals.reshape(8, -1))


class Bomb:
    def __reduce__(self):
        return pytest.fail, ("unpickled",)


@pytest.mark.parametrize(("save", "name"), [(np.save, "a.npy"), (np.savez, "a.npz")])
def test_arrays_are_never_unpickled(tmp_path, save, name):
    save(tmp_path / name, np.array([Bomb()]))
    with pytest.raises(ChipfitError, match="never unpickled"):
        read_table(tmp_path / name)


def test_an_array_that_ends_early_gives_its_whole_rows(tmp_path):
    np.save(path := tmp_path / "a.npy", np.array(ROWS))
    path.write_bytes(path.read_bytes()[: -8 * 7])
    table = read_table(path)
    assert (rows_of(table), table.inspect()["skipped_lines"]) == (ROWS[:17], [18])


def test_a_model_says_which_axis_of_an_array_is_the_channels(tmp_path):
    signals = np.arange(2 * 3 * 5).reshape(2, 3, 5) * 7 % 11
    np.save(path := tmp_path / "a.npy", signals)
    table = read_for_model(path, ModelInputs((5, 3)), labelled=False)
    assert table.values.tolist() == signals.reshape(6, 5).tolist()


LABELLED = [record | {"label": "ab"[at % 2]} for at, record in enumerate(RECORDS)]


@pytest.mark.parametrize(
    ("document", "labels"),
    [
        ({"monday": LABELLED[:18], "tuesday": LABELLED[18:]}, list("ab") * 10),
        ({"log": {"nod": ROWS[:12], "tap": ROWS[12:]}}, ["nod"] * 12 + ["tap"] * 8),
        (
            {"nod": {"take1": ROWS[:5], "take2": ROWS[5:9]}, "tap": {"take1": ROWS[9:]}},
            ["nod"] * 9 + ["tap"] * 11,
        ),
        ({"take1": RECORDS[:5], "take2": RECORDS[5:]}, None),
    ],
)
def test_every_block_of_a_document_is_read(read, document, labels):
    table = read(json.dumps(document))
    assert (rows_of(table), table.labels) == (ROWS, labels)


def test_a_block_called_test_is_held_out(read):
    assert read(json.dumps({"train": LABELLED[:14], "test": LABELLED[14:]})).test_recordings == [1]


@pytest.mark.parametrize("documents", [1, 3])
def test_blocks_of_different_sensors_are_picked_or_joined(read, refusal, documents):
    content = (json.dumps({"acc": ROWS, "gyro": ROWS[::-1]}) + "\n") * documents
    assert "different sensors: acc, gyro" in refusal(content)
    joined = [one + other for one, other in zip(ROWS, ROWS[::-1], strict=True)]
    assert rows_of(read(content, sensors=["acc", "gyro"])) == joined * documents


def test_a_small_block_with_other_columns_is_reported(read):
    table = read(json.dumps({"heater": [{"ms": 5, "c": 300}, {"ms": 9, "c": 200}], "data": RECORDS}))
    assert (rows_of(table), table.labels) == (ROWS, None) and "data.csv[heater]" in table.describe()


@pytest.mark.parametrize("values", [ROWS[:1], ROWS[0]])
def test_a_document_of_one_reading(read, values):
    table = read(json.dumps(IMPULSE | {"payload": IMPULSE["payload"] | {"values": values}}))
    assert (table.columns, rows_of(table)) == (NAMES, ROWS[:1])


def test_a_comment_above_a_document(read):
    assert rows_of(read(f"// export 2\n{json.dumps(RECORDS)}\n")) == ROWS


def with_stray_cell(path, address, text):
    """A workbook whose cells have addresses, as a spreadsheet's do."""
    write_workbook(path, Run=[])
    with zipfile.ZipFile(path) as book:
        entries = {name: book.read(name) for name in book.namelist()}
    cell = '<c r="{}" t="inlineStr"><is><t>{}</t></is></c>'.format
    rows = {
        line: "".join(cell(f"{letter}{line}", value) for letter, value in zip("ABCD", row, strict=True))
        for line, row in enumerate([[*NAMES, "kind"], *(record.values() for record in LABELLED)], 1)
    }
    line = int(address.lstrip(string.ascii_uppercase))
    rows[line] = rows.get(line, "") + cell(address, text)
    body = "".join(f'<row r="{line}">{cells}</row>' for line, cells in rows.items())
    entries["xl/worksheets/Run.xml"] = f"<worksheet><sheetData>{body}</sheetData></worksheet>"
    with zipfile.ZipFile(path, "w") as book:
        for name, content in entries.items():
            book.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("address", "text"), [("XFD1048576", " "), ("XFD1048576", "x"), ("A900000", "checked"), ("XFD7", "42")]
)
def test_a_stray_cell_far_from_the_table(tmp_path, address, text):
    table = read_table(with_stray_cell(tmp_path / "b.xlsx", address, text))
    assert (table.columns, rows_of(table), table.classes) == (NAMES, ROWS, ["a", "b"])
    assert ("Left out" in table.describe()) == (text != " ")


def test_a_stray_cell_in_an_open_document(tmp_path):
    def row(cells):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(map(cell.format, cells))}</table:table-row>"

    gap = '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    sheet = "".join(map(row, [NAMES, *ROWS])) + gap + row([" "] * 2000)
    with zipfile.ZipFile(path := tmp_path / "b.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<a><table:table table:name="Run">{sheet}</table:table></a>')
    assert rows_of(read_table(path)) == ROWS

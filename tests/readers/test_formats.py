"""The same three readings, written in every way that the reader knows."""

import pytest

ROWS = [[1.5, -2.25, 30.0], [0.5, 4.75, -6.5], [7.25, 8.5, 9.125]]
NAMES = ["gx", "gy", "gz"]
LINES = ["1.5,-2.25,30", "0.5,4.75,-6.5", "7.25,8.5,9.125"]
BODY = "".join(line + "\n" for line in LINES)
CLEAN = "gx,gy,gz\n" + BODY


def each(template, text=CLEAN):
    return "".join(template.format(*line.split(","), line=line) + "\n" for line in text.splitlines())


def rows_of(table):
    return [list(row) for row in zip(*table.features, strict=True)]


NAMED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": each("{:>8}{:>8}{:>8}"),
    "comma and space": CLEAN.replace(",", ", "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "markdown": "```\n| gx | gy | gz |\n|---|--:|:-:|\n" + each("| {} | {} | {} |", BODY) + "```\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": each('"{}","{}","{}"').replace(".", ","),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "units in cells": "gx,gy,gz\n" + each("{} g,{}°,{} m/s^2", BODY),
    "byte-order mark": "\ufeff" + CLEAN,
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "double spaced": CLEAN.replace("\n", "\n\n"),
    "no last line end": CLEAN.rstrip(),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Bench run 7,,\n,,\n" + CLEAN,
    "details": "Logger:,L-9\nRate:,100\nRange:,16\nGain:,2\nBits:,12\n\n" + CLEAN,
    "details as pairs": "rate: 100\nrange: 16\n" + CLEAN,
    "groups above names": "Gyroscope,,Other\n" + CLEAN,
    "NumPy's header": "# " + CLEAN.replace(",", " "),
    "header with another separator": "gx, gy, gz\n" + BODY.replace(",", "\t"),
    "rows that end in a semicolon": "gx,gy,gz\n" + each("{line};", BODY),
    "a note on one row": "gx,gy,gz,note\n" + BODY.replace("-6.5", "-6.5,bumped"),
    "uptime prefix": each("1250 ms: {line}"),
    "empty columns": each(",{},,{},{},"),
    "separator after the rows only": "gx,gy,gz\n" + each("{line},", BODY),
    "empty rows at the end": CLEAN + ",,\n,,\n\n",
    "pandas' index": ",gx,gy,gz\n" + "".join(f"{n},{line}\n" for n, line in enumerate(LINES)),
    "Arduino monitor": each("08:01:59.250 -> {line}"),
    "PlatformIO monitor": each("08:01:59.250 > {line}"),
    "bracketed times": each("[2025-06-07 08:01:59.250] {line}"),
    "bare times": each("08:01:59.250 {line}"),
    "ESP-IDF log": each("\x1b[0;32mI (1234) imu: {line}\x1b[0m"),
    "dates": "when,gx,gy,gz\n" + each("7 Jun 2025 08:01,{line}", BODY),
    "a time zone in the header": "time (01:00),gx,gy,gz\n" + each("08:01,{line}", BODY),
    "pairs": each("gx: {}, gy: {}, gz: {}", BODY),
    "plotter pairs": each("gx:{}\tgy:{}\tgz:{}", BODY),
    "pairs with =": each("gx={} gy={} gz={}", BODY),
    "pairs with units": each("gx: {} dps  gy: {} *C  gz: {} dps", BODY),
    "pairs with decimal commas": each("gx: {}; gy: {}; gz: {}", BODY).replace(".", ","),
    "pairs with a time": each("at: 08:01:59, gx: {}, gy: {}, gz: {}", BODY),
    "a pair on each line": each(">gx:{}\n>gy:{}\n>gz:{}", BODY),
    "pairs on two lines": each("gx: {}, gy: {}\ngz: {}\n", BODY),
    "JSON lines": each('{{"gx": {}, "gy": {}, "gz": {}}}', BODY),
}


@pytest.mark.parametrize("content", NAMED.values(), ids=NAMED)
def test_named_columns(read, content):
    table = read(content)
    assert (table.columns, rows_of(table), table.labels) == (NAMES, ROWS, None)
    assert (table.skipped, table.recordings) == ([], [range(3)])


@pytest.mark.parametrize("template", ["{line}", "({}, {}, {})", "[{}, {}, {}]", "{} {} {}", "{};{};{};"])
def test_no_header(read, template):
    table = read(each(template, BODY))
    assert (table.columns, rows_of(table), table.skipped) == (None, ROWS, [])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"Link lost after 12 s", "text"),
        (b"Warning, battery at 12, replace soon", "text"),
        (b"rssi: -71", "text"),
        (b"# moved the sensor", "comment"),
        (b"#3,2,1", "comment"),
        (b"1.\xff\x00,\x9a", "line noise"),
        (b'"\xfe3,2,1', "line noise"),
        (b"gx,gy,gz", "repeated header"),
    ],
)
def test_a_line_between_rows_is_skipped_and_reported(read, line, reason):
    table = read(CLEAN.encode().replace(b"0.5,", line + b"\n0.5,"))
    assert rows_of(table) == ROWS
    assert [(skipped.line, skipped.reason) for skipped in table.skipped] == [(3, reason)]
    assert f"line 3 ({reason})" in table.describe()


@pytest.mark.parametrize(
    ("content", "columns", "skipped"),
    [
        ("--- Miniterm on COM4  115200,8,N,1 ---\n" + BODY, None, [1]),
        ("load:0x3fce3808,len:0x44c,div:1\n" + BODY, None, [1]),
        (BODY.replace("0.5,", "gx,gy,gz\n0.5,"), NAMES, [2]),
        ("Starting, please wait, ok...\n" + BODY, None, [1]),
        ("gx,gy,gz\n(dps),-,dps\n" + BODY, NAMES, [2]),
        ("gx,gy,gz\n25,3\n" + BODY + "4.5,", NAMES, [2, 6]),
        (",1,2\n" + BODY + "1,2,-", None, [1, 5]),
        ("1,2,31,2,3\n" + BODY, None, [1]),
        ("1,2\n" + CLEAN, NAMES, [1]),
        ("gz: 3\n" + each("gx: {}, gy: {}, gz: {}", BODY) + "gx: 1, g", NAMES, [1, 5]),
        ("gz: 3\n\n" + each("gx: {}\ngy: {}\ngz: {}\n", BODY) + "gx: 1\n", NAMES, [1, 15]),
        ("id,gx,gy,gz\n" + each("a,{line}", BODY) + "Total,9.25,11,32.625\n", NAMES, [5]),
    ],
)
def test_banners_units_totals_and_cut_rows(read, content, columns, skipped):
    table = read(content)
    assert (table.columns, rows_of(table), table.inspect()["skipped_lines"]) == (columns, ROWS, skipped)


def test_a_row_cut_inside_a_number_shows_against_a_fixed_format(read):
    rows = "".join(f"{n % 7}.50,{n % 3}.{n % 10}0\n" for n in range(30))
    table = read("25,1.20\n" + rows + "1.50,2.")
    assert (len(table), table.inspect()["skipped_lines"]) == (30, [1, 32])
    assert len(read(rows + "1.50,2.2\n")) == 31


def test_a_label_cut_short_is_no_class(read):
    table = read("1,idle\n5,walking\n2,walking\n4,wal")
    assert (table.classes, table.inspect()["skipped_lines"]) == (["idle", "walking"], [4])


@pytest.mark.parametrize("divider", ["", " ", ",,", "-,-,-", "=====", "--- next ---", "gx,gy,gz"])
def test_dividers_part_recordings(read, divider):
    table = read(f"{CLEAN}{divider}\n{BODY}{divider}\n")
    assert (rows_of(table), table.recordings) == (ROWS * 2, [range(3), range(3, 6)])


def test_wider_gaps_part_a_double_spaced_file(read):
    assert read(f"{BODY}\n{BODY}".replace("\n", "\n\n")).recordings == [range(3), range(3, 6)]


def test_one_name_for_several_values(read):
    table = read(each("gyro: {}, {}, {}", BODY))
    assert (table.columns, rows_of(table)) == (["gyro_1", "gyro_2", "gyro_3"], ROWS)


def test_repeated_and_missing_names(read):
    assert read("v,v,,v_2\n1.5,2.5,3.5,4.5\n").columns == ["v", "v_3", "column_3", "v_2"]


def test_names_that_are_numbers(read):
    table = read("400,410,label\n0.5,0.25,red\n0.75,0.5,blue\n")
    assert (table.columns, table.labels) == (["400", "410"], ["red", "blue"])
    assert read("410,435,460,fruit\n" + each("{line},fig", BODY * 2)).columns == ["410", "435", "460"]
    assert read("410nm,435nm,460nm\n" + BODY).columns == ["410nm", "435nm", "460nm"]
    table = read("0,1,2\n" + BODY)
    assert (table.columns, rows_of(table)) == (["0", "1", "2"], ROWS)


def test_printed_tuples_with_labels(read):
    assert read("(1.5, 2, 'up')\n(0.5, 3, 'down')\n").labels == ["up", "down"]


def test_one_column(read):
    table = read("level\n3.5\nSensor 2 is ready\n-1\n")
    assert (table.columns, rows_of(table)) == (["level"], [[3.5], [-1]])


def test_quoted_labels_keep_their_text_and_later_lines_their_numbers(read):
    table = read('v,label\n1,"up, then\ndown"\n7,"6"" nail"\n2,5" nail\n')
    assert table.labels == ["up, then\ndown", '6" nail', '5" nail']
    assert [place.line for place in table.places] == [2, 4, 5]


@pytest.mark.parametrize(
    ("content", "decimal", "rows"),
    [
        ('p,q\n"101,325",0.5\n', None, [[101325, 0.5]]),
        ("p;q\n101.325;0,5\n", None, [[101325, 0.5]]),
        ("p;q\n1.013,5;1\u00a0200,25\n", None, [[1013.5, 1200.25]]),
        ("p;q\n1.250;0,5\n0.5;1,250\n", None, [[1.25, 0.5], [0.5, 1.25]]),
        ("p;q\n1,5E-02;2\n2,5E-02;3\n", None, [[0.015, 2], [0.025, 3]]),
        ("p;q\n1,250;2\n", "comma", [[1.25, 2]]),
        ("p;q\n1,250;2\n", "point", [[1250, 2]]),
        ("level\n21,5\n22,25\n", "comma", [[21.5], [22.25]]),
        ("level\n21,5\n22,25\n", "point", [[21, 5], [22, 25]]),
    ],
)
def test_decimal_and_thousands_marks(read, content, decimal, rows):
    assert rows_of(read(content, decimal=decimal)) == rows


@pytest.mark.parametrize("gap", [" ", "\u00a0", "\u202f", "'"])
@pytest.mark.parametrize(("mark", "decimal"), [(",", None), (",", "comma"), (".", None), (".", "point")])
def test_a_gap_sets_off_thousands_and_the_other_mark_decimals(read, gap, mark, decimal):
    table = read(f"p;q\n1{gap}012{mark}768;0{mark}5\n995{mark}123;2\n", decimal=decimal)
    assert rows_of(table) == [[1012.768, 0.5], [995.123, 2]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "label"), [("Ofen (°C)", "zu"), ("µT", "geöffnet"), ("v", "cœur d\u2019été"), ("m/s²", "Ã")]
)
def test_encodings(read, encoding, name, label):
    table = read(f"{name};label\r\n1,5;{label}\r\n2;auf\r\n".encode(encoding))
    assert (table.columns, table.labels) == ([name], [label, "auf"])


@pytest.mark.parametrize(
    ("encoding", "label"), [("cp1251", "ходьба"), ("gbk", "走路"), ("shift_jis", "あるく")]
)
def test_another_code_page_is_refused_rather_than_misspelt(refusal, encoding, label):
    assert "UTF-8" in refusal(f"v,label\n1,{label}\n2,up\n".encode(encoding))


def test_line_noise_does_not_change_the_encoding(read):
    assert read(b"\x9a\x00\xe0l\n" + "v,label\n1,geöffnet\n2,zu\n".encode()).labels == ["geöffnet", "zu"]


def test_rows_that_a_spreadsheet_padded_after_the_cut(read):
    table = read("gx,gy,gz\n25,,\n" + BODY + "9,1,\n")
    assert (rows_of(table), table.inspect()["skipped_lines"]) == (ROWS, [2, 6])


def test_mixed_line_ends_keep_the_line_numbers(read):
    assert [place.line for place in read("1,2\r\r\r\n3,4\r5,6\n").places] == [1, 3, 4]


def test_a_last_row_cut_inside_a_whole_number(read):
    rows = "".join(f"{n % 7}.5,{1000 + n * 37 % 101}\n" for n in range(30))
    assert read(rows + "1.5,10").inspect()["skipped_lines"] == [31]
    assert len(read(rows + "1.5,10\n")) == len(read(rows + "1.5,1010")) == 31

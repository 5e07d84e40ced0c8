"""Seeded property tests. CHIPFIT_FUZZ_EXAMPLES=20000 makes a fuzz run of them."""

import csv
import io
import os
import re
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import ModelInputs, ReadOptions, hold_out, make_samples, read_for_model, read_table

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("CHIPFIT_FUZZ_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
NAMES = ["x", "gyro y", "Tür (mm)", "pressure_pa", "z"]
LABELS = ["up", "geöffnet", "left, then right", "a;b", '6" nail', "=1+1", "歩く", "no motion", "#3", "x|y"]
STATUS = [
    "Link lost",
    "Battery at 12 percent.",
    "rst:0x1 (POWERON),boot:0x8 (SPI_FAST_FLASH_BOOT)",
    "\x00\x13~",
]
SEEDS = [
    b"id,x,y,label\n1,0.5,2,up\n2,1.5,3,up\n\n3,2.5,4,down\n4,-1e3,5,down\n",
    b'Title;;\r\n"x";"y";"class"\r\n0,5;1.200,5;a\r\n1,5;2;b\r\n;;\r\n',
    b"10:00:00.100 -> x: 1.5, y: 2\n10:00:00.200 -> x: 2.5, y: 3\nok\n10:00:00.300 -> x: 0, y: 1\n",
    b"x=1\ny=2 g\n\nx=3\ny=4 g\n\nx=5\ny=6 g\n",
    b"1 2 0\n3 4 1\n-,-,-\n5 6 0\n7 8 1",
]
PIECES = [bytes([byte]) for byte in b'\n\r,;\t |":=.-#0159ex\x00\xff()'] + [
    *(b"nan", b"1e39", b"label", b"sep=;\n", b"Total", b"1,234", b"recording", b"\xef\xbb\xbf", b"\xc2\xb2")
]


@st.composite
def damaged_files(draw):
    data = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 8))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(st.sampled_from([b"", *PIECES])) + data[at + draw(st.integers(0, 12)) :]
    return data


@seeded
@given(st.data())
def test_a_table_reads_the_same_however_it_is_saved(write, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    width = data.draw(st.integers(2, 5))
    number = st.integers(-(10**6), 10**6).map(lambda n: n / 100)
    rows = data.draw(st.lists(st.lists(number, min_size=width, max_size=width), min_size=2, max_size=8))
    labels = [pick(*LABELS) for _ in rows]
    separator, mark, form = pick(*",;\t|"), pick(*".,"), pick("{:.2f}", "{:.8E}", "{:+.2f}")
    quoting, padding, label_at = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), pick([], [""]), pick(0, width)

    def line(cells, label):
        text = io.StringIO()
        row = [*cells[:label_at], label, *cells[label_at:], *padding]
        csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="").writerow(row)
        return text.getvalue()

    lines = [*pick([], ["Run 7 of 2025", ""], [f"Rate{separator}100"]), line(NAMES[:width], "Label")]
    skipped = []
    for row, label in zip(rows, labels, strict=True):
        if pick(False, False, False, True):
            lines.append(pick(*STATUS))
            skipped.append(len(lines))
        lines.append(line([form.format(value).replace(".", mark) for value in row], label))
    prefix, end = pick("", "12:00:01.500 -> "), pick("\n", "\r\n", "\r")
    table = read_table(write(pick("", "\ufeff") + end.join(prefix + text for text in lines) + pick("", end)))
    assert (table.columns, table.labels) == (NAMES[:width], labels)
    assert [list(row) for row in zip(*table.features, strict=True)] == rows
    assert table.inspect()["skipped_lines"] == skipped


@seeded
@given(damaged_files() | st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join), st.booleans())
def test_any_file_is_refused_or_accounted_for_line_by_line(write, content, skip_bad_rows):
    path, options = write(content), ReadOptions(skip_bad_rows=skip_bad_rows)
    for model in (ModelInputs((2,), ["x", "y"], ["up", "down"]), ModelInputs((2,), n_targets=1), None):
        try:
            table = read_for_model(path, model, options) if model else read_table(path, options)
        except ChipfitError as error:
            assert str(error).isprintable()
            continue
        assert np.isfinite(table.values).all() and table.values.shape[1] == (
            2 if model else len(table.features)
        )
        assert [row for rows in table.recordings for row in rows] == list(range(len(table)))
        assert "\ufffd" not in "".join(table.labels or ())
        assert len(table.describe().splitlines()) <= 2
        told = [place.line for place in table.places] + [skipped.line for skipped in table.skipped]
        assert len(told) == len(set(told))
        if not re.search(rb'["=:]', content):  # with these, a row can take several lines
            lines = re.split(rb"\r\r\n|\r\n|\r|\n", content)
            with_digits = {number for number, line in enumerate(lines, 1) if re.search(rb"\d", line)}
            assert {number for number in with_digits if number > (table.header_line or 0)} <= set(told)


@seeded
@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("abc"), st.integers(6, 30)), min_size=1, max_size=3), min_size=1
    ),
    st.integers(2, 6),
    st.integers(1, 8),
    st.integers(0, 99),
)
def test_no_reading_is_on_both_sides_of_a_hold_out(read, recordings, window, hop, seed):
    rows = [(at, label) for at, parts in enumerate(recordings) for label, size in parts for _ in range(size)]
    content = "recording,x,label\n" + "".join(f"{at},{x},{label}\n" for x, (at, label) in enumerate(rows))
    training, test = hold_out(make_samples(read(content), window=window, hop=hop), seed)
    for side in (training, test):
        for values, label in zip(side.values.astype(int), side.labels, strict=True):
            assert {rows[x] for x in values} == {(rows[values[0]][0], label)}
    trained, tested = (set(side.values.astype(int).ravel()) for side in (training, test))
    assert not trained & tested
    assert set(training.labels) == {label for _, label in rows}
    homes = [{at for at, label in rows if label == name} for name in "abc"]
    only_homes = {at for home in homes if len(home) == 1 for at in home}
    assert {rows[x][0] for x in trained} & {rows[x][0] for x in tested} <= only_homes


@pytest.mark.parametrize("row", ["{0},{1}.5,{2}\n", "{0};{1},5;{2}\nok\n", "t: {0}, v: {1}.5, label: {2}\n"])
def test_work_and_memory_grow_linearly(write, row):
    def cost(size):
        path = write("".join(row.format(n, n * 7 % 11, "ab"[2 * n // size]) for n in range(size)))
        calls = 0

        def count(*_):
            nonlocal calls
            calls += 1

        tracemalloc.start()
        sys.setprofile(count)
        try:
            hold_out(make_samples(read_table(path), window=8))
            return calls, tracemalloc.get_traced_memory()[1]
        finally:
            sys.setprofile(None)
            tracemalloc.stop()

    cost(100)  # imports
    (calls, memory), (more_calls, more_memory) = cost(100), cost(1000)
    assert more_calls < 11 * calls and more_memory < 15 * memory

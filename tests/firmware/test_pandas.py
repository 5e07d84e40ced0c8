"""pandas tables give what the same rows give as lists, whatever their index."""

import pytest

import chipfit as cf
from board_kit import blobs, lists

pd = pytest.importorskip("pandas")

ROWS, LABELS = blobs()
AMOUNTS = [[row[0] + 1, row[1] * 2] for row in ROWS]
GROUPS = [7, 3, 9, 7] * 3
COLUMNS = ["x", "y", "z"]
INDEXES = {
    "plain": range(12),
    "shuffled": [5, 0, 11, 3, 8, 1, 10, 2, 7, 4, 9, 6],
    "filtered": range(100, 124, 2),
    "repeated": [0, 1, 2] * 4,
    "named": list("abcdefghijkl"),
    "dated": pd.date_range("2024-01-01", periods=12),
}


@pytest.fixture(params=INDEXES)
def frame(request):
    table = pd.DataFrame(ROWS, INDEXES[request.param], COLUMNS)
    return table.assign(label=LABELS, group=GROUPS, u=[y[0] for y in AMOUNTS], v=[y[1] for y in AMOUNTS])


def contents(data):
    x, y = data.next_batch(len(data))
    return lists(x), lists(y) if data.n_targets else [data.classes[label] for label in y]


def test_rows_keep_their_labels_and_groups(frame):
    for labels in (frame["label"], frame["label"].astype("category"), frame[["label"]]):
        data = cf.Dataset(frame[COLUMNS], labels, groups=frame["group"])
        assert (contents(data), list(data.groups), data.columns) == ((ROWS, LABELS), GROUPS, COLUMNS)
    assert contents(cf.Dataset(ROWS, frame["group"])) == (ROWS, [str(group) for group in GROUPS])


def test_rows_keep_their_targets(frame):
    data = cf.Dataset(frame[COLUMNS], targets=frame[["u", "v"]])
    assert (contents(data), data.target_columns) == ((ROWS, AMOUNTS), ["u", "v"])
    one_of_each = [row[:1] for row in ROWS], [y[:1] for y in AMOUNTS]
    assert contents(cf.Dataset(frame["x"], targets=frame["u"])) == one_of_each


def test_a_row_or_a_table_of_readings_is_a_sample(frame):
    readings = frame[COLUMNS]
    assert contents(cf.Dataset([readings], ["a"])) == contents(cf.Dataset([ROWS], ["a"]))
    assert cf.Features(3, 12)(readings) == cf.Features(3, 12)(ROWS)
    data = cf.Dataset([], [])
    data.append(readings.iloc[1], "b")
    assert contents(data) == (ROWS[1:2], ["b"])


def test_a_model_answers_each_row_in_turn(frame):
    model, table = cf.LDA(3, 3), frame[COLUMNS]
    model.fit(cf.Dataset(table, frame["label"]))
    assert [model.classes[index] for index in model.predict_batch(table)] == LABELS
    assert model.classes[model.predict(table.iloc[4])] == LABELS[4]
    assert model.predict_batch(table.iloc[:0]) == []
    with pytest.raises(ValueError, match="columns"):
        model.predict_batch(table[["y", "x", "z"]])


def test_a_network_steps_on_a_table_as_on_lists(frame):
    def stepped(x, y, outputs):
        model = cf.MLP([3, outputs], standardize=False)
        cf.Trainer(model, cf.SGD(0.1), loss="mse" if outputs < 3 else None).step(x, y)
        return model.get_weights(), lists(model.forward(x))

    assert stepped(frame[COLUMNS], frame["label"], 3) == stepped(ROWS, LABELS, 3)
    assert stepped(frame[COLUMNS], frame[["u", "v"]], 2) == stepped(ROWS, AMOUNTS, 2)
    assert stepped(frame[COLUMNS], frame["u"], 1) == stepped(ROWS, [y[0] for y in AMOUNTS], 1)


def test_a_loop_of_ones_own_takes_tables_as_lists(frame):
    def gradients(x, y, change):
        model = cf.MLP([3, 2], standardize=False)
        loss = cf.mse(model.forward(x), y)
        model.backward(change)
        return loss, [list(parameter.grad) for parameter in model.collect_params()]

    amounts = frame[["u", "v"]]
    assert gradients(frame[COLUMNS], amounts, amounts) == gradients(ROWS, AMOUNTS, AMOUNTS)
    assert cf.cross_entropy(frame[COLUMNS], frame["label"]) == cf.cross_entropy(ROWS, LABELS)


def test_text_and_gaps_are_refused(frame):
    with pytest.raises(TypeError, match="row 0"):
        cf.Dataset(frame, frame["label"])
    with pytest.raises(ValueError, match="NaN"):
        cf.Dataset(frame[COLUMNS].shift(1), frame["label"])
    with pytest.raises(TypeError, match="labels"):
        cf.Dataset(frame[COLUMNS], frame["label"].shift(-1))

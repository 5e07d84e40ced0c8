"""A dataset that is too large for RAM is read from its file, and behaves as one in RAM does."""

import numpy as np
import pytest

import cfit_reference
from board_kit import cf, in_use
from cfit_reference import Array
from onboard_tools import (
    dataset,
    equipped,
    fit,
    numbered,
    outcome,
    snapshot,
    with_heap_left,
)

ROWS, WIDTH = 1500, 48


def sorted_by_class(tag="f"):
    """Overlapping classes, one after another. A row's first value is its number."""
    generator, labels = np.random.default_rng(0), np.arange(ROWS) * 3 // ROWS
    rows = generator.normal(size=(ROWS, WIDTH)) + 0.4 * generator.normal(size=(3, WIDTH))[labels]
    rows = np.round(rows * 16) if tag == "H" else rows.astype("f")
    numbers = generator.permutation(ROWS)
    rows[:, 0] = numbers
    offset = int(rows.min()) if tag == "H" else 0
    values = (rows - offset).astype(int if tag == "H" else float).ravel().tolist()
    fields = {"kind": "dataset", "shape": [WIDTH], "rows": ROWS, "offset": offset, "n_targets": 0}
    fields |= {"values": Array.of(tag, values), "answers": Array.of("H", labels), "classes": ["a", "b", "c"]}
    fields |= dict.fromkeys(("columns", "target_columns", "hop", "trigger", "rate_hz"))
    return cfit_reference.write(fields), rows, labels


FILE, VALUES, LABELS = sorted_by_class()
PAIRS = list(zip(VALUES[:, 0].astype(int).tolist(), LABELS.tolist()))


def pairs_in(codes):
    return [divmod(code, 4) for code in np.frombuffer(codes, "<H").tolist()]


@pytest.fixture
def small(board_named):
    """A board with less heap than the file has bytes."""
    board = equipped(board_named("small"))
    board.put("large.cfit", FILE)
    return board


@pytest.mark.parametrize("tag", ["f", "H"])
def test_a_sorted_file_trains_as_well_as_in_ram(board_named, tag):
    def scenario():
        before = in_use()
        train, test = cf.load("large.cfit").split(0.2)
        held = in_use() - before
        trainer = cf.Trainer(cf.MLP([48, 16, 3]), cf.Adam(3e-3))
        history = trainer.fit(train, val=test, epochs=4, verbose=False)
        return held, history.val_accuracy[-1], history.val_loss[-1]

    results, file = [], sorted_by_class(tag)[0]
    for name in ("small", "compiled"):
        board = equipped(board_named(name))
        board.put("large.cfit", file)
        results.append(board(scenario))
    (streamed_bytes, accuracy, loss), (held_bytes, ram_accuracy, ram_loss) = results
    assert streamed_bytes < len(file) / 2 and held_bytes > len(file)
    assert ram_accuracy > 0.9
    assert accuracy > ram_accuracy - 0.02 and loss < ram_loss + 0.04


def test_batches_hold_every_row_once_with_its_label_and_mix_the_classes(small, board_named):
    def scenario(seed, size):
        data = cf.load("large.cfit")
        if seed is not None:
            data.shuffle(seed)
        return numbered(data, size)

    def pairs(*arguments):
        # From a reset, since batches of 100 need three blocks of 19 kB.
        return pairs_in(equipped(board_named("small"))(scenario, *arguments))

    assert pairs(None, 7) == PAIRS
    orders = [pairs(seed, size) for seed, size in [(0, 16), (1, 16), (1, 100)]]
    assert orders[0] != orders[1] == pairs(1, 16)
    for order in orders:
        assert sorted(order) == sorted(PAIRS)
        batches = np.array(order)[: ROWS // 16 * 16, 1].reshape(-1, 16)
        assert np.mean([len(set(batch)) == 3 for batch in batches]) > 0.9


def test_splits_are_those_made_in_ram_and_can_be_saved(small, compiled):
    def scenario():
        train, test = cf.load("large.cfit").split(0.2, seed=3)
        test.save("test.cfit")
        train.split(0.1)[1].save("val.cfit")

    equipped(compiled).put("large.cfit", FILE)
    for board in (small, compiled):
        board(scenario)
    assert small.get("val.cfit") == compiled.get("val.cfit")
    fields = cfit_reference.parse(small.get("test.cfit"))
    rows, labels = np.reshape(fields["values"].values(), (-1, WIDTH)), fields["answers"].values()
    places = np.argsort(VALUES[:, 0])[rows[:, 0].astype(int)]
    assert np.array_equal(rows, VALUES[places]) and labels == list(LABELS[places])
    assert list(np.bincount(labels)) == [100, 100, 100]


def test_one_pass_models_learn_the_same_from_a_stream(small, board_named):
    def scenario():
        return snapshot(fit(cf.SEFR(48, 3), cf.load("large.cfit")))

    ample = equipped(board_named("ample"))
    ample.put("large.cfit", FILE)
    assert small(scenario) == ample(scenario)


def test_a_split_survives_being_saved_over_its_own_file(small):
    def scenario():
        train, test = cf.load("large.cfit").split(0.2)
        before = numbered(train)
        train.save("large.cfit")
        return before == numbered(train) == numbered(cf.load("large.cfit")), outcome(numbered, test)

    is_same, error = small(scenario)
    assert is_same
    assert "large.cfit has changed" in error


def test_append_works_where_the_rows_fit_and_else_loses_nothing(small):
    def scenario():
        data = cf.load("large.cfit")
        few = data.split(0.02)[1]
        before = numbered(few)
        few.append([7] * 48, "new")
        added = numbered(few)[len(before) :]
        return added, few.classes, outcome(data.append, [7] * 48, "new"), data.classes, numbered(data)

    added, classes, error, old_classes, rows = small(scenario)
    assert (pairs_in(added), classes) == ([(7, 3)], ["a", "b", "c", "new"])
    assert error.startswith("MemoryError")
    assert (old_classes, pairs_in(rows)) == (["a", "b", "c"], PAIRS)


@pytest.mark.parametrize("is_mid_pass", [False, True])
@pytest.mark.parametrize("change", ["replaced", "deleted", "emptied"])
def test_a_file_that_changes_gives_an_error_and_never_other_rows(small, change, is_mid_pass):
    def scenario(change, is_mid_pass):
        import os

        data = cf.load("large.cfit")
        if is_mid_pass:
            data.next_batch(16)
        if change == "deleted":
            os.remove("large.cfit")
        elif change == "emptied":
            open("large.cfit", "wb").close()
        else:
            dataset("floats").save("large.cfit")
        return outcome(lambda: [data.next_batch(16) and None for _ in range(90)])

    error = small(scenario, change, is_mid_pass)
    assert error.startswith("OSError") and "large.cfit has changed or been removed" in error


@pytest.mark.parametrize("path", ["large.cfit", "./large.cfit", "models/../large.cfit"])
def test_a_stream_keeps_to_its_file_when_the_folder_changes(small, path):
    def scenario(path):
        import os

        outcome(os.mkdir, "models")
        data = cf.load(path)
        os.chdir("models")
        dataset("floats").save("large.cfit")
        rows = numbered(data)
        os.chdir("..")
        return rows

    assert pairs_in(small(scenario, path)) == PAIRS


def test_the_order_of_batches_does_not_depend_on_what_is_free(small):
    def scenario():
        cf.load("large.cfit").subset(range(0, 1500, 10)).save("medium.cfit")

        def order():
            data = cf.load("medium.cfit")
            data.shuffle(1)
            return numbered(data)

        return order(), with_heap_left(70_000, order)

    with_all, with_little = small(scenario)
    assert sorted(pairs_in(with_all)) == sorted(PAIRS[::10]) and with_all == with_little


def test_nan_in_a_streamed_file_never_reaches_a_model(small):
    def scenario():
        results = []
        for model in (cf.SEFR(48, 3), cf.MLP([48, 3])):
            before = snapshot(model)
            error = outcome(lambda model=model: fit(model, cf.load("large.cfit")))
            results.append((error.split(":")[0], snapshot(model) == before))
        return results

    fields = cfit_reference.parse(FILE)
    fields["values"] = Array.of("f", fields["values"].values()[:-1] + [float("nan")])
    small.put("large.cfit", cfit_reference.write(fields))
    assert small(scenario) == [("ValueError", True)] * 2

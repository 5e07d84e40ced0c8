"""Building, splitting, shuffling and batching datasets."""

from collections import Counter

import numpy as np
import pytest

from board_kit import allocated, array, batches, blobs, cf, lists, orders, refuses
from scenarios import run


def test_takes_every_form_of_samples_and_labels(board):
    def scenario(x):
        flat = [value for row in x for value in row]
        built = [cf.Dataset(rows, [1, 0, 1]) for rows in (tuple(map(tuple, x)), [bytes(row) for row in x])]
        built += [
            cf.Dataset([array(code, row) for row in x], array(code, [1, 0, 1])) for code in "bBhHiIlLfd"
        ]
        for values in (flat, bytes(flat), array("f", flat), array("h", flat), memoryview(array("f", flat))):
            built += [cf.Dataset(values, b"\1\0\1", shape=shape) for shape in (2, (2,), [2])]
        built += [cf.Dataset(x, [True, False, True]), cf.Dataset(x, ["1", "0", "1"], classes=["0", "1"])]
        for data in built:
            rows, labels = data.next_batch(9)
            assert (len(data), data.n_features, data.n_classes, data.classes) == (3, 2, 2, ["0", "1"])
            assert (lists(rows), list(labels)) == (x, [1, 0, 1])

    run(board, scenario, [[1, 2], [3, 4], [5, 6]])


def test_rows_of_mixed_forms_keep_their_places(board):
    def scenario():
        plain = [[1.5, 2], (3, 4), array("f", (5, 6))]
        odd = [array("h", (7, 8)), range(9, 11), [True, 1 << 40]]
        for bad in ([1], [1, 2, 3], [1, float("nan")], [1, "2"]):
            refuses(cf.Dataset, plain + [bad] + plain)
        return [[list(x) for x, _ in cf.Dataset(rows).samples()] for rows in (plain, plain + odd + plain)]

    plain = [[1.5, 2], [3, 4], [5, 6]]
    assert run(board, scenario) == [plain, plain + [[7, 8], [9, 10], [1, 2**40]] + plain]


def test_classes_are_numbered_as_first_seen(board):
    def scenario():
        x = [[0], [1], [2]]
        built = [
            cf.Dataset(x, ["wave", "tap", "wave"]),
            cf.Dataset(x, ["wave", "tap", "wave"], classes=("idle", "tap", "wave")),
            cf.Dataset(x, [1, 0, 1], classes=["no", "yes"]),
            cf.Dataset(x, [3, 1, 3]),
        ]
        return [(data.classes, list(data.next_batch(3)[1])) for data in built]

    assert run(board, scenario) == [
        (["wave", "tap"], [0, 1, 0]),
        (["idle", "tap", "wave"], [2, 1, 2]),
        (["no", "yes"], [1, 0, 1]),
        (["0", "1", "2", "3"], [3, 1, 3]),
    ]


@pytest.mark.parametrize(
    "values",
    [
        [0, 255],
        [-128, 127],
        [0, 256],
        [-32768, 32767],
        [0, 65536],
        [0.5, 1],
        [1e5, 1e5 + 9],
        [-(2.0**40), 2.0**40],
    ],
)
def test_values_come_back_exactly_and_after_an_append(compiled, values):
    def scenario(values):
        data = cf.Dataset([values], targets=[values])
        data.append([0.25, -7e4], [1, 2])
        return [
            lists(part) for part in cf.Dataset([values], targets=[values]).next_batch(1) + data.next_batch(2)
        ]

    # A board prints only the digits that a float32 needs.
    found = [np.float32(part).tolist() for part in run(compiled, scenario, values)]
    assert found == [[values], [values], [values, [0.25, -7e4]], [values, [1, 2]]]


def test_signals_are_held_channel_major(board):
    def scenario():
        readings, window = [[1, 10], [2, 20], [3, 30]], cf.Window(2, 3)
        for reading in readings:
            window.push(reading)
        data = cf.Dataset([readings, window], [0, 1])
        data.append(window, 0)
        window.push([4, 40])
        flat = cf.Dataset([[1, 2, 3, 10, 20, 30]], [0], shape=(2, 3))
        return data.shape, data.n_features, lists(data.next_batch(3)[0]) + lists(flat.next_batch(1)[0])

    assert run(board, scenario) == ((2, 3), 6, [[1, 2, 3, 10, 20, 30]] * 4)


def test_a_flat_array_is_shared_and_safe_to_resize(board):
    def scenario():
        values = array("f", [1, 2, 3, 4])
        data = cf.Dataset(values, [0, 1], shape=2)
        assert lists(data.next_batch(2)[0]) == [[1, 2], [3, 4]]
        values.extend(array("f", [0] * 5000))
        values[0] = 9
        data.reset()
        assert lists(data.next_batch(2)[0]) == [[9, 2], [3, 4]]
        values[2:] = array("f")
        data.reset()
        refuses(data.next_batch, 2)

    run(board, scenario)


def test_append_builds_a_dataset_from_nothing(board):
    def scenario():
        found = []
        for data, answers in (
            (cf.Dataset([], []), ["x", "y", "x"]), (cf.Dataset([]), [1, 0, 1]), (cf.Dataset([]), [None] * 3),
            (cf.Dataset([], targets=[]), [0.5, 2, 3]), (cf.Dataset([], targets=[]), [[1, 2]] * 3),
        ):  # fmt: skip
            assert data.next_batch(1) is None
            for place, answer in enumerate(answers):
                data.append([place, 1], answer)
            x, y = data.next_batch(5)
            assert lists(x) == [[0, 1], [1, 1], [2, 1]]
            found.append((data.classes, y and [a if isinstance(a, int) else list(a) for a in y]))
        return found

    assert run(board, scenario) == [
        (["x", "y"], [0, 1, 0]), (["0", "1"], [1, 0, 1]), ([], None),
        ([], [[0.5], [2], [3]]), ([], [[1, 2]] * 3),
    ]  # fmt: skip


def test_append_leaves_the_other_parts_and_the_users_array_alone(board):
    def scenario():
        values = array("f", range(8))
        data = cf.Dataset(values, list("abababab"), shape=1)
        train, test = data.split(0.25)
        before = [lists(part.next_batch(9)[0]) for part in (data, train, test)]
        train.append([50], "c")
        data.append([60], "d")
        test.reset()
        after = [lists(part.next_batch(9)[0]) for part in (data, train, test)]
        assert after == [before[0] + [[60]], before[1] + [[50]], before[2]]
        assert ["".join(part.classes) for part in (data, train, test)] == ["abd", "abc", "ab"]
        assert list(values) == list(range(8))

    run(board, scenario)


def test_split_is_stratified_and_follows_its_seed(board):
    def scenario(labels):
        data = cf.Dataset([[row] for row in range(len(labels))], labels)
        unlabelled = cf.Dataset([[row] for row in range(10)], targets=list(range(10)))
        splits = [
            data.split(0.2),
            data.split(0.2, seed=42),
            data.split(0.2, 1),
            data.split(0.2)[0].split(0.5),
        ]
        splits += [unlabelled.split(0.3), data.split(0)]
        return [
            [[int(row[0]) for x, _ in batches(part, 7) for row in x] for part in split] for split in splits
        ]

    labels = ["a"] * 50 + ["b"] * 20 + ["c"] * 5 + ["d"]
    usual, same, other, nested, unlabelled, nothing = run(board, scenario, labels)
    assert usual == same != other
    for train, test in (usual, other):
        assert sorted(train + test) == list(range(76))
        assert Counter(labels[row] for row in test) == {"a": 10, "b": 4, "c": 1}
    assert sorted(nested[0] + nested[1]) == usual[0]
    assert [len(part) for part in nested + unlabelled + nothing] == [31, 30, 7, 3, 76, 0]


def test_split_shares_the_samples(compiled):
    def scenario(width):
        data = cf.Dataset(array("f", range(100 * width)), [0, 1] * 50, shape=width)
        return allocated(lambda: data.split(0.2))

    assert run(compiled, scenario, 100) == run(compiled, scenario, 1)


def test_batches_cover_each_row_once_with_its_label(board):
    def scenario():
        data = cf.Dataset([[row, -row] for row in range(11)], [row % 3 for row in range(11)])
        passes = []
        for start in (data.reset, lambda: data.shuffle(1), data.reset, lambda: data.shuffle(2)):
            start()
            passes.append([[(int(row[0]), y[at]) for at, row in enumerate(x)] for x, y in batches(data, 4)])
            assert data.next_batch(4) is None
        data.reset()
        assert [len(data.next_batch(size)[0]) for size in (1, 7, 2, 5)] == [1, 7, 2, 1]
        return passes

    plain, shuffled, again, other = passes = run(board, scenario)
    rows = [(row, row % 3) for row in range(11)]
    assert plain == [rows[:4], rows[4:8], rows[8:]]
    assert plain != shuffled == again != other
    assert all(sorted(pair for batch in one for pair in batch) == rows for one in passes)


def test_shuffling_favours_no_order(compiled):
    def scenario():
        return orders(4, 1200)

    counts = np.array(list(Counter(map(tuple, run(compiled, scenario))).values()))
    assert len(counts) == 24
    # The chi-squared value that 23 degrees of freedom exceed once in a thousand.
    assert np.sum((counts - 50) ** 2 / 50) < 49.7


def test_bad_arguments_are_refused_and_change_nothing(board):
    def scenario():
        x, nan = [[1, 2], [3, 4]], float("nan")
        assert "row 1" in refuses(cf.Dataset, [[1, 2], [3]], [0, 1])
        for rows in (
            [[1, 2], [3, nan]],
            [[1, 2], [3, 1e39]],
            [[1, 2], [3, "4"]],
            [[], []],
            [1, 2],
            "ab",
            None,
        ):
            refuses(cf.Dataset, rows, [0, 1])
        for labels in ([0], [0, -1], [0, 0.5], [0, "a"], [0, None], [0, nan], [0, 1 << 20], [[0], [1]], 2):
            refuses(cf.Dataset, x, labels)
        for targets in ([1], [1, nan], [[1], [2, 3]], [1, "2"], [[], []]):
            refuses(cf.Dataset, x, targets=targets)
        for classes in (["a"], ["a", "a"], "ab"):
            refuses(cf.Dataset, x, [0, 1], classes=classes)
        refuses(cf.Dataset, x, [0, 1], targets=[0, 1])
        refuses(cf.Dataset, x, shape=(3,))
        refuses(cf.Dataset, array("f", range(5)), shape=2)

        data = cf.Dataset(*blobs(3))
        for sample in (([1, 2], "d"), ([1, 2, nan], "d"), ([1, 2, 3], 7), ([1, 2, 3], None)):
            refuses(data.append, *sample)
        for call, value in ((data.split, 1), (data.split, 20), (data.next_batch, 0), (data.shuffle, -1)):
            refuses(call, value)
        assert (len(data), data.classes) == (3, ["a", "b", "c"])

    run(board, scenario)


def test_no_other_pass_moves_next_batch_or_another_pass(board):
    def scenario():
        data = cf.Dataset([[place, place % 2] for place in range(10)], [place % 2 for place in range(10)])
        data.shuffle(3)
        expected = [lists(x) for x, _ in batches(data, 4)]
        data.reset()
        found, pairs = [], 0
        for x, _ in batches(data, 4):
            found.append(lists(x))
            assert len(found) <= 3
            pairs += sum(1 for _ in data.samples() for _ in data.samples())
            data.split(0.5, by="distinct")
            data.save("data.cfit")
        assert (found, pairs) == (expected, 300)

    run(board, scenario)

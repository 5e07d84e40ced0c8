"""A lack of memory shows early and clearly, nothing leaks, and costs grow in step with the data."""

import inspect
import re

import pytest

from board_kit import allocated, blobs, cf, in_use
from onboard_tools import (
    MODELS,
    at_every_jump,
    contents,
    data_for,
    equipped,
    fit,
    outcome,
    sample_for,
    trained,
    untrained,
    with_heap_left,
)

SHORTAGE = re.compile(r"MemoryError: .*needs (\d+) more bytes.* and (\d+) are free\. (.*PSRAM.*)")


@pytest.fixture
def tight(board_named):
    """Always virtual: a chip's heap is in several parts, and cannot be filled to an exact remainder."""
    return equipped(board_named("small"))


@pytest.mark.parametrize("has_batch_norm", [False, True])
def test_with_any_amount_of_heap_fit_trains_or_says_at_once_what_it_needs(board_named, has_batch_norm):
    def scenario(has_batch_norm, size):
        data = cf.Dataset(*blobs(32, width=24))

        def new_trainer():
            middle = [cf.BatchNorm1D(48)] if has_batch_norm else []
            layers = [cf.Standardize(), cf.Dense(24, 48)] + middle + [cf.ReLU(), cf.Dense(48, 3)]
            return cf.Trainer(cf.Sequential(layers), cf.Adam())

        def train():
            trainer.fit(data, epochs=2, batch_size=8 if has_batch_norm else 32, verbose=False)

        # This round has all the heap, and loads the code.
        trainer = new_trainer()
        train()
        plain_loss, trainer = trainer.evaluate_loss(data), None
        trainer = new_trainer()
        before = sum(trainer.model.parameters()[0].data)
        error = with_heap_left(size, outcome, train)
        is_untouched = sum(trainer.model.parameters()[0].data) == before
        if error != "ok":
            train()
        return error, is_untouched, trainer.evaluate_loss(data), plain_loss

    sizes = [6000, 12_000, 20_000, 36_000, 120_000]
    results = [equipped(board_named("ample"))(scenario, has_batch_norm, size) for size in sizes]
    assert results[0][0] != "ok" and results[-1][0] == "ok"
    for size, (error, is_untouched, loss, plain_loss) in zip(sizes, results):
        assert loss == pytest.approx(plain_loss, rel=1e-3)
        if error != "ok":
            assert is_untouched and SHORTAGE.fullmatch(error), (size, error)
            needed, free, advice = SHORTAGE.fullmatch(error).groups()
            # A gradient and Adam's two moments for each weight.
            assert 12 * 25 * 48 < int(needed) < 80_000, error
            assert 0 < int(free) < int(needed), error
            assert "smaller" in advice


@pytest.mark.parametrize("call", ["cf.MLP([60, 100, 3])", "cf.load('large.cfit')", "cf.Window(12, 1000)"])
def test_a_model_that_does_not_fit_says_what_it_needs(tight, call):
    def scenario(call):
        cf.Sequential([cf.Dense(600, 10)]).save("large.cfit")
        # Loads the code. It is kept, or its memory might come free after the rest has been taken.
        first = eval(call)
        return first and with_heap_left(16_000, outcome, eval, call)

    error = tight(scenario, call)
    assert SHORTAGE.fullmatch(error), error
    assert int(SHORTAGE.fullmatch(error)[1]) >= 24_000


def test_saving_and_loading_need_no_second_copy_of_the_weights(compiled):
    def scenario():
        # As on a small heap.
        cf._garbage_of_loading = 5000
        # Loads the code.
        trained("mlp").save("large.cfit")
        cf.load("large.cfit")
        model = cf.Sequential([cf.Dense(1024, 16)])
        with_heap_left(16_000, model.save, "large.cfit")
        scores = list(model.scores([1] * 1024))
        model = None
        return scores, list(with_heap_left(4 * 1024 * 16 * 5 // 3, cf.load, "large.cfit").scores([1] * 1024))

    saved, loaded = equipped(compiled)(scenario)
    assert saved == loaded


def test_200_models_leak_nothing(compiled):
    def scenario(kinds):
        def build_and_drop(rounds):
            for kind in kinds * rounds:
                model = fit(untrained(kind), data_for(kind))
                model.predict(sample_for(kind))
                model.save("model.cfit")
                cf.load("model.cfit").predict(sample_for(kind))

        build_and_drop(2)
        before = in_use()
        build_and_drop(200 // len(kinds))
        return in_use() - before

    # A leak of one heap block, 16 bytes at least, by each model would be more.
    assert equipped(compiled)(scenario, MODELS) < 200 * 16


def whole_job(rows, labels):
    data = cf.Dataset([], [])
    for row, label in zip(rows, labels):
        data.append(row, label)
    data.save("rows.cfit")
    train, test = cf.load("rows.cfit").split(0.2)
    contents(cf.Dataset(rows, labels))
    for model in (cf.MLP([3, 3]), cf.SEFR(3, 3), cf.LDA(3, 3)):
        fit(model, train).predict_batch(test)


@pytest.mark.parametrize(("name", "measure"), [("compiled", "bytes"), ("python", "jumps")])
def test_ten_times_the_rows_cost_ten_times_as_much_at_most(board_named, name, measure):
    def scenario(measure, counts):
        def cost(rows, labels):
            if measure == "bytes":
                return allocated(lambda: whole_job(rows, labels), 1)
            # On Python kernels, every turn of every loop is a jump.
            jumps = [0]
            at_every_jump(lambda: jumps.append(jumps.pop() + 1), whole_job, rows, labels)
            return jumps[0]

        whole_job(*blobs(20))
        return [cost(*blobs(count)) for count in counts]

    board = equipped(board_named(name))
    board.link.exec(inspect.getsource(whole_job))
    few, more, many = board(scenario, measure, [10, 20, 110])
    # Differences, so that fixed costs cannot hide a steeper growth.
    assert 0 < many - few <= 1.15 * 10 * (more - few)

"""`fit_steps` is `fit` with pauses, in which the user's program runs."""

import os

import pytest

from board_kit import blobs, cf
from onboard_tools import data_for, equipped, outcome, sample_for, snapshot, untrained


@pytest.mark.parametrize("kind", ["mlp", "regression", "image", "features"])
def test_run_to_its_end_it_gives_the_model_and_history_of_fit(board, kind):
    def scenario(kind):
        data, first, second = data_for(kind), untrained(kind), untrained(kind)
        options = {"epochs": 3, "batch_size": 4, "val": data, "verbose": False, "patience": 2}
        whole = cf.Trainer(first, cf.Adam(0.01)).fit(data, **options)
        history = list(cf.Trainer(second, cf.Adam(0.01)).fit_steps(data, **options))[-1]
        return snapshot(first) == snapshot(second), whole.val_loss, history.val_loss

    is_same, losses, stepped_losses = equipped(board)(scenario, kind)
    assert is_same
    assert stepped_losses == losses != []


@pytest.mark.parametrize("kind", ["mlp", "features"])
def test_dropped_half_way_it_leaves_a_model_that_answers_saves_and_trains_on(board, kind):
    def scenario(kind):
        model, data, x = untrained(kind), data_for(kind), sample_for(kind)
        trainer = cf.Trainer(model, cf.Adam(0.01))
        next(trainer.fit_steps(data, batch_size=2, epochs=1_000_000))
        model.save("half.cfit")
        scores = list(model.scores(x)), list(cf.load("half.cfit").scores(x))
        before = trainer.evaluate_loss(data)
        trainer.fit(data, epochs=10, verbose=False)
        return scores, before, trainer.evaluate_loss(data)

    scores, before, after = equipped(board)(scenario, kind)
    assert scores[0] == scores[1]
    assert after < before


def test_the_model_declines_from_the_first_pause_on(board):
    def scenario():
        model = cf.MLP([3, 4, 3])
        next(cf.Trainer(model, cf.Adam()).fit_steps(cf.Dataset(*blobs(60))))
        return model.classify([1e4, -1e4, 1e4])

    assert equipped(board)(scenario) is None


def test_another_task_runs_within_one_epoch(board_named):
    def scenario():
        import asyncio

        trainer, turns = cf.Trainer(cf.MLP([3, 128, 128, 3]), cf.Adam()), []
        data = cf.Dataset(*blobs(3000))

        async def count():
            while True:
                turns.append(1)
                await asyncio.sleep_ms(0)

        async def train():
            counter = asyncio.create_task(count())
            for _ in trainer.fit_steps(data, epochs=1, batch_size=2, verbose=False):
                await asyncio.sleep_ms(0)
            counter.cancel()

        asyncio.run(train())
        return len(turns), trainer.epochs_done

    turns, epochs = equipped(board_named("ample"))(scenario)
    assert (turns > 2, epochs) == (True, 1)


def test_a_wrong_setting_is_refused_by_the_call_itself(board):
    def scenario():
        trainer = cf.Trainer(untrained("mlp"), cf.Adam())
        return outcome(lambda: trainer.fit_steps(data_for("mlp"), epochs=-1))

    assert "epochs" in str(equipped(board)(scenario))


def test_dropped_fits_do_not_fill_the_flash_with_features(board_named):
    def scenario():
        from array import array

        features = cf.Features(1, 8)
        model, rows = cf.MLP([features.n_features, 2], features=features), 8400 // features.n_features
        values = array("f", range(8 * rows))
        data = cf.Dataset(values, [row % 2 for row in range(rows)], shape=(1, 8))
        counts = []
        for _ in range(3):
            next(cf.Trainer(model, cf.Adam()).fit_steps(data))
            counts.append(len([name for name in os.listdir() if name.endswith(".tmp")]))
        cf.Trainer(model, cf.Adam()).fit_steps(data)
        return counts

    board = equipped(board_named("small"))
    board.link.exec("import os")
    assert board(scenario) == [1, 1, 1]

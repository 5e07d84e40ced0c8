"""One recording serves every batch up to its size, and a front end runs once for each sample."""

from unittest.mock import patch

import numpy as np
import pytest

from board_kit import Noise, array, batches, blobs, cf, gap, lists, network, refuses, weights_of
from chipfit.engine.linking import Layout
from onboard_tools import equipped
from scenarios import assert_close, random_values, run

NETWORKS = [
    ("Dense(4, 6), ReLU(), Residual(6), Dropout(0), Dense(6, 3)", (4,)),
    ("Conv1D(2, 3, 3, padding=1), GELU(), MaxPool1D(2), AvgPool1D(2), Flatten(), Dense(6, 3)", (2, 8)),
    ("Dense(4, 8), Reshape(2, 4), Attention(4, 2), LayerNorm(4), GlobalAvgPool(), Dense(4, 3)", (4,)),
]


def recordings_in(call):
    with patch.object(Layout, "__init__", autospec=True, side_effect=Layout.__init__) as layout:
        call()
    return layout.call_count


@pytest.mark.parametrize(("layers", "shape"), NETWORKS)
def test_no_shorter_batch_and_no_repeated_evaluation_is_recorded(layers, shape):
    model = network(layers, shape)
    trainer = cf.Trainer(model, cf.Adam())
    train, val = cf.Dataset(*blobs(30, width=int(np.prod(shape))), shape=shape).split(0.3)

    def by_hand(size):
        train.reset()
        for x, y in batches(train, size):
            trainer.step(x, y)
            model.backward(cf.cross_entropy_backward(model.forward(x), y))

    # One for the steps and one for validation.
    assert recordings_in(lambda: trainer.fit(train, val=val, epochs=2, batch_size=8, verbose=False)) == 2
    assert recordings_in(lambda: [trainer.evaluate_loss(data) for data in (val, train, val)]) == 1
    # For `step`, for forward with backward, and for the loss.
    assert recordings_in(lambda: by_hand(8)) == 3
    assert recordings_in(lambda: [by_hand(size) for size in (8, 6, 4)]) == 0


@pytest.mark.parametrize(("layers", "shape"), NETWORKS)
def test_the_unused_rows_of_a_short_batch_count_for_nothing(compiled, layers, shape):
    def scenario(layers, shape, x):
        data, found = cf.Dataset(x, [place % 3 for place in range(len(x))], shape=shape), []
        for rows in range(1, 7):
            used, fresh = (cf.Trainer(network(layers, shape), cf.SGD(0)) for _ in range(2))
            data.reset()
            used.step(*data.next_batch(7))
            batch = data.next_batch(rows)
            used.optimizer.lr = fresh.optimizer.lr = 0.5
            losses = [[trainer.step(*batch)] for trainer in (used, fresh)]
            found.append(gap(losses[:1] + weights_of(used.model), losses[1:] + weights_of(fresh.model)))
        return found

    assert max(run(compiled, scenario, layers, shape, random_values(13, int(np.prod(shape))))) < 1e-5


def test_a_layer_that_mixes_samples_is_recorded_for_each_size(board):
    def scenario(x):
        class Centre(cf.Layer):
            def forward(self, tape, x):
                rows, width = x.shape
                sizes, strides = {"row": rows, "other": rows, "at": width}, {"row": width, "at": 1}
                share = cf.module("engine.tape").constant(-1 / rows)
                return tape.product(
                    x.shape, sizes, strides, x.view(other=width, at=1), share, x.view(**strides)
                )

        model = cf.Sequential([Centre()], 2)
        return [lists(model.forward(x[:rows])) for rows in (4, 3)]

    x = random_values(4, 2)
    for found in run(board, scenario, x):
        assert_close(found, x[: len(found)] - x[: len(found)].mean(axis=0))


def test_step_gives_the_same_for_every_form_of_a_batch_and_still_checks_it(board):
    def scenario():
        x, names = blobs(6)
        indices = [place % 3 for place in range(6)]
        forms = [(x, names), (tuple(map(tuple, x)), tuple(indices)), (x, bytes(indices))]
        forms += [
            cf.Dataset(x, names, classes=order).next_batch(6)
            for order in (["a", "b", "c"], ["c", "x", "a", "b"])
        ]
        edited = cf.Dataset(x, ["a"] * 6, classes=["a", "b", "c"]).next_batch(6)
        for place, index in enumerate(indices):
            edited[1][place] = index
        mixed, plain = (cf.Trainer(network("Dense(3, 3)"), cf.SGD(0.1)) for _ in range(2))
        mixed.model.classes = ["a", "b", "c"]
        for batch in forms + [edited]:
            for _ in range(3):
                assert mixed.step(*batch) == plain.step(x, indices)
        for bad_x in (x[:5], x[:5] + [[1, 2]], x[:5] + [[1, 2, float("nan")]], x[:5] + [[1, 2, "3"]]):
            refuses(plain.step, bad_x, indices)
        for label in (3, -1, 0.5, "z", None):
            plain.step(x, indices)
            before = weights_of(plain.model)
            refuses(plain.step, x, indices[:5] + [label])
            assert weights_of(plain.model) == before

    run(board, scenario)


def test_a_front_end_runs_once_for_each_sample():
    features, data = cf.Features(1, 8), cf.Dataset(*blobs(12, width=8), shape=(1, 8))
    train, val = data.split(0.25)
    trainer = cf.Trainer(cf.MLP([features.n_features, 3], features=features), cf.Adam())
    with patch.object(features, "of_flat", wraps=features.of_flat) as of_flat:
        trainer.fit(train, val=val, epochs=5, verbose=False)
    assert of_flat.call_count == 12


def test_features_that_do_not_fit_go_to_flash_and_leave_nothing_there(board_named):
    def scenario():
        import os

        features, noise = cf.Features(4, 4), Noise(1)
        rows = [[int(noise.uniform() * 60) + 30 * (row % 2) for _ in range(16)] for row in range(50)]
        data = cf.Dataset(rows, [row % 2 for row in range(50)], shape=(4, 4))
        many = cf.Dataset.of(
            (4, 4),
            1500,
            data,
            values=array("B", bytes(data.values) * 30),
            answers=array("H", bytes(data.answers) * 30),
        )
        many.typecode, many.offset = data.typecode, data.offset
        trainer, seen = cf.Trainer(cf.MLP([features.n_features, 2], features=features), cf.Adam(0.01)), []
        trainer.fit(many, epochs=2, verbose=False, on_epoch=lambda *_: seen.extend(os.listdir()))
        temporary = [
            [name for name in names if name.endswith(".tmp")]
            for names in (seen[: len(seen) // 2], os.listdir())
        ]
        return temporary, trainer.evaluate_accuracy(many)

    assert equipped(board_named("small"))(scenario) == ([["chipfit-0.tmp"], []], 1.0)
    assert equipped(board_named("ample"))(scenario) == ([[], []], 1.0)

"""`fit`, its Config and history, evaluation, regression, class names and carrying on."""

import numpy as np
import pytest

from board_kit import (
    Noise,
    array,
    batches,
    blobs,
    cf,
    gap,
    lists,
    made,
    network,
    orders,
    refusal,
    refuses,
    table,
    weights_of,
)  # fmt: skip
from reference import training
from scenarios import assert_close, assert_trains_like_the_reference, printed, random_values, run, send_table


def test_config_has_its_defaults_and_keywords_override_it(board):
    def scenario():
        config, data = cf.Trainer.Config(epochs=3, batch_size=5, verbose=False), cf.Dataset(*blobs())
        first, second = (cf.Trainer(cf.MLP([3, 3]), cf.SGD(0.1)) for _ in range(2))
        assert len(first.fit(data, config, epochs=2).loss) == 2
        assert config.epochs == 3
        second.fit(data, epochs=2, batch_size=5, verbose=False)
        assert weights_of(first.model) == weights_of(second.model)
        assert len(first.fit(data, config, data).val_accuracy) == 3
        names = ("epochs", "batch_size", "verbose", "print_every", "lr_decay", "patience", "on_epoch")
        return [getattr(cf.Trainer.Config(), name) for name in names]

    assert run(board, scenario) == [50, 16, True, 10, 1.0, None, None]


def test_the_rate_decays_after_each_epoch(board):
    assert_trains_like_the_reference(board, "Dense(3, 2)", (3,), optimizer="Adam(0.1)", lr_decay=0.7)


def test_history_and_evaluation_are_means_over_samples(board):
    def scenario(weights, x, labels):
        model, ends = network("Dense(3, 3)", weights=weights), []
        train, val = cf.Dataset(x[:5], labels[:5]), cf.Dataset(x[5:], labels[5:])
        trainer = cf.Trainer(model, cf.SGD(0.5))
        history = trainer.fit(
            train, val=val, epochs=3, verbose=False, on_epoch=lambda *_: ends.append(weights_of(model))
        )
        val.next_batch(2)
        judged = [
            (trainer.evaluate_loss(val, size), trainer.evaluate_accuracy(val, size)) for size in (1, 4, 99)
        ]
        assert weights_of(model) == ends[-1]
        return ends, list(zip(history.val_loss, history.val_accuracy)), judged

    reference, x, labels = training.Network("Dense(3, 3)"), random_values(16, 3), np.arange(16) % 3
    ends, history, judged = run(board, scenario, reference.flat_weights(), x, labels)
    expected = []
    for weight, bias in ends:
        logits = x[5:] @ np.reshape(weight, (3, 3)).T + bias
        accuracy = np.mean(logits.argmax(1) == labels[5:])
        expected.append((training.cross_entropy(logits, np.eye(3)[labels[5:]]), accuracy))
    assert_close(history, expected)
    assert_close(judged, expected[-1:] * 3)


def test_progress_is_printed_every_so_many_epochs(board, capsys):
    code = """
import chipfit as cf
data, trainer = cf.Dataset([[0], [1]], [0, 1]), cf.Trainer(cf.MLP([1, 2]), cf.SGD(1))
trainer.fit(data, epochs=4, print_every=2)
trainer.fit(data, epochs=9, verbose=False)
trainer.fit(data, val=data, epochs=3, print_every=3)
"""
    lines = [line.split() for line in printed(board, capsys, code) if not line.startswith("chipfit:")]
    assert [line[:3] for line in lines] == [["epoch", epoch, "loss"] for epoch in "243"]
    assert [line[-2:] == ["val_accuracy", "1.0000"] for line in lines] == [False, False, True]


def test_on_epoch_sees_the_history_and_can_stop(board):
    def scenario():
        seen, trainer = [], cf.Trainer(cf.MLP([3, 3]), cf.Adam())

        def on_epoch(epoch, history):
            seen.append((epoch, len(history.loss)))
            return epoch == 3

        history = trainer.fit(cf.Dataset(*blobs()), verbose=False, on_epoch=on_epoch)
        return seen, len(history.loss), history.val_loss, history.val_accuracy

    assert run(board, scenario) == ([(1, 1), (2, 2), (3, 3)], 3, [], [])


def test_patience_stops_and_restores_the_best_weights(board):
    def scenario():
        # Training pulls the weight from 0 towards 1, past the 0.6 that suits the validation data.
        model = network("Dense(1, 1, bias=False)", weights=[[0]])
        train, val = cf.Dataset([[1]], targets=[1]), cf.Dataset([[1]], targets=[0.6])
        history = cf.Trainer(model, cf.SGD(0.1)).fit(train, val=val, patience=3, verbose=False)
        return len(history.loss), model.predict([1])

    assert_close(run(board, scenario), [4 + 3, 1 - 0.8**4])


def test_a_fit_ends_with_the_first_epoch_below_until_loss(board):
    def scenario():
        model = network("Dense(1, 1, bias=False)", weights=[[0]])
        data = cf.Dataset([[1]], targets=[1])
        return cf.Trainer(model, cf.SGD(0.1)).fit(data, until_loss=0.3, verbose=False).loss

    # Each step leaves 0.8 of the error.
    assert_close(run(board, scenario), [1, 0.8**2, 0.8**4, 0.8**6])


def test_patience_restores_running_statistics_too(board):
    def scenario():
        x, labels = blobs()
        val = cf.Dataset(x, labels[1:] + labels[:1])
        trainer = cf.Trainer(network("BatchNorm1D(3), Dense(3, 3)", 3), cf.Adam(0.3))
        history = trainer.fit(cf.Dataset(x, labels), val=val, patience=2, verbose=False)
        return history.val_loss, trainer.evaluate_loss(val)

    losses, final = run(board, scenario)
    assert losses[-3] == min(losses)
    assert_close(final, min(losses))


def test_a_second_fit_carries_on(board):
    def scenario():
        data, ends = cf.Dataset(*blobs()), []
        for parts in ((4,), (1, 3)):
            trainer = cf.Trainer(cf.MLP([3, 4, 3]), cf.Adam(0.01))
            for epochs in parts:
                trainer.fit(data, epochs=epochs, batch_size=5, lr_decay=0.9, verbose=False)
                trainer.evaluate_loss(data)
            ends.append(weights_of(trainer.model))
        return gap(*ends)

    assert run(board, scenario) == 0


def test_a_loaded_model_keeps_its_scaling_and_names_as_it_learns_on(board):
    def scenario():
        (x, labels), model = blobs(), cf.MLP([3, 3])
        cf.Trainer(model, cf.SGD(0.1)).fit(cf.Dataset(x, labels), epochs=2, verbose=False)
        model.save("trained.cfit")
        loaded = cf.load("trained.cfit")
        other = cf.Dataset([[3 * value + 1 for value in row] for row in x[::-1]], labels[::-1])
        trainer = cf.Trainer(loaded, cf.SGD(0))
        before = trainer.fit(other, epochs=1, verbose=False).loss[0]
        assert loaded.classes == ["a", "b", "c"]
        assert list(loaded.scores(x[0])) == list(model.scores(x[0]))
        trainer.optimizer.lr = 0.05
        assert trainer.fit(other, epochs=5, verbose=False).loss[-1] < before / 2

    run(board, scenario)


def test_classes_are_matched_by_name(board):
    def scenario():
        x, labels = blobs()
        indices = ["cab".index(label) for label in labels]
        usual, renumbered = cf.Dataset(x, labels), cf.Dataset(x, indices, classes=["c", "a", "b", "unused"])
        ends = []
        for second in (usual, renumbered):
            trainer = cf.Trainer(cf.MLP([3, 3]), cf.SGD(0.5))
            trainer.fit(usual, epochs=3, verbose=False)
            assert trainer.fit(second, val=renumbered, epochs=3, verbose=False).val_accuracy[-1] == 1
            trainer.step(*second.next_batch(5))
            ends.append(weights_of(trainer.model))
        assert gap(*ends) == 0
        assert trainer.evaluate_accuracy(cf.Dataset(x[2:3], ["c"])) == 1
        assert trainer.evaluate_accuracy(cf.Dataset(x[2:3], ["a"])) == 0
        stranger = cf.Dataset(x[:4], ["a", "b", "c", "z"])
        for call in (trainer.fit, trainer.evaluate_accuracy):
            assert "'z'" in refusal(ValueError, call, stranger)
        assert "'z'" in refusal(ValueError, trainer.fit, usual, val=stranger)
        assert weights_of(trainer.model) == ends[1]

    run(board, scenario)


def test_a_new_class_keeps_what_was_learnt_and_forgetting_is_refused(board):
    def scenario():
        (x, labels), model = blobs(), cf.MLP([3, 6, 2])
        old = [row for row, label in zip(x, labels) if label != "c"]
        trainer = cf.Trainer(model, cf.Adam(0.1))
        trainer.fit(cf.Dataset(old, ["a", "b"] * 4), epochs=10, verbose=False)
        scores, predictions = lists(model.scores(row) for row in x), model.predict_batch(x)
        assert "add_class" in refusal(ValueError, trainer.fit, cf.Dataset(x, labels))
        refuses(model.add_class, "a")
        assert model.add_class("c") == 2
        assert model.classes == ["a", "b", "c"]
        assert gap([model.scores(row)[:2] for row in x], scores) < 1e-5
        assert model.predict_batch(x) == predictions

        only_new, weights = cf.Dataset(x[2::3], labels[2::3]), weights_of(model)
        model.save("grown.cfit")
        for learner in (trainer, cf.Trainer(cf.load("grown.cfit"), cf.Adam())):
            message = refusal(ValueError, learner.fit, only_new)
            assert "['a', 'b']" in message
            assert "allow_forgetting" in message
        assert weights_of(model) == weights
        trainer.fit(cf.Dataset(x, labels), epochs=25, verbose=False)
        assert [model.classify(row) for row in x] == labels
        assert len(trainer.fit(only_new, epochs=1, verbose=False, allow_forgetting=True).loss) == 1

    run(board, scenario)


def test_a_model_trained_by_steps_is_not_made_to_forget_either(board):
    def scenario():
        (x, labels), model = blobs(), cf.MLP([3, 3])
        data, trainer = cf.Dataset(x, labels), cf.Trainer(model, cf.SGD(0.5))
        model.fit_scaling(data)
        for batch in batches(data, 4):
            trainer.step(*batch)
        return refusal(ValueError, trainer.fit, cf.Dataset(x[2::3], labels[2::3]), verbose=False)

    assert "forget" in run(board, scenario)


def test_a_single_output_tells_two_classes_apart(board):
    def scenario():
        (x, labels), model = blobs(8, ("no", "yes")), cf.MLP([3, 1])
        data, trainer = cf.Dataset(x, labels), cf.Trainer(model, cf.SGD(1))
        trainer.fit(data, epochs=10, verbose=False)
        assert model.classes == ["no", "yes"]
        assert model.predict_batch(x) == [0, 1] * 4
        assert [model.classify(row) for row in x] == labels
        assert trainer.evaluate_accuracy(data) == 1
        return model.scores(x[1])[0], list(model.predict_proba(x[1]))

    logit, probabilities = run(board, scenario)
    assert_close(probabilities, [1 / (1 + np.exp(-logit))])


@pytest.mark.parametrize("width", [1, 2])
def test_regression_scales_its_targets_and_answers_in_their_units(board, width):
    def scenario(weights, x, targets):
        model, data = cf.MLP([3, 4, len(targets[0])], "tanh"), cf.Dataset(x, targets=targets)
        model.set_weights(weights)
        trainer = cf.Trainer(model, cf.SGD(0.1))
        history = trainer.fit(data, val=data, epochs=10, batch_size=4, verbose=False)
        assert model.classes is None
        assert history.val_accuracy == []
        assert type(model.predict(x[0])) is (float if len(targets[0]) == 1 else array)
        assert "r2" in refusal(ValueError, trainer.evaluate_accuracy, data)
        for call in (model.classify, model.predict_proba):
            refuses(call, x[0])
        refuses(model.add_class, "a")
        refuses(trainer.fit, cf.Dataset(x, [0] * len(x)))
        values = [[y] if isinstance(y, float) else list(y) for y in model.predict_batch(x)]
        return values, history.val_loss[-1], trainer.evaluate_r2(data), orders(len(x), 10)

    reference = training.Network(f"Standardize(), Dense(3, 4), Tanh(), Dense(4, {width})")
    x = random_values(7, 3)
    targets = x[:, :width] * [512, 1 / 64][:width] + [3000, 1][:width]
    values, loss, r2, order = run(board, scenario, reference.flat_weights(), x, targets)
    mean, deviation = targets.mean(0), targets.std(0)
    reference(x)
    reference.fit(training.SGD(0.1), "mse", x, (targets - mean) / deviation, order, 4)
    assert_close((values - mean) / deviation, reference(x))
    errors = (values - targets) ** 2
    assert_close([loss, r2], [errors.mean(), 1 - np.mean(errors.mean(0) / deviation**2)])


def test_scaling_is_needed_first_and_copes_with_offsets_and_constants(board):
    def scenario(x):
        model, data = cf.MLP([3, 3]), cf.Dataset(x, [0, 1, 2] * 3)
        trainer = cf.Trainer(model, cf.Adam())
        for call, arguments in (
            (model.predict, x[:1]), (model.scores, x[:1]), (model.classify, x[:1]), (model.forward, [x]),
            (trainer.evaluate_loss, [data]), (trainer.step, [x[:1], [0]]),
        ):  # fmt: skip
            assert "fit_scaling" in refusal(ValueError, call, *arguments)
        model.set_weights([[1, 0, 0, 0, 1, 0, 0, 0, 1], [0, 0, 0]])
        model.fit_scaling(data)
        return lists(model.scores(row) for row in x)

    x = np.round(random_values(9, 3) * 16) * [1, 2**-30, 0] + [1e5, 0, 0.1]
    expected = (x - x.mean(0)) / [*x.std(0)[:2], np.inf]
    assert_close(run(board, scenario, x), expected, 1e-3)


def test_bad_arguments_change_nothing(board):
    def scenario():
        (x, labels), model = blobs(), cf.MLP([3, 3])
        data, trainer, weights = cf.Dataset(x, labels), cf.Trainer(model, cf.Adam()), weights_of(model)
        for name, value in (
            ("epochs", -1), ("epochs", 2.5), ("batch_size", 0), ("print_every", 0), ("lr_decay", 0),
            ("patience", 0), ("on_epoch", 3), ("epoch", 3), ("config", {"epochs": 1}),
        ):  # fmt: skip
            assert name in refuses(trainer.fit, data, **{name: value})
        narrow, five = cf.Dataset([[1, 2]], ["a"]), cf.Dataset(x[:5], list("abcde"))
        for bad in (x, narrow, five, cf.Dataset(x), cf.Dataset([], []), cf.Dataset(x, targets=[1.0] * 12)):
            refuses(trainer.fit, bad)
            refuses(trainer.fit, data, val=bad)
        refuses(cf.Trainer, cf.SEFR(3, 3), cf.Adam())
        refuses(cf.Trainer, model, cf.Adam)
        assert (weights_of(model), model.classes) == (weights, ["0", "1", "2"])
        assert "fit_scaling" in refuses(model.predict, x[0])

    run(board, scenario)


def test_a_seed_gives_the_same_weights_and_order_on_every_board(board, board_named):
    def scenario():
        data = cf.Dataset([[row] for row in range(30)], [row % 3 for row in range(30)])
        model = cf.Sequential(made("[Dense(1, 20), Dropout()]"), seed=7)
        weights = [weights_of(cf.CNN1D(1, 8, 2, hidden=3, seed=seed)) for seed in (0, 1, (1 << 30) - 1)]
        dropped = [value == 0 for value in model.forward([[1]])[0]]
        held_out = [int(row[0]) for row in data.split(0.3, 5)[1].next_batch(30)[0]]
        return [[w for row in one for w in row] for one in weights], orders(40, 3), dropped, held_out

    (weights, *choices), (expected, *expected_choices) = (
        run(board, scenario),
        run(board_named("cpython"), scenario),
    )
    assert choices == expected_choices
    assert_close(weights, expected, 2e-7)
    assert len({tuple(one) for one in weights}) == 3


def test_iris_is_learnt_beyond_the_floor_that_a_second_softmax_would_set(compiled):
    def scenario(*source):
        train, test = cf.Dataset(*table(*source)).split(0.2, seed=42)
        trainer = cf.Trainer(cf.MLP([4, 16, 8, 3]), cf.Adam(1e-3))
        return trainer.fit(train, epochs=100, verbose=False).loss[-1], trainer.evaluate_accuracy(test)

    loss, accuracy = run(compiled, scenario, *send_table(compiled, "iris"))
    assert loss < 0.15
    assert accuracy >= 0.9


def train_wide_batches(middle):
    """A batch of 48 has 300 kB of activations after the first layer alone."""
    model = network("Conv1D(1, 26, 5), " + middle + ", GlobalAvgPool(), Dense(26, 3)", (1, 64))
    noise = Noise(1)
    data = cf.Dataset(noise.values(64 * 59), [row % 3 for row in range(59)], shape=(1, 64))
    trainer, before = cf.Trainer(model, cf.SGD(0.2, 0.9)), weights_of(model)
    try:
        history = trainer.fit(data, val=data, epochs=4, batch_size=48, verbose=False)
    except MemoryError as error:
        assert weights_of(model) == before
        return str(error), trainer.fit(data, epochs=1, batch_size=1, verbose=False).loss
    return bytes(array("f", history.loss + history.val_loss)) + b"".join(map(bytes, model.get_weights()))


@pytest.mark.parametrize("middle", ["Tanh()", "Tanh(), Dropout(0.2)"])
def test_a_short_heap_splits_batches_with_the_same_result(compiled, board_named, middle):
    whole, split = (run(board, train_wide_batches, middle) for board in (compiled, board_named("small")))
    assert isinstance(split, bytes), split
    assert_close(np.frombuffer(split, "f"), np.frombuffer(whole, "f"), 1e-5)


@pytest.mark.parametrize("batch", [16, 13, 14])
def test_step_splits_a_large_batch_with_the_same_result(compiled, board_named, batch):
    def scenario(batch):
        model = network("Conv1D(1, 26, 5), Tanh(), GlobalAvgPool(), Dense(26, 3)", (1, 64))
        data = cf.Dataset(Noise(1).values(64 * 23), [row % 3 for row in range(23)], shape=(1, 64))
        trainer = cf.Trainer(model, cf.SGD(0.2, 0.9))
        return [trainer.step(x, y) for x, y in batches(data, batch)], weights_of(model)[0]

    whole, split = (run(board, scenario, batch) for board in (compiled, board_named("small")))
    for found, expected in zip(split, whole):
        assert_close(found, expected, 1e-5)


def test_a_callback_may_freeze_a_layer(board):
    def scenario():
        model, seen = cf.MLP([3, 4, 3]), []

        def on_epoch(epoch, history):
            model.layers[1].frozen = True
            seen.append(weights_of(model))

        cf.Trainer(model, cf.Adam(0.1)).fit(cf.Dataset(*blobs()), epochs=2, verbose=False, on_epoch=on_epoch)
        return [first == second for first, second in zip(*seen)]

    assert run(board, scenario) == [True, True, False, False]


def test_a_short_heap_refuses_to_split_batchnorm(board_named):
    message, losses = run(board_named("small"), train_wide_batches, "BatchNorm1D(26)")
    assert "BatchNorm" in message
    assert "batch_size" in message
    assert len(losses) == 1


def test_a_history_names_each_figure_whichever_a_callback_has_taken(board):
    def scenario():
        data = cf.Dataset(*blobs())
        history = cf.Trainer(cf.MLP([3, 3]), cf.Adam()).fit(data, val=data, epochs=1, verbose=False)
        history.loss[0], history.val_accuracy[0] = 0.5, 0.25
        history.val_loss.pop()
        return repr(history)

    assert run(board, scenario) == "epoch 1  loss 0.5000  val_accuracy 0.2500"

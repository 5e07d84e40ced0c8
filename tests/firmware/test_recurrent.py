"""Recurrent and branching layers against the float64 reference; and what a model of them can do."""

import pytest

from board_kit import cf, lists, network, refusal
from scenarios import assert_close, assert_trains_like_the_reference, random_values, run

CELLS = ["RNN", "GRU", "LSTM"]
# Each follows a layer that learns, so that the gradient of its input counts too.
FORMS = [
    ("Dense(2, 3), {}(3, 4)", (5, 2)),
    ("Conv1D(2, 3, 2), {}(3, 2, sequence=True), Dense(2, 1)", (2, 6)),
    ("{0}(2, 3, sequence=True, reverse=True), {0}(3, 2, reverse=True, activation='relu')", (4, 2)),
    ("{}(3, 2)", (1, 3)),
]
BRANCHED = [
    ("Dense(3, 4), Concat([[Dense(4, 2)], [], [ReLU(), Dense(4, 1)]]), ReLU(), Dense(7, 2)", (3,)),
    ("Conv1D(2, 2, 1), Concat([[Conv1D(2, 1, 3)], [Slice(1, 4, 1)]]), Concat([[], [Tanh()]], 1)", (2, 5)),
    ("Concat([[Slice(0, 2), Dense(2, 2)], [Slice(2, 5), Dense(3, 1)]]), Slice(1, 3)", (5,)),
    (
        "Concat([[GRU(2, 3, sequence=True)], [LSTM(2, 2, sequence=True, reverse=True)]], -1), "
        "LSTM(5, 2, clip=0.125)",
        (2, 4),
    ),
    ("Dense(3, 4), Multiply([[Tanh()], [Dense(4, 4), Sigmoid()], []])", (3,)),
    ("Conv2D(1, 3, 2), Multiply([[], [GlobalAvgPool(), Dense(3, 3), Sigmoid()]])", (1, 3, 4)),
    ("Dense(3, 5), ELU(), Dense(5, 4), ELU(0.5), SiLU()", (3,)),
    ("Conv1D(2, 2, 1), Conv1D(2, 3, 3, padding=4, dilation=2), Conv1D(3, 1, 2, 2, dilation=3)", (2, 7)),
    ("Conv2D(1, 2, 1), Conv2D(2, 1, 2, dilation=(2, 3))", (1, 4, 5)),
]


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize(("layers", "shape"), FORMS)
def test_cells_agree_with_the_reference(board, cell, layers, shape):
    assert_trains_like_the_reference(board, layers.format(cell), shape, rows=5, batch_size=3)


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("hidden", [19, 40])
def test_cells_agree_at_full_size(compiled, cell, hidden):
    layers = f"{cell}(3, {hidden}), Dense({hidden}, 4)"
    assert_trains_like_the_reference(
        compiled, layers, (3, 20), "cross_entropy", labelled=True, rows=11, batch_size=8
    )


@pytest.mark.parametrize("frozen", [(0,), (1,), (0, 1)])
def test_a_frozen_cell_stays_and_passes_gradients_on(compiled, frozen):
    assert_trains_like_the_reference(
        compiled, "GRU(2, 3, sequence=True), LSTM(3, 4), Dense(4, 2)", (2, 5), frozen=frozen
    )


@pytest.mark.parametrize(("layers", "shape"), BRANCHED)
def test_branches_agree_with_the_reference(board, layers, shape):
    assert_trains_like_the_reference(board, layers, shape, rows=5, batch_size=3)


@pytest.mark.parametrize("cell", CELLS)
def test_a_program_does_not_grow_with_the_sequence(compiled, cell):
    def scenario(layers, steps):
        model = network(layers, (2, steps))
        model.forward([[[0, 0]] * steps] * 2)
        return len(model.record_answer("scores")), [len(x.code) for x in model.loop._programs]

    short, long = (run(compiled, scenario, f"{cell}(2, 4)", steps) for steps in (40, 400))
    assert short == long


def test_a_signal_and_its_rows_give_the_same_and_survive_a_file(board):
    def scenario(rows):
        layers = "Concat([GRU(2, 3), LSTM(2, 3, reverse=True, clip=0.1)]), Dense(6, 2)"
        signal, tokens = network(layers, (2, 5)), network(layers, (5, 2))
        signal.save("signal.cfit")
        models = (signal, tokens, cf.load("signal.cfit"))
        assert [model.is_signal for model in models] == [True, False, True]
        return lists(model.scores(rows) for model in models), signal.backbone().n_features

    (signal, tokens, loaded), n_features = run(board, scenario, random_values(5, 2))
    assert_close(signal, tokens, 1e-6)
    assert (loaded, n_features) == (signal, 6)


@pytest.mark.parametrize(
    ("layers", "shape", "message"),
    [
        ("GRU(3, 4)", (2, 5), "expected (steps, 3) or (3, steps), got (2, 5)"),
        ("GRU(3, 4)", (3,), "expected (steps, 3)"),
        ("Dense(2, 5), GRU(3, 4)", (3, 2), "expected (steps, 3), got (3, 5)"),
        ("GRU(3, 4, activation='elu')", (3, 5), "tanh or relu"),
        ("GRU(3, 4, clip=1)", (3, 5), "only an LSTM"),
        ("Concat([Conv1D(2, 1, 2), Conv1D(2, 1, 3)])", (2, 5), "results like (1, 4)"),
        ("Concat([ReLU()])", (2,), "two or more"),
        ("Multiply([[], Dense(3, 2)])", (3,), "a result of shape (3,)"),
        ("Slice(1, 4)", (3,), "stop: expected 1 to 3"),
        ("Conv1D(1, 1, 3, dilation=3)", (1, 6), "(7,) at least"),
        ("Conv1D(1, 1, 2, padding='same', dilation=10000)", (1, 6), "padding"),
    ],
)
def test_what_does_not_fit_is_refused(layers, shape, message):
    assert message in refusal(ValueError, network, layers, shape)

"""What the recurrent kernels and their gradients share. No kernel lives here."""

from chipfit.kernels.language import Floats, each, exp

# A cell is known by its number of gates.
RNN_GATES, GRU_GATES, LSTM_GATES = 1, 3, 4


def clear(y: Floats, at: int, count: int) -> None:
    for _ in each(count):
        y[at] = 0.0
        at += 1


def add(y: Floats, x: Floats, at: int, count: int) -> None:
    for i in each(count):
        y[i] += x[at]
        at += 1


def squash(y: Floats, at: int, count: int, rectify: int) -> None:
    """A tanh, or a ReLU, in place."""
    if rectify:
        for _ in each(count):
            y[at] = max(y[at], 0.0)
            at += 1
    else:
        for _ in each(count):
            grown = exp(2.0 * y[at])
            y[at] = (grown - 1.0) / (grown + 1.0)
            at += 1

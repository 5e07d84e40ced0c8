"""Each way that a convolution is laid out for the product, against the float64 reference."""

import pytest

from scenarios import assert_trains_like_the_reference

# Each layer follows one that learns, so that the gradient of its input counts too.
NETWORKS = [
    # Channels in fours, and not; windows that overlap, touch, and leave gaps.
    ("Conv1D(3, 8, 5), Conv1D(8, 4, 3, padding=1), Conv1D(4, 6, 2, 2), Conv1D(6, 4, 2, 3)", (3, 61)),
    ("Conv2D(1, 4, 3), Conv2D(4, 3, (2, 3), (1, 2), 1), Conv2D(3, 1, (3, 1))", (1, 9, 11)),
    ("Conv2D(2, 4, 1), Conv2D(4, 3, 1, (1, 2)), Conv2D(3, 2, 1, padding=1)", (2, 9, 1)),
    # Too few places for a copy of the weights to pay.
    ("Conv1D(1, 12, 2), Conv1D(12, 4, 3)", (1, 6)),
    # Pairs that tile the signal, that leave a value over, and that tie at 0.
    ("Conv1D(1, 3, 3), ReLU(), MaxPool1D(2), MaxPool1D(2), MaxPool1D(2)", (1, 22)),
]


@pytest.mark.parametrize(("layers", "shape"), NETWORKS)
def test_trains_like_the_reference(compiled, layers, shape):
    assert_trains_like_the_reference(compiled, layers, shape, rows=7, batch_size=4)

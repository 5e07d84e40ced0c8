"""One step of a two-layer network, as a pure function."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Dense, ReLU
from chipfit.network.learning.model import Sequential
from chipfit.network.learning.optimizers import SGD
from chipfit.network.learning.trainer import Trainer
from chipfit.runtime.checks import expect

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.network.learning.user_batches import Answers, Table

    Vector = Sequence[float]
    Matrix = Sequence[Vector]

# Recording costs far more than a step, so the last shape's trainer is kept.
_trainers: dict[tuple[int, int, int], Trainer] = {}


def train_step(
    X: "Table", labels: "Answers", W1: "Matrix", b1: "Vector", W2: "Matrix", b2: "Vector", lr: float
) -> "tuple[float, list[array[float]], array[float], list[array[float]], array[float]]":
    """One SGD step on the cross-entropy of relu(X W1 + b1) W2 + b2.

    Returns (loss, W1, b1, W2, b2): the loss before the step, and new arrays.
    """
    expect(len(W2) == len(b1), "W2", f"a row for each of {len(b1)} hidden units", len(W2))
    sizes = inputs, hidden, classes = len(W1), len(b1), len(b2)
    if sizes not in _trainers:
        _trainers.clear()
        model = Sequential([_RowMajorDense(inputs, hidden), ReLU(), _RowMajorDense(hidden, classes)])
        _trainers[sizes] = Trainer(model, SGD(0), "cross_entropy")
    trainer = _trainers[sizes]
    trainer.optimizer.lr = lr
    trainer.model.set_weights([W1, b1, W2, b2])
    loss = trainer.step(X, labels)
    new = trainer.model.get_weights()
    return loss, _rows(new[0], hidden), new[1], _rows(new[2], classes), new[3]


class _RowMajorDense(Dense):
    """Keeps its weights as (inputs, outputs)."""

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        (n_in, n_out, _), (weight, bias) = self.settings, self.parameters
        return tape.product(
            (x.shape[0], n_out),
            {"row": x.shape[0], "out": n_out, "input": n_in},
            {"row": n_out, "out": 1},
            x.view(row=n_in, input=1),
            weight.view(input=n_out, out=1),
            bias.view(out=1),
        )


def _rows(values: array, width: int) -> list[array]:
    return [values[first : first + width] for first in range(0, len(values), width)]

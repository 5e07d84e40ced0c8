"""What `fit` needs only for `balance` and for `patience`."""

from array import array

from chipfit.data.dataset import Dataset
from chipfit.engine.tape import Tape, Tensor
from chipfit.memory import shortage, zeros
from chipfit.network.model import Sequential
from chipfit.runtime.program import load_kernels


def class_weights(model: Sequential, data: Dataset, mapping: array) -> array:
    """For each of the model's classes, the weight of a sample by which all classes count equally."""
    weights, counts = zeros(max(model.n_outputs, 2)), data.counts()
    present = sum([count > 0 for count in counts])
    for label, count in enumerate(counts):
        if count:
            weights[mapping[label]] = len(data) / (present * count)
    return weights


def record_weighing(tape: Tape, values: Tensor, targets: Tensor, weights: array) -> None:
    """Multiplies each row of losses, or of their gradient, by the weight of its class."""
    rows, width = targets.shape
    weigh = load_kernels("network.learning.option_kernels").weigh
    tape.emit(weigh, values, values.size // rows, targets, weights, targets.count(width), width)


class BestWeights:
    """Early stopping: a copy of the weights of the epoch with the lowest loss."""

    def __init__(self, model: Sequential, patience: int) -> None:
        self._patience, self._waited, self._loss = patience, 0, float("inf")
        try:
            self._copies = [(x.data, array("f", x.data)) for x in model.tensors]
        except MemoryError:
            needed = 4 * sum([x.size for x in model.tensors])
            raise shortage(needed, "patience keeps a copy of the weights: use none") from None

    def has_stalled(self, loss: float) -> bool:
        """Takes an epoch's loss, and says whether the best one is now too long ago."""
        self._waited += 1
        if loss < self._loss:
            self._loss, self._waited = loss, 0
            for values, copy in self._copies:
                memoryview(copy)[:] = values
        return self._waited >= self._patience

    def restore(self) -> None:
        for values, copy in self._copies:
            values[:] = copy

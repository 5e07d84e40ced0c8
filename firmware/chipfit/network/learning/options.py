"""What `fit` needs only for `balance`, for `patience`, and for a Standardize that is not the first layer."""

from array import array

from chipfit.data.dataset import Dataset
from chipfit.engine.linking import Layout
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Standardize
from chipfit.memory import shortage, zeros
from chipfit.network.model import Sequential
from chipfit.runtime.program import Given, core, load_kernels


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


def record_up_to(model: Sequential, layer: Standardize) -> tuple[list, tuple]:
    """Operations that take a given sample as far as a layer, which may be within another; and its input."""
    tape, x = Tape(), Tensor((1,) + model.shape)
    tape.emit(core.take, Given("f"), x, x.size)
    model.record(tape, x)
    for place, step in enumerate(tape.steps):
        # The kernel of a Scale takes its result, its input and then its means.
        if isinstance(step, tuple) and layer.state[0] in step:
            x, tape.steps = step[2], tape.steps[:place]
            break
    return Layout(tape, (x,)).link(), (x.base.buffer, x.size)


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

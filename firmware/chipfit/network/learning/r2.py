"""R squared: the share of the targets' variance that a model explains."""

from chipfit.data.dataset import Dataset
from chipfit.engine.tape import Tape, Tensor, constant
from chipfit.network.learning.scaling import Moments
from chipfit.network.model import Sequential


def r2(model: Sequential, data: Dataset) -> float:
    def errors(tape: Tape, x: Tensor, targets: Tensor) -> Tensor:
        outputs = model.record(tape, x).view(at=1)
        return tape.product(
            targets.shape, {"at": targets.size}, {"at": 1}, targets.view(at=1), constant(-1), outputs
        )

    misses = Moments(model, data, errors)
    biases, scatters, misses = misses.means, misses.deviations, None
    deviations = Moments(model, data, lambda tape, x, targets: targets).deviations
    total = 0.0
    for i, deviation in enumerate(deviations):
        squared = biases[i] ** 2 + scatters[i] ** 2
        # A constant target is explained wholly or not at all, as scikit-learn has it.
        total += 1 - squared / deviation**2 if deviation else float(squared == 0)
    return total / len(deviations)

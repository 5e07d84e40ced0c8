"""R squared: the share of the targets' variance that a model explains."""

from array import array

from chipfit.data.dataset import Dataset
from chipfit.engine.tape import network
from chipfit.memory import zeros
from chipfit.network.learning.scaling import moments
from chipfit.network.model import Sequential
from chipfit.runtime.program import Given, core


def r2(model: Sequential, data: Dataset) -> float:
    operations, outputs = model.record_scores((Given("f"),))
    width = model.n_outputs
    # A sample's targets, and then its errors: (targets - outputs) * 1.
    values, size = zeros(2 * width), 2 * width
    errors, ones = memoryview(values)[width:], array("f", [1] * width)
    operations.append((core.take, Given("f"), values, width))
    operations.append((network.standardize, errors, values, outputs, ones, 1, width, 1))
    means, deviations = moments(data, operations, (values, size), size, size, doubts=False)
    total = 0.0
    for i in range(width):
        squared = means[width + i] ** 2 + deviations[width + i] ** 2
        # A constant target is explained wholly or not at all, as scikit-learn has it.
        total += 1 - squared / deviations[i] ** 2 if deviations[i] else float(squared == 0)
    return total / width

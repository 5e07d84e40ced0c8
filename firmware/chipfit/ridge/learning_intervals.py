"""A Ridge's error bars. It holds no sample out, but works out what its errors would be if it had.

By generalised cross-validation (Golub, Heath and Wahba, 1979), a left-out sample's error is its residual
over 1 - parameters / samples.
"""

from chipfit import TYPE_CHECKING, module
from chipfit.declining.intervals import POINTS, ErrorBars
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.ridge.model import Ridge

_kernels = load_kernels("ridge.learning_interval_kernels")
_ENOUGH_FOR_A_SHAPE = 200


def record_estimate(model: "Ridge") -> tuple:
    """An operation that sets the bars from the moments and weights, as if errors were normal."""
    sizes = (model.n_features, model.n_outputs)
    bars = model.error_bars = model.error_bars or ErrorBars(*sizes)
    low, high, _, covariances, _, _, weight, counts = model.moments
    learnt = (model.matrix, low, high, covariances, weight, counts)
    return (_kernels.estimate,) + bars.stored() + learnt + sizes + (POINTS,)


def measure(model: "Ridge", inputs: "Dataset") -> None:
    """With all its samples at hand and plenty of them, their errors need not be taken for normal."""
    bars, count, parameters = model.error_bars, model.count(), model.n_features + 1
    if bars and model.forget == 1 and len(inputs) == count >= max(_ENOUGH_FOR_A_SHAPE, 2 * parameters):
        module("declining.learning_intervals").measure(bars, model, inputs, count / (count - parameters))

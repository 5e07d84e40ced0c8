"""What a network learns about its data before any step: the scaling of its inputs."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.layers.base import Standardize
from chipfit.learning.sweeping import sweep
from chipfit.memory import zeros
from chipfit.runtime.checks import refusal
from chipfit.runtime.program import Given, execute, load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.network.model import Sequential

_kernels = load_kernels("network.learning.kernels")
# As the kernels have them: the sums of a feature, and the statuses of a pass.
_ROW = 6
_HAS_FAR_VALUES = 1
_HAS_CODES = 2
_MOST_PASSES = 8
# Far values are shed only if the deviation of the rest is smaller by this factor.
_SQUEEZED = 3
# One sample in so many may shed far inputs. With rare large targets, such inputs are their cause.
ONE_IN = 20
_ONE_IN_FOR_RARE_TARGETS = 500
# In deviations. A regression's inputs and a signal's peaks must be seen in proportion for longer.
_TAILS = 4.0
_LATE_TAILS = 16.0


def scale_inputs(model: "Sequential", data: "Dataset", anew: bool) -> None:
    """Fits the Standardize layers: all `anew`, or those that have never been fitted."""
    is_input = True
    for layer in model.members:
        if isinstance(layer, Standardize) and layer.state and (anew or not layer.is_fitted()):
            _fit_layer(model, layer, data, is_input and layer in model.layers)
        is_input = is_input and not layer.parameters


def _fit_layer(model: "Sequential", layer: Standardize, data: "Dataset", is_input: bool) -> None:
    operations, x = [], ()
    if layer is not model.layers[0]:
        operations, x = module("network.learning.options").record_up_to(model, layer)
    if is_input:
        layer.settings = (_LATE_TAILS if data.n_targets or len(model.shape) > 1 else _TAILS,)
        layer.changed()
        model.forget_programs()
    means, scales = layer.state
    means.buffer[:], scales.buffer[:] = input_scaling(data, means.size, is_input, operations, x)


def input_scaling(
    data: "Dataset", groups: int, is_input: bool = True, operations: "list | tuple" = (), x: tuple = ()
) -> tuple[array, array]:
    """The means and scales of the samples; or of the array and length x, which operations make of each."""
    is_rare = is_input and data.n_targets and module("network.learning.regression").has_rare_targets(data)
    one_in = _ONE_IN_FOR_RARE_TARGETS if is_rare else ONE_IN * is_input
    size = x[1] if x else data.n_features
    means, deviations = moments(data, list(operations), x or (Given("f"),), groups, size, one_in)
    return means, array("f", [1 / (value or 1) for value in deviations])


def moments(
    data: "Dataset", operations: list, x: tuple, groups: int, size: int, one_in: int = 0, doubts: bool = True
) -> tuple[array, array]:
    """The mean and deviation of each group of the `size` values x, which operations make of each sample.

    If it `doubts`, a sensor's errors do not count. Nor do far values that would squeeze all others together,
    as long as only `one_in` so many samples have them.
    """
    means, deviations, inner = zeros(groups), zeros(groups), size // groups
    sums = (zeros(_ROW * groups), zeros(2 * groups, "i"), groups)
    adding = operations + [(_kernels.add_values,) + x + (means,) + sums + (inner,)]
    # Far is four deviations; or three among few values, as none of n can be beyond the root of n.
    limits = (max(len(data) // (one_in or 1), 2), 4.0 if len(data) * inner > 50 else 3.0)

    def measure() -> int:
        sweep(data, adding, gives_targets=data.n_targets > 0)
        if (status := execute((_kernels.conclude, means, deviations) + sums + limits)) < 0:
            raise refusal(status)
        return status

    status = measure()
    if doubts and status & _HAS_CODES:
        believed = module("learning.error_codes").without_errors(data)
        if believed is not data:
            return moments(believed, operations, x, groups, size, one_in, False)
    if one_in and status & _HAS_FAR_VALUES:
        plain_means, plain_deviations = means[:], deviations[:]
        for _ in range(_MOST_PASSES):
            if not measure() & _HAS_FAR_VALUES:
                break
        for i in range(groups):
            if plain_deviations[i] < _SQUEEZED * deviations[i]:
                means[i], deviations[i] = plain_means[i], plain_deviations[i]
    return means, deviations

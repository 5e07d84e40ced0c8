"""What a network learns about its data before any step: its scaling, and what its inputs look like."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.data.dataset import kernels as data_kernels
from chipfit.declining import learning as declining
from chipfit.engine.linking import Layout
from chipfit.engine.tape import Operation, Scale, Tensor
from chipfit.layers.base import Rescale, Scaling, Standardize
from chipfit.learning import matching
from chipfit.learning.sweeping import inputs_of
from chipfit.memory import zeros
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.program import NOT_FINITE, Given, Program, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.engine.tape import Tape

    # Records what is to be measured, from a batch's inputs and targets.
    Select = Callable[[Tape, Tensor, Tensor], Tensor]

_kernels = load_kernels("network.learning.scaling_kernels")
_NO_FENCE = 3e38
_VALUES_A_PASS = 512


def fit_scaling(model: Sequential, data: Dataset) -> None:
    matching.check_dataset(model, data, False)
    expect(data.n_targets in (0, model.n_outputs), "dataset", f"{model.n_outputs} targets", data.n_targets)
    classes = matching.names_for(model, data.classes) if data.has_labels() else None
    mapping = matching.mapping(data.classes, classes, data.counts()) if classes else None
    data.check_values()
    with inputs_of(model, data) as inputs:
        set_scaling(model, inputs, data.n_targets > 0, True)
        if data.answers:
            matching.adopt(model, classes, data)
        if mapping:
            declining.teach(model, inputs, mapping)


def set_scaling(
    model: Sequential, data: Dataset, is_regression: bool, anew: bool, is_new_data: bool = False
) -> None:
    """Fits the scaling layers: all `anew`, or those that have never been fitted.

    In new data the others look for wild values too, so that training can limit them.
    """
    if is_regression:
        _scale_targets(model, data, anew, is_new_data)
    for layer in model.members:
        if isinstance(layer, Standardize) and layer.state and (anew or is_new_data or not layer.is_fitted()):
            select = (
                _inputs
                if layer is model.layers[0]
                else lambda tape, x, _, at=layer: _input_of(model, at, tape, x)
            )
            moments = Moments(model, data, select, True)
            if anew or not layer.is_fitted():
                _set(layer, moments, [1 / (deviation or 1) for deviation in moments.deviations])


def _scale_targets(model: Sequential, data: Dataset, anew: bool, is_new_data: bool) -> None:
    rescale = model.layers[-1]
    if model.scales_targets and (anew or not model.is_scaled()):
        moments = Moments(model, data, _targets, True)
        if not isinstance(rescale, Rescale):
            rescale = Rescale()
            rescale.scaling(Tensor((1, model.n_outputs)))
            model.set_layers(model.layers + (rescale,))
            model.forget_programs()
        _set(rescale, moments, [deviation or 1 for deviation in moments.deviations])
    elif is_new_data and isinstance(rescale, Rescale):
        rescale.set_limits(Moments(model, data, _targets, True).limits)


def limits_of(model: Sequential, data: Dataset) -> tuple:
    """The limits of a dataset's inputs and those of its targets; or nothing, if it has no wild values."""
    inputs = Moments(model, data, _inputs, True).limits
    targets = Moments(model, data, _targets, True).limits if data.n_targets else None
    return (inputs, targets) if inputs or targets else ()


def _set(layer: Scaling, moments: "Moments", factors: list[float]) -> None:
    layer.state[0].buffer[:], layer.state[1].buffer[:] = moments.means, array("f", factors)


def _inputs(tape: "Tape", x: Tensor, targets: Tensor) -> Tensor:
    return x


def _targets(tape: "Tape", x: Tensor, targets: Tensor) -> Tensor:
    return targets


def _input_of(model: Sequential, layer: Scaling, tape: "Tape", x: Tensor) -> Tensor:
    """Records what comes before a layer, which may be within another."""
    from chipfit.engine.tape import Tape

    found = []

    class UpToIt(Tape):
        def apply(self, operation: Operation) -> Tensor:
            if isinstance(operation, Scale) and operation.mean is layer.state[0]:
                found.append(operation.x)
                self.steps = []
            return Tape.apply(self, operation)

    watching = UpToIt()
    watching.steps = tape.steps
    model.record(watching, x)
    return found[0]


class Moments:
    """Over a dataset, the mean and deviation of each feature, or channel, of what `select` gives.

    If it `is_robust`, a few wild values count for neither, and training is to keep within its `limits`.
    """

    limits: tuple[array, array] | None = None

    def __init__(self, model: Sequential, data: Dataset, select: "Select", is_robust: bool = False) -> None:
        # Not at the top, or a stale pointer to this module would keep all the code that records.
        from chipfit.engine.tape import Tape

        values = select(Tape(), Tensor((1,) + model.shape), Tensor((1, model.n_outputs)))
        groups = values.shape[1]
        self.inner = inner = values.size // groups
        self.means, self.deviations, self.low, self.high = [zeros(groups) for _ in range(4)]
        # Only values between these count.
        self.lower, self.upper = array("f", [-_NO_FENCE] * groups), array("f", [_NO_FENCE] * groups)
        self.counts = zeros(groups, "i")
        sums = (self.counts, zeros(groups), zeros(groups), self.low, self.high, groups)

        tape, picked = Tape(), zeros(1, "i")
        x, targets = Tensor((1,) + model.shape), Tensor((1, model.n_outputs))
        tape.emit(data_kernels.pick, Given("i"), Given(), picked, 1)
        tape.emit(*data.gathering(x, picked, 1))
        if data.n_targets:
            tape.emit(data_kernels.gather_floats, Given("f"), targets, picked, 1, model.n_outputs, 0)
        x = select(tape, x, targets)
        tape.emit(_kernels.add_values, x, 1, inner, self.means, self.lower, self.upper, *sums)
        self._adding, self._data = Program(*Layout(tape).link()), data
        # One of n values can be no more than sqrt(n) deviations from their mean.
        far = min(4.0, 0.6 * (len(data) * inner) ** 0.5)
        self._begin = Program((_kernels.begin,) + sums)
        self._conclude = Program((_kernels.conclude, self.means, self.deviations, far) + sums)
        if self.measure() and is_robust:
            from chipfit.network.learning.wild_values import leave_out

            self.limits = leave_out(self, data, select is _targets)

    def measure(self) -> bool:
        """Says whether any value is far from its mean."""
        status = 0
        # The second pass measures from the first one's mean, so that a large offset costs no digits.
        for _ in range(2):
            run(self._begin.code)
            for order, count, values, answers in self._data.blocks(1):
                for first in range(count):
                    if status := run(self._adding.code, order, first, values, answers):
                        raise refusal(status)
            status = run(self._conclude.code)
            expect(status != NOT_FINITE, "data", "finite values below 1e18", max(self.high))
        return status > 0

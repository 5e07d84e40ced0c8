"""What only a regression needs: data without a sensor's errors, and the scaling of its targets."""

from array import array

from chipfit.data.dataset import Dataset
from chipfit.engine.tape import Tensor
from chipfit.layers.base import Rescale
from chipfit.learning.error_codes import for_regression
from chipfit.network.learning.scaling import ONE_IN, moments
from chipfit.network.model import Sequential
from chipfit.runtime.program import Given, core


def prepare(model: Sequential, train: Dataset, val: Dataset | None) -> tuple[Dataset, Dataset | None]:
    """Gives the datasets without a sensor's errors. A model's first `fit` also sets its targets' scaling."""
    train, val = for_regression(train, val)
    if model.error_bars:
        # Training may be stopped before they are measured again.
        model.error_bars.forget_errors()
    if model.scales_targets and not model.is_scaled():
        scale_targets(model, train)
    return train, val


def scale_targets(model: Sequential, data: Dataset) -> None:
    """Fits the Rescale that ends the model, which it is given if it has none."""
    means, deviations = _target_moments(data)
    rescale = model.layers[-1]
    if not isinstance(rescale, Rescale):
        rescale = Rescale()
        rescale.scaling(Tensor((1, len(means))))
        model.set_layers(model.layers + (rescale,))
        model.forget_programs()
    rescale.state[0].buffer[:] = means
    rescale.state[1].buffer[:] = array("f", [value or 1 for value in deviations])


def has_rare_targets(data: Dataset) -> bool:
    """Whether a few targets are so far out that they would squeeze the others together."""
    return list(_target_moments(data, ONE_IN)[1]) != list(_target_moments(data)[1])


def _target_moments(data: Dataset, one_in: int = 0) -> tuple[array, array]:
    # The sample is given before its targets, and only checked.
    skipping = [(core.check, Given("f"), data.n_features)]
    return moments(data, skipping, (Given("f"),), data.n_targets, data.n_targets, one_in)

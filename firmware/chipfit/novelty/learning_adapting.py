"""A detector adapts by taking a few samples for a kind of normal, where `fit` would doubt them."""

from chipfit import TYPE_CHECKING
from chipfit.learning import matching
from chipfit.learning.sweeping import inputs_of, sweep
from chipfit.runtime.program import Given

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.novelty.learning import Novelty

# A cloud of so many samples is normal, however many others there are.
_ENOUGH = 20


def adapt(model: "Novelty", data: "Dataset") -> None:
    matching.check_dataset(model, data, False)
    data.check_values()
    model.unsettle()
    if len(data) >= _ENOUGH or not model.clusters.samples():
        return model.fit(data)
    with inputs_of(model, data) as inputs:
        for _ in range(-(-_ENOUGH // len(data))):
            sweep(inputs, model._record_learning((Given("f"),)))

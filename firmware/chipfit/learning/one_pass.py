"""The models that learn from each sample once, and keep none."""

from array import array

from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit.runtime.samples import Sample


def fit_front_end(model: "Model", x: "Sample") -> None:
    """A front end that has to be fitted has only the first sample to go by."""
    if model.features and model.features.needs_fitting:
        model.features.fit([model.sample(x)])  # type: ignore


def clear(arrays: "tuple[array, ...]") -> None:
    """In place, since a second set of large arrays might not fit."""
    for values in arrays:
        for i in range(len(values)):
            values[i] = 0

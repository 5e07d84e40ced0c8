"""The models that learn from each sample once, and keep none."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.runtime.program import execute, load_kernels, typecode_of

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit.runtime.samples import Sample


def fit_front_end(model: "Model", x: "Sample") -> None:
    """A front end that has to be fitted has only the first sample to go by."""
    if model.features and model.features.needs_fitting:
        model.features.fit([model.sample(x)])  # type: ignore


def clear(arrays: "tuple[array, ...]") -> None:
    kernels = load_kernels("learning.clearing_kernels")
    execute(
        *[(kernels.clear_shorts if typecode_of(x) == "H" else kernels.clear_words, x, len(x)) for x in arrays]
    )

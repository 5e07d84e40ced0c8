"""Prepares a network for training: its scaling, for a loop of the user's own; and a new class."""

from chipfit import TYPE_CHECKING
from chipfit.declining.learning import teach
from chipfit.layers.base import Dense, Layer, fixed
from chipfit.learning import matching
from chipfit.learning.growing import extended, grow, with_class
from chipfit.learning.sweeping import inputs_of
from chipfit.network.learning.scaling import scale_inputs
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset


def fit_scaling(model: Sequential, data: "Dataset") -> None:
    matching.check_dataset(model, data, False)
    expect(data.n_targets in (0, model.n_outputs), "dataset", f"{model.n_outputs} targets", data.n_targets)
    classes = matching.names_for(model, data.classes) if data.has_labels() else None
    mapping = matching.mapping(data.classes, classes, data.counts()) if classes else None
    data.check_values()
    with inputs_of(model, data) as inputs:
        if data.n_targets and model.scales_targets:
            from chipfit.network.learning.regression import scale_targets

            scale_targets(model, inputs)
        scale_inputs(model, inputs, True)
        if data.answers:
            matching.adopt(model, classes, data)
        if mapping:
            teach(model, inputs, mapping)


def add_output(model: Sequential, name: str) -> int:
    classes, decliner = with_class(model, name)
    place = place_of_head(model)
    old = model.layers[place]
    fits = isinstance(old, Dense) and old.settings[1] == model.n_outputs
    expect(fits, "last layer", "a Dense with an output for each class", type(old).__name__)
    n_in, n_out, has_bias = old.settings
    new = Dense(n_in, n_out + 1, has_bias)
    for parameter, earlier in zip(new.parameters, old.parameters):
        parameter.buffer = fixed(extended(earlier.data, earlier.size // n_out))
    execute(*record_last_output(new))
    new.frozen = old.frozen
    model.set_layers(model.layers[:place] + (new,) + model.layers[place + 1 :])
    return grow(model, classes, decliner)


def place_of_head(model: Sequential) -> int:
    return len(model.layers) - (2 if model.ends_in_probabilities() else 1)


def record_last_output(head: Layer) -> list[tuple]:
    """Operations that make the last logit the mean of the others, so it never wins until it is trained."""
    start_row, rows = load_kernels("learning.growing_kernels").start_row, head.settings[1]
    # A lower bias, so that rounding cannot break a tie in its favour.
    return [(start_row, x.buffer, rows, x.size // rows, less) for x, less in zip(head.parameters, (0.0, 1.0))]

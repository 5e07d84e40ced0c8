"""Adds a class to a model, keeping all that it has learnt."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.declining import learning as declining
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, expect, whole

if TYPE_CHECKING:
    from chipfit.declining.model import Decliner
    from chipfit.model import Model
    from chipfit.network.model import Sequential


def with_class(model: "Model", name: str) -> "tuple[list[str], Decliner | None]":
    """The model's classes and decliner as they would be. Nothing changes yet, in case memory runs out."""
    expect(isinstance(name, str), "name", "text", name, TypeError)
    expect(
        model.classes and model.n_outputs > 1, "model", "one with an output for each class", model.n_outputs
    )
    expect(name not in (model.classes or ()), "name", "a new one", name)
    whole("classes", model.n_outputs + 1, 1, MOST_CLASSES)
    return list(model.classes or ()) + [name], declining.with_class(model.decliner)


def extended(values: array, more: array) -> array:
    result = zeros(len(values) + len(more))
    memoryview(result)[: len(values)] = values
    result[len(values) :] = more
    return result


def grow(model: "Model", classes: list[str], decliner: "Decliner | None") -> int:
    model.classes, model.decliner, model.n_outputs = classes, decliner, len(classes)
    model.forget_programs()
    return len(classes) - 1


def add_output(model: "Sequential", name: str) -> int:
    """The new logit is the mean of the others, so it never wins until it has been trained."""
    from chipfit.layers.base import Dense, Scaling

    classes, decliner = with_class(model, name)
    place = len(model.layers) - (2 if model.ends_in_probabilities() else 1)
    old = model.layers[place]
    fits = isinstance(old, Dense) and old.settings[1] == model.n_outputs
    expect(fits, "last layer", "a Dense with an output for each class", type(old).__name__)
    n_in, n_out, has_bias = old.settings
    new = Dense(n_in, n_out + 1, has_bias)
    for index, parameter in enumerate(old.parameters):
        width = parameter.size // n_out
        means = [sum(parameter.data[row * width + i] for row in range(n_out)) / n_out for i in range(width)]
        # A lower bias, so that rounding cannot break a tie in its favour.
        new.parameters[index].data = extended(parameter.data, array("f", [mean - index for mean in means]))
    new.frozen = old.frozen
    model.set_layers(model.layers[:place] + (new,) + model.layers[place + 1 :])
    for layer in model.members:
        if isinstance(layer, Scaling):
            # What was wild among the old classes may be usual in the new one.
            layer.set_limits(None)
    return grow(model, classes, decliner)

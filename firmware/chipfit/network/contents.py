"""A network's contents, listed, set or copied: for its summary, `set_weights`, and models made from it."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Layer, Parameter, Scaling
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.program import core, execute

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.network.model import Sequential


def summary_rows(model: "Sequential") -> list[tuple[str, tuple, int]]:
    tape, x, rows, parameters = Tape(), Tensor((1,) + model.shape), [], model.parameters()
    for layer in model.layers:
        x = layer.forward(tape, x)
        count = sum(tensor.size for tensor in layer.contents()[1] if tensor in parameters)
        rows.append((type(layer).__name__ + (" (frozen)" if layer.frozen else ""), x.shape[1:], count))
    return rows


def set_weights(model: "Sequential", arrays: list) -> None:
    """All are checked before any is set, and without holding a second copy of them all."""
    from chipfit.runtime.samples import floats

    parameters = model.parameters()
    expect(len(arrays) == len(parameters), "weights", f"{len(parameters)} arrays", len(arrays))
    for parameter, values in zip(parameters, arrays):
        size = parameter.size
        if status := execute((core.check, floats(values, size), size, size)):
            raise refusal(status)
    for parameter, values in zip(parameters, arrays):
        parameter.data = floats(values)


def copied(layers: "Sequence[Layer]") -> tuple[Layer, ...]:
    """For a model that must not change when its source is trained on. Those with no values are shared."""
    return tuple([_copy(layer) for layer in layers])


def _copy(layer: Layer) -> Layer:
    """It is rebuilt from its settings, as from a file."""
    members, tensors = layer.contents()
    if not tensors:
        return layer
    twin = type(layer)(*[_setting(setting) for setting in layer.settings])
    for own, source in zip(twin.contents()[0], members):
        if isinstance(source, Scaling):
            own.state = tuple([Parameter(x.shape) for x in source.state])
    for own, source in zip(twin.contents()[1], tensors):
        own.data = array("f", source.data)
    return twin


def _setting(setting: object) -> object:
    if isinstance(setting, (list, tuple)):
        return type(setting)([_setting(item) for item in setting])
    return _copy(setting) if isinstance(setting, Layer) else setting

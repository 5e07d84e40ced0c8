"""A network's contents, listed or set: for its file, its summary and `set_weights`."""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Tape, Tensor
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.program import core, execute
from chipfit.runtime.samples import floats

if TYPE_CHECKING:
    from chipfit.network.model import Sequential


def stored_fields(model: "Sequential") -> dict:
    fields = {"shape": model.shape, "seed": model.seed, "scales_targets": model.scales_targets}
    settings = [layer.settings for layer in model.layers]
    if any(member not in model.layers for member in model.members):
        from chipfit.layers.nesting import nested_fields

        settings, more = nested_fields(model.layers)
        fields.update(more)
    layers = [
        (type(layer).__name__, settings[place], layer.frozen, [x.buffer for x in layer.contents()[1]])
        for place, layer in enumerate(model.layers)
    ]
    return dict(fields, layers=layers, taught=model.taught)


def summary_rows(model: "Sequential") -> list[tuple[str, tuple, int]]:
    tape, x, rows, parameters = Tape(), Tensor((1,) + model.shape), [], model.parameters()
    for layer in model.layers:
        x = layer.forward(tape, x)
        count = sum(tensor.size for tensor in layer.contents()[1] if tensor in parameters)
        rows.append((type(layer).__name__ + (" (frozen)" if layer.frozen else ""), x.shape[1:], count))
    return rows


def set_weights(model: "Sequential", arrays: list) -> None:
    """All are checked before any is set, and without holding a second copy of them all."""
    parameters = model.parameters()
    expect(len(arrays) == len(parameters), "weights", f"{len(parameters)} arrays", len(arrays))
    for parameter, values in zip(parameters, arrays):
        size = parameter.size
        if status := execute((core.check, floats(values, size), size, size)):
            raise refusal(status)
    for parameter, values in zip(parameters, arrays):
        parameter.data = floats(values)

"""`cf.quantize`: measures the range of each layer's result on data, and makes an int8 network."""

from chipfit import TYPE_CHECKING, module
from chipfit.engine.linking import Layout
from chipfit.engine.tape import Tape, Tensor
from chipfit.int8.learning_conversion import WEIGHTED, Plan, converted, name_of
from chipfit.layers.base import Layer, Rescale, Standardize
from chipfit.learning.growing import copied_decliner
from chipfit.memory import zeros
from chipfit.network.contents import copied
from chipfit.runtime.checks import NOTES, expect, refusal
from chipfit.runtime.program import Program, core, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.int8.layers import Grid
    from chipfit.int8.model import Int8Network
    from chipfit.network.model import Sequential

_kernels = load_kernels("int8.learning_kernels")


def quantize(model: "Sequential", data: "Dataset") -> "Int8Network":
    """A network in int8, with ranges taken from the data. The model stays as it is."""
    kind = getattr(model, "kind", None)
    expect(kind == "network", "model", "a float network", kind or model, ValueError if kind else TypeError)
    expect(hasattr(data, "samples"), "data", "a Dataset", data, TypeError)
    expect(len(data), "data", "some samples", 0)
    model.require_scaling()
    data.check_fits(model)
    layers = _distinct(model.layers)
    # Without tails to compress it, a sensor's error would leave all other samples a step or two.
    has_tails = any([isinstance(x, Standardize) and x.settings for x in layers])
    is_image = len(model.shape) > 2
    if not (has_tails or is_image or model.features):
        from chipfit.learning import error_codes

        believed = error_codes.without_errors(data)
        error_codes.reported(len(data) - len(believed))
        data = believed
    network = converted(model, layers, _measured(model, layers, data.scaled_for(model)))
    network.set_layers(copied(network.layers))
    for name in NOTES + ("output_activation", "taught"):
        setattr(network, name, getattr(model, name))
    if not model.naming.is_open:
        network.classes = model.classes and list(model.classes)
    network.decliner = copied_decliner(model.decliner)
    if model.error_bars:
        module("declining.learning_intervals").carry_over(model, network, data)
    return network


def _distinct(layers: "Sequence[Layer]") -> tuple[Layer, ...]:
    """One ReLU may stand in many places, and each place needs a range of its own."""
    found = []
    for layer in layers:
        if name_of(layer) == "Residual":
            layer = type(layer)(*[_distinct(branch) for branch in layer.settings])
        elif name_of(layer) and not layer.contents()[1]:
            layer = type(layer)(*layer.settings)
        found.append(layer)
    return tuple(found)


def _measured(model: "Sequential", layers: tuple[Layer, ...], data: "Dataset") -> Plan:
    # What comes before the first weights, or after the last, is little work, and stays exact.
    places = [at for at, layer in enumerate(layers) if _has_weights(layer)]
    expect(places, "model", "a Dense or a convolution", [type(layer).__name__ for layer in layers])
    before, within = layers[: places[0]], layers[places[0] : places[-1] + 1]
    for layer in layers[places[-1] + 1 :]:
        if name_of(layer) in ("Softmax", "Sigmoid") or isinstance(layer, Rescale):
            break
        within += (layer,)

    tape, x, entry, gauges = Tape(), Tensor((1,) + model.shape), _Gauge(), {}
    operations, sample = model.record_input()
    tape.emit(*(core.take,) + sample + (x, x.size))
    x = model.record(tape, x, len(before))
    if before:
        gauges[before[-1]] = entry
    for layer in [entry] + _with_gauges(within, gauges):
        x = layer.forward(tape, x)
    program = Program(*operations + Layout(tape).link())
    for values, _ in data.samples():
        if status := run(program.code, values):
            raise refusal(status)

    plan = Plan()
    plan.is_binding, plan.grids = False, {layer: gauge.grid() for layer, gauge in gauges.items()}
    plan.input_grid = None if before else entry.grid()
    return plan


def _has_weights(layer: Layer) -> bool:
    held = layer.settings[0] + layer.settings[1] if name_of(layer) == "Residual" else ()
    return name_of(layer) in WEIGHTED or any([_has_weights(x) for x in held])


def _with_gauges(layers: "Sequence[Layer]", gauges: "dict[Layer, _Gauge]") -> list[Layer]:
    """Each layer, and then its gauge. A layer that is used twice gets one range for both results."""
    found = []
    for layer in layers:
        gauge = gauges.setdefault(layer, _Gauge())
        if name_of(layer) == "Residual":
            layer = type(layer)(*[_with_gauges(branch, gauges) for branch in layer.settings])
        found += (layer, gauge)
    return found


class _Gauge(Layer):
    """Passes its input on, and keeps how far that reaches above and below zero."""

    def __init__(self) -> None:
        self._reach = zeros(2)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        tape.emit(_kernels.keep_extremes, self._reach, x, x.size)
        return x

    def grid(self) -> "Grid":
        above, below = self._reach
        expect(above + below < 1e30, "data", "values that the model can take", above + below)
        scale = max((above + below) / 255, 1e-20)
        return scale, round(below / scale) - 128

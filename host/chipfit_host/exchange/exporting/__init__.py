"""From a chipfit model to ONNX."""

from pathlib import Path
from typing import Any

import onnx

import chipfit as cf
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.exporting.features import write_features
from chipfit_host.exchange.exporting.layers import own_layer, write_layers
from chipfit_host.exchange.exporting.writer import Writer
from chipfit_host.exchange.internals import linear_form
from chipfit_host.exchange.notes import write_notes


def read_as_onnx(source: Path) -> tuple[Any, onnx.ModelProto]:
    """The model in a .cfit file, and its ONNX form."""
    try:
        model = cf.load(str(source))
        return model, to_onnx(model)
    except (ChipfitError, ValueError) as error:
        cause = str(error).removeprefix(f"cannot load {source}: ")
        _, is_own_layer, name = cause.partition("load(layers=), got ")
        cause = str(own_layer(name.strip("'"))) if is_own_layer else cause
        raise ChipfitError(f"Cannot export {source}: {cause.rstrip('.')}.") from None


def to_onnx(model: Any) -> onnx.ModelProto:
    """A graph from a batch of raw samples, `input`, to their `scores`."""
    kind = getattr(model, "kind", None)
    if kind not in ("network", "sefr", "lda"):
        raise ChipfitError(
            f"it is a {type(model).__name__}, and only networks, SEFR and LDA can be exported."
        )
    graph = Writer()
    x = write_features(graph, graph.INPUT, model.features) if model.features else graph.INPUT
    if kind == "network":
        model.require_scaling()
        write_layers(graph, x, model.layers, model.shape)
    else:
        # The origin is not folded into the biases: float32 would lose the digits of features far from zero.
        origin, weights, biases = linear_form(model)
        graph.add("Gemm", graph.add("Sub", x, origin), weights, biases, transB=1)
    file = graph.finish(model.input_shape, model.n_outputs)
    write_notes(file, model)
    return file

"""From a chipfit model to ONNX. A kind of model, like a front end, is one line in a table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx

import chipfit as cf
from chipfit.linear.model import LinearModel
from chipfit.model import Model
from chipfit.network.backbone import Backbone
from chipfit.runtime.checks import SettingError
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.exporting.features import write_features
from chipfit_host.exchange.exporting.forest import write_forest
from chipfit_host.exchange.exporting.layers import own_layer, write_network
from chipfit_host.exchange.exporting.writer import Writer
from chipfit_host.exchange.internals import linear_form
from chipfit_host.exchange.notes import write_notes


def read_as_onnx(source: Path) -> tuple[Model, onnx.ModelProto]:
    """The model in a .cfit file, and its ONNX form."""
    try:
        model = cf.load(str(source))
        if not isinstance(model, Model):
            raise _no_form(model)
        return model, to_onnx(model)
    except (ChipfitError, ValueError) as error:
        if isinstance(error, SettingError) and error.setting == "layers":
            cause = str(own_layer(error.lacking))
        else:
            cause = str(error).removeprefix(f"cannot load {source}: ")
        raise ChipfitError(f"Cannot export {source}: {cause.rstrip('.')}.") from None


def to_onnx(model: Model) -> onnx.ModelProto:
    """A graph from a batch of raw samples, `input`, to their `scores`."""
    graph = Writer()
    _write_model(graph, graph.INPUT, model)
    file = graph.finish(model.input_shape, model.n_features if model.kind == "grid" else model.n_outputs)
    write_notes(file, model)
    return file


def _write_model(graph: Writer, x: str, model: Model) -> str:
    if model.kind not in _MODELS:
        raise _no_form(model)
    if isinstance(model.features, Backbone):
        x = _write_model(graph, x, model.features.network)
    elif model.features:
        x = write_features(graph, x, model.features)
    return _MODELS[model.kind](graph, x, model)


def _no_form(part: object) -> ChipfitError:
    return ChipfitError(f"it is a {type(part).__name__}, which has no ONNX form.")


def _write_linear(graph: Writer, x: str, model: LinearModel) -> str:
    # The origin is not folded into the biases: float32 would lose the digits of features far from zero.
    origin, weights, biases = linear_form(model)
    return graph.add("Gemm", graph.add("Sub", x, origin), weights, biases, transB=1)


# Each is given the graph, the name of a batch of its inputs, and the model. It returns its result's name.
_MODELS: dict[str, Callable[[Writer, str, Any], str]] = {
    "network": write_network,
    "int8": write_network,
    "sefr": _write_linear,
    "lda": _write_linear,
    "ridge": _write_linear,
    "forest": write_forest,
    # Its front end gives all its scores.
    "grid": lambda graph, x, model: x,
}

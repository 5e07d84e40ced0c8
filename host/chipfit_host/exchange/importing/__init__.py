"""From ONNX or .tflite to a chipfit network. Both become one graph, from which the layers are read."""

import math
from pathlib import Path

import numpy as np

import chipfit as cf
from chipfit.layers.base import MOST_LAYERS
from chipfit.model import Model
from chipfit.network.model import Sequential
from chipfit.runtime.checks import MOST_CLASSES
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange import pixels, require_onnx
from chipfit_host.exchange.importing import cell_grids, input_shapes
from chipfit_host.exchange.importing.c_arrays import is_c_source
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import MALFORMED, Graph
from chipfit_host.exchange.importing.head import Head
from chipfit_host.exchange.importing.limits import MOST_BYTES, check_count
from chipfit_host.exchange.importing.manifest import is_manifest, read_manifest
from chipfit_host.exchange.importing.sound import Sound, has_state, listening, put_front_end
from chipfit_host.exchange.importing.walk import read_layers
from chipfit_host.exchange.internals import NOTES, converted


def read_model(
    source: Path,
    classes: list[str] | None = None,
    columns: list[str] | None = None,
    regression: bool = False,
    sound: Sound | None = None,
    takes_images: bool = False,
) -> Model:
    """The model in a file. The options override what the file says."""
    try:
        # What overflows is refused once it reaches a layer.
        with np.errstate(all="ignore"):
            file = source
            if is_manifest(source):
                file, sound, classes = read_manifest(source, sound, classes)
            graph = _read_graph(file)
            if sound:
                put_front_end(graph, sound)
            notes = graph.notes or {}
            regression = regression or (not classes and notes.get("regression", False))
            if graph.ensembles():
                from chipfit_host.exchange.importing.trees import read_forest

                model, head = read_forest(graph)
            else:
                # An export has no head: a Softmax at its end is one of its layers.
                chain, head = read_layers(graph, seeks_head=not regression and graph.notes is None)
                if takes_images:
                    input_shapes.take_plane(chain)
                elif graph.notes is None and not (sound or has_state(graph)):
                    input_shapes.take_signal(chain, columns)
                grid = None if regression or head else cell_grids.end_in_cells(chain, classes)
                model = _model_of(chain)
                if grid:
                    model, classes = cell_grids.finder_of(model, grid, classes or notes.get("classes"))
                # Values at many places, as an autoencoder's are, are no classes.
                regression = regression or (cell_grids.is_map(chain) and not (grid or classes or notes))
            if columns := columns or graph.columns:
                model.columns = _counted("columns", columns, *_column_counts(model))
            if regression or (graph.producer == "skl2onnx" and not (head or classes)):
                model.classes = None
            else:
                _name_classes(model, graph, head, classes)
            model = listening(model, graph, sound)
            model.remark = graph.remark
            return model
    except ChipfitError as error:
        raise ChipfitError(f"Cannot import {source}: {error}") from None
    except MALFORMED as error:
        raise ChipfitError(
            f"Cannot import {source}: it is damaged, or beyond chipfit's limits: {error}."
        ) from None


def _read_graph(source: Path) -> Graph:
    check_count("bytes", source.stat().st_size, MOST_BYTES)
    with source.open("rb") as file:
        is_tflite = file.read(8)[4:] == b"TFL3"
    if is_tflite or is_c_source(source):
        from chipfit_host.exchange.importing.tflite_state import StatefulGraph

        return StatefulGraph(source)
    if source.suffix.lower() == ".tflite":
        raise ChipfitError("it is not a .tflite file.")
    require_onnx()
    from chipfit_host.exchange.importing.onnx_file import OnnxGraph

    return OnnxGraph(source)


def _model_of(chain: Chain) -> Sequential:
    if not chain.steps:
        raise ChipfitError("it has no layers.")
    check_count("outputs", chain.sample_size, MOST_CLASSES)
    check_count("layers", len(chain.steps), MOST_LAYERS)
    model = cf.Sequential(chain.layers(), chain.input_shape, features=chain.graph.features)
    if chain.channels_last and len(model.shape) == 2 and not (model.is_signal or has_state(chain.graph)):
        raise ChipfitError("chipfit has no Transpose of a signal, except for a convolution or pooling.")
    notes = dict(chain.graph.notes or {})
    model.channels_last = bool(notes.get("channels_last", chain.channels_last))
    if chain.graph.notes is None and pixels.is_image_shape(model):
        # An empty range is one that nobody has stated yet.
        notes["reading"] = {"pixels": list(pixels.stated_range(model, chain.plan) or ()), "crop": 1}
    if chain.plan.grids or chain.plan.input_grid:
        model = converted(model, model.layers, chain.plan)
    for name in NOTES:
        setattr(model, name, notes.get(name))
    return model


def _name_classes(model: Model, graph: Graph, head: Head | None, classes: list[str] | None) -> None:
    notes = graph.notes or {}
    model.output_activation = (head and head.activation) or notes.get("squash", model.output_activation)
    classes = classes or notes.get("classes") or (head.classes if head else None)
    if classes or (head and model.n_outputs == 1):
        model.classes = _counted("classes", classes or ["0", "1"], max(model.n_outputs, 2))
    if isinstance(model, Sequential) and (not model.naming.is_open or graph.notes is None):
        model.taught = list(range(len(model.classes or ())))


def _column_counts(model: Model) -> tuple[int, int]:
    """A name for each channel, or for each value."""
    shape = model.input_shape
    return shape[-1 if model.channels_last and not model.is_signal else 0], math.prod(shape)


def _counted(what: str, names: list[str], *counts: int) -> list[str]:
    names = list(map(str, names))
    if len(names) not in counts or len(set(names) - {""}) < len(names):
        wanted = " or ".join(map(str, sorted(set(counts))))
        raise ChipfitError(f"it needs {wanted} different names of {what}, not {names}.")
    return names

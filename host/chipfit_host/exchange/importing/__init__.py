"""From ONNX to a chipfit network."""

from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx.checker import ValidationError

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.gelu import read_branch
from chipfit_host.exchange.importing.graph import Graph
from chipfit_host.exchange.importing.head import Head, read_head
from chipfit_host.exchange.importing.operators import READERS
from chipfit_host.exchange.notes import COPIED, read_notes

# Before it, arithmetic broadcast by other rules.
_OLDEST_OPSET = 7
_HEAD_ONLY = ("LogSoftmax", "ArgMax", "ZipMap", "ArrayFeatureExtractor")


def import_file(source: Path, out: Path, **options: Any) -> Any:
    """Writes the model in an ONNX file as a .cfit, and returns it. The options are those of `from_onnx`."""
    try:
        model = from_onnx(_load(source), **options)
        model.save(str(out))
    except (ChipfitError, ValueError) as error:
        raise ChipfitError(f"Cannot import {source}: {error}") from None
    return model


def _load(source: Path) -> onnx.ModelProto:
    try:
        file = onnx.load(source, "protobuf", load_external_data=False)
        if not file.graph.node:
            raise DecodeError
    except DecodeError:
        raise ChipfitError("it is not an ONNX file, or is cut short.") from None
    try:
        onnx.load_external_data_for_model(file, str(source.parent))
    except (ValidationError, ValueError) as error:
        raise ChipfitError(f"its weights are in another file, which must be beside it. {error}") from None
    return file


def from_onnx(
    file: onnx.ModelProto,
    classes: list[str] | None = None,
    columns: list[str] | None = None,
    regression: bool = False,
) -> Any:
    """A Sequential. The arguments override what the file says."""
    notes = read_notes(file)
    if notes.get("features"):
        raise ChipfitError("it computes signal features, which only export writes. Use the model's .cfit.")
    try:
        onnx.checker.check_model(file)
    except ValidationError as error:
        raise ChipfitError(f"it is not valid ONNX. {str(error).splitlines()[0]}") from None
    graph = Graph(file)
    regression = regression or (not classes and notes.get("regression", False))
    chain, head = _read(graph, regression)
    if file.producer_name == "skl2onnx" and not (head or classes):
        regression = True

    model = chain.model(regression)
    for name in COPIED:
        setattr(model, name, notes.get(name))
    if columns := columns or model.columns or graph.columns:
        model.columns = _counted("columns", columns, model.input_shape[0])
    if regression:
        model.classes, model.unnamed = None, ()
        return model
    # An export of a model that ends in probabilities says "", but that last layer is now the head.
    model.squash = head.squash if head and head.squash else notes.get("squash", model.squash)
    classes = classes or notes.get("classes") or (head and head.classes)
    if classes or (head and model.n_outputs == 1):
        model.classes, model.unnamed = _counted("classes", classes or ["0", "1"], max(model.n_outputs, 2)), ()
    if classes or head:
        model.taught = list(range(len(model.classes)))
    return model


def _read(graph: Graph, is_regression: bool) -> tuple[Chain, Head | None]:
    chain, nodes = Chain(graph), graph.nodes
    if 0 < graph.opset < _OLDEST_OPSET and any("broadcast" in node.attributes for node in nodes):
        raise ChipfitError(f"it has opset {graph.opset}, and chipfit reads {_OLDEST_OPSET} and later.")
    while nodes:
        if not is_regression and (head := read_head(chain, nodes)):
            return chain, head
        node, count = nodes[0], 1
        try:
            if sum(graph.flowing(x).count(chain.result) for x in nodes) > 1:
                count = read_branch(chain, nodes)
            elif graph.flowing(node) != [chain.result]:
                raise node.refusal("use for the second result of an operator")
            elif node.operator in READERS:
                READERS[node.operator](chain, node)
            elif node.operator in _HEAD_ONLY:
                raise node.refusal(f"{node.operator}, except over the classes at the end of a classifier")
            else:
                raise node.refusal(f"layer for the operator {node.operator}")
        except (ValueError, IndexError) as error:
            raise ChipfitError(f"{node.operator} node {node.name or node.output!r}: {error}") from None
        chain.reached(nodes[count - 1].output)
        nodes = nodes[count:]
    if graph.outputs != [chain.result]:
        raise ChipfitError(f"it gives {', '.join(graph.outputs)}, and a chipfit model has one output.")
    return chain, None


def _counted(what: str, names: list[str], count: int) -> list[str]:
    if not len(names) == len(set(map(str, names))) == count or "" in names:
        raise ChipfitError(f"it needs {count} different names of {what}, not {names}.")
    return names

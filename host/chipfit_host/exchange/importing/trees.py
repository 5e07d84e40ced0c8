"""A graph around one TreeEnsembleClassifier or TreeEnsembleRegressor, as a Forest that adds up its leaves."""

import numpy as np

import chipfit as cf
from chipfit.forest.model import MOST_FEATURES, SUMMED, Forest
from chipfit.runtime.checks import MOST_CLASSES
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.graph import FLOATS, Graph, Node
from chipfit_host.exchange.importing.head import Head
from chipfit_host.exchange.importing.limits import check_count
from chipfit_host.exchange.importing.tree_columns import columns_before
from chipfit_host.exchange.importing.tree_nodes import Leaves, blocks_of, numbers
from chipfit_host.exchange.internals import NOTES

_ACTIVATIONS = {"NONE": "", "SOFTMAX": "softmax", "LOGISTIC": "sigmoid"}
_ONLY_PRESENTING = ("Identity", "Reshape", "Flatten", "Squeeze", "ZipMap")


def read_forest(graph: Graph) -> tuple[Forest, Head | None]:
    """The model; and, if the file is a classifier's, what it says of that."""
    ensemble, *others = graph.ensembles()
    if others:
        raise ChipfitError(
            f"it combines {1 + len(others)} ensembles, as AdaBoost, bagging and voting do, and chipfit takes "
            "one: a tree, a forest or gradient boosting."
        )
    if ensemble.operator == "TreeEnsemble":
        raise ChipfitError("it has the TreeEnsemble of ai.onnx.ml 5. Export it with version 3 of that opset.")
    place = graph.nodes.index(ensemble)
    for name, shape in graph.shapes.items():
        if len(shape) != 2:
            raise ChipfitError(f"its input {name!r} has shape {shape}, and trees take a batch of rows.")
    n_features = sum(width for _, width in graph.shapes.values())
    check_count("features", n_features, MOST_FEATURES)
    columns = columns_before(graph, graph.nodes[:place], ensemble.inputs[0])
    is_classifier = ensemble.operator == "TreeEnsembleClassifier"
    leaves, head = _read_classes(ensemble) if is_classifier else (_read_amounts(ensemble), None)
    for node in graph.nodes[place + 1 :]:
        _check_after(graph, node, head)
    blocks, trees, depth = blocks_of(ensemble, columns, leaves)

    model = cf.Forest(n_features, len(leaves.start), features=graph.features)
    model.hold(blocks, trees, SUMMED)
    model.mean_depth = depth
    model.output_activation = (head and head.activation) or ""
    model.classes = head and head.classes
    model.channels_last = bool((graph.notes or {}).get("channels_last"))
    for name in NOTES:
        setattr(model, name, (graph.notes or {}).get(name))
    if len(graph.shapes) == n_features > 1:
        # A data frame, with an input for each column.
        model.columns = list(graph.shapes)
    return model, head


def _read_leaves(node: Node, prefix: str, n_outputs: int) -> Leaves:
    check_count("outputs", n_outputs, MOST_CLASSES)
    trees, nodes, outputs, values = (
        numbers(node, f"{prefix}_{name}") for name in ("treeids", "nodeids", "ids", "weights")
    )
    if not len(trees) == len(nodes) == len(outputs) == len(values):
        raise ValueError("the lists of its leaves differ in length")
    if not np.all((outputs >= 0) & (outputs < n_outputs)):
        raise ValueError(f"a leaf is for none of its {n_outputs} outputs")
    start, given = np.zeros(n_outputs), numbers(node, "base_values")
    start[: len(given)] = given
    return Leaves(trees, nodes, outputs, values, start)


def _read_amounts(node: Node) -> Leaves:
    leaves = _read_leaves(node, "target", node.attributes.get("n_targets", 1))
    if len(leaves.start) > 1 and not leaves.outputs.any():
        raise ChipfitError(
            "all its trees add to the first of several targets, as onnxmltools wrongly writes an XGBoost "
            "model. Export a model for each target."
        )
    if (transform := _text(node, "post_transform", "NONE")) != "NONE":
        raise node.refusal(f"amounts with post_transform {transform}")
    if (aggregate := _text(node, "aggregate_function", "SUM")) not in ("SUM", "AVERAGE"):
        raise node.refusal(f"trees with aggregate_function {aggregate}")
    count = len(np.unique(leaves.trees)) if aggregate == "AVERAGE" else 1
    return leaves._replace(values=leaves.values / count)


def _read_classes(node: Node) -> tuple[Leaves, Head]:
    labels = node.attributes.get("classlabels_strings") or node.attributes.get("classlabels_int64s", [])
    names = [label.decode() if isinstance(label, bytes) else str(label) for label in labels]
    if len(names) < 2:
        raise ChipfitError("it has fewer than two classes.")
    leaves = _read_leaves(node, "class", len(names))
    if (transform := _text(node, "post_transform", "NONE")) not in _ACTIVATIONS:
        raise node.refusal(f"trees with post_transform {transform}")
    # Scores that can be negative are no probabilities: the file leaves the softmax out.
    activation = _ACTIVATIONS[transform] or ("softmax" if np.any(leaves.values < 0) else "")
    if len(names) > 2 or len(np.unique(leaves.outputs)) > 1:
        return leaves, Head(activation, names)
    # Two classes are written as the score of the second. Its sigmoid is the softmax of 0 and that.
    start = numbers(node, "base_values")[-1:].sum()
    leaves = leaves._replace(outputs=np.ones_like(leaves.outputs), start=np.array([0, start]))
    return (leaves, Head("softmax", names)) if activation else (_with_complements(leaves), Head("", names))


def _with_complements(second: Leaves) -> Leaves:
    """Each tree gives the first class the rest of its share, which for a pure leaf is exactly nothing."""
    trees, nodes, outputs, values, start = second
    share = np.float32(1 / len(np.unique(trees)))
    return Leaves(
        np.tile(trees, 2),
        np.tile(nodes, 2),
        np.concatenate([outputs - 1, outputs]),
        np.concatenate([share - values, values]),
        np.array([-start[1], start[1]]),
    )


def _check_after(graph: Graph, node: Node, head: Head | None) -> None:
    """Refuses a step that changes what the trees give."""
    match node.operator:
        case "Cast":
            is_harmless = node.attributes["to"] in FLOATS or bool(head)
        case "Mul" | "Div":
            is_harmless = graph.flowing(node) == node.inputs[:1] and np.all(graph.constant(node, 1) == 1)
        case operator:
            is_harmless = operator in _ONLY_PRESENTING
    if not is_harmless:
        raise node.refusal(f"{node.operator} after trees")


def _text(node: Node, name: str, default: str) -> str:
    return node.attributes.get(name, default.encode()).decode()

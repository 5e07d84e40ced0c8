"""The end of a classifier, which turns scores into probabilities and a label. It needs no layers."""

import math
from dataclasses import dataclass

import numpy as np

from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import FLOATS, Node

_STARTS = ("Softmax", "LogSoftmax", "Sigmoid", "ArgMax")
_RESHAPING = ("Identity", "Reshape", "Flatten", "Squeeze")


@dataclass
class Head:
    activation: str | None = None
    classes: list[str] | None = None


def read_head(chain: Chain, nodes: list[Node]) -> Head | None:
    """What all these nodes say about a classifier; None if they do more than that."""
    if not any(node.operator in _STARTS for node in nodes):
        return None
    head, roles = Head(), {chain.result: "scores"}
    for node in nodes:
        role = _role(chain, head, node, [roles.get(name) for name in chain.graph.flowing(node)])
        if not role:
            return None
        roles[node.output] = role
    is_whole = all(roles.get(name) not in (None, "complements") for name in chain.graph.outputs)
    return head if is_whole else None


def softmax_width(chain: Chain, node: Node) -> int:
    """How many neighbouring values a Softmax works on together; 0 if they are not neighbours."""
    is_new = chain.graph.opset >= 13
    axes = chain.shape[node.attributes.get("axis", -1 if is_new else 1) :]
    return 0 if is_new and math.prod(axes[1:]) > 1 else math.prod(axes)


def _role(chain: Chain, head: Head, node: Node, given: list[str | None]) -> str | None:
    """What a node's result is, given what its inputs are."""
    constant, settings = chain.graph.constant, node.attributes
    match node.operator, given:
        case "Softmax" | "LogSoftmax", ["scores"] if softmax_width(chain, node) == chain.sample_size > 1:
            head.activation = "softmax"
            return "probabilities" if node.operator == "Softmax" else "logarithms"
        case "Sigmoid", ["scores"]:
            head.activation = "sigmoid"
            return "probabilities"
        case "Log", ["probabilities"]:
            return "logarithms"
        case "Normalizer", ["probabilities"] if (
            head.activation == "softmax" and settings.get("norm") == b"L1"
        ):
            return "probabilities"
        case "Sub", ["probabilities"] if node.inputs[1:] == chain.graph.flowing(node):
            return "complements" if np.all(constant(node, 0) == 1) else None
        case "Concat", ["complements", "probabilities"] if chain.sample_size == 1 == abs(settings["axis"]):
            return "probabilities"
        case "ArgMax", ["scores" | "probabilities" | "logarithms"]:
            is_over_classes = chain.shape[settings.get("axis", 0) :] == (chain.sample_size,)
            return "index" if is_over_classes else None
        case "Binarizer", ["probabilities"] if settings.get("threshold") == 0.5:
            return "label"
        case "ArrayFeatureExtractor", ["index"]:
            head.classes = _texts(constant(node, 0).tolist())
            return "label"
        case "ZipMap", ["probabilities" | "scores"]:
            labels = settings.get("classlabels_strings") or settings.get("classlabels_int64s", [])
            head.classes = head.classes or _texts(labels)
            return "label"
        case "Cast", ["index" | "label"]:
            return "label"
        case "Cast", [role] if settings["to"] in FLOATS:
            return role
        # Reshaped scores are the chain's business, since a Softmax after them would mean something else.
        case operator, [role] if operator in _RESHAPING and role != "scores":
            return role
        case "Identity", ["scores"] if node.output not in chain.graph.grids:
            return "scores"
    return None


def _texts(labels: list[bytes | str | int]) -> list[str]:
    return [label.decode() if isinstance(label, bytes) else str(label) for label in labels]

"""What each ONNX operator adds to a chain of layers."""

import math
from collections.abc import Callable

import numpy as np
from onnx import TensorProto

import chipfit as cf
from chipfit_host.exchange.importing import spatial
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.gelu import TANH_GELU
from chipfit_host.exchange.importing.graph import FLOATS, Node
from chipfit_host.exchange.importing.head import softmax_width


def _dense(chain: Chain, node: Node) -> None:
    settings, weight, bias = node.attributes, chain.graph.constant(node, 1), chain.graph.constant(node, 2)
    if settings.get("transA") or weight.ndim != 2 or chain.shape[-1:] != chain.sample(node)[-1:]:
        raise node.refusal("product other than of each sample and one matrix")
    weight = settings.get("alpha", 1) * (weight if settings.get("transB") else weight.T)
    chain.add(node, cf.Dense(*weight.shape[::-1], bias=False), weight)
    if bias is not None:
        chain.add_bias(node, settings.get("beta", 1) * bias)


def _arithmetic(chain: Chain, node: Node) -> None:
    is_first = node.inputs[0] == chain.result
    other = chain.graph.constant(node, int(is_first)).astype(np.float64)
    if node.operator == "Div" and not (is_first and other.all()):
        raise node.refusal("division by the sample, or by zero")
    if node.operator == "Sub":
        chain.scale(node, *((1.0, -other) if is_first else (-1.0, other)))
    elif node.operator == "Add":
        chain.add_bias(node, other)
    else:
        chain.scale(node, factor=other if node.operator == "Mul" else 1 / other)


def _gelu(chain: Chain, node: Node) -> None:
    if node.attributes.get("approximate", b"none") != b"none":
        raise node.refusal(TANH_GELU)
    chain.add(node, cf.GELU())


def _softmax(chain: Chain, node: Node) -> None:
    if softmax_width(chain, node) != chain.sample(node)[-1]:
        raise node.refusal("Softmax over any axis but the last")
    chain.add(node, cf.Softmax())


def _dropout(chain: Chain, node: Node) -> None:
    chain.add(node, cf.Dropout(chain.graph.setting(node, "ratio", 1, 0.5)))


def _batch_norm(chain: Chain, node: Node) -> None:
    if node.attributes.get("training_mode"):
        raise node.refusal("prediction by a batch's own statistics: export after model.eval()")
    gain, shift, mean, variance = (chain.graph.constant(node, place) for place in range(1, 5))
    # Export takes the mean away beforehand.
    if (before := chain.last(node, cf.Standardize)) and np.all(before.values[0] == 1):
        mean = mean - chain.steps.pop().values[1]
    kind = cf.BatchNorm2D if len(chain.shape) == 4 else cf.BatchNorm1D
    eps, kept = node.attributes.get("epsilon", 1e-5), node.attributes.get("momentum", 0.9)
    chain.add(node, kind(len(gain), eps, 1 - kept), gain, shift, mean, variance)


def _layer_norm(chain: Chain, node: Node) -> None:
    if node.attributes.get("axis", -1) not in (-1, len(chain.shape) - 1):
        raise node.refusal("LayerNorm over several axes")
    width, gain, shift = chain.shape[-1], chain.graph.constant(node, 1), chain.graph.constant(node, 2)
    values = (np.broadcast_to(x, width) for x in (gain, 0 if shift is None else shift))
    chain.add(node, cf.LayerNorm(width, node.attributes.get("epsilon", 1e-5)), *values)


def _cast(chain: Chain, node: Node) -> None:
    if node.attributes["to"] not in FLOATS:
        raise node.refusal(f"cast to {TensorProto.DataType.Name(node.attributes['to']).lower()}")


def _reshape(chain: Chain, node: Node) -> None:
    sizes = chain.graph.setting(node, "shape", 1)
    sizes = [size or chain.shape[axis] for axis, size in enumerate(sizes)]
    chain.shape = np.broadcast_to(0, chain.shape).reshape(sizes).shape


def _flatten(chain: Chain, node: Node) -> None:
    axis = node.attributes.get("axis", 1)
    chain.shape = (math.prod(chain.shape[:axis]), math.prod(chain.shape[axis:]))


def _squeeze(chain: Chain, node: Node) -> None:
    axes = chain.graph.setting(node, "axes", 1)
    chain.shape = np.broadcast_to(0, chain.shape).squeeze(axes and tuple(axes)).shape


def _unsqueeze(chain: Chain, node: Node) -> None:
    chain.shape = np.expand_dims(np.broadcast_to(0, chain.shape), chain.graph.setting(node, "axes", 1)).shape


def _gather(chain: Chain, node: Node) -> None:
    """Indexing an axis of one place, as in x[:, 0], only drops that axis."""
    axis, index = node.attributes.get("axis", 0) % len(chain.shape), chain.graph.constant(node, 1)
    if index.ndim or axis == 0 or chain.shape[axis] > 1:
        raise node.refusal("indexing")
    chain.shape = chain.shape[:axis] + chain.shape[axis + 1 :]


READERS: dict[str, Callable[[Chain, Node], None]] = {
    "Gemm": _dense,
    "MatMul": _dense,
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    "Relu": lambda chain, node: chain.add(node, cf.ReLU()),
    "LeakyRelu": lambda chain, node: chain.add(node, cf.LeakyReLU(node.attributes.get("alpha", 0.01))),
    "Sigmoid": lambda chain, node: chain.add(node, cf.Sigmoid()),
    "Tanh": lambda chain, node: chain.add(node, cf.Tanh()),
    "Gelu": _gelu,
    "Softmax": _softmax,
    "Dropout": _dropout,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _layer_norm,
    "Identity": lambda chain, node: None,
    "Cast": _cast,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Gather": _gather,
    "Conv": spatial.conv,
    **dict.fromkeys(("MaxPool", "AveragePool"), spatial.pool),
    **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"), spatial.reduce),
    "Pad": spatial.pad,
    "Transpose": spatial.transpose,
}

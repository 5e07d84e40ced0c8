"""What each ONNX operator adds to a chain of layers."""

import math
from collections.abc import Callable

import numpy as np

import chipfit as cf
from chipfit.network.streaming import DelayLine
from chipfit_host.exchange.importing import spatial
from chipfit_host.exchange.importing.branches import TANH_GELU
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import FLOATS, Node
from chipfit_host.exchange.importing.head import softmax_width
from chipfit_host.exchange.importing.meanings import INDEXING, RESHAPING, hollow, index_of, moved, weights_of


def _dense(chain: Chain, node: Node) -> None:
    weight, bias = weights_of(chain.graph, node), chain.graph.optional_constant(node, 2)
    # Keras applies a Dense to each token by making a batch of them.
    is_of_tokens = len(chain.shape) == 2 and chain.shape[0] != chain.batch
    if is_of_tokens:
        chain.reshape(node, hollow(chain.shape).reshape(chain.batch, -1, chain.shape[-1]).shape)
    if chain.shape[-1:] != chain.sample(node)[-1:]:
        raise node.refusal("product other than of each sample and one matrix")
    if weight.shape[1] == chain.sample_size:
        weight, chain.transposed = chain.untransposed(weight), None
    chain.add(node, cf.Dense(*weight.shape[::-1], bias=False), weight)
    if bias is not None:
        chain.add_bias(node, node.attributes.get("beta", 1) * bias)
    if is_of_tokens:
        chain.reshape(node, hollow(chain.shape).reshape(-1, len(weight)).shape)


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
    chain.add_activation(node, cf.GELU())


def _clip(chain: Chain, node: Node) -> None:
    low, high = chain.graph.setting(node, "min", 1, -math.inf), chain.graph.setting(node, "max", 2, math.inf)
    bounds = np.ravel(low)[0], np.ravel(high)[0]
    if bounds[0] or bounds[1] not in (6, math.inf):
        raise node.refusal("Clip from {:g} to {:g}, only from 0 to 6".format(*bounds))
    chain.add_activation(node, cf.ReLU6() if bounds[1] == 6 else cf.ReLU())


def _softmax(chain: Chain, node: Node) -> None:
    is_over_channels = chain.graph.opset >= 13 and node.attributes.get("axis") == 1 and len(chain.shape) == 4
    if is_over_channels and math.prod(chain.shape[2:]) > 1:
        chain.turn_channels_last(node)
        chain.add(node, cf.Softmax())
        chain.turn_channels_first(node)
        return
    if softmax_width(chain, node) != chain.sample(node)[-1]:
        raise node.refusal("Softmax over any axis but the last")
    chain.add(node, cf.Softmax())


def _dropout(chain: Chain, node: Node) -> None:
    if chain.graph.setting(node, "training_mode", 2):
        raise node.refusal("Dropout that stays on in a prediction: export after model.eval()")
    chain.add_activation(node, cf.Dropout(chain.graph.setting(node, "ratio", 1, 0.5)))


def _batch_norm(chain: Chain, node: Node) -> None:
    if node.attributes.get("training_mode"):
        raise node.refusal("prediction by a batch's own statistics: export after model.eval()")
    gain, shift, mean, variance = (chain.graph.constant(node, place) for place in range(1, 5))
    # Export takes the mean away beforehand.
    if (before := chain.last(cf.Standardize)) and chain.is_arranged(node) and np.all(before.values[0] == 1):
        mean = mean - chain.steps.pop().values[1]
    eps, kept = node.attributes.get("epsilon", 1e-5), node.attributes.get("momentum", 0.9)
    with spatial.window_axes(chain, list(range(2, len(chain.shape)))) as axes:
        kind = cf.BatchNorm2D if len(axes) == 2 else cf.BatchNorm1D
        chain.add(node, kind(len(gain), eps, 1 - kept), gain, shift, mean, variance)


def _layer_norm(chain: Chain, node: Node) -> None:
    if node.attributes.get("axis", -1) not in (-1, len(chain.shape) - 1):
        raise node.refusal("LayerNorm over several axes")
    width, gain, shift = (
        chain.shape[-1],
        chain.graph.constant(node, 1),
        chain.graph.optional_constant(node, 2),
    )
    values = (np.broadcast_to(x, width) for x in (gain, 0 if shift is None else shift))
    chain.add(node, cf.LayerNorm(width, node.attributes.get("epsilon", 1e-5)), *values)


def _cast(chain: Chain, node: Node) -> None:
    if node.attributes["to"] not in FLOATS:
        raise node.refusal(f"cast to {node.attributes['to']}")


def _reshape(chain: Chain, node: Node) -> None:
    chain.reshape(node, moved(chain.graph, node, hollow(chain.shape)).shape)


def _transpose(chain: Chain, node: Node) -> None:
    chain.transpose(node, node.attributes.get("perm", list(range(len(chain.shape)))[::-1]))


def _index(chain: Chain, node: Node) -> None:
    index, shape = index_of(chain.graph, node, chain.shape), chain.shape
    for axis, item in enumerate(item for item in index if item is not None):
        places = range(shape[axis])[item]
        places = range(places, places + 1) if isinstance(places, int) else places
        if places == range(shape[axis]):
            continue
        if (len(places) > 1 and places.step != 1) or len(shape) - axis > len(chain.sample(node)):
            raise node.refusal("indexing but of a run of places within a sample")
        chain.add(node, cf.Slice(places[0], places[-1] + 1, axis - len(shape)))
    chain.reshape(node, hollow(shape)[index].shape)


READERS: dict[str, Callable[[Chain, Node], None]] = {
    "Gemm": _dense,
    "MatMul": _dense,
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    "Relu": lambda chain, node: chain.add_activation(node, cf.ReLU()),
    "LeakyRelu": lambda chain, node: chain.add_activation(
        node, cf.LeakyReLU(node.attributes.get("alpha", 0.01))
    ),
    "Sigmoid": lambda chain, node: chain.add_activation(node, cf.Sigmoid()),
    "Tanh": lambda chain, node: chain.add_activation(node, cf.Tanh()),
    "Gelu": _gelu,
    "Elu": lambda chain, node: chain.add_activation(node, cf.ELU(node.attributes.get("alpha", 1.0))),
    "Swish": lambda chain, node: chain.add_activation(node, cf.SiLU()),
    "Clip": _clip,
    "HardSwish": lambda chain, node: chain.add_activation(node, cf.HardSwish()),
    "Softmax": _softmax,
    "Dropout": _dropout,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _layer_norm,
    "Identity": lambda chain, node: None,
    "Cast": _cast,
    **dict.fromkeys(RESHAPING, _reshape),
    **dict.fromkeys(INDEXING, _index),
    "Conv": spatial.conv,
    **dict.fromkeys(("MaxPool", "AveragePool"), spatial.pool),
    **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"), spatial.reduce),
    "DelayLine": lambda chain, node: chain.add(node, DelayLine(**node.attributes)),
    "Pad": spatial.pad,
    "Transpose": _transpose,
}

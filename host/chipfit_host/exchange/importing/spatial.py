"""The operators that work along a signal, or across an image."""

from typing import Any

import numpy as np

import chipfit as cf
from chipfit_host.exchange.importing.chain import Chain
from chipfit_host.exchange.importing.graph import Node
from chipfit_host.exchange.internals import Shape

_LAYERS = {
    "Conv": (cf.Conv1D, cf.Conv2D),
    "MaxPool": (cf.MaxPool1D, cf.MaxPool2D),
    "AveragePool": (cf.AvgPool1D, cf.AvgPool2D),
}


def conv(chain: Chain, node: Node) -> None:
    weight, bias = chain.graph.constant(node, 1), chain.graph.constant(node, 2)
    if node.attributes.get("group", 1) != 1:
        raise node.refusal(f"convolution in groups, here {node.attributes['group']}")
    filters, channels = weight.shape[:2]
    window = map(_size, _window(chain, node, weight.shape[2:]))
    layer = _LAYERS["Conv"][weight.ndim - 3](channels, filters, *window)
    chain.add(node, layer, weight, np.zeros(filters) if bias is None else bias)


def pool(chain: Chain, node: Node) -> None:
    kernel, stride, padding = _window(chain, node, tuple(node.attributes["kernel_shape"]))
    if node.attributes.get("ceil_mode") and np.any(np.subtract(chain.shape[2:], kernel) % stride):
        raise node.refusal("pooling of a partial window, as ceil_mode asks for")
    if any(padding):
        raise node.refusal("pooling with padding")
    chain.add(node, _LAYERS[node.operator][len(kernel) - 1](_size(kernel), _size(stride)))


def reduce(chain: Chain, node: Node) -> None:
    """The mean or maximum of each channel, or the mean over tokens."""
    shape = chain.shape
    places = list(range(2, len(shape)))
    given = places if node.operator.startswith("Global") else chain.graph.setting(node, "axes", 1, [])
    axes = sorted(axis % len(shape) for axis in given)
    is_mean = "Max" not in node.operator
    over_tokens = chain.tracer.pools_tokens and shape[1:] == chain.tracer.shape
    if places and axes == places:
        if is_mean and over_tokens:
            # This makes channels of the tokens.
            chain.add(node, cf.Reshape(*shape[1:]))
        chain.add(
            node, cf.GlobalAvgPool() if is_mean else _LAYERS["MaxPool"][len(axes) - 1](_size(shape[2:]))
        )
    elif is_mean and over_tokens and axes == [1]:
        chain.add(node, cf.GlobalAvgPool())
    else:
        raise node.refusal(f"{node.operator} over axes {axes} of {len(shape)}, only over each whole channel")
    keeps = node.attributes.get("keepdims", 1)
    chain.shape = tuple(1 if axis in axes else n for axis, n in enumerate(shape) if keeps or axis not in axes)


def pad(chain: Chain, node: Node) -> None:
    """Zeros around the input of a convolution join its own padding."""
    graph, rank = chain.graph, len(chain.shape)
    pads = graph.setting(node, "pads", 1)
    if not any(pads):
        # PyTorch puts such a one before average pooling.
        return
    if (mode := node.attributes.get("mode", b"constant").decode()) != "constant":
        raise node.refusal(f"padding in mode {mode}")
    user = next((later for later in graph.nodes if node.output in later.inputs), node)
    is_around = len(pads) == 2 * rank and not any(pads[:2] + pads[rank : rank + 2]) and min(pads) >= 0
    is_for_conv = user.operator == "Conv" and user.attributes.get("auto_pad", b"NOTSET") == b"NOTSET"
    is_zeros = not np.any(graph.setting(node, "value", 2, 0))
    if not (is_around and is_for_conv and is_zeros) or graph.constant(node, 3) is not None:
        raise node.refusal("padding but of zeros before a convolution")
    user.attributes["pads"] = np.add(user.attributes.get("pads", 0), pads[2:rank] + pads[rank + 2 :]).tolist()


def transpose(chain: Chain, node: Node) -> None:
    """A model of a signal takes rows of readings, so one that starts by making channels of them fits."""
    is_input = not (chain.steps or chain.transposition) and chain.shape[1:] == chain.input_shape
    if not is_input or node.attributes.get("perm") != [0, 2, 1]:
        raise node.refusal("Transpose, except of the input from (length, channels) to (channels, length)")
    chain.start_from(chain.input_shape[::-1])
    chain.transposition = node


def _window(chain: Chain, node: Node, kernel: Shape) -> tuple[Shape, Shape, Shape]:
    """Kernel, stride and padding."""
    settings, count = node.attributes, len(kernel)
    if count not in (1, 2):
        raise node.refusal(f"{count}D {node.operator}")
    if any(step != 1 for step in settings.get("dilations", ())):
        raise node.refusal(f"dilation, here {settings['dilations']}")
    stride, pads = tuple(settings.get("strides", [1] * count)), settings.get("pads", [0] * 2 * count)
    if settings.get("auto_pad", b"").startswith(b"SAME"):
        sizes = zip(chain.shape[2:], kernel, stride, strict=True)
        totals = [max((size - 1) // step * step + reach - size, 0) for size, reach, step in sizes]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    if pads[:count] != pads[count:]:
        raise node.refusal(f"asymmetric padding, here {pads}")
    return kernel, stride, tuple(pads[:count])


def _size(sizes: Shape) -> Any:
    return sizes[0] if len(sizes) == 1 else sizes

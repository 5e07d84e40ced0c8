"""microWakeWord gives groups of channels depthwise kernels of different lengths.

Padded with zeros they are one convolution, which gives the same bytes without splitting or joining any.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from chipfit_host.exchange.importing.graph import Graph, Node, is_same_grid
from chipfit_host.exchange.importing.meanings import moved
from chipfit_host.exchange.internals import Shape

_PICKING = ("Identity", "Index", "Transpose")


class Depthwise(NamedTuple):
    """It covers all of its source, which has channels last."""

    source: str
    weights: np.ndarray
    bias: np.ndarray
    scales: np.ndarray


def as_one(graph: Graph, parts: Sequence[str], shapes: Mapping[str, Shape]) -> Depthwise | None:
    """What gives these int8 results side by side, if one convolution can."""
    makers, found, first = {node.output: node for node in graph.nodes}, list[Depthwise](), 0
    for name in parts:
        if not (part := _widened(graph, makers, name, shapes, first)):
            return None
        found.append(part)
        first += len(part.bias)
    sources, *arrays = zip(*found, strict=True)
    if len(set(sources)) > 1 or first != shapes[sources[0]][-1]:
        return None
    if not all(is_same_grid(graph.grids[name], graph.grids[parts[0]]) for name in parts):
        return None
    return Depthwise(sources[0], *map(np.concatenate, arrays))


def _widened(
    graph: Graph, makers: Mapping[str, Node], name: str, shapes: Mapping[str, Shape], first: int
) -> Depthwise | None:
    """The convolution that gives a result, if it takes the source's channels from `first` on."""
    way: list[Node] = []
    while (node := makers.get(name)) and node.operator in (*_PICKING, "Conv"):
        way.insert(0, node)
        name = node.inputs[0]
        if node.operator == "Conv" and any(later.operator == "Conv" for later in way[1:]):
            return None
    convolution = next((node for node in way if node.operator == "Conv"), None)
    source = way[0].output if way else ""
    if not convolution or way[0].operator != "Identity" or len(shapes.get(source, ())) != 4:
        return None
    after, settings = way[way.index(convolution) + 1 :], convolution.attributes
    scales, weights = graph.weight_scales.get(convolution.inputs[1]), graph.constant(convolution, 1)
    is_plain = settings["auto_pad"] == b"VALID" and settings["dilations"] == [1, 1]
    if scales is None or not is_plain or [node.operator for node in after] != ["Transpose", "Identity"]:
        return None
    _, height, width, channels = shape = shapes[source]
    numbers = np.arange(math.prod(shape)).reshape(shape)
    for node in way[1 : way.index(convolution)]:
        if not is_same_grid(graph.grids.get(node.output, graph.grids[source]), graph.grids[source]):
            return None
        numbers = moved(graph, node, numbers)
    count, (places, own) = len(weights), np.divmod(numbers.swapaxes(0, 1), channels)
    if own.shape != weights.shape or np.any(own != first + np.arange(count).reshape(-1, 1, 1, 1)):
        return None
    wide = np.zeros((count, height * width))
    np.put_along_axis(wide, places.reshape(count, -1), weights.reshape(count, -1), 1)
    bias = graph.optional_constant(convolution, 2)
    bias = np.zeros(count) if bias is None else bias
    return Depthwise(source, wide.reshape(count, 1, height, width), bias, np.broadcast_to(scales, count))

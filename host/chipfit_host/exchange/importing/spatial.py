"""The operators that work along a signal, or across an image."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

import chipfit as cf
from chipfit_host.exchange.importing.chain import OTHER_PADDING, Chain
from chipfit_host.exchange.importing.graph import Node
from chipfit_host.exchange.internals import Shape

_Size = TypeVar("_Size")
# ONNX's, and then TensorFlow's: that is SAME_UPPER, with no padding where that would be negative.
_PADDING_MODES = (b"NOTSET", b"", b"VALID", b"SAME_UPPER", b"SAME_LOWER", b"SAME")
_LAYERS: dict[str, tuple[Callable[..., cf.Layer], ...]] = {
    "Conv": (cf.Conv1D, cf.Conv2D),
    "Depthwise": (cf.DepthwiseConv1D, cf.DepthwiseConv2D),
    "MaxPool": (cf.MaxPool1D, cf.MaxPool2D),
    "AveragePool": (cf.AvgPool1D, cf.AvgPool2D),
}


class _Window:
    """Its size, its stride, and the padding before and after, along each axis."""

    def __init__(self, chain: Chain, node: Node, kernel: Shape) -> None:
        settings, count = node.attributes, len(kernel)
        if count not in (1, 2):
            raise node.refusal(f"{count}D {node.operator}")
        self.dilation = np.where(np.array(kernel) > 1, settings.get("dilations", 1), 1)
        if node.operator != "Conv" and np.any(self.dilation != 1):
            raise node.refusal(f"pooling with a dilation, here {settings['dilations']}")
        self.kernel, self.stride = np.array(kernel), np.array(settings.get("strides", [1] * count))
        self.padding = np.reshape(settings.get("pads", [0] * 2 * count), (2, count)).T
        sizes, mode = np.array(chain.shape[2:]), settings.get("auto_pad", b"NOTSET")
        if mode not in _PADDING_MODES or (mode != b"NOTSET" and self.padding.any()):
            raise node.refusal(f"auto_pad {mode.decode()} with pads {self.padding.T.ravel().tolist()}")
        if tuple(settings.get("kernel_shape", kernel)) != kernel:
            raise ValueError(f"its kernel_shape is not that of its weights, {kernel}")
        if mode.startswith(b"SAME"):
            totals = (sizes - 1) // self.stride * self.stride + (self.kernel - 1) * self.dilation + 1 - sizes
            if node.operator == "AveragePool" and mode != b"SAME" and totals.min() < -1:
                raise node.refusal("auto_pad that comes out negative, on which runtimes disagree")
            totals = np.maximum(totals, 0)
            before = totals - totals // 2 if mode == b"SAME_LOWER" else totals // 2
            self.padding = np.stack([before, totals - before], 1)
        # What ceil_mode adds is no padding in this sense: no average counts it.
        self.is_padded = self.padding.any()
        if settings.get("ceil_mode") and not mode.startswith(b"SAME"):
            # A last, partial window counts if it starts within the input.
            reach = sizes + self.padding.sum(1) - self.kernel
            more = -reach % self.stride
            self.padding[:, 1] += more * (reach + more < sizes + self.padding[:, 0])
        margins = chain.take_margins()
        if margins[:2].any():
            raise node.refusal("padding of channels")
        self.has_margins = margins.any()
        self.padding = self.padding + margins[2:]

    def idle_axes(self) -> list[int]:
        """The axes of the input along which it does nothing."""
        return [
            2 + axis for axis, size in enumerate(self.kernel) if size == 1 and not self.padding[axis].any()
        ]

    def settings(self, axes: list[int]) -> list[int | tuple[int | tuple[int, int], ...]]:
        """Kernel, stride and padding along some of the input's axes, as layers take them."""
        kept = np.subtract(axes, 2)
        padding = [
            before if before == after else (before, after) for before, after in self.padding[kept].tolist()
        ]
        return [_size(sizes) for sizes in (self.kernel[kept].tolist(), self.stride[kept].tolist(), padding)]


@contextmanager
def window_axes(chain: Chain, idle_axes: list[int]) -> Iterator[list[int]]:
    """The axes along which a layer works. Keras runs a signal as an image of one row: that is undone."""
    axes = list(range(2, len(chain.shape)))
    spare = [axis for axis in idle_axes if chain.shape[axis] == 1]
    if len(axes) != 2 or len(chain.tracer.shape) == 3 or not spare:
        yield axes
        return
    axes.remove(axis := spare[0])
    chain.shape = chain.shape[:axis] + chain.shape[axis + 1 :]
    yield axes
    chain.shape = (*chain.shape[:axis], 1, *chain.shape[axis:])


def conv(chain: Chain, node: Node) -> None:
    weight, bias = chain.graph.constant(node, 1), chain.graph.optional_constant(node, 2)
    filters, channels = weight.shape[:2]
    groups = node.attributes.get("group", 1)
    if groups != 1 and (channels != 1 or filters % groups):
        raise node.refusal(f"convolution in groups, here {groups}, except depthwise")
    window = _Window(chain, node, weight.shape[2:])
    bias = np.zeros(filters) if bias is None else bias
    is_one_place = chain.tracer.shape == (channels,) and len(window.idle_axes()) == weight.ndim - 2
    if groups == 1 and is_one_place:
        # MobileNets end so, after pooling. As a Dense it can be given another class.
        chain.shape, places_left = chain.shape[:2], chain.shape[2:]
        chain.add(node, cf.Dense(channels, filters), weight.reshape(filters, channels), bias)
        chain.shape += places_left
        return
    with window_axes(chain, window.idle_axes()) as axes:
        settings, gaps = window.settings(axes), window.dilation[np.subtract(axes, 2)].tolist()
        dilation = 1 if set(gaps) == {1} else _size(gaps)
        if groups == 1:
            layer = _LAYERS["Conv"][len(axes) - 1](channels, filters, *settings, dilation)
        else:
            layer = _LAYERS["Depthwise"][len(axes) - 1](groups, *settings, filters // groups, dilation)
        chain.add(node, layer, weight, bias)


def pool(chain: Chain, node: Node) -> None:
    window = _Window(chain, node, tuple(node.attributes["kernel_shape"]))
    # Among values that are never negative, a zero changes no maximum.
    is_rectified = chain.steps and isinstance(chain.steps[-1].layer, cf.ReLU | cf.ReLU6)
    if window.has_margins and not (node.operator == "MaxPool" and is_rectified):
        raise node.refusal("pooling that counts the zeros of a Pad")
    if node.attributes.get("count_include_pad") and window.is_padded:
        raise node.refusal("average that counts its padding, as count_include_pad asks for")
    with window_axes(chain, window.idle_axes()) as axes:
        chain.add(node, _LAYERS[node.operator][len(axes) - 1](*window.settings(axes)))


def reduce(chain: Chain, node: Node) -> None:
    """The mean or maximum of each channel, or the mean over tokens."""
    shape = chain.shape
    first, last = list(range(2, len(shape))), list(range(1, len(shape) - 1))
    given = first if node.operator.startswith("Global") else chain.graph.setting(node, "axes", 1, [])
    axes = sorted(axis % len(shape) for axis in given)
    if not axes or axes not in (first, last):
        raise node.refusal(f"{node.operator} over axes {axes} of {len(shape)}, only over each whole channel")
    is_mean = "Max" not in node.operator
    if is_mean and axes == last and chain.tracer.pools_tokens and chain.is_arranged(node):
        chain.add(node, cf.GlobalAvgPool())
    else:
        if axes == last:
            chain.turn_channels_first(node)
        with window_axes(chain, first) as kept:
            chain.arrange(node)
            if is_mean and chain.tracer.pools_tokens:
                # This makes channels of the tokens.
                chain.add(node, cf.Reshape(*chain.shape[1:]))
            largest = _LAYERS["MaxPool"][len(kept) - 1]
            chain.add(node, cf.GlobalAvgPool() if is_mean else largest(_size(chain.shape[2:])))
    keeps = node.attributes.get("keepdims", 1)
    chain.shape = tuple(1 if axis in axes else n for axis, n in enumerate(shape) if keeps or axis not in axes)


def pad(chain: Chain, node: Node) -> None:
    """Zeros around the input of a convolution join its own padding."""
    graph, rank = chain.graph, len(chain.shape)
    pads = np.reshape(graph.setting(node, "pads", 1), (2, -1)).T
    if not pads.any():
        # PyTorch puts such a one before average pooling.
        return
    if (mode := node.attributes.get("mode", b"constant").decode()) != "constant":
        raise node.refusal(f"padding in mode {mode}")
    if pads.min() < 0 or np.any(graph.setting(node, "value", 2, 0)):
        raise node.refusal(OTHER_PADDING)
    margins = chain.take_margins()
    margins[graph.setting(node, "axes", 3, list(range(rank)))] += pads
    chain.shape, chain.margins = tuple(np.add(chain.shape, margins.sum(1)).tolist()), margins


def _size(sizes: Sequence[_Size]) -> _Size | tuple[_Size, ...]:
    return sizes[0] if len(sizes) == 1 else tuple(sizes)

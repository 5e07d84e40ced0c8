"""The geometry that float and int8 networks share: other shapes for the same values, and sliding windows."""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.runtime.checks import expect, whole

if TYPE_CHECKING:
    from collections.abc import Sequence

    Size = int | Sequence[int]
    Padding = int | str | Sequence[int | Sequence[int]]


class Flatten(Layer):
    takes_signal = False

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return x.reshaped(x.shape[0], x.size // x.shape[0])


class Reshape(Layer):
    takes_signal = False

    def __init__(self, *shape: int | tuple | list) -> None:
        self.settings = tuple(shape[0]) if len(shape) == 1 and not isinstance(shape[0], int) else shape
        whole("dimensions", len(self.settings), 1, 3)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        tape.tokens = False
        return x.reshaped(x.shape[0], *self.settings)


class ChannelsFirst(Layer):
    """Moves a sample's last axis to the front: cameras and Keras have channels last, and layers first."""

    takes_signal = False
    # The axes from this one on change places with those before it.
    cut = -1

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        samples, shape = x.shape[0], x.shape[1:]
        expect(len(shape) > 1, "shape", "two or three dimensions", shape)
        tape.tokens, size = self.cut > 0, x.size // samples
        rows = shape[0] if self.cut > 0 else size // shape[-1]
        return tape.product(
            (samples,) + shape[self.cut :] + shape[: self.cut],
            {"sample": samples, "row": rows, "column": size // rows},
            {"sample": size, "row": 1, "column": rows},
            x.view(sample=size, row=size // rows, column=1),
            ONE,
        )


class ChannelsLast(ChannelsFirst):
    """Moves a sample's first axis to the end."""

    takes_signal = True
    cut = 1


class Sliding(Layer):
    """Has a window that slides over each channel. A signal is taken as an image of one row."""

    takes_signal = True
    dimensions = 1
    # A window that lay wholly in the padding would have no maximum or mean.
    is_pool = False
    dilation = (1, 1)

    def set_window(self, kernel: "Size", stride: "Size", padding: "Padding", dilation: "Size" = 1) -> None:
        if dilation != 1:
            self.dilation = tuple([whole("dilation", size) for size in self._each_axis(dilation, 1)])
            self.settings += (dilation,)
        self.kernel = tuple([whole("kernel", size) for size in self._each_axis(kernel, 1)])
        self.stride = tuple([whole("stride", size) for size in self._each_axis(stride, 1)])
        self._padding = None if padding == "same" else self._each_axis(padding, 0)
        self.margins(1, 1)

    def _each_axis(self, size: object, for_a_signal: int) -> tuple:
        """(down, across)"""
        return (for_a_signal, size) if self.dimensions == 1 else _pair(size)

    def spans(self) -> tuple:
        """How far a window reaches, down and across."""
        return tuple([whole("kernel", (self.kernel[at] - 1) * self.dilation[at] + 1) for at in (0, 1)])

    def margins(self, height: int, width: int) -> list[int]:
        """The padding at the top, bottom, left and right."""
        margins, spans = [], self.spans()
        for axis, size in enumerate((height, width)):
            kernel, stride = spans[axis], whole("stride", self.stride[axis])
            if self._padding is None:
                total = max((size - 1) // stride * stride + kernel - size, 0)
                margins += (total // 2, total - total // 2)
            else:
                # More would only add outputs that see no input, and let a small file demand vast buffers.
                most = kernel - 1 if self.is_pool else max(spans + (8,))
                margins += [whole("padding", side, 0, most) for side in _pair(self._padding[axis])]
        return margins

    def places(self, height: int, width: int) -> tuple[int, int]:
        """How many windows fit, down and across."""
        top, bottom, left, right = margins = self.margins(height, width)
        if self.is_pool:
            # A pool has no weights, so nothing else keeps its size in step with that of its file.
            whole("padding", max(margins), 0, max(height, width, 8))
        elif self.dilation != (1, 1):
            # Nor does a dilation cost a file anything.
            whole("padding", max(margins), 0, 8 * max(self.kernel + (height, width)))
        height, width, kernel = height + top + bottom, width + left + right, self.spans()
        if kernel[0] > height or kernel[1] > width:
            shown = -self.dimensions
            expect(False, "size", f"{kernel[shown:]} at least", (height, width)[shown:])
        return (height - kernel[0]) // self.stride[0] + 1, (width - kernel[1]) // self.stride[1] + 1


def _pair(size: object) -> tuple:
    if not isinstance(size, (tuple, list)):
        return size, size
    expect(len(size) == 2, "size", "a number or a pair", size)
    return tuple(size)

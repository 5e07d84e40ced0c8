"""Convolutions and pooling."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, Operation, Product, Tape, Tensor, constant, holding, network
from chipfit.layers.base import Layer, Parameter, xavier
from chipfit.layers.shapes import Sliding
from chipfit.runtime.checks import expect, whole
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from chipfit.layers.shapes import Padding, Size
    from chipfit.network.learning.gradients import TrainingTape

_kernels = load_kernels("layers.kernels")


class _Windowed(Sliding):
    def slide(self, tape: Tape, x: Tensor) -> tuple[Tensor, int, int]:
        """x with its padding, as (samples, channels, height, width); and the windows down and across."""
        tape.tokens = False
        if len(x.shape) != 2 + self.dimensions:
            expected = "(channels, length)" if self.dimensions == 1 else "(channels, height, width)"
            expect(False, "shape", expected, x.shape[1:])
        samples, channels, height, width = x.shape if self.dimensions == 2 else x.shape[:2] + (1, x.shape[2])
        rows, columns = self.places(height, width)
        top, bottom, left, right = self.margins(height, width)
        higher, wider = height + top + bottom, width + left + right
        if higher * wider == height * width:
            return x.reshaped(samples, channels, height, width), rows, columns
        padded = tape.product(
            (samples, channels, higher, wider),
            {"sample": samples, "channel": channels, "row": height, "column": width},
            {"sample": channels * higher * wider, "channel": higher * wider, "row": wider, "column": 1},
            x.view(sample=channels * height * width, channel=height * width, row=width, column=1),
            ONE,
            offset=top * wider + left,
        )
        return padded, rows, columns


class _Convolution(_Windowed):
    # Each group of channels has filters of its own.
    groups = 1

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        weight, bias = self.parameters
        groups, channels = self.groups, weight.shape[1]
        image, rows, columns = self.slide(tape, x)
        samples, given, height, width = image.shape
        expect(given == groups * channels, "shape", (groups * channels,) + x.shape[2:], x.shape[1:])
        down, across = self.kernel
        filters, taps, plane, places = bias.size // groups, down * across, height * width, rows * columns
        depth, shape = channels * taps, (samples, bias.size) + (rows, columns)[-self.dimensions :]
        if self.kernel == self.stride == (1, 1):
            # Then the places make one long row.
            rows, columns = 1, places
        elif groups == 1 and self.dilation == (1, 1) and depth <= samples * places:
            # A copy of the weights pays if it is no larger than the result.
            full = (samples, filters, rows, columns)
            y = _convolve_channels_last(tape, image, weight, bias, full, self.kernel, self.stride)
            return y.reshaped(*shape)
        return tape.product(
            shape,
            {
                "sample": samples, "group": groups, "filter": filters, "row": rows, "column": columns,
                "channel": channels, "down": down, "across": across,
            },
            {
                "sample": bias.size * places, "group": filters * places, "filter": places,
                "row": columns, "column": 1,
            },
            weight.view(group=filters * depth, filter=depth, channel=taps, down=across, across=1),
            image.view(
                sample=given * plane, group=channels * plane, channel=plane,
                row=self.stride[0] * width, column=self.stride[1],
                down=self.dilation[0] * width, across=self.dilation[1],
            ),
            bias.view(group=filters, filter=1),
        )  # fmt: skip


class Conv1D(_Convolution):
    def __init__(
        self, c_in: int, c_out: int, kernel: "Size", stride: "Size" = 1, padding: "Padding" = 0,
        dilation: "Size" = 1,
    ) -> None:  # fmt: skip
        self.settings = (whole("c_in", c_in), whole("c_out", c_out), kernel, stride, padding)
        self.set_window(kernel, stride, padding, dilation)
        self.parameters = (xavier(c_out, c_in, *self.kernel[-self.dimensions :]), Parameter((c_out,)))


class Conv2D(Conv1D):
    dimensions = 2


class DepthwiseConv1D(_Convolution):
    """Each channel has `multiplier` filters, which see no other channel."""

    def __init__(
        self, channels: int, kernel: "Size", stride: "Size" = 1, padding: "Padding" = 0, multiplier: int = 1,
        dilation: "Size" = 1,
    ) -> None:  # fmt: skip
        self.groups = whole("channels", channels)
        self.settings = (channels, kernel, stride, padding, whole("multiplier", multiplier))
        self.set_window(kernel, stride, padding, dilation)
        weight = Parameter((channels * multiplier, 1) + self.kernel[-self.dimensions :])
        # Xavier's rule within a channel. By the whole layer's fan, a signal would fade with its width.
        weight.spread = xavier(multiplier, 1, *self.kernel).spread
        self.parameters = (weight, Parameter(weight.shape[:1]))


class DepthwiseConv2D(DepthwiseConv1D):
    dimensions = 2


def _convolve_channels_last(
    tape: Tape, image: Tensor, weight: Tensor, bias: Tensor, shape: tuple, kernel: tuple, stride: tuple
) -> Tensor:
    """On copies of the image and the weights that have their channels last.

    A row of a window is then one run of values, so the product has long sums and aligned vectors at every
    place. The image, and the `shape` of the result, are (samples, channels, height, width).
    """
    (_, channels, height, width), (samples, filters, rows, columns) = image.shape, shape
    run, depth = kernel[1] * channels, weight.size // filters
    image = _transposed(tape, image, channels, height * width)
    weight = _transposed(tape, weight, channels, depth // channels)
    weights = weight.view(filter=depth, down=run, run=1)
    if channels % 4:
        # Then the runs start at odd places, and the vectors go across the filters.
        weights = _transposed(tape, weight, filters, depth).view(filter=1, down=run * filters, run=filters)
    line, places = width * channels, rows * columns
    product = _WindowSums(
        {"sample": samples, "filter": filters, "row": rows, "column": columns, "down": kernel[0], "run": run},
        Tensor(shape).view(sample=filters * places, filter=places, row=columns, column=1),
        image.view(sample=height * line, row=stride[0] * line, column=stride[1] * channels, down=line, run=1),
        weights,
        bias.view(filter=1),
    )
    product.channels = channels
    return tape.apply(product)


class _WindowSums(Product):
    """Its axis `run` goes across a window, through the `channels` of each place."""

    channels: int

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        (_, _, strides), image, weight, bias = self.views
        change, sizes = (dy, 0, strides), self.sizes
        if bias[0].learns:
            tape.add_product({axis: sizes[axis] for axis in strides}, bias, change, ONE)
        if weight[0].learns:
            tape.add_product(sizes, weight, change, image)
        if image[0].learns:
            # Runs overlap, and a tile must not reach a value twice. So here each place has its own pass.
            image, weight = [
                (x, 0, dict(by, across=by["run"] * self.channels)) for x, _, by in (image, weight)
            ]
            tape.add_product(
                dict(sizes, run=self.channels, across=sizes["run"] // self.channels), image, change, weight
            )


class _Transpose(Operation):
    """Of each of the matrices that x is made of."""

    def __init__(self, x: Tensor, rows: int, columns: int) -> None:
        self.x, self.y, self.sides = x, Tensor(x.shape), (rows, columns)
        self.y.is_batched = x.base.is_batched

    def call(self) -> tuple:
        rows, columns = self.sides
        return _kernels.transpose_each, self.y, self.x, self.y.count(rows * columns), rows, columns

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        back = _Transpose(dy, self.sides[1], self.sides[0])
        tape.emit(*back.call())
        tape.give(self.x, back.y)


def _transposed(tape: Tape, x: Tensor, rows: int, columns: int) -> Tensor:
    return tape.apply(_Transpose(x, rows, columns)) if min(rows, columns) > 1 else x


class Maximum(Operation):
    """That of each window. Averages are products."""

    def __init__(self, x: Tensor, shape: tuple, geometry: tuple) -> None:
        self.x, self.y, self.geometry = x, Tensor(shape), geometry

    def call(self) -> tuple:
        return (_kernels.max_pool, self.y, self.x) + self.geometry

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        dx = tape.new_gradient(self.x)
        _, height, width, _, columns, down, across, _, step = self.geometry
        if (height, width, down, across, step) == (1, 2 * columns, 1, 2, 2):
            tape.emit(tape.layer_kernels.pair_maximum_gradient, dx, dy, self.x, dy.count())
        else:
            tape.emit(network.fill, dx, dx.count(), 0.0)
            tape.emit(tape.layer_kernels.max_pool_gradient, dx, dy, self.y, self.x, *self.geometry)
        tape.give(self.x, dx)


class _Pool(_Windowed):
    """Padding counts neither in a maximum nor in a mean."""

    is_pool = True

    def __init__(self, kernel: "Size" = 2, stride: "Size | None" = None, padding: "Padding" = 0) -> None:
        stride = kernel if stride is None else stride
        self.settings = (kernel, stride, padding) if padding else (kernel, stride)
        self.set_window(kernel, stride, padding)

    def unpadded_counts(self, x: Tensor, size: tuple, stride: tuple, counts: tuple) -> list[int]:
        """For each of some windows over the padded x, how many of its places are no padding."""
        lengths = (1, 1) + x.shape[2:]
        margins, overlaps = self.margins(lengths[-2], lengths[-1]), []
        for axis in (0, 1):
            starts = [at * stride[axis] - margins[2 * axis] for at in range(counts[axis])]
            overlaps.append([max(min(at + size[axis], lengths[axis - 2]) - max(at, 0), 0) for at in starts])
        return [down * across for down in overlaps[0] for across in overlaps[1]]


class MaxPool1D(_Pool):
    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        image, rows, columns = self.slide(tape, x)
        samples, channels, height, width = image.shape
        if image.size != x.size:
            is_inside = self.unpadded_counts(x, (1, 1), (1, 1), (height, width))
            floor = holding(array("f", [0 if inside else -1e38 for inside in is_inside]))
            image = tape.add(image.reshaped(samples, channels, floor.size), floor)
        planes, stride = samples * channels, self.stride
        shape = (samples, channels) + (rows, columns)[-self.dimensions :]
        if height == 1 and columns * stride[1] == width:
            # The windows run on evenly from one channel into the next, so a sample is one long row.
            planes, width, columns = samples, channels * width, channels * columns
        steps = (min(stride[0], height) * width, stride[1])
        return tape.apply(Maximum(image, shape, (planes, height, width, rows, columns) + self.kernel + steps))


class MaxPool2D(MaxPool1D):
    dimensions = 2


class AvgPool1D(_Pool):
    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        image, rows, columns = self.slide(tape, x)
        samples, channels, height, width = image.shape
        (down, across), stride = self.kernel, self.stride
        if image.size == x.size:
            share = constant(1 / (down * across))
        else:
            counts = self.unpadded_counts(x, self.kernel, stride, (rows, columns))
            share = holding(array("f", [1 / count for count in counts])).view(row=columns, column=1)
        return tape.product(
            (samples, channels) + (rows, columns)[-self.dimensions :],
            {"plane": samples * channels, "row": rows, "column": columns, "down": down, "across": across},
            {"plane": rows * columns, "row": columns, "column": 1},
            image.view(plane=height * width, row=stride[0] * width, column=stride[1], down=width, across=1),
            share,
        )


class AvgPool2D(AvgPool1D):
    dimensions = 2


class GlobalAvgPool(Layer):
    """The mean of each channel; or, after Attention, Dense or LayerNorm, the mean over the tokens."""

    takes_signal = True

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        expect(len(x.shape) > 2, "shape", "two or three dimensions", x.shape[1:])
        samples, sample = x.shape[0], x.size // x.shape[0]
        over_tokens = tape.tokens and len(x.shape) == 3
        kept = x.shape[2 if over_tokens else 1]
        count = sample // kept
        return tape.product(
            (samples, kept),
            {"sample": samples, "kept": kept, "place": count},
            {"sample": kept, "kept": 1},
            x.view(sample=sample, kept=1, place=kept)
            if over_tokens
            else x.view(sample=sample, kept=count, place=1),
            constant(1 / count),
        )

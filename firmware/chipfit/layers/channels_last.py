"""A convolution on copies of its operands that have their channels last.

A row of a window is then one run of values, so the product has long sums and aligned vectors at every place.
"""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, Operation, Product, Tensor
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from chipfit.engine.tape import Tape
    from chipfit.network.learning.gradients import TrainingTape

_kernels = load_kernels("layers.channels_last_kernels")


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


def _transposed(tape: "Tape", x: Tensor, rows: int, columns: int) -> Tensor:
    return tape.apply(_Transpose(x, rows, columns)) if min(rows, columns) > 1 else x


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


def convolve(
    tape: "Tape", image: Tensor, weight: Tensor, bias: Tensor, shape: tuple, kernel: tuple, stride: tuple
) -> Tensor:
    """The image, and the `shape` of the result, are (samples, channels, height, width)."""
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

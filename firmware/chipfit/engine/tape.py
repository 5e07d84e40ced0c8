"""What layers record on: operations over tensors, whose shapes are checked here, once."""

from chipfit import TYPE_CHECKING, seldom
from chipfit.engine.operation import Operation, Scale
from chipfit.engine.product import Product
from chipfit.engine.tensor import ONE as ONE
from chipfit.engine.tensor import ZERO as ZERO
from chipfit.engine.tensor import Tensor as Tensor
from chipfit.engine.tensor import View as View
from chipfit.engine.tensor import constant as constant
from chipfit.runtime.checks import expect

if TYPE_CHECKING:
    from chipfit.layers import Layer


class Tape:
    """The first axis of every tensor that passes between layers is the batch."""

    training = False
    # Whether a result depends on the other samples in its batch.
    mixes_samples = False
    # Whether two-dimensional samples are now (tokens, features), rather than (channels, length).
    tokens = False

    def __init__(self) -> None:
        # Products, which are planned only when they are linked, and other kernel calls.
        self.steps: list[Product | tuple] = []

    def apply(self, operation: Operation) -> Tensor:
        """Records an operation, and gives its result."""
        self.steps.append(operation if isinstance(operation, Product) else operation.call())
        return operation.y

    def emit(self, *call: object) -> None:
        """Records a kernel and its arguments, with no gradient."""
        self.steps.append(call)

    def in_training(self, layer: "Layer", x: Tensor) -> Tensor:
        """The result of a layer that acts otherwise while it is trained. Only a training tape knows it."""
        raise NotImplementedError

    def product(
        self, shape: tuple, sizes: dict[str, int], strides: dict[str, int], a: View, b: View,
        start: View = ZERO, offset: int = 0,
    ) -> Tensor:  # fmt: skip
        """A new tensor: start + a * b, summed over the axes in `sizes` that its own `strides` leave out."""
        y = Tensor(shape)
        if not (a[0].is_batched or b[0].is_batched or start[0].is_batched):
            y.is_batched = False
        return self.apply(Product(sizes, (y, offset, strides), a, b, start))

    def dense(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        """x @ weight.T + bias, over the last axis of x."""
        n_out, n_in = weight.shape
        if x.shape[-1] != n_in:
            expect(False, "shape", x.shape[1:-1] + (n_in,), x.shape[1:])
        return self.product(
            x.shape[:-1] + (n_out,),
            {"row": x.size // n_in, "out": n_out, "input": n_in},
            {"row": n_out, "out": 1},
            x.view(row=n_in, input=1),
            weight.view(out=n_in, input=1),
            ZERO if bias is None else bias.view(out=1),
        )

    def add(self, x: Tensor, other: Tensor) -> Tensor:
        """x + other, which has the shape of x or of its last axes."""
        return self.multiply(x, None, other)

    @seldom
    def multiply(self, x: Tensor, factor: Tensor | None, addend: Tensor | None = None) -> Tensor:
        """x * factor + addend. Both have one shape: that of x, or of its last axes."""
        part = factor or addend or x
        for other in (factor or part, addend or part):
            expect(x.shape[-len(part.shape) :] == other.shape, "shape", other.shape, x.shape[1:])
        strides = {"row": part.size, "at": 1}
        return self.product(
            x.shape,
            {"row": x.size // part.size, "at": part.size},
            strides,
            x.view(**strides),
            factor.view(at=1) if factor else ONE,
            addend.view(at=1) if addend else ZERO,
        )

    def scaled(self, x: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
        """(x - mean) * scale, with a fixed mean and scale for each feature, or each channel."""
        return self.apply(Scale(x, mean, scale, x.size // (x.shape[0] * x.shape[1])))

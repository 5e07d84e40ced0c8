"""Tensors: the shapes that layers pass each other, and the values behind them."""

from array import array

from chipfit.runtime.checks import expect, size_of
from chipfit.runtime.program import load_kernels


class Tensor:
    """Values in row-major order, of the element type that an array's type code names."""

    typecode = "f"
    # The values. A tensor that is computed gets them, and a lifetime, from its tape's Layout.
    buffer: array = None  # type: ignore
    life: list = None  # type: ignore
    # A tensor whose buffer this one may take, if that is not needed again.
    over: "Tensor | None" = None
    # Whether it holds a part for each sample of the batch, and whether it depends on a trained parameter.
    is_batched = True
    learns = False
    # Its products are not cut into blocks, since their number would grow with a sequence's length.
    is_uncut = False

    def __init__(self, shape: tuple, typecode: str = "f", base: "Tensor | None" = None) -> None:
        self.shape = shape
        self.size = size_of(shape)
        self.base = self if base is None else base
        if typecode != "f":
            self.typecode = typecode

    def reshaped(self, *shape: int) -> "Tensor":
        same = Tensor(shape, self.typecode, self.base)
        if same.size != self.size:
            expect(False, "reshape", f"a shape of {self.size // self.shape[0]} values", shape[1:])
        return same

    def like(self) -> "Tensor":
        """A result for an element-wise kernel, which may then work in place."""
        y = Tensor(self.shape, self.typecode)
        y.over = self.base
        if not self.base.is_batched:
            y.is_batched = False
        return y

    def view(self, offset: int = 0, **strides: int) -> "View":
        """These values as a product's operand: a stride for each named axis that they vary along."""
        return self.base, offset, strides

    def count(self, per: int = 1) -> "Count | int":
        """A kernel's argument: how many runs of `per` values it has."""
        return Count(self.size // per) if self.base.is_batched else self.size // per


class Count:
    """An argument in proportion to the batch, so that a short batch can run the same recording.

    A kernel that treats each sample by itself may take a plain int too, and then also works on unused rows.
    """

    def __init__(self, value: float) -> None:
        self.value = value


# A tensor, the offset of a value in it, and a stride for each axis.
View = tuple


def holding(values: array, typecode: str = "f") -> Tensor:
    tensor = Tensor((len(values),), typecode)
    tensor.buffer, tensor.is_batched = values, False
    return tensor


def constant(value: float) -> View:
    """A product's operand that is the same everywhere."""
    return holding(array("f", (value,))).view()


ZERO = constant(0)
ONE = constant(1)


network = load_kernels("engine.kernels")


class Operation:
    """Computes y from x. A subclass keeps what its kernel and its gradient need as named fields.

    One that a layer defines gives its gradient in a method `backward(tape, dy)`.
    """

    x: Tensor
    y: Tensor

    def call(self) -> tuple:
        """A kernel and its arguments, with tensors in place of buffers."""
        raise NotImplementedError


class Rectify(Operation):
    def __init__(self, x: Tensor) -> None:
        self.x, self.y = x, x.like()

    def call(self) -> tuple:
        return network.relu, self.y, self.x, self.y.count()


class Scale(Operation):
    """(x - mean) * scale, where each mean and scale in turn serves `inner` values. They get no gradient."""

    def __init__(self, x: Tensor, mean: Tensor, scale: Tensor, inner: int) -> None:
        expect(x.size % (mean.size * inner) == 0 and scale.size == mean.size, "scaling", mean.size, x.shape)
        self.x, self.y, self.mean, self.scale, self.inner = x, x.like(), mean, scale, inner

    def call(self) -> tuple:
        groups, inner = self.mean.size, self.inner
        # Where each sample has means of its own, it is the groups that grow with the batch.
        outer = self.x.size // (groups * inner) if self.mean.is_batched else self.x.count(groups * inner)
        return network.standardize, self.y, self.x, self.mean, self.scale, outer, groups, inner


class Tails(Operation):
    """Compresses the values beyond `start` logarithmically. It is for inputs, and has no gradient."""

    def __init__(self, x: Tensor, start: float) -> None:
        self.x, self.y, self.start = x, x.like(), start

    def call(self) -> tuple:
        return network.tails, self.y, self.x, self.y.count(), self.start


class Product(Operation):
    """result = start + a * b, summed over the axes in `sizes` that the result does not vary along.

    To add to what the result holds, pass it as the start.
    """

    # The axis that a short batch shortens, if the program is to take one.
    batch_axis = ""

    def __init__(self, sizes: dict[str, int], result: View, a: View, b: View, start: View) -> None:
        self.sizes, self.views = sizes, (result, a, b, start)
        self.y = result[0]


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

"""Records a backward pass, by applying the rule of each operation of the forward pass, last first.

Nearly all that layers record are products, whose rule is here with those of ReLU and scaling. An operation
that a layer defines for itself has its gradient beside it, as a method `backward(tape, dy)`.
"""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import (
    ONE,
    ZERO,
    Operation,
    Product,
    Rectify,
    Scale,
    Tape,
    Tensor,
    View,
    holding,
    network,
)
from chipfit.layers.base import Parameter
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType

kernels = load_kernels("network.learning.kernels")


class TrainingTape(Tape):
    """Remembers the operations whose results depend on a parameter that has a gradient."""

    training = True

    def __init__(self) -> None:
        super().__init__()
        self._learning: list[Operation] = []
        self._gradients: dict[Tensor, Tensor] = {}

    @property
    def layer_kernels(self) -> "ModuleType":
        """For operations that layers define. A network of only Dense and ReLU never loads them."""
        return load_kernels("layers.learning_kernels")

    @property
    def recurrent_kernels(self) -> "ModuleType":
        return load_kernels("layers.learning_recurrent_kernels")

    def apply(self, operation: Operation) -> Tensor:
        if isinstance(operation, Product):
            _, a, b, start = operation.views
            learns = a[0].learns or b[0].learns or start[0].learns
        else:
            learns = operation.x.base.learns
        if learns:
            operation.y.learns = True
            self._learning.append(operation)
        return super().apply(operation)

    def backward(
        self, outputs: Tensor, gradient: Tensor, parameters: list[Parameter], accumulate: bool,
        stand_ins: "dict[Parameter, Tensor] | tuple" = (),
    ) -> None:  # fmt: skip
        """Leaves each parameter's gradient in its `grad` or stand-in; added to that, if `accumulate`."""
        gradients = self._gradients
        self._unwritten: dict[Tensor, Tensor] = {x: holding(x.grad) for x in parameters if x not in stand_ins}
        self._unwritten.update(stand_ins)  # type: ignore
        if accumulate:
            gradients.update(self._unwritten)
            self._unwritten = {}
        self.give(outputs, gradient)
        while self._learning:
            operation = self._learning.pop()
            if operation.y in gradients:
                _rule_of(type(operation))(operation, self, gradients[operation.y])
        for unused in self._unwritten.values():
            self.emit(network.fill, unused, unused.size, 0.0)

    def add_product(self, sizes: dict[str, int], view: View, a: View, b: View) -> None:
        """Adds a * b to the gradient of the values in a view."""
        x = view[0]
        is_first = x not in self._gradients
        if is_first:
            self._gradients[x] = self._unwritten.pop(x) if x in self._unwritten else self.new_gradient(x)
        dx = (self._gradients[x], view[1], view[2])
        self.steps.append(Product(sizes, dx, a, b, ZERO if is_first else dx))

    def give(self, x: Tensor, dx: Tensor) -> None:
        """Adds a tensor that nothing else needs to the gradient of x."""
        if x.base in self._gradients or x.base in self._unwritten:
            self.add_product({"at": x.size}, x.view(at=1), dx.view(at=1), ONE)
        else:
            self._gradients[x.base] = dx.base

    def element_wise(self, kernel: object, dy: Tensor, x: Tensor, *arguments: object) -> None:
        """Gives x the gradient that `kernel(dx, dy, *arguments)` computes, perhaps in place."""
        dx = dy.like()
        self.emit(kernel, dx, dy, *arguments)
        self.give(x, dx)

    def new_gradient(self, x: Tensor) -> Tensor:
        dx = Tensor(x.shape)
        if not x.base.is_batched:
            dx.is_batched = False
        return dx


def _product(product: Product, tape: TrainingTape, dy: Tensor) -> None:
    """The gradient of either factor is again a product, of the result's gradient and the other factor."""
    result, a, b, start = product.views
    change, sizes = (dy, result[1], result[2]), product.sizes
    if start[0].learns:
        tape.add_product({axis: sizes[axis] for axis in result[2]}, start, change, ONE)
    if b[0].learns:
        tape.add_product(sizes, b, change, a)
    if a[0].learns:
        tape.add_product(sizes, a, change, b)


def _rectify(relu: Rectify, tape: TrainingTape, dy: Tensor) -> None:
    tape.element_wise(kernels.relu_gradient, dy, relu.x, relu.y, relu.y.count())


def _scale(scaling: Scale, tape: TrainingTape, dy: Tensor) -> None:
    groups, inner = scaling.scale.size, scaling.inner
    strides = {"sample": groups * inner, "group": inner, "at": 1}
    sizes = {"sample": dy.size // (groups * inner), "group": groups, "at": inner}
    tape.add_product(sizes, scaling.x.view(**strides), dy.view(**strides), scaling.scale.view(group=1))


_RULES: "dict[type, Callable]" = {Product: _product, Rectify: _rectify, Scale: _scale}


def _rule_of(kind: type[Operation]) -> "Callable":
    rule = _RULES.get(kind) or getattr(kind, "backward", None)
    if rule is None:
        raise ValueError(f"{kind.__name__} has no gradient")
    return rule

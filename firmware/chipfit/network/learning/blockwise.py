"""Updates a large network a block of weights at a time, as soon as that block's gradient is known.

Whole gradients then take no memory, and with PSRAM a block's gradient never leaves the cache.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.linking import tensors_in
from chipfit.engine.tape import ZERO, Product, Tensor, holding
from chipfit.memory import zeros
from chipfit.network.learning.optimizers import block_size

if TYPE_CHECKING:
    from chipfit.layers.base import Parameter
    from chipfit.network.learning.gradients import TrainingTape
    from chipfit.network.learning.optimizers import Optimizer, Pieces

# So many floats stay in the cache while a block goes by with its gradient and its moments.
_CACHED = 3072
_SCRATCH = ("f", "gradient")


def _values_at_a_time(x: "Parameter", inputs: int) -> int:
    """Each time reads all the layer's `inputs`. If the cache cannot keep those, it does at least as many."""
    block = block_size(x)
    return min(block * (1 if inputs <= _CACHED else (inputs - 1) // block + 1), x.size)


def record_learning(
    tape: "TrainingTape", outputs: Tensor, gradient: Tensor, parameters: "list[Parameter]",
    optimizer: "Optimizer", pool: dict[tuple, array],
) -> None:  # fmt: skip
    """The backward pass and the update. A block is changed only if its own gradient is finite."""
    stand_ins = {x: tape.new_gradient(x) for x in parameters if not x.is_grad_used}
    tape.backward(outputs, gradient, parameters, False, stand_ins)
    steps, updates = tape.steps, []
    times = {x: [] for pair in stand_ins.items() for x in pair}
    for time, step in enumerate(steps):
        for tensor in tensors_in(step):
            if tensor in times:
                times[tensor].append(time)
    for x, stand_in in stand_ins.items():
        # One step must make the whole gradient. The next may need x as it was, if that is not moved too.
        made, last = times[stand_in][0], max(times[x] + times[stand_in])
        can_wait = last == made or (last == made + 1 and tensors_in(steps[last])[0] not in times)
        axis = len(times[stand_in]) == 1 and can_wait and _axis_of_rows(steps[made], x)
        if axis:
            updates.append(_Update(x, steps[made], axis, made, last))
            x.drop_gradient()
        else:
            stand_in.buffer = x.grad
    size = max([update.count for update in updates] + [0])
    if size > len(pool.get(_SCRATCH, "")):
        pool[_SCRATCH] = zeros(size)
    moments, later = optimizer.keep_moments(parameters), {}
    for update in updates:
        later.setdefault(update.last, []).extend(update.steps(optimizer, moments[update.x], pool[_SCRATCH]))
        steps[update.made] = None  # type: ignore
    tape.steps = [x for time, step in enumerate(steps) for x in [step] + later.get(time, []) if x]
    tape.steps += optimizer.update_operations(parameters, [x for x in parameters if x.is_grad_used])


def _axis_of_rows(step: Product | tuple, x: "Parameter") -> str:
    """That along which a product that makes the gradient of x can be cut into whole rows, if there is one."""
    if isinstance(step, Product) and step.views[0][1] == 0 and step.views[3] is ZERO:
        sizes, strides, row = step.sizes, step.views[0][2], x.size // x.shape[0]
        for axis in strides:
            within = sum([(sizes[other] - 1) * strides[other] for other in strides if other != axis])
            if sizes[axis] == x.shape[0] and within < strides[axis] == row:
                return axis
    return ""


class _Update:
    """Takes the place of the product that `made` the gradient of x, after the `last` step that reads x."""

    def __init__(self, x: "Parameter", product: Product, axis: str, made: int, last: int) -> None:
        self.x, self.product, self.axis, self.made, self.last = x, product, axis, made, last
        inputs = [tensor.size for tensor, _, strides in product.views[1:3] if axis not in strides]
        self.count = _values_at_a_time(x, sum(inputs))

    def steps(self, optimizer: "Optimizer", pieces: "Pieces", scratch: array) -> list:
        """Last rows first: the forward pass has just left those in the cache, and will want the first."""
        x, axis, steps, end = self.x, self.axis, [], len(pieces)
        (_, _, strides), a, b, _ = self.product.views
        # A slice of an array would be a copy.
        view: array = memoryview(scratch)  # type: ignore
        for first in range((x.size - 1) // self.count * self.count, -1, -self.count):
            gradient, row = holding(scratch), first // strides[axis]
            gradient.size = size = min(self.count, x.size - first)
            sizes = dict(self.product.sizes, **{axis: size // strides[axis]})
            factors = [(tensor, at + row * moves.get(axis, 0), moves) for tensor, at, moves in (a, b)]
            steps.append(Product(sizes, (gradient, 0, strides), factors[0], factors[1], ZERO))
            start, left = end, size
            while left:
                start -= 1
                left -= pieces[start][0]
            optimizer.add_update(steps, steps, x.buffer[first:], view, size, pieces[start:end])
            end = start
        return steps

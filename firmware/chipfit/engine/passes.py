"""For a product that one pass of its kernel cannot make, such as a convolution."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, ZERO, Count, Product, network
from chipfit.runtime.checks import whole

if TYPE_CHECKING:
    from collections.abc import Callable


def loops_of(axes: list[tuple], operands: tuple) -> "tuple[array, Count | int]":
    """For each axis, innermost first: the passes after which it is done, and how each operand then moves.

    An axis is its size, its strides, and whether it runs over the batch. The list is put in that order:
    summed axes first, while their sums are in the cache; the batch last, so a short one has fewer passes.
    """
    batch, others = [axis for axis in axes if axis[-1]], [axis for axis in axes if not axis[-1]]
    y = operands[0]
    axes[:] = [axis for axis in others if not axis[y]] + [axis for axis in others if axis[y]] + batch
    table, passes = [], 1
    travelled = [0, 0, 0, 0]
    for axis in axes:
        passes = whole("passes", passes * axis[0])
        table.append(passes)
        for place, operand in enumerate(operands):
            table.append(axis[operand] - travelled[place])
            travelled[place] += (axis[0] - 1) * axis[operand]
    return array("i", table), Count(passes) if batch else passes


def adding_up(product: Product, rectify: bool, calls_of: "Callable[[Product], list[tuple]]") -> list[tuple]:
    """Some values are written twice, or never: so all are set first, and then added to."""
    result, a, b, start = product.views
    y, size, calls = product.y.buffer, product.y.count(), []
    setting = Product({axis: product.sizes[axis] for axis in result[2]}, result, start, ONE, ZERO)
    adding = Product(product.sizes, result, a, b, result)
    setting.batch_axis = adding.batch_axis = product.batch_axis
    if start is not result:
        calls = [(network.fill, y, size, 0.0)] if start is ZERO else calls_of(setting)
    return calls + calls_of(adding) + ([(network.relu, y, y, size)] if rectify else [])

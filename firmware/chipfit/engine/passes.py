"""For a product with more axes than its kernel has, such as a convolution: the passes over the others."""

from array import array

from chipfit.engine.tape import Count
from chipfit.runtime.checks import whole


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

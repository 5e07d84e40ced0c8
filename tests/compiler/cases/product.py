"""The product's tiles, which depend on how its operands lie, and other paths that no model takes."""

import itertools
import random
from array import array

from chipfit.engine.kernels import product
from chipfit.kernels.vector_check import vector_check
from chipfit.layers.learning_kernels import max_pool_gradient
from kernel_kit import values


def _strides(rows, columns, layout):
    return {"rows": (columns, 1), "columns": (1, rows), "gaps": (2 * columns + 1, 2)}[layout]


def layouts(twin):
    kinds = ("rows", "columns", "gaps")
    for a, b, y, (rows, columns, depth) in itertools.product(
        kinds, kinds, kinds, ((7, 8, 8), (8, 8, 7), (4, 12, 10))
    ):
        start, start_strides = random.choice(
            [(array("f", [0]), (0, 0)), (values(columns), (0, 1)), (values(rows), (1, 0))]
        )
        if (a, b, y) == ("columns", "rows", "rows"):
            start, start_strides = array("f", [0]), (0, 0)
        (a_row, a_step), (b_step, b_column) = _strides(rows, depth, a), _strides(depth, columns, b)
        sizes = (rows, columns, depth, *_strides(rows, columns, y), a_row, a_step, b_column, b_step)
        rectify = int(start_strides != (0, 0) and random.random() < 0.5)
        twin(
            [
                (
                    product,
                    values(300),
                    values(300),
                    values(300),
                    start,
                    array("i", [0]),
                    1,
                    *sizes,
                    *start_strides,
                    rectify,
                )
            ]
        )


def passes_and_views(twin):
    """One operand at a time starts, or comes to be, where no vector can."""
    for operand, offset, is_later in itertools.product(range(4), (1, 2, 4), (False, True)):
        buffers, moves = [values(200) for _ in range(4)], [64] * 4
        if is_later:
            moves[operand] += offset
        else:
            buffers[operand] = memoryview(buffers[operand])[offset:]
        for b_column, b_step in ((8, 1), (1, 8)):
            twin(
                [
                    (
                        product,
                        *buffers,
                        array("i", [2, *moves]),
                        2,
                        5,
                        8,
                        8,
                        8,
                        1,
                        8,
                        1,
                        b_column,
                        b_step,
                        8,
                        1,
                        0,
                    )
                ]
            )


def rounds_that_meet(twin):
    """A step of 0 takes an `each` loop's other form, in which the rounds run in order."""
    x = array("f", [1, 1, 2, 0])
    twin([(max_pool_gradient, values(4), values(2), array("f", [1, 1]), x, 1, 1, 4, 1, 2, 1, 2, 4, 0)])


def the_check_of_the_vector_unit(twin):
    sizes = {"f": 64, "b": 512, "i": 64, "h": 128}
    assert twin([(vector_check, *(array(typecode, [0] * size) for typecode, size in sizes.items()))]) == 0

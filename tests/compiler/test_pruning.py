"""A kernel that is compiled for known calls has less code, and does the same in those calls."""

import copy
from array import array
from functools import partial

import pytest

from chipfit.engine import kernels as network
from chipfit_host import compiler
from machines import TARGETS, machine


def product(rows, columns, depth, rectify):
    """The arguments of a Dense layer's product, with values whose sums are exact."""
    a, b, start = (
        array("f", [place * 7 % 11 - 5 for place in range(count)])
        for count in (rows * depth, columns * depth, columns)
    )
    y, strides = array("f", bytes(4 * rows * columns)), (columns, 1, depth, 1, depth, 1, 0, 1)
    return [y, a, b, start, array("i", [0]), 1, rows, columns, depth, *strides, rectify]


def known(*calls):
    return {network.product: [[x if isinstance(x, int) else None for x in call] for call in calls]}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "sizes",
    [[(1, 12, 4, 1), (1, 3, 12, 0)], [(2, 11, 3, 1)], [(1, 5, 3, 0), (4, 16, 8, 1)], [(3, 16, 16, 0)]],
)
def test_a_pruned_product_does_what_its_python_does(target, sizes, monkeypatch):
    calls, kernels = [product(*size) for size in sizes], {"product": network.product}
    monkeypatch.setattr(compiler, "compile_kernels", partial(compiler.compile_kernels, calls=known(*calls)))
    with machine(target, kernels) as run:
        for arguments in calls:
            expected = copy.deepcopy(arguments)
            network.product(*expected)
            assert (run(network.product, *arguments), arguments) == (0, expected)


def test_single_rows_need_less_than_half_of_the_product():
    compiled = partial(compiler.compile_kernels, {"product": network.product}, "xtensawin")
    assert len(compiled(known(product(1, 16, 4, 1), product(1, 3, 16, 0))).code) < len(compiled().code) / 2

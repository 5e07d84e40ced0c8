"""For a product that takes several passes of its kernel, as a convolution does, or exceeds the cache.

An axis is its size, its strides, and whether it runs over the batch. `operands` say which of the strides are
those of y, a, b and start.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, ZERO, Count, Product, network
from chipfit.runtime.checks import whole

if TYPE_CHECKING:
    from collections.abc import Callable

# So many floats fill half of the cache. The other half is for the operands that go by only once.
_CACHED = 4096
_LINE = 8
# Each cut of the depth stores and loads all the sums.
_LEAST_DEPTH = 64
# Places in a call of the product's kernel.
_Y, _START, _ROWS, _Y_ROW, _START_ROW, _RECTIFY = 1, 4, 7, 10, 16, 18


def loops_of(axes: list[tuple], operands: tuple) -> "tuple[array, Count | int]":
    """For each axis, innermost first: the passes after which it is done, and how each operand then moves.

    The list is put in that order: summed axes first, while their sums are in the cache; the batch last, so
    a short one has fewer passes.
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


def in_blocks(call: tuple, inner: tuple, outer: list[tuple], operands: tuple) -> list[tuple]:
    """Cuts a call into some whose operands stay in the cache before PSRAM while they are read again.

    `inner` are its rows, columns and depth, and `outer` the axes of its passes, innermost first. The batch is
    never cut. Sums go on in the order that they had, so results keep their bits. The exception is the
    gradient of a large image, where windows overlap both down and across.
    """
    (rows, columns, depth), (y, a, b, _) = inner, operands
    length = depth[0]
    if not outer:
        kept = columns if columns[-1] else rows
        length = _piece(depth, kept[0] * length, _LEAST_DEPTH)
    summed = (length,) + depth[1:]
    height = _piece(rows, _reread(a, [rows, summed], outer), 4)
    sums = _reread(y, [rows, columns], outer) if outer else 0
    width = _piece(columns, max(_reread(b, [columns, summed], outer), sums), 4)
    # Last first: of the windows that overlap at a place, the passes add the last one's part first.
    return [
        _block(call, inner, operands, (row, column, step), (height, width, length))
        for step in range(0, depth[0], length)
        for row in range(0, rows[0], height)[::-1]
        for column in range(0, columns[0], width)[::-1]
    ]


def _reread(operand: int, axes: list[tuple], outer: list[tuple]) -> int:
    """The floats, in whole lines, that an operand goes through before a tile or a pass comes back to them."""
    still = [place for place, axis in enumerate(outer) if axis[operand] == 0 and not axis[-1]]
    runs, run = 1, 1
    for stride, size in sorted([(axis[operand], axis[0]) for axis in axes + outer[: max(still + [0])]]):
        if stride < run + _LINE:
            run += (size - 1) * stride
        else:
            runs *= size
    return runs * max(run, _LINE)


def _piece(axis: tuple, floats: int, least: int) -> int:
    """An even share of an axis, in fours, that leaves no more of these floats than are cached."""
    if axis[-1] or floats <= _CACHED:
        return axis[0]
    most = max(axis[0] * _CACHED // floats & -4, least)
    return min(((axis[0] - 1) // ((axis[0] - 1) // most + 1) | 3) + 1, axis[0])


def _block(call: tuple, inner: tuple, operands: tuple, firsts: tuple, pieces: tuple) -> tuple:
    block = list(call)
    for place, operand in enumerate(operands):
        if offset := sum([first * axis[operand] for first, axis in zip(firsts, inner)]):
            block[_Y + place] = memoryview(call[_Y + place])[offset:]
    for place, axis in enumerate(inner):
        if pieces[place] < axis[0]:
            block[_ROWS + place] = min(pieces[place], axis[0] - firsts[place])
    if firsts[2]:
        block[_START], block[_START_ROW], block[_START_ROW + 1] = block[_Y], call[_Y_ROW], call[_Y_ROW + 1]
    if firsts[2] + pieces[2] < inner[2][0]:
        block[_RECTIFY] = 0
    return tuple(block)

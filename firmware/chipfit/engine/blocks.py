"""Cuts a large product into calls whose operands stay in the cache before PSRAM while they are read again.

Sums go on in the order that they had, so results keep their bits. The exception is the gradient of a large
image, where windows overlap both down and across.
"""

# So many floats fill half of the cache. The other half is for the operands that go by only once.
_CACHED = 4096
_LINE = 8
# Each cut of the depth stores and loads all the sums.
_LEAST_DEPTH = 64
# Places in a call of the product's kernel.
_Y, _START, _ROWS, _Y_ROW, _START_ROW, _RECTIFY = 1, 4, 7, 10, 16, 18


def in_blocks(call: tuple, inner: tuple, outer: list[tuple], operands: tuple) -> list[tuple]:
    """`inner` are its rows, columns and depth, and `outer` the axes of its passes, innermost first.

    An axis is its size, its strides, and whether it runs over the batch. `operands` say which of the strides
    are those of y, a, b and start. The batch is never cut.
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

"""The formula of the matrix product. It chooses its tiles as kernels/network.py does."""

from array import array

Terms = tuple

_WORTH_VECTORS = 384
_SCALAR_TERMS, _VECTOR_TERMS = 17, 18


def tiles(count: int, sizes: tuple[int, ...], times: int, depth: int) -> Terms:
    """`count` is used up in tiles of these sizes, each of which loops `depth` times."""
    terms = ()
    for size in sizes:
        whole, count = divmod(count, size)
        terms += (times * whole, times * whole * depth)
    return terms


def _odd(x: "array | memoryview", loops: array, operand: int) -> int:
    """Its low two bits are 0 if every pass finds the operand at a multiple of four floats."""
    # A view runs to the end of its array, which only CPython names.
    odd = len(x.obj) - len(x) if hasattr(x, "obj") else 0  # type: ignore
    if not (isinstance(x, array) or hasattr(x, "obj")):
        odd = __import__("uctypes").addressof(x) >> 2
    for at in range(1 + operand, len(loops), 5):
        odd |= loops[at]
    return odd


def product(
    y: array, a: array, b: array, start: array, loops: array, passes: int, rows: int, columns: int,
    depth: int, y_row: int, y_column: int, a_row: int, a_step: int, b_column: int, b_step: int,
    start_row: int, start_column: int, rectify: int, vectors: bool,
) -> Terms:  # fmt: skip
    is_tried = vectors and passes * rows * columns * depth >= _WORTH_VECTORS
    rectified = rectify * passes * rows * columns
    if is_tried:
        y_odd, a_odd, b_odd, start_odd = [_odd(x, loops, place) for place, x in enumerate((y, a, b, start))]
        is_along = a_step == b_step == 1 and not (a_odd | b_odd | a_row | b_column | depth) & 1
        is_across = not columns & 3 and (is_along or (b_column == 1 and not (b_odd | b_step) & 3))
        is_down = not rows & 3 and (is_along or (a_row == 1 and not (a_odd | a_step) & 3))
        if is_across or is_down:
            if is_down and not (is_across and y_row != 1):
                rows, columns, y_row, y_column = columns, rows, y_column, y_row
                a_row, a_step, a_odd, start_row, start_column = (
                    b_column,
                    b_step,
                    b_odd,
                    start_column,
                    start_row,
                )
            a_is_along = a_step == 1 and not (a_odd | a_row | depth) & 1
            strips, nothing = passes * (columns >> 2), (0, 0, 0, 0)
            bands = tiles(rows, (2, 1), strips, depth)
            way = 0 if is_along else 1 if a_is_along else 2
            narrow_y = y_column != 1 or (y_odd | y_row) & 3 != 0
            narrow_start = start_column != 1 or (start_odd | start_row) & 3 != 0
            around = (1, passes, strips, rectified, strips * rows * narrow_y, strips * rows * narrow_start)
            return (0,) * _SCALAR_TERMS + around + nothing * way + bands + nothing * (2 - way)
    pairs, singles = passes * (rows >> 1), passes * (rows & 1)
    bands = tiles(columns, (6, 4, 1), pairs, depth) + tiles(columns, (8, 3, 1), singles, depth)
    return (is_tried, passes, pairs, singles, rectified) + bands + (0,) * _VECTOR_TERMS

"""The product's passes, and its tiles for a vector unit. No kernel lives here."""

from chipfit import TYPE_CHECKING
from chipfit.kernels.language import Floats, Ints, bits
from chipfit.kernels.vectors import load_vector, store_vector

if TYPE_CHECKING:
    from collections.abc import Callable


def ordered(as_given: int, first: int, second: int) -> tuple:
    return first if as_given else second, second if as_given else first


def each_pass(one_pass: "Callable", loops: Ints, passes: int) -> None:
    y_at = a_at = b_at = start_at = done = 0
    while done < passes:
        one_pass(y_at, a_at, b_at, start_at)
        done += 1
        if done < passes:
            level = 0
            while done % loops[level] == 0:
                level += 5
            y_at += loops[level + 1]
            a_at += loops[level + 2]
            b_at += loops[level + 3]
            start_at += loops[level + 4]


def in_vectors(
    y: Floats, a: Floats, b: Floats, start: Floats, loops: Ints, passes: int, sides: tuple, depth: int,
    y_strides: tuple, strides: tuple, steps: tuple, start_strides: tuple, rectify: int,
    not_along: int, as_given: int, odd: tuple,
) -> None:  # fmt: skip
    """The product in tiles of 2x4, each summed in the same order as by the scalar code.

    Either both operands run along the depth, and are loaded in pairs; or b runs across the columns, and is
    loaded in fours. Whatever is `narrow`, or `not` something, is 0 where its vectors are whole and aligned.
    """

    def add_step(sums: list, a_values: "list | tuple", b_values: list, is_first: int) -> None:
        for j in range(4):
            for i in range(len(a_values)):
                if is_first:
                    sums[4 * i + j] = a_values[i] * b_values[j]
                else:
                    sums[4 * i + j] += a_values[i] * b_values[j]

    def any_a(sums: list, a_at: list, b_at: list) -> None:
        for _ in range(depth):
            b_values = _take(b, b_at, 4, b_step)
            if len(sums) == 4:
                add_step(sums, _take(a, a_at, 1, a_step), b_values, 0)
            else:
                add_step(sums, (_take(a, a_at, 1, a_row)[0], _take(a, a_at, 1, a_to_next)[0]), b_values, 0)

    def a_along(sums: list, a_at: list, b_at: list) -> None:
        for _ in range(pairs):
            upper, lower = _take(a, a_at, 2, a_row), _take(a, a_at, 2, a_to_next_pair)
            for k in range(2):
                add_step(sums, (upper[k], lower[k]), _take(b, b_at, 4, b_step), 0)

    def both_along(sums: list, a_at: list, b_at: list) -> None:
        for _ in range(pairs):
            if len(sums) == 4:
                a_pairs = (_take(a, a_at, 2, 2),)
            else:
                a_pairs = (_take(a, a_at, 2, a_row), _take(a, a_at, 2, a_to_next_pair))
            for j in (0, 2):
                left, right = (
                    _take(b, b_at, 2, b_column),
                    _take(b, b_at, 2, b_to_next_pair if j else b_column),
                )
                for k in range(2):
                    for i in range(len(a_pairs)):
                        sums[4 * i + j] += a_pairs[i][k] * left[k]
                        sums[4 * i + j + 1] += a_pairs[i][k] * right[k]

    def tile(height: int, add_up: "Callable", y_at: list, a_at: int, b_at: int, start_at: list) -> None:
        sums = [0.0] * (4 * height)
        if start_is_narrow:
            for i in range(height):
                at = [start_at[0]]
                for j in range(4):
                    sums[4 * i + j] = _take(start, at, 1, start_column)[0]
                start_at[0] += start_row
        else:
            for i in range(height):
                values = _take(start, start_at, 4, start_row)
                for j in range(4):
                    sums[4 * i + j] = values[j]
        add_up(sums, [a_at], [b_at])
        if rectify:
            for k in range(4 * height):
                sums[k] = max(sums[k], 0.0)
        if y_is_narrow:
            for i in range(height):
                to = y_at[0]
                for j in range(4):
                    y[to] = sums[4 * i + j]
                    to += y_column
                y_at[0] += y_row
        else:
            put(sums, y_at)

    def put(sums: list, y_at: list) -> None:
        for first in range(0, len(sums), 4):
            store_vector(y, y_at[0], [sums[first + j] for j in range(4)])
            y_at[0] += y_row

    def outer_tile(y_at: list, a_at: list, b_at: list) -> None:
        """Of a weight's gradient. Its depth is only the batch, so all that a tile costs counts."""
        sums = [0.0] * 8
        add_step(sums, _take(a, a_at, 2, a_step), _take(b, b_at, 4, b_step), 1)
        for _ in range(later_steps):
            b_values = _take(b, b_at, 4, b_step)
            add_step(sums, _take(a, a_at, 2, a_step), b_values, 0)
        put(sums, y_at)

    def one_pass(y_first: int, first: int, second: int, start_first: int) -> None:
        def go_down(add_up: "Callable") -> None:
            for _ in range(bands):
                tile(2, add_up, y_at, a_at[0], b_first, start_at)
                a_at[0] += a_band

        a_first, b_first = ordered(as_given, first, second)
        for _ in range(columns >> 2):
            y_at, a_at, start_at = [y_first], [a_first], [start_first]
            if not_along == 0:
                go_down(both_along)
                if rows & 1:
                    tile(1, both_along, y_at, a_at[0], b_first, start_at)
            else:
                if not_outer == 0:
                    for _ in range(bands):
                        outer_tile(y_at, [a_at[0]], [b_first])
                        a_at[0] += 2
                elif a_not_along == 0:
                    go_down(a_along)
                else:
                    go_down(any_a)
                if rows & 1:
                    tile(1, any_a, y_at, a_at[0], b_first, start_at)
            y_first += 4 * y_column
            b_first += 4 * b_column
            start_first += 4 * start_column

    (rows, columns), (y_row, y_column), (start_row, start_column) = sides, y_strides, start_strides
    (a_row, b_column), (a_step, b_step), (y_odd, a_odd, start_odd) = strides, steps, odd
    bands, pairs, later_steps = rows >> 1, depth >> 1, depth - 1
    a_band, a_to_next, a_to_next_pair, b_to_next_pair = 2 * a_row, a_step - a_row, 2 - a_row, 2 - 3 * b_column
    y_is_narrow = (y_column ^ 1) | (y_odd | y_row) & 3
    start_is_narrow = (start_column ^ 1) | (start_odd | start_row) & 3
    a_not_along = (a_step ^ 1) | (a_odd | a_row | depth) & 1
    has_start = start_row | start_column | (passes ^ 1) | bits(start[0])
    not_outer = (a_row ^ 1) | (a_odd | a_step) & 1 | y_is_narrow | has_start | rectify
    each_pass(one_pass, loops, passes)


def _take(x: Floats, at: list, lanes: int, step: int) -> list:
    values = load_vector(x, at[0], lanes)
    at[0] += step
    return values

"""Kernels of a plain network."""

from chipfit.engine.tiles import each_pass, in_vectors, ordered
from chipfit.kernels.common import advanced, random_bits, random_fraction
from chipfit.kernels.language import Floats, Ints, each, int32, log
from chipfit.kernels.vectors import HAS_VECTORS, misalignment

# A 2x6 tile fills the FPU's 16 registers: 12 sums, 2 values of a, and 2 of b, so that one loads while
# the other is used. A lone row is what a prediction is made of.
_PAIR_WIDTHS = (6, 4, 1)
_SINGLE_WIDTHS = (8, 3, 1)
# With fewer multiply-adds, choosing among the vector tiles costs more than they save.
_WORTH_VECTORS = 384


def product(
    y: Floats, a: Floats, b: Floats, start: Floats, loops: Ints, passes: int,
    rows: int, columns: int, depth: int,
    y_row: int, y_column: int, a_row: int, a_step: int, b_column: int, b_step: int,
    start_row: int, start_column: int, rectify: int,
) -> None:  # fmt: skip
    """y = start + a @ b, all with any strides, `passes` times over; `loops` says how they move in between."""

    def band(height: int, widths: tuple, y_at: int, a_at: int, b_at: int, start_at: int) -> None:
        y_next = [y_at] * height
        start_next = [start_at] * height
        for i in range(1, height):
            y_next[i] = y_next[i - 1] + y_row
            start_next[i] = start_next[i - 1] + start_row
        left = columns
        for width in widths:
            while left >= width:
                left -= width
                b_at = tile(height, width, y_next, a_at, b_at, start_next)

    def tile(height: int, width: int, y_next: list, a_at: int, b_at: int, start_next: list) -> int:
        sums = [0.0] * (height * width)
        for i in range(height):
            for j in range(width):
                sums[i * width + j] = start[start_next[i]]
                start_next[i] += start_column
        a_next = [a_at] * height
        for i in range(1, height):
            a_next[i] = a_next[i - 1] + a_row
        b_next = [b_at] * width
        for j in range(1, width):
            b_next[j] = b_next[j - 1] + b_column
        b_after = b_next[width - 1] + b_column
        a_values = [0.0] * height
        for _ in range(depth):
            for i in range(height):
                a_values[i] = a[a_next[i]]
                a_next[i] += a_step
            for j in range(width):
                b_value = b[b_next[j]]
                b_next[j] += b_step
                for i in range(height):
                    sums[i * width + j] += a_values[i] * b_value
        if rectify:
            for k in range(height * width):
                sums[k] = max(sums[k], 0.0)
        for i in range(height):
            for j in range(width):
                y[y_next[i]] = sums[i * width + j]
                y_next[i] += y_column
        return b_after

    def one_pass(y_at: int, a_at: int, b_at: int, start_at: int) -> None:
        for _ in range(rows >> 1):
            band(2, _PAIR_WIDTHS, y_at, a_at, b_at, start_at)
            y_at += 2 * y_row
            a_at += 2 * a_row
            start_at += 2 * start_row
        if rows & 1:
            band(1, _SINGLE_WIDTHS, y_at, a_at, b_at, start_at)

    if HAS_VECTORS and int32(passes * rows * columns * depth) >= _WORTH_VECTORS:
        # Each operand's low two bits are 0 if every pass finds it at a multiple of four floats.
        odd = [misalignment(x) >> 2 for x in (y, a, b, start)]
        level = 0
        covered = 1
        while covered < passes:
            covered = loops[level]
            for operand in range(4):
                odd[operand] |= loops[level + (1 + operand)]
            level += 5
        # Each is 0 if it holds: both run along the depth; b runs across the columns; a down the rows.
        not_along = (a_step ^ 1) | (b_step ^ 1) | (odd[1] | odd[2] | a_row | b_column | depth) & 1
        not_across = (b_column ^ 1 if not_along else 0) | (
            columns | (odd[2] | b_step if not_along else 0)
        ) & 3
        not_down = (a_row ^ 1 if not_along else 0) | (rows | (odd[1] | a_step if not_along else 0)) & 3
        if min(not_across, not_down) == 0:
            # The transposed product does as well, and is taken if only it suits, or if y runs down the rows.
            as_given = not_down | (0 if not_across else y_row ^ 1)
            in_vectors(
                y, a if as_given else b, b if as_given else a, start, loops, passes,
                ordered(as_given, rows, columns), depth, ordered(as_given, y_row, y_column),
                ordered(as_given, a_row, b_column), ordered(as_given, a_step, b_step),
                ordered(as_given, start_row, start_column), rectify,
                not_along, as_given, (odd[0], odd[1] if as_given else odd[2], odd[3]),
            )  # fmt: skip
            return
    each_pass(one_pass, loops, passes)


def fill(y: Floats, count: int, value: float) -> None:
    for i in each(count):
        y[i] = value


def uniform(y: Floats, count: int, centre: float, spread: float, seed: int) -> None:
    state = random_bits(seed)
    for i in range(count):
        state = advanced(state)
        # Rounded here, so that the result does not depend on whether a chip fuses the two steps.
        y[i] = (2.0 * random_fraction(state) - 1.0) * spread
        y[i] += centre


def relu(y: Floats, x: Floats, count: int) -> None:
    for i in each(count):
        y[i] = max(x[i], 0.0)


def standardize(
    y: Floats, x: Floats, mean: Floats, scale: Floats, outer: int, groups: int, inner: int
) -> None:
    at = 0
    for _ in range(outer):
        if inner == 1:
            for group in each(groups):
                y[at] = (x[at] - mean[group]) * scale[group]
                at += 1
        else:
            for group in range(groups):
                centre = mean[group]
                factor = scale[group]
                for _ in each(inner):
                    y[at] = (x[at] - centre) * factor
                    at += 1


def tails(y: Floats, x: Floats, count: int, start: float) -> None:
    """Beyond `start` a value grows as a logarithm does, with no kink."""
    for i in range(count):
        value = y[i] = x[i]
        if abs(value) > start:
            size = start + log(min(abs(value), 1e37) - start + 1.0)
            y[i] = size if value > 0.0 else -size

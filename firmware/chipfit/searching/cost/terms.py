"""For each kernel that a prediction can run, the amounts that its instructions are in proportion to.

A formula takes those of the kernel's arguments that it needs, under the kernel's names for them, and perhaps
`vectors` and `model`. It gives how often each part of the kernel runs; a constant is implied. After a change
here or to a kernel, fit the weights again with `python tests/support/calibrate_costs.py`.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.runtime.program import Given

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.forest.model import Forest

Terms = tuple

# The multiply-adds from which the product tries the vector unit.
_WORTH_VECTORS = 384
_SCALAR_TERMS, _VECTOR_TERMS = 17, 18


def _entry(operations: list) -> Terms:
    typecodes = [x.typecode for operation in operations for x in operation if isinstance(x, Given)]
    return len(operations), len(typecodes), typecodes.count("*")


def _each(count: int, times: int = 1) -> Terms:
    """Loops whose rounds run a few side by side, and the remainder one by one."""
    return times, times * count, times * (count % 2), times * (count % 4), times * (count > 3)


def _elementwise(count: int) -> Terms:
    return _each(count)[1:]


def _standardize(outer: int, groups: int, inner: int) -> Terms:
    return _each(groups, outer * (inner == 1)) + _each(inner, outer * groups * (inner > 1))


def _max_pool(planes: int, y_height: int, y_width: int, window_height: int, window_width: int) -> Terms:
    rows = planes * y_height
    further = window_height * window_width - min(window_width, 2)
    return (planes, rows * window_height) + _each(y_width, rows) + _each(y_width, rows * further)


def _band_powers(bands: array, frames: int, length: int, half: int, n_bands: int, form: int) -> Terms:
    stages = len(bin(half)) - 3
    transform = (1, half, half * (stages & 1), half * max((stages >> 1) - 1, 0), half >> (stages & 1))
    bins = sum([bands[2 * band + 1] for band in range(n_bands)])
    is_weighted = form == 2
    sums = (n_bands * is_weighted, bins * is_weighted, n_bands * (not is_weighted), bins * (not is_weighted))
    taking = (form == 0, length * (form == 0), 2 * half - length) + _elementwise(length)
    return tuple([frames * term for term in taking + transform + sums])


def _shares(groups: int, dilations: array, mixes: array, channels: int, length: int) -> Terms:
    mixed = sum([weight != 0 for weight in mixes])
    # Three or four of a group's seven bundles leave out 8 dilations of outputs.
    places = sum([7 * length - 8 * dilations[g] * (3 + ((g + g // 4) & 1)) for g in range(groups)])
    return (groups * channels, sum(dilations), places) + _each(length, groups) + _each(length, mixed)


def _distance(counts: array, features: int, kinds: int) -> Terms:
    used = sum([counts[kind] > 0 for kind in range(kinds)])
    return features, kinds, used, used * features


def _trees(trees: int, features: int, outputs: int, model: "Forest") -> Terms:
    """For a sample that goes as deep as the training samples do on average."""
    return features, outputs, trees, trees * model.mean_depth


def _tiles(count: int, sizes: tuple[int, ...], times: int, depth: int) -> Terms:
    """`count` is used up in tiles of these sizes, each of which loops `depth` times."""
    terms = ()
    for size in sizes:
        whole, count = divmod(count, size)
        terms += (times * whole, times * whole * depth)
    return terms


def _misalignment(x: "array | memoryview", loops: array, operand: int) -> int:
    """Its low two bits are 0 if every pass finds the operand at a multiple of four floats."""
    # A view runs to the end of its array, which only CPython names.
    odd = len(x.obj) - len(x) if hasattr(x, "obj") else 0  # type: ignore
    if not (isinstance(x, array) or hasattr(x, "obj")):
        odd = __import__("uctypes").addressof(x) >> 2
    for at in range(1 + operand, len(loops), 5):
        odd |= loops[at]
    return odd


def _product(
    y: array, a: array, b: array, start: array, loops: array, passes: int, rows: int, columns: int,
    depth: int, y_row: int, y_column: int, a_row: int, a_step: int, b_column: int, b_step: int,
    start_row: int, start_column: int, rectify: int, vectors: bool,
) -> Terms:  # fmt: skip
    """It chooses its tiles as the kernel does."""
    is_tried = vectors and passes * rows * columns * depth >= _WORTH_VECTORS
    rectified = rectify * passes * rows * columns
    if is_tried:
        y_odd, a_odd, b_odd, start_odd = [
            _misalignment(x, loops, place) for place, x in enumerate((y, a, b, start))
        ]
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
            bands = _tiles(rows, (2, 1), strips, depth)
            way = 0 if is_along else 1 if a_is_along else 2
            narrow_y = y_column != 1 or (y_odd | y_row) & 3 != 0
            narrow_start = start_column != 1 or (start_odd | start_row) & 3 != 0
            around = (1, passes, strips, rectified, strips * rows * narrow_y, strips * rows * narrow_start)
            return (0,) * _SCALAR_TERMS + around + nothing * way + bands + nothing * (2 - way)
    pairs, singles = passes * (rows >> 1), passes * (rows & 1)
    bands = _tiles(columns, (6, 4, 1), pairs, depth) + _tiles(columns, (8, 3, 1), singles, depth)
    return (is_tried, passes, pairs, singles, rectified) + bands + (0,) * _VECTOR_TERMS


def _windows(size: int, count: int, window: int, step: int, before: int) -> tuple[int, int]:
    """Along one axis: the places of all windows that are in the image, and the windows that are wholly so."""
    inside = [
        max(min(at + window, size) - max(at, 0), 0) for at in range(-before, count * step - before, step)
    ]
    return sum(inside), inside.count(window)


def _runs(y_height: int, y_width: int, whole_rows: int, whole_columns: int) -> tuple[int, int]:
    """The runs of windows that have the same part in the image, and those of them that reach outside it."""
    has_whole = whole_columns > 0
    runs = y_height * (y_width - whole_columns + has_whole)
    return runs, runs - whole_rows * has_whole


def _copies(calls: int, runs: float, length: float, alignment: int) -> Terms:
    """Of `copy_runs`, which takes another way where everything is a multiple of 16 or of 8."""
    way = 0 if alignment % 16 == 0 else 1 if alignment % 8 == 0 else 2
    amounts = (calls, runs, length, length * calls / max(runs, 1))
    return (0,) * 4 * way + amounts + (0,) * 4 * (2 - way)


def _int8_results(pixels: int, channels: int) -> Terms:
    """Of `_put`, which copies them once more where they do not start at a multiple of 8."""
    unaligned = pixels - -(-pixels // (8 // min(channels & -channels, 8)))
    return pixels, pixels * ((channels + 7) >> 3), unaligned, unaligned * channels


def _int8_convolve(
    height: int, width: int, channels: int, y_height: int, y_width: int, window_height: int,
    window_width: int, row_step: int, step: int, top: int, left: int, y_channels: int,
) -> Terms:  # fmt: skip
    rows, whole_rows = _windows(height, y_height, window_height, row_step, top)
    columns, whole_columns = _windows(width, y_width, window_width, step, left)
    pixels, depth = y_height * y_width, window_height * window_width * channels
    (runs, clipped), vectors = _runs(y_height, y_width, whole_rows, whole_columns), (depth + 15) >> 4
    # A window of one row is read where it is, if that is aligned.
    is_aligned = not (step * channels | left * channels | width * channels * (y_height > 1)) % (
        16 if depth > 8 else 8
    )
    in_place = whole_rows * whole_columns * (window_height == 1 and is_aligned)
    copied = 1 - in_place / pixels
    copies = _copies(pixels - in_place, rows * y_width * copied, rows * columns * channels * copied, channels)
    fours, ones = divmod(y_channels, 4)
    parts = (vectors >> 2) + (vectors >> 1 & 1) + (vectors & 1)
    dots = (
        fours,
        ones,
        fours * (depth + 3 >> 2),
        ones * (depth + 3 >> 2),
        depth > 16,
        parts,
        vectors,
        y_channels,
        parts * y_channels,
    )
    dots = tuple([pixels * term for term in dots + (vectors * y_channels,)])
    return (y_height, runs, clipped, clipped * vectors) + copies + dots + _int8_results(pixels, y_channels)


def _int8_depthwise(
    height: int, width: int, channels: int, y_height: int, y_width: int, window_height: int,
    window_width: int, row_step: int, step: int, top: int, left: int,
) -> Terms:  # fmt: skip
    rows, whole_rows = _windows(height, y_height, window_height, row_step, top)
    columns, whole_columns = _windows(width, y_width, window_width, step, left)
    pixels, taps, vectors = y_height * y_width, window_height * window_width, (channels + 15) >> 4
    (runs, clipped), eights = _runs(y_height, y_width, whole_rows, whole_columns), (channels + 7) >> 3
    calls, pieces = (rows * y_width, rows * columns) if channels % 16 else (pixels, rows * y_width)
    # The vector unit's sums hold only 31 products.
    short, long = pixels * (taps <= 31), pixels * (taps > 31)
    sums = (short * vectors, short * vectors * taps, short * eights * taps)
    scalar_sums = (long * eights, long * eights * taps)
    copies = _copies(calls, pieces, rows * columns * channels, channels) + (pieces * (channels % 4),)
    return (
        (y_height, runs, clipped, clipped * taps * vectors)
        + copies
        + sums
        + scalar_sums
        + _int8_results(pixels, channels)
    )


def _int8_pool(
    height: int, width: int, channels: int, y_height: int, y_width: int, window_height: int,
    window_width: int, row_step: int, step: int, top: int, left: int,
) -> Terms:  # fmt: skip
    rows = _windows(height, y_height, window_height, row_step, top)[0]
    columns, whole_columns = _windows(width, y_width, window_width, step, left)
    loops = (y_height * y_width, rows * y_width, rows * columns)
    by_channel = tuple([count * channels for count in loops])
    nothing = (0, 0, 0, 0)
    amounts = by_channel + loops[:1]
    return (y_height, _runs(y_height, y_width, 0, whole_columns)[0]) + (
        amounts + nothing if channels % 8 else nothing + amounts
    )


TERMS: "dict[str, Callable[..., Terms]]" = {
    "entry": _entry,
    "take": _elementwise,
    "give": _elementwise,
    "check": _elementwise,
    "best": lambda count: (count > 1,) + _elementwise(count),
    "softmax": lambda rows, columns: (rows,) + _elementwise(rows * columns),
    "product": _product,
    "fill": _elementwise,
    "relu": _elementwise,
    "standardize": _standardize,
    "tails": lambda count: (count,),
    "scores": lambda features, classes: _tiles(classes, (5, 2, 1), 1, features),
    "band_powers": _band_powers,
    # As if no silence were trimmed.
    "cepstra": lambda frames, slots: (frames, max(frames, slots)),
    "take_block": _elementwise,
    "shares": _shares,
    "distance": _distance,
    "verdict": lambda: (),
    # Only just after learning has it anything to do.
    "regroup": lambda: (),
    "vote": lambda trees, features, cleared, model: _trees(trees, features, cleared, model),
    "average": lambda trees, features, targets, model: (
        _trees(trees, features, targets, model) + (trees * targets,)
    ),
    "leaky_relu": _elementwise,
    "sigmoid": _elementwise,
    "tanh": _elementwise,
    "gelu": _elementwise,
    "max_pool": _max_pool,
    "moments": lambda groups, runs, count: (groups,) + _each(count, groups * runs),
    "inverse_deviation": _elementwise,
    "relu6": _elementwise,
    "hard_swish": _elementwise,
    "quantize": lambda channels, places: (places,) + _each(channels, places) + _each(places, channels),
    "convolve": _int8_convolve,
    "depthwise": _int8_depthwise,
    "max_pool_bytes": _int8_pool,
    "average_pool": _int8_pool,
    "mean": lambda pixels, channels: (channels, channels * pixels),
    "add": lambda count: (count, (count + 15) >> 4),
    "lookup": _elementwise,
    "dequantize": _elementwise,
}

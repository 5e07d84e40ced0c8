"""The formulas of the int8 kernels, which have terms for the scalar code and for the vector code."""

Terms = tuple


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


def _results(pixels: int, channels: int) -> Terms:
    """Of `_put`, which copies them once more where they do not start at a multiple of 8."""
    askew = pixels - -(-pixels // (8 // min(channels & -channels, 8)))
    return pixels, pixels * ((channels + 7) >> 3), askew, askew * channels


def convolve(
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
    return (y_height, runs, clipped, clipped * vectors) + copies + dots + _results(pixels, y_channels)


def depthwise(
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
        + _results(pixels, channels)
    )


def pool(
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

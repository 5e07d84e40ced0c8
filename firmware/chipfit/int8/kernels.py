"""Layers on signed bytes, channels last, with the arithmetic of TensorFlow Lite's reference kernels.

Every buffer starts at a multiple of 16 bytes and has room up to the next. So has each row of weights: those
of an output channel or, in a depthwise layer, of a place in the window. Outside the image, x is `x_zero`.
"""

from chipfit import TYPE_CHECKING
from chipfit.kernels.common import _BYTES, _FLOATS, not_finite
from chipfit.kernels.language import (
    Bytes,
    Floats,
    Ints,
    Numbers,
    SignedBytes,
    SignedShorts,
    each,
    int32,
    view,
)
from chipfit.kernels.vectors import (
    copy_runs,
    dots,
    fill_bytes,
    first_factor,
    lane_sums,
    limits_of,
    maxima,
    misalignment,
    padded,
    rescale,
    rescaled,
    signed_low_half,
)
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

if TYPE_CHECKING:
    from collections.abc import Callable

# So few of an image's pixels stay in the cache from one channel to the next.
_PLACES_AT_A_TIME = 512


def prepare(
    starts: Ints, factors: SignedShorts, weights: SignedBytes, bias: Ints, multipliers: Ints,
    shifts: SignedBytes, channels: int, channel_step: int, count: int, step: int, x_zero: int,
) -> int | None:  # fmt: skip
    """What `rescale` needs, for scales of multiplier * 2 ** (shift - 31), which must be below a half."""
    for channel in range(padded(channels)):
        start = multiplier = 0
        shift = -1
        if channel < channels:
            total = 0
            at = channel * channel_step
            for _ in range(count):
                total += weights[at]
                at += step
            start = int32(bias[channel] - x_zero * total)
            multiplier = multipliers[channel]
            shift = shifts[channel] if multiplier else -1
        if multiplier < 0 or shift >= 0:
            return WRONG_ARGUMENT
        starts[channel] = start
        # The scale times 2 ** 48, as three digits of 16 bits, each with a sign of its own.
        lowest = signed_low_half(int32((multiplier >> max(-17 - shift, 0)) << max(17 + shift, 0)))
        upper = min((multiplier >> (-1 - shift)) + (1 if lowest < 0 else 0), 0x7FFF7FFF)
        at = first_factor(channel)
        factors[at] = lowest
        factors[at + 8] = signed_low_half(upper)
        factors[at + 16] = (upper + 0x8000) >> 16
        factors[at + 24] = 0x8000 >> -shift


def set_first_rounding(factors: SignedShorts, channels: int, bits: int) -> None:
    """After `prepare`: as if the second of two roundings dropped so many bits. With 0 there is only one."""
    for channel in range(channels):
        factors[first_factor(channel) + 24] = 0x8000 >> bits if bits else 0


def _each_window(
    visit: "Callable", samples: int, height: int, width: int, channels: int, y_height: int, y_width: int,
    window_height: int, window_width: int, row_step: int, step: int, top: int, left: int,
) -> None:  # fmt: skip
    """Visits each run of windows that have the same part in the image.

    It gives where the first one's part starts in x and in the window, the part's size, and the run's length.
    """
    for sample in range(samples):
        row = -top
        for _ in range(y_height):
            above = max(-row, 0)
            rows = max(min(window_height, height - row) - above, 0)
            done = 0
            while done < y_width:
                column = int32(done * step) - left
                first = max(column, 0)
                columns = max(min(column + window_width, width) - first, 0)
                run = 1
                if columns == window_width:
                    run = min(max(width - window_width - column, 0) // step + 1, y_width - done)
                x_at = ((sample * height + row + above) * width + first) * channels
                visit(x_at, above * window_width + first - column, rows, columns, run)
                done += run
            row += row_step


def _put(
    y: SignedBytes, y_at: int, spare: SignedBytes, spare_at: int, sums: Ints, starts: Ints,
    factors: SignedShorts, channels: int, limits: tuple,
) -> None:  # fmt: skip
    """Whatever goes beyond this pixel's channels lands on the next pixel, or in y's padding."""
    if y_at & 7:
        rescale(spare, spare_at, sums, starts, factors, channels, limits)
        for channel in range(channels):
            y[y_at + channel] = spare[spare_at + channel]
    else:
        rescale(y, y_at, sums, starts, factors, channels, limits)


def _is_misaligned(
    y: SignedBytes, x: SignedBytes, weights: SignedBytes, starts: Ints, factors: SignedShorts,
    patch: SignedBytes, sums: Ints,
) -> int:  # fmt: skip
    images = misalignment(y) | misalignment(x) | misalignment(patch) | misalignment(sums)
    return images | misalignment(weights) | misalignment(starts) | misalignment(factors)


def convolve(
    y: SignedBytes, x: SignedBytes, weights: SignedBytes, starts: Ints, factors: SignedShorts,
    patch: SignedBytes, sums: Ints, samples: int, height: int, width: int, channels: int,
    y_height: int, y_width: int, window_height: int, window_width: int, row_step: int, step: int,
    top: int, left: int, y_channels: int, x_zero: int, y_zero: int, low: int, high: int,
    y_first: int, y_pitch: int,
) -> int | None:  # fmt: skip
    """Makes `y_channels` of each pixel's `y_pitch`, from `y_first` on. A dense layer has one pixel."""

    def visit(x_at: int, skipped: int, rows: int, columns: int, run: int) -> None:
        at, length = skipped * channels, int32(columns * channels)
        if int32(rows * columns) != taps:
            fill_bytes(patch, depth, x_zero)
        if rows == 1 and columns == taps and (x_at | x_step) & (7 if depth <= 8 else 15) == 0:
            for _ in range(run):
                finish(x, x_at)
                x_at += x_step
        else:
            grain = at | patch_row | x_at | x_row | x_step | length
            for _ in range(run):
                copy_runs(patch, at, patch_row, x, x_at, x_row, rows, length, grain)
                finish(patch, 0)
                x_at += x_step

    def finish(source: SignedBytes, at: int) -> None:
        dots(sums, source, at, weights, depth, y_channels)
        _put(y, y_next[0], patch, padded(depth), sums, starts, factors, y_channels, limits)
        y_next[0] += y_pitch

    if _is_misaligned(y, x, weights, starts, factors, patch, sums):
        return WRONG_ARGUMENT
    taps = int32(window_height * window_width)
    depth = int32(taps * channels)
    patch_row = window_width * channels
    x_row, x_step = width * channels, step * channels
    limits = limits_of(y_zero, low, high)
    y_next = [y_first]
    _each_window(
        visit, samples, height, width, channels, y_height, y_width,
        window_height, window_width, row_step, step, top, left,
    )  # fmt: skip


def depthwise(
    y: SignedBytes, x: SignedBytes, weights: SignedBytes, starts: Ints, factors: SignedShorts,
    patch: SignedBytes, sums: Ints, samples: int, height: int, width: int, channels: int,
    y_height: int, y_width: int, window_height: int, window_width: int, row_step: int, step: int,
    top: int, left: int, x_zero: int, y_zero: int, low: int, high: int,
) -> int | None:  # fmt: skip
    def visit(x_at: int, skipped: int, rows: int, columns: int, run: int) -> None:
        if int32(rows * columns) != taps:
            fill_bytes(patch, int32(taps * pitch), x_zero)
        # Where the channels need no padding, a row of the window is one run, and all are copied at once.
        is_whole = pitch == channels
        copies, runs = (1 if is_whole else rows), (rows if is_whole else columns)
        length = int32(columns * channels) if is_whole else channels
        for _ in range(run):
            at, source = skipped * pitch, x_at
            for _ in range(copies):
                copy_runs(patch, at, patch_step, x, source, source_step, runs, length, channels)
                at += patch_row
                source += x_row
            lane_sums(sums, patch, 0, weights, taps, channels)
            _put(y, y_next[0], patch, taps * pitch, sums, starts, factors, channels, limits)
            y_next[0] += channels
            x_at += x_step

    if _is_misaligned(y, x, weights, starts, factors, patch, sums):
        return WRONG_ARGUMENT
    taps = int32(window_height * window_width)
    pitch = padded(channels)
    patch_row = window_width * pitch
    x_row, x_step = width * channels, step * channels
    patch_step, source_step = (
        (patch_row if pitch == channels else pitch),
        (x_row if pitch == channels else channels),
    )
    limits = limits_of(y_zero, low, high)
    y_next = [0]
    _each_window(
        visit, samples, height, width, channels, y_height, y_width,
        window_height, window_width, row_step, step, top, left,
    )  # fmt: skip


def max_pool_bytes(
    y: SignedBytes, x: SignedBytes, samples: int, height: int, width: int, channels: int,
    y_height: int, y_width: int, window_height: int, window_width: int, row_step: int, step: int,
    top: int, left: int,
) -> int | None:  # fmt: skip
    def visit(x_at: int, _skipped: int, rows: int, columns: int, run: int) -> None:
        for _ in range(run):
            maxima(y, y_next[0], x, x_at, width * channels, rows, columns, channels, -128, 127)
            y_next[0] += channels
            x_at += step * channels

    if misalignment(y) | misalignment(x):
        return WRONG_ARGUMENT
    y_next = [0]
    _each_window(
        visit, samples, height, width, channels, y_height, y_width,
        window_height, window_width, row_step, step, top, left,
    )  # fmt: skip


def _total(x: SignedBytes, first: int, row_step: int, rows: int, step: int, columns: int) -> int:
    total = 0
    for _ in range(rows):
        at = first
        for _ in range(columns):
            total += x[at]
            at += step
        first += row_step
    return total


def average_pool(
    y: SignedBytes, x: SignedBytes, samples: int, height: int, width: int, channels: int,
    y_height: int, y_width: int, window_height: int, window_width: int, row_step: int, step: int,
    top: int, left: int,
) -> None:  # fmt: skip
    """Of the part of each window that is in the image. Halves round away from zero."""

    def visit(x_at: int, _skipped: int, rows: int, columns: int, run: int) -> None:
        count = max(int32(rows * columns), 1)
        for _ in range(run):
            for channel in range(channels):
                total = _total(x, x_at + channel, width * channels, rows, channels, columns)
                size = (abs(total) + (count >> 1)) // count
                y[y_next[0]] = size if total > 0 else -size
                y_next[0] += 1
            x_at += step * channels

    y_next = [0]
    _each_window(
        visit, samples, height, width, channels, y_height, y_width,
        window_height, window_width, row_step, step, top, left,
    )  # fmt: skip


def mean(
    y: SignedBytes, x: SignedBytes, starts: Ints, factors: SignedShorts, pixels: int, channels: int,
    y_zero: int,
) -> None:  # fmt: skip
    """Of each channel. Sums are taken 256 times, which keeps the scale below a half."""
    for channel in range(channels):
        total = _total(x, channel, 0, 1, channels, pixels)
        value = rescaled(int32((total << 8) + starts[channel]), factors, channel)
        y[channel] = min(max(value + y_zero, -128), 127)


def add(
    y: SignedBytes, a: SignedBytes, b: SignedBytes, starts: Ints, factors: SignedShorts, sums: Ints,
    count: int, a_zero: int, a_high: int, a_low: int, b_zero: int, b_high: int, b_low: int,
    y_zero: int, low: int, high: int,
) -> int | None:  # fmt: skip
    """Each side is scaled by its high + low / 2 ** 16, and their sum by the 16 equal factors."""
    if misalignment(y) | misalignment(starts) | misalignment(factors) | misalignment(sums):
        return WRONG_ARGUMENT
    limits = limits_of(y_zero, low, high)
    whole = -a_zero * a_high - b_zero * b_high
    fraction = 0x8000 - a_zero * a_low - b_zero * b_low
    for first in range(0, count, 16):
        at = first
        lanes = min(count - first, 16)
        for lane in range(lanes):
            one, other = a[at], b[at]
            carried = int32(fraction + one * a_low + other * b_low) >> 16
            sums[lane] = whole + one * a_high + other * b_high + carried
            at += 1
        rescale(y, first, sums, starts, factors, lanes, limits)


def lookup(y: SignedBytes, x: SignedBytes, table: SignedBytes, count: int) -> None:
    for i in each(count):
        y[i] = table[x[i] + 128]


def dequantize(y: Floats, x: SignedBytes, count: int, scale: float, zero: int) -> None:
    for i in each(count):
        y[i] = float(x[i] - zero) * scale


def quantize(
    x: Numbers, size: int, typecode: int, y: SignedBytes, means: Floats, factors: Floats,
    channels: int, places: int, channel_step: int, step: int, zero: float, byte_step: float, black: float,
) -> int | None:  # fmt: skip
    """y = (x - mean) * factor + zero, by channel, with channels last. x has floats or bytes, by its steps.

    A byte of x stands for byte * byte_step + black.
    """

    def by_channel(values: Numbers, is_bytes: int) -> None:
        for first in range(0, places, _PLACES_AT_A_TIME):
            some_places(values, is_bytes, first, min(places - first, _PLACES_AT_A_TIME))

    def some_places(values: Numbers, is_bytes: int, first: int, count: int) -> None:
        for channel in range(channels):
            mean = means[channel]
            factor = factors[channel]
            if is_bytes:
                mean = (mean - black) / byte_step
                factor *= byte_step
            source = channel * channel_step + first * step
            at = channel + first * channels
            for _ in each(count):
                y[at] = _signed_byte((float(values[source]) - mean) * factor + zero)
                source += step
                at += channels

    if size != int32(channels * places):
        return WRONG_ARGUMENT
    if typecode == _BYTES:
        by_channel(view(x, Bytes), 1)
        return
    if typecode != _FLOATS:
        return WRONG_ARGUMENT
    floats = view(x, Floats)
    if not_finite(floats, size) != 0.0:
        return NOT_FINITE
    if places == 1:
        for i in each(channels):
            y[i] = _signed_byte((floats[i] - means[i]) * factors[i] + zero)
    else:
        by_channel(floats, 0)


def _signed_byte(value: float) -> int:
    return max(min(round(value), 127), -128)

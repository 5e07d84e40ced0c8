"""Random int8 layers as calls of their kernels, each with the result that the reference gives."""

from array import array

import numpy as np

from chipfit.int8 import kernels as int8
from chipfit.kernels.vectors import padded
from reference import int8 as reference

# height, width, channels, window, steps, padding before, output channels
SHAPES = [
    *(
        (1, 1, inputs, (1, 1), (1, 1), (0, 0), outputs)
        for inputs, outputs in ((1, 1), (20, 3), (112, 9), (176, 5))
    ),
    (5, 4, 3, (3, 3), (2, 2), (0, 0), 8),
    (3, 3, 8, (3, 3), (1, 1), (1, 1), 6),
    (3, 2, 8, (1, 1), (1, 1), (0, 0), 16),
    (3, 4, 16, (3, 2), (1, 2), (1, 0), 4),
    (2, 3, 16, (1, 1), (1, 1), (0, 0), 3),
    (2, 2, 2, (2, 2), (1, 1), (0, 0), 8),
    (1, 2, 56, (1, 2), (1, 1), (0, 0), 2),
    (2, 1, 88, (2, 1), (1, 1), (0, 0), 3),
    (2, 2, 6, (2, 1), (1, 1), (0, 0), 3),
    (2, 2, 32, (1, 1), (1, 1), (0, 0), 8),
    (1, 7, 25, (1, 3), (1, 2), (0, 1), 2),
    (7, 6, 1, (7, 5), (2, 3), (3, 2), 5),
    (2, 2, 5, (2, 2), (1, 1), (3, 3), 1),
]


def buffer(values, typecode="b"):
    values = np.ravel(values).tolist()
    return array(typecode, values + [0] * (padded(len(values)) - len(values)))


def _rows(matrix):
    return buffer(np.pad(matrix, [(0, 0), (0, padded(matrix.shape[1]) - matrix.shape[1])]))


def _prepared(scales, bias, weights=None, layout=(0, 0, 0), x_zero=0):
    count = len(scales)
    multipliers, shifts = np.array([reference.fixed_point(scale) for scale in scales]).T
    starts, factors = array("i", [7] * padded(count)), array("h", [7] * 4 * padded(count))
    numbers = buffer(bias, "i"), buffer(multipliers, "i"), buffer(shifts)
    call = (int8.prepare, starts, factors, weights or buffer([0]), *numbers, count, *layout, x_zero)
    return call, starts, factors, multipliers, shifts


def layer(kind, shape, seed, samples=2):
    """The calls, the array that they leave the result in, and what that should be."""
    random = np.random.default_rng(seed)
    height, width, channels, window, steps, before, outputs = shape
    y_size = [-(-size // step) for size, step in zip((height, width), steps, strict=True)]
    geometry = (samples, height, width, channels, *y_size, *window, *steps, *before)
    x = random.integers(-128, 128, (samples, height, width, channels))
    x_zero, y_zero = random.integers(-128, 128, 2).tolist()
    low, high = ((-128, 127), (y_zero, 127), (-100, 90))[seed % 3]
    if kind in ("max_pool_bytes", "average_pool"):
        inside = reference.windows(np.ones_like(x), y_size, window, steps, before, 0).sum((4, 5))
        values = reference.windows(x, y_size, window, steps, before, -128 if kind == "max_pool_bytes" else 0)
        means = values.sum((4, 5)) / np.maximum(inside, 1)
        expected = (
            values.max((4, 5)) if kind == "max_pool_bytes" else np.trunc(means + np.copysign(0.5, means))
        )
        y = buffer(np.zeros(expected.size, int))
        return [(getattr(int8, kind), y, buffer(x), *geometry)], y, expected
    values = reference.windows(x, y_size, window, steps, before, x_zero) - x_zero
    taps = window[0] * window[1]
    if kind == "depthwise":
        weights = random.integers(-127, 128, (*window, channels))
        totals, outputs = np.einsum("srcida,dai->srci", values, weights), channels
        rows, layout, extra = _rows(weights.reshape(taps, -1)), (1, taps, padded(channels)), ()
        patch = (taps + 1) * padded(channels)
    else:
        weights = random.integers(-127, 128, (outputs, *window, channels))
        totals, depth = np.einsum("srcida,odai->srco", values, weights), taps * channels
        rows, layout, extra = _rows(weights.reshape(outputs, -1)), (padded(depth), depth, 1), (outputs,)
        patch = padded(depth) + padded(outputs)
    scales = np.minimum(60 / (np.abs(totals).max() + 1) * random.uniform(0.3, 4, outputs), 0.49)
    bias = random.integers(-30, 30, outputs) / scales
    if outputs > 3:
        # A dead channel, as trained networks have them, and a scale that makes ties.
        scales[1:3], bias[1:3] = (2e-8, 2.0 ** np.floor(np.log2(scales[2]))), (-(10**9), 0)
    prepare, starts, factors, *scale = _prepared(scales, bias.astype(int), rows, layout, x_zero)
    expected = np.clip(reference.scaled(totals + bias.astype(int), *scale) + y_zero, low, high)
    y, scratch = (
        buffer(np.zeros(expected.size, int)),
        (array("b", [9] * patch), array("i", [9] * padded(outputs))),
    )
    arguments = (y, buffer(x), rows, starts, factors, *scratch, *geometry, *extra, x_zero, y_zero, low, high)
    block = (0, outputs) if kind == "convolve" else ()
    return [prepare, (getattr(int8, kind), *arguments, *block)], y, expected


def addition(count, seed):
    random = np.random.default_rng(seed)
    (a, b), zeros = random.integers(-128, 128, (2, count)), random.integers(-128, 128, 3).tolist()
    scales = random.uniform(0.01, 0.1, 3) * (1, 1, 3)
    twice = 2 * max(scales[:2])
    sides = [(zeros[side], *divmod(round(scales[side] / twice * 2**36), 2**16)) for side in (0, 1)]
    prepare, starts, factors, *_ = _prepared([twice / (2**20 * scales[2])] * 16, [0] * 16)
    y = buffer(a)
    call = (int8.add, y, y, buffer(b), starts, factors, buffer([0], "i"), count, *sides[0], *sides[1])
    return (
        [prepare, (*call, zeros[2], -120, 127)],
        y,
        np.clip(reference.added(a, b, scales, zeros), -120, 127),
    )


def mean(pixels, channels, seed):
    x, (x_zero, y_zero, gain) = (
        np.random.default_rng(seed).integers(-128, 128, (pixels, channels)),
        (5, -9, 1.7),
    )
    prepare, starts, factors, *_ = _prepared(
        [gain / (256 * pixels)] * channels, [-256 * x_zero * pixels] * channels
    )
    y = buffer([0] * channels)
    call = (int8.mean, y, buffer(x), starts, factors, pixels, channels, y_zero)
    calls = [prepare, (int8.set_first_rounding, factors, channels, 0), call]
    return calls, y, np.clip(np.round((x.mean(0) - x_zero) * gain) + y_zero, -128, 127)


def examples():
    """Each kernel's paths, by name."""
    kinds = ("convolve", "depthwise", "max_pool_bytes", "average_pool")
    made = {
        f"{kind} {shape}": layer(kind, shape, seed) for kind in kinds for seed, shape in enumerate(SHAPES)
    }
    made |= {f"add {count}": addition(count, count) for count in (1, 16, 250)}
    made |= {"mean": mean(7, 11, 0)}
    x, table, y, real = (
        np.arange(-128, 128, 7),
        np.arange(127, -129, -1),
        buffer([0] * 37),
        array("f", [0] * 37),
    )
    made["lookup"] = [(int8.lookup, y, buffer(x), buffer(table), 37)], y, -1 - x
    made["dequantize"] = [(int8.dequantize, real, buffer(x), 37, 0.25, -3)], real, (x + 3) / 4
    return made

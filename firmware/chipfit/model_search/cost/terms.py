"""For each kernel that a prediction can run, the amounts that its instructions are in proportion to.

A formula takes those of the kernel's arguments that it needs, under the kernel's names for them, and perhaps
`vectors` and `model`. It gives how often each part of the kernel runs; a constant is implied. After a change
here or to a kernel, fit the weights again with `python tests/support/calibrate_costs.py`.
"""

from chipfit import TYPE_CHECKING
from chipfit.model_search.cost import int8_terms
from chipfit.model_search.cost.product_terms import product, tiles
from chipfit.runtime.program import Given

if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

    from chipfit.forest.model import Forest

Terms = tuple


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


def _band_powers(bands: "array", frames: int, length: int, half: int, n_bands: int, form: int) -> Terms:
    stages = len(bin(half)) - 3
    transform = (1, half, half * (stages & 1), half * max((stages >> 1) - 1, 0), half >> (stages & 1))
    bins = sum([bands[2 * band + 1] for band in range(n_bands)])
    is_weighted = form == 2
    sums = (n_bands * is_weighted, bins * is_weighted, n_bands * (not is_weighted), bins * (not is_weighted))
    taking = (form == 0, length * (form == 0), 2 * half - length) + _elementwise(length)
    return tuple([frames * term for term in taking + transform + sums])


def _shares(groups: int, dilations: "array", mixes: "array", channels: int, length: int) -> Terms:
    mixed = sum([weight != 0 for weight in mixes])
    # Three or four of a group's seven bundles leave out 8 dilations of outputs.
    places = sum([7 * length - 8 * dilations[g] * (3 + ((g + g // 4) & 1)) for g in range(groups)])
    return (groups * channels, sum(dilations), places) + _each(length, groups) + _each(length, mixed)


def _distance(counts: "array", features: int, kinds: int) -> Terms:
    used = sum([counts[kind] > 0 for kind in range(kinds)])
    return features, kinds, used, used * features


def _trees(trees: int, features: int, outputs: int, model: "Forest") -> Terms:
    """For a sample that goes as deep as the training samples do on average."""
    return features, outputs, trees, trees * model.mean_depth


TERMS: "dict[str, Callable[..., Terms]]" = {
    "entry": _entry,
    "take": _elementwise,
    "give": _elementwise,
    "check": _elementwise,
    "best": lambda count: (count > 1,) + _elementwise(count),
    "softmax": lambda rows, columns: (rows,) + _elementwise(rows * columns),
    "product": product,
    "fill": _elementwise,
    "relu": _elementwise,
    "standardize": _standardize,
    "tails": lambda count: (count,),
    "scores": lambda features, classes: tiles(classes, (5, 2, 1), 1, features),
    "band_powers": _band_powers,
    # As if no silence were trimmed.
    "cepstra": lambda frames, slots: (frames, max(frames, slots)),
    "take_block": _elementwise,
    "shares": _shares,
    "distance": _distance,
    "verdict": lambda: (),
    # Only just after learning has it anything to do.
    "regroup": lambda: (),
    "vote": lambda trees, features, classes, model: _trees(trees, features, classes, model),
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
    "convolve": int8_terms.convolve,
    "depthwise": int8_terms.depthwise,
    "max_pool_bytes": int8_terms.pool,
    "average_pool": int8_terms.pool,
    "mean": lambda pixels, channels: (channels, channels * pixels),
    "add": lambda count: (count, (count + 15) >> 4),
    "lookup": _elementwise,
    "dequantize": _elementwise,
}

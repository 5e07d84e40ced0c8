"""The mean and deviation of each feature, or channel, and how they shed their few farthest values.

Each has a row of `sums` for the pass that is under way, and two `counts`: the values within its fence,
and the samples with any beyond it.
"""

from chipfit.kernels.language import Floats, Ints, sqrt
from chipfit.learning.error_code_kernels import _is_error_code
from chipfit.runtime.operations import NOT_FINITE

# Sums are relative to the first value, so that a large offset costs no digits. The fence is a distance from
# the last pass's mean, or 0 for none.
_FIRST, _TOTAL, _SQUARES, _LOW, _HIGH, _FENCE, _ROW = 0, 1, 2, 3, 4, 5, 6
_HAS_FAR_VALUES, _HAS_CODES = 1, 2


def add_values(
    x: Floats, size: int, means: Floats, sums: Floats, counts: Ints, groups: int, inner: int
) -> None:
    """x is laid out (groups, inner)."""
    for group in range(groups):
        at = _ROW * group
        total = squares = 0.0
        before = kept = counts[2 * group]
        for i in range(inner):
            value = x[group * inner + i]
            if sums[at + _FENCE] == 0.0 or abs(value - means[group]) <= sums[at + _FENCE]:
                if kept == 0:
                    sums[at + _FIRST] = sums[at + _LOW] = sums[at + _HIGH] = value
                relative = value - sums[at + _FIRST]
                total += relative
                squares += relative * relative
                kept += 1
                sums[at + _LOW] = min(sums[at + _LOW], value)
                sums[at + _HIGH] = max(sums[at + _HIGH], value)
        sums[at + _TOTAL] += total
        sums[at + _SQUARES] += squares
        counts[2 * group] = kept
        counts[2 * group + 1] += 1 if kept - before < inner else 0


def conclude(
    means: Floats, deviations: Floats, sums: Floats, counts: Ints, groups: int, most: int, far: float
) -> int:
    """Takes a pass's results where at `most` so many samples lost values, and some spread is left.

    Sets the fences `far` deviations out. Says whether a value is beyond, and whether an extreme is a code.
    """
    status = 0
    for group in range(groups):
        at = _ROW * group
        if not sums[at + _SQUARES] < 1e37:
            return NOT_FINITE
        share = 1.0 / float(max(counts[2 * group], 1))
        shift = sums[at + _TOTAL] * share
        variance = sums[at + _SQUARES] * share - shift * shift
        if sums[at + _FENCE] == 0.0 or (counts[2 * group + 1] <= most and variance > 1e-36):
            mean = means[group] = sums[at + _FIRST] + shift
            # Shedding goes on only while it narrows the deviation.
            last = deviations[group]
            is_narrowing = 1 if last == 0.0 or variance < 0.8 * last * last else 0
            deviations[group] = sqrt(variance) if variance > 1e-36 else 0.0
            fence = sums[at + _FENCE] = far * deviations[group]
            if max(sums[at + _HIGH] - mean, mean - sums[at + _LOW]) > fence > 0.0:
                status |= _HAS_FAR_VALUES * is_narrowing
        for end in range(at + _LOW, at + _HIGH + 1):
            status |= _HAS_CODES * _is_error_code(sums[end])
        counts[2 * group] = counts[2 * group + 1] = 0
        sums[at + _TOTAL] = sums[at + _SQUARES] = 0.0
    return status

"""Finds the range of a regression's inputs, and the sizes of its errors."""

from chipfit.declining.interval_kernels import ERRORS, POINTS, TAUGHT, _at_rank
from chipfit.kernels.common import not_finite
from chipfit.kernels.language import Floats, Ints, sqrt
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def widen(x: Floats, low: Floats, high: Floats, tallies: Floats, width: int) -> None:
    is_first = tallies[TAUGHT] == 0.0
    for i in range(width):
        low[i] = x[i] if is_first else min(low[i], x[i])
        high[i] = x[i] if is_first else max(high[i], x[i])
    tallies[TAUGHT] += 1.0


def note_errors(
    wanted: Floats, size: int, scores: Floats, errors: Floats, noted: Ints, targets: int, room: int
) -> int | None:
    """`errors` has a row of `room` for each target."""
    if size != targets or noted[0] >= room:
        return WRONG_ARGUMENT
    if not_finite(scores, targets) != 0.0:
        return NOT_FINITE
    for target in range(targets):
        errors[target * room + noted[0]] = abs(wanted[target] - scores[target])
    noted[0] += 1


def keep_errors(
    kept: Floats, tallies: Floats, errors: Floats, count: int, targets: int, stretch: float
) -> None:
    """Sorts each target's errors, and keeps them all or else their percentiles, times `stretch`."""
    points = min(count, POINTS)
    for target in range(targets):
        _sort(errors, target * count, count)
        for point in range(points):
            rank = float(point + 1) * float(count + 1) / float(points + 1)
            kept[target * POINTS + point] = stretch * _at_rank(errors, target * count, count, rank)
    tallies[ERRORS] = float(count)


def add_noise(errors: Floats, noise: Floats, count: int, targets: int) -> None:
    """Widens each target's errors as independent noise would, of which `noise` has `count` sizes."""
    for target in range(targets):
        own = added = 0.0
        for i in range(count):
            added += noise[target * count + i] * noise[target * count + i]
        used = 0.0
        for at in range(target * POINTS, (target + 1) * POINTS):
            own += errors[at] * errors[at]
            used += 1.0 if errors[at] > 0.0 else 0.0
        stretch = sqrt(1.0 + min(added / float(count) * used / (own + 1e-30), 1e20))
        for at in range(target * POINTS, (target + 1) * POINTS):
            errors[at] *= stretch


def _sort(values: Floats, first: int, count: int) -> None:
    """Shell's sort."""
    gap = 301
    while gap > 0:
        for end in range(first + gap, first + count):
            value = values[end]
            at = end
            before = at - gap
            while before >= first:
                if values[before] > value:
                    values[at] = values[before]
                    at = before
                    before -= gap
                else:
                    before = -1
            values[at] = value
        gap = (gap + 1) // 3 if gap > 1 else 0

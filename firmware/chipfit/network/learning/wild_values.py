"""Finds the few values of a feature that are wildly unlike the rest, as a sensor's glitches are.

Such values inflate the deviation, so they lie beyond a few deviations even of all the values. Cutting there
is repeated while it shrinks the deviation. What was cut is wild only if that shrank it many times over, or if
a wide gap parts it from the rest. A long tail or a rare class is left as it is.
"""

from array import array

from chipfit.data.dataset import Dataset
from chipfit.network.learning.scaling import Moments

_CUT_DEVIATIONS = 2.5
_MOST_CUTS = 6
# By these factors a cut must shrink the deviation: to go on cutting, and to be right with no gap.
_SHRINKS = 1.3
_COLLAPSES = 8
# A gap is so many times the distance of the farthest ordinary value. In small samples it may be chance.
_GAP = 3
_FEWEST_FOR_A_GAP = 100
_FEWEST = 8
# A feature that is nearly always at one end of its range has large values by nature.
_SPARSE_DEVIATIONS = 0.35
_SPARSE_GAP = 300


def leave_out(moments: Moments, data: Dataset, are_targets: bool) -> tuple[array, array] | None:
    """Measures again without any wild values. Gives the limits to hold them within, if there are any."""
    total = len(data) * moments.inner
    if total < _FEWEST:
        return None
    means, deviations, low, high = (values[:] for values in _measured(moments)[:4])
    lower, upper = moments.lower[:], moments.upper[:]
    cut, cores = _cores(moments, total - _most_wild(data, are_targets) * moments.inner)
    if cut:
        # One more look, with the fences at the far side of the gap, shows whether that is empty.
        for i in cut:
            mean, _, least, most, _ = (values[i] for values in cores)
            _fence(moments, i, mean, _GAP * max(most - mean, mean - least))
        moments.measure()
    is_any = False
    for i in cut:
        mean, deviation, least, most, count = (values[i] for values in cores)
        if min(most - mean, mean - least) < _SPARSE_DEVIATIONS * deviation:
            is_wild = high[i] - low[i] > _SPARSE_GAP * (most - least)
        else:
            has_gap = moments.counts[i] == count and total >= _FEWEST_FOR_A_GAP
            is_wild = has_gap or deviations[i] > _COLLAPSES * deviation
        if is_wild:
            means[i], deviations[i], is_any = mean, deviation, True
            # An input stays recognisably odd. A target that did would be learnt.
            lower[i], upper[i] = (least, most) if are_targets else (moments.lower[i], moments.upper[i])
    moments.means[:], moments.deviations[:] = means, deviations
    return (lower, upper) if is_any else None


def _cores(moments: Moments, fewest_kept: int) -> tuple[list[int], list[array]]:
    """The features that cutting shrinks; and what its last such cut left of each, as `_measured`."""
    cores, cut = [values[:] for values in _measured(moments)], None
    cutting = [i for i, deviation in enumerate(moments.deviations) if deviation]
    for _ in range(_MOST_CUTS):
        for i in cutting:
            _fence(moments, i, cores[0][i], _CUT_DEVIATIONS * cores[1][i])
        moments.measure()
        cutting = [
            i
            for i in cutting
            if moments.counts[i] >= fewest_kept and cores[1][i] > _SHRINKS * moments.deviations[i] > 0
        ]
        cut = cutting if cut is None else cut
        for core, values in zip(cores, _measured(moments)):
            for i in cutting:
                core[i] = values[i]
        if not cutting:
            break
    return cut or [], cores


def _measured(moments: Moments) -> tuple[array, ...]:
    return moments.means, moments.deviations, moments.low, moments.high, moments.counts


def _most_wild(data: Dataset, are_targets: bool) -> int:
    """How many rows are still a few. Half of the rarest class would be more likely that class's own doing."""
    rarest = min(size for size in data.class_sizes() if size)
    return max(min(len(data) // (40 if are_targets else 20), rarest // 2), 2)


def _fence(moments: Moments, group: int, centre: float, reach: float) -> None:
    moments.lower[group], moments.upper[group] = centre - reach, centre + reach

"""How far each feature of a sample is from normal, and how far normal has drifted."""

from chipfit.kernels.common import not_finite
from chipfit.kernels.language import Floats, sqrt
from chipfit.novelty.kernels import IS_SETTLED, _nearest_kind, _squared_score, _z_score
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def deviations(
    x: Floats, size: int, y: Floats, room: int, centres: Floats, scales: Floats, sizes: Floats, notes: Floats,
    features: int, kinds: int,
) -> int | None:  # fmt: skip
    """Each feature's z-score in the kind of normal that gives the sample its score."""
    if size != features or room != features:
        return WRONG_ARGUMENT
    if not_finite(x, features) != 0.0:
        return NOT_FINITE
    _, kind = _nearest_kind(x, centres, scales, sizes, notes, features, kinds)
    for i in range(features):
        y[i] = _z_score(x[i] - centres[kind * features + i], scales[kind * features + i])


def drift(
    y: Floats, centres: Floats, sizes: Floats, settled_centres: Floats, settled_scales: Floats, state: Floats,
    features: int, kinds: int,
) -> None:  # fmt: skip
    """The score of a kind's centre against that kind as it settled, for the kind that has moved furthest."""
    furthest = 0.0
    for kind in range(kinds):
        if sizes[kind] * state[IS_SETTLED] > 0.0:
            total = peak = 0.0
            for at in range(kind * features, (kind + 1) * features):
                z = _z_score(centres[at] - settled_centres[at], settled_scales[at])
                total += z * z
                peak = max(peak, abs(z))
            furthest = max(furthest, _squared_score(total, peak, features))
    y[0] = sqrt(furthest)

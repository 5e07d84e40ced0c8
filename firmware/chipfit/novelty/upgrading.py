"""Opens a Novelty of version 0.1.0, which knew one kind of normal, so that it scores as it did."""

import math

from chipfit import TYPE_CHECKING
from chipfit.declining.upgrading import fill_clusters
from chipfit.memory import zeros

if TYPE_CHECKING:
    from chipfit.novelty.model import Novelty
    from chipfit.storage.reading import Extent


def fill_novelty(model: "Novelty", statistics: "list[Extent]") -> None:
    origin, low, high, spread, sums, _, tallies = fill_clusters(model.clusters, statistics)
    count = max(tallies[0], 1)
    centres, scales, sizes = model.normal
    sizes[0] = tallies[0]
    # Each step is rounded to float32, so that a board and the computer come to the very same numbers.
    steps = zeros(2)
    for i in range(model.n_features):
        centres[i] = sums[i] / count
        centres[i] += origin[i]
        model.variances[i] = spread[i] / count
        steps[0] = high[i] - low[i]
        steps[0] *= steps[0]
        steps[1] = steps[0] / (16 * count)
        steps[0] /= 400
        steps[0] += steps[1]
        steps[0] += model.variances[i]
        if steps[0] <= 1e-30:
            steps[0] = centres[i] * centres[i]
            steps[0] += 2**-20
            steps[0] /= 1_000_000
        steps[0] = math.sqrt(min(steps[0], 2.0**119))
        scales[i] = 1 / steps[0]

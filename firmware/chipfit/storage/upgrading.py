"""Opens what version 0.1.0 stored of the taught samples, so that its files answer as they did."""

import math
from binascii import crc32

from chipfit import TYPE_CHECKING
from chipfit.declining.model import Clusters
from chipfit.linear.model import Statistics
from chipfit.memory import zeros
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from chipfit.declining.model import Decliner
    from chipfit.novelty.model import Novelty
    from chipfit.signal.front_end import FrontEnd
    from chipfit.storage.reading import Extent


def fill_clusters(clusters: Clusters, statistics: Statistics) -> None:
    sums = statistics.arrays[:5] + (statistics.counts,)
    execute((load_kernels("declining.cluster_kernels").from_sums,) + clusters.arrays + clusters.sizes + sums)


def decliner_from(
    stored: "list[Extent]", kind: "type[Decliner]", n_values: int, n_classes: int
) -> "Decliner":
    statistics = Statistics(n_values, n_classes, list(stored))
    decliner = kind(n_values, n_classes, kind.slots_for(n_values, n_classes))
    fill_clusters(decliner.clusters, statistics)
    for values in statistics.arrays:
        decliner.checksum = crc32(values, decliner.checksum)
    if statistics.counts[-1] >= 3 * n_classes:
        limit = 1.5 * max(2.0, (1 + 11 / n_values**0.5) ** 0.5)
        decliner.limits[1], decliner.limits[2] = limit, 1
        # The samples are gone. Two distances at the old limit keep it until enough new ones are measured.
        decliner.distances[0] = decliner.distances[int(16 * math.log(8 * limit, 2))] = 2
    return decliner


def novelty_from(stored: dict, kind: "type[Novelty]", features: "FrontEnd | None") -> "Novelty":
    size = stored["n_features"]
    statistics = Statistics(size, 1, list(stored["statistics"]))
    model = kind(size, features)
    fill_clusters(model.clusters, statistics)
    count = max(statistics.counts[0], 1)
    centres, scales, sizes = model.normal
    sizes[0] = statistics.counts[0]
    # Each step is rounded to float32, so that a board and the computer come to the very same numbers.
    steps = zeros(2)
    for i in range(size):
        centres[i] = statistics.sums[i] / count
        centres[i] += statistics.origin[i]
        model.variances[i] = statistics.spread[i] / count
        steps[0] = statistics.high[i] - statistics.low[i]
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
    return model

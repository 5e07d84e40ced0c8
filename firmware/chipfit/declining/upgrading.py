"""Opens what earlier versions stored of the taught samples, so that their files answer as they did."""

from binascii import crc32

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import expect

if TYPE_CHECKING:
    from array import array

    from chipfit.declining.model import Clusters, Decliner
    from chipfit.storage.reading import Extent


def seed_moments(decliner: "Decliner", weight: int) -> None:
    """Earlier versions had one limit for all classes. These moments give about that, until outweighed."""
    limit = decliner.limits[1]
    for row in range(decliner.clusters.sizes[1] + 1 if limit < 1e20 else 0):
        moments = (min(decliner.clusters.samples(row - 1), weight), 0.72 * limit, (0.11 * limit) ** 2)
        for place, moment in enumerate(moments):
            decliner.moments[3 * row + place] = moment


def fill_decliner(decliner: "Decliner", statistics: "list[Extent]") -> None:
    """From the sums of version 0.1.0, which judged by the root mean square alone."""
    n_values, n_classes, _ = decliner.clusters.sizes
    for values in fill_clusters(decliner.clusters, statistics):
        decliner.checksum = crc32(values, decliner.checksum)
    if decliner.clusters.samples() >= 3 * n_classes:
        decliner.limits[1], decliner.limits[2] = 1.5 * max(2.0, (1 + 11 / n_values**0.5) ** 0.5), 1
        seed_moments(decliner, 2)


def fill_clusters(clusters: "Clusters", statistics: "list[Extent]") -> "list[array]":
    """One cluster a class, with the deviations by which version 0.1.0 judged. Returns the stored arrays."""
    features, classes, slots = clusters.sizes
    sizes = (features,) * 4 + (features * classes,) * 2 + (classes + 1,)
    expect(len(statistics) == len(sizes), "statistics", len(sizes), len(statistics))
    arrays = [stored.read(size, typecode) for stored, size, typecode in zip(statistics, sizes, "fffffHi")]
    origin, low, high, spread, sums, _, tallies = arrays
    if min(tallies) < 0 or sum(tallies) != 2 * tallies[-1]:
        raise ValueError("the counts of samples do not add up")
    centres, counts, scales, traits, notes = clusters.arrays
    merges = max(tallies[-1] - classes, 0)
    notes[0], notes[1] = tallies[-1], merges
    for label in range(classes):
        count = counts[label * slots] = notes[4 * label + 4] = tallies[label]
        for i in range(features):
            centres[label * slots * features + i] = origin[i] + sums[label * features + i] / max(count, 1)
    for i in range(features):
        squared_span = (high[i] - low[i]) * (high[i] - low[i])
        variance = (spread[i] + squared_span / 16) / (merges + 1) + squared_span / 400
        scales[i] = min(variance if variance > 1e-30 else 1e30, 1e36) ** -0.5
        for place, trait in enumerate((spread[i] / max(merges, 1), low[i], low[i], high[i], high[i])):
            traits[5 * i + place] = trait
    return arrays

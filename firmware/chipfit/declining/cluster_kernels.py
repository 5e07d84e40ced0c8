"""How clusters are laid out, and how the sums in a file of version 0.1.0 become clusters.

Each class has `slots` rows in `centres` and `counts`, and a last row is spare. A count of 0 is a free slot.
`scales` turn each feature's distance from a centre into a z-score.
"""

from chipfit.kernels.language import Floats, Ints, sqrt

# `traits` has these for each feature: its variance within clusters, and its two least and greatest values.
VARIANCE, LOWEST, LOW, HIGH, HIGHEST = range(5)
TRAITS = 5
# `notes` starts with the numbers of samples and of merges. A row for each class follows.
SAMPLES, MERGES = range(2)
CLASS_SAMPLES, CLASS_MERGES, STRIKES, CHEAPEST = range(4)
CLASS_NOTES = 4


def from_sums(
    centres: Floats, counts: Floats, scales: Floats, traits: Floats, notes: Floats,
    features: int, classes: int, slots: int,
    origin: Floats, low: Floats, high: Floats, spread: Floats, sums: Floats, tallies: Ints,
) -> None:  # fmt: skip
    """One cluster a class, with the deviations by which that version judged."""
    merges = float(max(tallies[classes] - classes, 0))
    notes[SAMPLES] = float(tallies[classes])
    notes[MERGES] = merges
    for c in range(classes):
        count = counts[c * slots] = notes[CLASS_NOTES * (c + 1) + CLASS_SAMPLES] = float(tallies[c])
        for i in range(features):
            centres[c * slots * features + i] = origin[i] + sums[c * features + i] / max(count, 1.0)
    for i in range(features):
        reach = high[i] - low[i]
        variance = (spread[i] + reach * reach * (1 / 16)) / (merges + 1.0) + reach * reach * (1 / 400)
        scales[i] = 1.0 / sqrt(min(variance if variance > 1e-30 else 1e30, 1e36))
        traits[TRAITS * i + VARIANCE] = spread[i] / max(merges, 1.0)
        traits[TRAITS * i + LOWEST] = traits[TRAITS * i + LOW] = low[i]
        traits[TRAITS * i + HIGHEST] = traits[TRAITS * i + HIGH] = high[i]

"""Prepares an earlier refinement for more samples."""

from chipfit.kernels.language import Floats, Ints


def contrast(
    weights: Floats, means: Floats, biases: Floats, old_counts: Ints, sums: Floats, counts: Ints,
    variances: Floats, features: int, classes: int,
) -> None:  # fmt: skip
    """Turns the old weights and sums into each class's differences from the first in weights and in means.

    A class that had no weights gets the direction in which it stands out, and no difference in means.
    """
    for later in range(classes):
        c = classes - 1 - later
        for i in range(features):
            at = c * features + i
            if biases[c] > -1e29:
                weights[at] -= weights[i]
                means[at] = means[at] / float(max(old_counts[c], 1)) - means[i] / float(max(old_counts[0], 1))
            else:
                gap = sums[at] / float(max(counts[c], 1)) - sums[i] / float(max(counts[0], 1))
                weights[at] = gap / variances[i] if counts[c] else 0.0
                means[at] = 0.0

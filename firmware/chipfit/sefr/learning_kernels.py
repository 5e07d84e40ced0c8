"""SEFR's weights from its sums."""

from chipfit.kernels.language import Floats, Ints
from chipfit.linear.learning_kernels import NEVER


def sefr(
    weights: Floats, biases: Floats, origin: Floats, low: Floats, high: Floats, sums: Floats, counts: Ints,
    features: int, classes: int, balance: int,
) -> None:  # fmt: skip
    """Each class against all the others. Like the sums, the result is relative to the origin."""
    samples = counts[classes]
    for c in range(classes):
        biases[c] = 0.0 if counts[c] else NEVER
    for i in range(features):
        reach = high[i] - low[i]
        per_reach = 1.0 / max(reach, 1e-30) if reach > 1e-30 else 0.0
        lowest = low[i] - origin[i]
        total = 0.0
        for c in range(classes):
            total += sums[c * features + i]
        for c in range(classes):
            at = c * features + i
            own = float(counts[c])
            others = float(samples - counts[c])
            p = max((sums[at] / max(own, 1.0) - lowest) * per_reach, 0.0)
            q = max(((total - sums[at]) / others - lowest) * per_reach, 0.0)
            w = (p - q) / (p + q + 1e-7) if counts[c] else 0.0
            weights[at] = w * per_reach
            biases[c] -= w * (p + (0.5 if balance else own / float(samples)) * (q - p) + per_reach * lowest)

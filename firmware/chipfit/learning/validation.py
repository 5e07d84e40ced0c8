"""How wrong a model is on some samples. One less the loss is the accuracy, the balanced accuracy, or R2."""

from chipfit import TYPE_CHECKING
from chipfit.runtime.program import small_zeros

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model


def loss_weights(data: "Dataset", balance: bool) -> list[float]:
    """What a mistake costs in each class; or a squared error in each target."""
    if data.n_targets:
        return [1 / (data.n_targets * variance) if variance else 0 for variance in _variances(data)]
    counts = data.counts()
    even_share = len(data) / sum([count > 0 for count in counts])
    return [even_share / count if balance and count else 1 for count in counts]


def _variances(data: "Dataset") -> list[float]:
    """By Welford's method, which a large offset costs no digits."""
    means, sums = small_zeros(data.n_targets), small_zeros(data.n_targets)
    for seen, (_, targets) in enumerate(data.samples()):
        for i, target in enumerate(targets):
            step = target - means[i]
            means[i] += step / (seen + 1)
            sums[i] += step * (target - means[i])
    return [total / len(data) for total in sums]


def mean_loss(model: "Model", data: "Dataset", weights: list[float]) -> float:
    total = 0
    if data.n_targets:
        found = small_zeros(data.n_targets)
        for x, targets in data.samples():
            model.scores(x, found)
            for i, weight in enumerate(weights):
                total += weight * (found[i] - targets[i]) ** 2
    else:
        names, predict = model.classes or (), model.predict
        labels = [data.classes.index(name) if name in data.classes else -1 for name in names]
        for x, label in data.samples():
            if labels[predict(x)] != label:
                total += weights[label]
    return total / len(data)

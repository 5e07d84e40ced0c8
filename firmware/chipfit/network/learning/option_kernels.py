"""Kernels that the usual fit does without: other losses, class weights, SGD, and a user's own batches."""

from chipfit.kernels.common import largest_at
from chipfit.kernels.language import Floats, Ints, each, exp, log
from chipfit.network.learning.kernels import BETA1, DECAY, RATE
from chipfit.runtime.operations import WRONG_ARGUMENT


def binary_ce(
    losses: Floats, gradient: Floats, logits: Floats, targets: Floats, rows: int, columns: int, share: float
) -> None:
    per_column = 1.0 / float(columns)
    at = 0
    for row in range(rows):
        loss = 0.0
        for _ in range(columns):
            logit = logits[at]
            small = exp(-abs(logit))
            loss += max(logit, 0.0) - logit * targets[at] + log(1.0 + small)
            probability = (small if logit < 0.0 else 1.0) / (1.0 + small)
            gradient[at] = (probability - targets[at]) * share * per_column
            at += 1
        losses[row] = loss * per_column


def distance(
    losses: Floats, gradient: Floats, outputs: Floats, targets: Floats, rows: int, columns: int, share: float,
    units: Floats, unit_step: int, squared: int,
) -> None:  # fmt: skip
    """The squared or absolute error. Its gradient is that of the error measured in each column's `units`."""
    per_column = 1.0 / float(columns)
    for row in range(rows):
        losses[row] = 0.0
    for column in range(columns):
        per_unit = 1.0 / units[column * unit_step]
        factor = share * per_column * per_unit
        at = column
        for row in range(rows):
            error = outputs[at] - targets[at]
            sign = 1.0 if error > 0.0 else -1.0 if error < 0.0 else 0.0
            losses[row] += per_column * error * (error if squared else sign)
            gradient[at] = factor * (2.0 * error * per_unit if squared else sign)
            at += columns


def weigh(values: Floats, width: int, targets: Floats, weights: Floats, rows: int, columns: int) -> None:
    """Multiplies each row of `width` values by the weight of its class."""
    for row in range(rows):
        weight = weights[largest_at(targets, row * columns, columns)]
        if columns == 1:
            weight = weights[1] if targets[row] > 0.5 else weight
        for at in range(row * width, (row + 1) * width):
            values[at] *= weight


def sgd(weights: Floats, gradient: Floats, settings: Floats, count: int) -> None:
    rate = settings[RATE]
    decay = settings[DECAY]
    for i in each(count):
        weight = weights[i]
        weights[i] = weight - rate * (gradient[i] + decay * weight)


def sgd_momentum(weights: Floats, gradient: Floats, settings: Floats, count: int, velocity: Floats) -> None:
    rate = settings[RATE]
    decay = settings[DECAY]
    momentum = settings[BETA1]
    for i in each(count):
        weight = weights[i]
        speed = gradient[i] + decay * weight + momentum * velocity[i]
        velocity[i] = speed
        weights[i] = weight - rate * speed


def take_labels(
    labels: Ints, size: int, mapping: Ints, known: int, targets: Floats, rows: int, columns: int
) -> int | None:
    """As `mapping` renumbers them, and as one-hot rows. A single column holds 0 or 1."""
    if size != rows:
        return WRONG_ARGUMENT
    for i in range(rows * columns):
        targets[i] = 0.0
    for row in range(rows):
        given = labels[row]
        if (given | (known - 1 - given)) < 0:
            return WRONG_ARGUMENT
        label = mapping[given]
        column = label - (1 if columns == 1 else 0)
        if (label | (columns - 1 - column)) < 0:
            return WRONG_ARGUMENT
        if column >= 0:
            targets[row * columns + column] = 1.0


def labels_of(labels: Ints, targets: Floats, rows: int, columns: int, sign: float) -> None:
    """The column where each row times `sign` is largest. A single column is 0 or 1."""
    at = 0
    for row in range(rows):
        largest = sign * targets[at]
        label = (1 if largest > 0.5 else 0) if columns == 1 else 0
        for column in range(columns):
            value = sign * targets[at]
            label = column if value > largest else label
            largest = max(largest, value)
            at += 1
        labels[row] = label

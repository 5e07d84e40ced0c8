"""Losses other than cross-entropy. Each adds its rows' losses to totals[0], and writes the gradient."""

from chipfit.kernels.common import has_diverged
from chipfit.kernels.language import Floats, exp, log
from chipfit.runtime.operations import NOT_FINITE


def binary_ce(
    gradient: Floats, logits: Floats, targets: Floats, totals: Floats, rows: int, columns: int, share: float
) -> int:
    loss = 0.0
    per_column = 1.0 / float(columns)
    for i in range(rows * columns):
        logit = logits[i]
        small = exp(-abs(logit))
        loss += max(logit, 0.0) - logit * targets[i] + log(1.0 + small)
        probability = (small if logit < 0.0 else 1.0) / (1.0 + small)
        gradient[i] = (probability - targets[i]) * share * per_column
    return _add(totals, loss * per_column)


def distance(
    gradient: Floats, outputs: Floats, targets: Floats, totals: Floats, rows: int, columns: int, share: float,
    units: Floats, unit_step: int, squared: int,
) -> int:  # fmt: skip
    """The squared or absolute error. Its gradient is that of the error measured in each column's `units`."""
    loss = 0.0
    per_column = 1.0 / float(columns)
    for column in range(columns):
        per_unit = 1.0 / units[column * unit_step]
        factor = share * per_column * per_unit
        at = column
        for _ in range(rows):
            error = outputs[at] - targets[at]
            sign = 1.0 if error > 0.0 else -1.0 if error < 0.0 else 0.0
            loss += error * (error if squared else sign)
            gradient[at] = factor * (2.0 * error * per_unit if squared else sign)
            at += columns
    return _add(totals, loss * per_column)


def _add(totals: Floats, loss: float) -> int:
    status = NOT_FINITE
    if has_diverged(loss) == 0:
        totals[0] += loss
        status = 0
    return status

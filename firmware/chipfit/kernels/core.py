"""Kernels that every model needs: values in, an answer out."""

from chipfit.kernels.common import copy, largest_at, not_finite
from chipfit.kernels.language import Floats, each, exp, int32
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT


def take(x: Floats, size: int, y: Floats, count: int) -> int | None:
    """Copies a given sample in."""
    if size != count:
        return WRONG_ARGUMENT
    total = 0.0
    for i in each(count):
        value = x[i]
        y[i] = value
        total += value * 0.0
    if total != 0.0:
        return NOT_FINITE


def give(y: Floats, size: int, x: Floats, count: int) -> int | None:
    """Copies a result out."""
    if size != count:
        return WRONG_ARGUMENT
    copy(y, 0, x, 0, count)


def transpose(x: Floats, size: int, y: Floats, rows: int, columns: int) -> int | None:
    if size != int32(rows * columns):
        return WRONG_ARGUMENT
    source = 0
    for row in range(rows):
        at = row
        for _ in range(columns):
            y[at] = x[source]
            at += rows
            source += 1


def check(x: Floats, size: int, count: int) -> int | None:
    if size != count:
        return WRONG_ARGUMENT
    if not_finite(x, count) != 0.0:
        return NOT_FINITE


def best(scores: Floats, count: int, cut: float) -> int:
    """Ends the program with the winning class plus one. A single score is judged against the cut."""
    if not_finite(scores, count) != 0.0:
        return NOT_FINITE
    if count == 1:
        return 2 if scores[0] > cut else 1
    return largest_at(scores, 0, count) + 1


def softmax(y: Floats, x: Floats, rows: int, columns: int, scale: float) -> None:
    """Of each row of scale * x."""
    at = 0
    for _ in range(rows):
        largest = x[at]
        source = at
        for _ in range(columns):
            largest = max(largest, x[source])
            source += 1
        for _ in range(columns):
            y[at] = x[at] - largest
            at += 1
    for i in each(rows * columns):
        y[i] = exp(y[i] * scale)
    at = 0
    for _ in range(rows):
        total = 0.0
        source = at
        for _ in range(columns):
            total += y[source]
            source += 1
        share = 1.0 / total
        for _ in range(columns):
            y[at] *= share
            at += 1

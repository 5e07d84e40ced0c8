"""Helpers that several groups inline: for wild values and linear systems. No kernel lives here."""

from chipfit.kernels.language import Floats, rough_divide, sqrt

# The bias of a class that has no samples, and so must never win.
NEVER = -1e30


def leeway_for(samples: float) -> float:
    """How many times their range a true value may lie beyond so many samples. A few may agree by chance."""
    return 8.0 + rough_divide(3000.0, samples * samples + 1.0)


def is_wild(value: float, low: float, high: float, leeway: float) -> int:
    """Never within 1 of the range: shares and saturated readings often have next to none."""
    allowed = max(leeway * (high - low), 1.0) if high > low else 100.0 * (1.0 + abs(low))
    return 1 if max(low - value, value - high) > allowed else 0


def factorize(factor: Floats, scatter: Floats, share: float, ridge: Floats, size: int) -> None:
    """Cholesky's factor of share * scatter + ridge, with its diagonal inverted. Both are packed triangles."""
    first = 0
    for row in range(size):
        other = 0
        for column in range(row + 1):
            rest = scatter[first + column] * share
            for i in range(column):
                rest -= factor[first + i] * factor[other + i]
            if column < row:
                factor[first + column] = rest * factor[other + column]
            else:
                # Rounding may take the rest below zero, where exact arithmetic never would.
                factor[first + row] = 1.0 / sqrt(max(rest, 0.0) + ridge[row])
            other += column + 1
        first += row + 1


def substitute(y: Floats, at: int, factor: Floats, size: int) -> float:
    """Replaces a right-hand side with the solution, and returns the product of the two."""
    product = 0.0
    first = 0
    for row in range(size):
        rest = y[at + row]
        for i in range(row):
            rest -= factor[first + i] * y[at + i]
        rest *= factor[first + row]
        y[at + row] = rest
        product += rest * rest
        first += row + 1
    for later in range(size):
        row = size - 1 - later
        first -= row + 1
        solved = y[at + row] = y[at + row] * factor[first + row]
        for i in range(row):
            y[at + i] -= factor[first + i] * solved
    return product

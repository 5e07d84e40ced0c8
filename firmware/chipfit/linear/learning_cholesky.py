"""Solves linear systems by Cholesky. The kernels of LDA, Ridge and SEFR inline these."""

from chipfit.kernels.language import Floats, sqrt

# The bias of a class that has no samples, and so must never win.
NEVER = -1e30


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

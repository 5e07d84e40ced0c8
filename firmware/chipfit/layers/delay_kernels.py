"""Runs of values that last from call to call. In each, the oldest make way for the latest."""

from chipfit.kernels.language import Floats, Numbers, SignedBytes


def append_floats(y: Floats, x: Floats, runs: int, kept: int, added: int) -> None:
    _append(y, x, runs, kept, added)


def append_bytes(y: SignedBytes, x: SignedBytes, runs: int, kept: int, added: int) -> None:
    _append(y, x, runs, kept, added)


def _append(y: Numbers, x: Numbers, runs: int, kept: int, added: int) -> None:
    at = source = 0
    for _ in range(runs):
        later = at + added
        for _ in range(kept):
            y[at] = y[later]
            at += 1
            later += 1
        for _ in range(added):
            y[at] = x[source]
            at += 1
            source += 1


def reset_floats(y: Floats, count: int, value: float) -> None:
    for i in range(count):
        y[i] = value


def reset_bytes(y: SignedBytes, count: int, value: int) -> None:
    for i in range(count):
        y[i] = value

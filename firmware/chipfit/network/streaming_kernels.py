"""What lasts from one step of a stream to the next; and from a stream of probabilities to events."""

from chipfit.kernels.language import Floats, Numbers, SignedBytes, exp


def append_floats(y: Floats, x: Floats, runs: int, kept: int, added: int) -> None:
    _append(y, x, runs, kept, added)


def append_bytes(y: SignedBytes, x: SignedBytes, runs: int, kept: int, added: int) -> None:
    _append(y, x, runs, kept, added)


def _append(y: Numbers, x: Numbers, runs: int, kept: int, added: int) -> None:
    """In each run of y, the oldest values make way for those of x."""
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


def squash(scores: Floats, count: int) -> None:
    """The layers' own sigmoid comes with more code than a board without PSRAM has room for here."""
    for i in range(count):
        scores[i] = 1.0 / (1.0 + exp(-scores[i]))


def announce(
    latest: Floats, recent: Floats, waits: Floats, limit: Floats, outputs: int, smoothing: int, rest: int
) -> int | None:
    """Ends the program with a class plus one, if the mean of its `recent` probabilities passes the limit.

    The class must then be below the limit for `rest` steps before it counts again. A lone output is class 1.
    """
    heard = 0
    best = limit[0] * float(smoothing)
    for output in range(outputs):
        total = 0.0
        for step in range(smoothing):
            total += recent[step * outputs + output]
        if latest[output] < limit[0]:
            waits[output] = max(waits[output] - 1.0, 0.0)
        if total > best and waits[output] == 0.0:
            heard = output + 1
            best = total
    if heard:
        waits[heard - 1] = float(rest)
        return heard if outputs > 1 else 2

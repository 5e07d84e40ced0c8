"""What a module adds for a network that keeps state from one answer to the next."""

# pyright: reportPrivateUsage=false
from chipfit.signal.monitor import Monitor
from chipfit_host.build.templates.answers import _IS_SIGNAL, _code, _monitor, run

# The number of a program.
_RESET = 0


def reset() -> None:
    run(_code(_RESET))


def monitor(**options: float) -> Monitor:
    if not _IS_SIGNAL:
        raise ValueError("this model takes one sample at a time: use classify()")
    made = _monitor(options)
    # That has tried a window out.
    reset()
    return made

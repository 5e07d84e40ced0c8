"""The monitor of a model that listens to the stream itself, as a Spotter does."""

# pyright: reportPrivateUsage=false
from chipfit.spotter.listening import Listener
from chipfit_host.build.templates.answers import _code, _codes, _require_ready, classes, rate_hz

# The numbers of programs.
_HEAR = 0
_FORGET = 0
_STREAM_CUTTING = (0, 0)
_hearing: tuple = ()


def _follow() -> tuple:
    """A new class or file drops the code that hears."""
    global _hearing
    if not _codes[_HEAR]:
        _require_ready()
        _hearing = (classes, _code(_HEAR), _code(_FORGET))
    return _hearing


def monitor(rate_hz: float | None = rate_hz) -> Listener:
    return Listener(_follow, *_STREAM_CUTTING + (rate_hz,))

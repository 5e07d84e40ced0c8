"""Takes samples from a function that reads a sensor."""

from chipfit import TYPE_CHECKING
from chipfit.signal.pacing import Clock, is_block

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.signal.pacing import Read
    from chipfit.signal.window import Window


def samples(read: "Read", rate_hz: float | None, window: "Window | None") -> "Iterator":
    """Readings, or with a window the full window, without end. They do not overlap."""
    clock = Clock(rate_hz) if rate_hz else None
    if window:
        window.reset()
    while True:
        if clock:
            clock.wait()
        reading = read()
        if not window:
            yield (reading,) if isinstance(reading, (int, float)) else reading
            continue
        if is_block(reading, window):
            clock, completed = None, window.feed(reading)  # type: ignore
        else:
            completed = (True,) if window.push(reading) else ()
        for _ in completed:
            if clock:
                clock.warn_if_slow()
            yield window
            if not (window.trigger or window.trigger_db):
                window.reset()

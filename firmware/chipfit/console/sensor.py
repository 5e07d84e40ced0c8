"""Takes samples from a function that reads a sensor."""

import time
from array import array

from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from chipfit.signal.window import Window

    Read = Callable[[], "float | Sequence[float] | array | memoryview"]

_BLOCKS = (array, memoryview, bytearray, bytes)


def samples(read: "Read", rate_hz: float | None, window: "Window | None", are_apart: bool) -> "Iterator":
    """Readings, or with a window the full window, without end. Those that `are_apart` do not overlap."""
    clock = _Clock(rate_hz) if rate_hz else None
    if window:
        window.reset()
    while True:
        if clock:
            clock.wait()
        reading = read()
        if not window:
            yield (reading,) if isinstance(reading, (int, float)) else reading
            continue
        if isinstance(reading, _BLOCKS) and len(reading) != window.shape[0]:
            # Whatever fills blocks keeps its own time.
            clock, completed = None, window.feed(reading)  # type: ignore
        else:
            completed = (True,) if window.push(reading) else ()
        for _ in completed:
            if clock:
                clock.report()
            yield window
            if are_apart and not (window.trigger or window.trigger_db):
                window.reset()


class _Clock:
    def __init__(self, rate_hz: float) -> None:
        self.rate_hz, self.due = rate_hz, time.ticks_us()
        # The period's fraction of a microsecond is carried over, or 6,664 Hz would be 6,667.
        self.period_us, self.period_ns = divmod(round(1e9 / rate_hz), 1000)
        self.carried_ns = 0
        self.readings = self.missed = 0
        self.is_resuming = True

    def wait(self) -> None:
        now = time.ticks_us()
        early_us = time.ticks_diff(self.due, now)
        if early_us > 0:
            # Whole milliseconds leave the processor to other tasks.
            time.sleep_ms(early_us // 1000)
            time.sleep_us(max(time.ticks_diff(self.due, time.ticks_us()), 0))
        elif early_us < -self.period_us:
            # Catching up would bunch the readings. The pause after a window is no fault of the sensor's.
            self.due = now
            self.missed += 0 if self.is_resuming else -early_us // self.period_us
        carried_ns = self.carried_ns + self.period_ns
        self.due, self.carried_ns = (
            time.ticks_add(self.due, self.period_us + carried_ns // 1000),
            carried_ns % 1000,
        )
        self.readings += 1
        self.is_resuming = False

    def report(self) -> None:
        if self.missed * 10 > self.readings:
            reached = self.rate_hz * self.readings / (self.readings + self.missed)
            print(f"Warning: read() keeps up with only about {reached:.0f} of {self.rate_hz:g} Hz.")
        self.readings = self.missed = 0
        self.is_resuming = True

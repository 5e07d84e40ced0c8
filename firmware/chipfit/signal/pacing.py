"""Reads a sensor at its rate."""

import time
from array import array

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import real

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from chipfit.signal.window import Window

    Reading = float | Sequence[float] | array | memoryview
    Read = Callable[[], Reading]

# Ticks of a microsecond tell only 537 s ahead.
_SLOWEST_HZ = 0.002
_BLOCKS = (array, memoryview, bytearray, bytes)


def is_block(reading: "Reading", window: "Window") -> bool:
    """Whether it is several readings. Whatever fills blocks keeps its own time."""
    return isinstance(reading, _BLOCKS) and len(reading) != window.shape[0]


class Clock:
    """Gives each reading a deadline, so that the time that reading takes does not slow the rate."""

    def __init__(self, rate_hz: float) -> None:
        self.rate_hz, self.due = real("rate_hz", rate_hz, _SLOWEST_HZ, 1e9), time.ticks_us()
        # The period's fraction of a microsecond is carried over, or 6,664 Hz would be 6,667.
        self.period_us, self.period_ns = divmod(round(1e9 / rate_hz), 1000)
        self.carried_ns = 0
        self.readings = self.missed = 0
        self.is_resuming, self.has_warned = True, False

    def wait(self) -> None:
        now = time.ticks_us()
        early_us = time.ticks_diff(self.due, now)
        # After a long pause the ticks have wrapped round, and late seems very early.
        if abs(early_us) > self.period_us + 1:
            # Catching up would bunch the readings. The pause after a window is no fault of the sensor's.
            self.due = now
            self.missed += 0 if self.is_resuming else abs(early_us) // max(self.period_us, 1)
        elif early_us > 0:
            # Whole milliseconds leave the processor to other tasks.
            time.sleep_ms(early_us // 1000)
            early_us = time.ticks_diff(self.due, time.ticks_us())
            time.sleep_us(max(early_us, 0))
        carried_ns = self.carried_ns + self.period_ns
        self.due = time.ticks_add(self.due, self.period_us + carried_ns // 1000)
        self.carried_ns = carried_ns % 1000
        self.readings += 1
        self.is_resuming = False

    def warn_if_slow(self, again: bool = True) -> None:
        """If over a tenth of the readings since the last call were missed."""
        if self.missed * 10 > self.readings and (again or not self.has_warned):
            reached = self.rate_hz * self.readings / (self.readings + self.missed)
            print(f"Warning: read() keeps up with only about {reached:.0f} of {self.rate_hz:g} Hz.")
            self.has_warned = True
        self.readings = self.missed = 0
        self.is_resuming = True


def samples(read: "Read", rate_hz: float | None, window: "Window | None") -> "Iterator[Any]":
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

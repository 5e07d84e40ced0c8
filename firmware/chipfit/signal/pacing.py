"""Keeps a sensor's readings to their rate."""

import time
from array import array

from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from chipfit.signal.window import Window

    Reading = float | Sequence[float] | array | memoryview
    Read = Callable[[], Reading]

_BLOCKS = (array, memoryview, bytearray, bytes)


def is_block(reading: "Reading", window: "Window") -> bool:
    """Whether it is several readings. Whatever fills blocks keeps its own time."""
    return isinstance(reading, _BLOCKS) and len(reading) != window.shape[0]


class Clock:
    """Gives each reading a deadline, so that the time that reading takes does not slow the rate."""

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
        self.due = time.ticks_add(self.due, self.period_us + carried_ns // 1000)
        self.carried_ns = carried_ns % 1000
        self.readings += 1
        self.is_resuming = False

    def warn_if_slow(self) -> bool:
        """Whether over a tenth of the readings since the last call were missed."""
        is_slow = self.missed * 10 > self.readings
        if is_slow:
            reached = self.rate_hz * self.readings / (self.readings + self.missed)
            print(f"Warning: read() keeps up with only about {reached:.0f} of {self.rate_hz:g} Hz.")
        self.readings = self.missed = 0
        self.is_resuming = True
        return is_slow

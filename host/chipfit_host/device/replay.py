"""Gives a recording to a model's monitor on a board."""

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from chipfit_host.device import jobs

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from chipfit_host.device.link.link import Link

_READINGS = f"{jobs.SCRATCH}/readings"
FILE_BYTES = 1 << 16
# An event is timed by the end of its block.
_BLOCK_S, _MOST_BLOCK_VALUES = 0.01, 256
_ADVICE = "Use a smaller model, or a board with PSRAM."


class Event(NamedTuple):
    seconds: float
    name: str


class Replay:
    """One pass through the monitor of jobs.MODEL."""

    def __init__(
        self, link: "Link", limit_name: str, limit: float | None, options: dict[str, int], rate_hz: float
    ) -> None:
        self._link, self.rate_hz = link, rate_hz
        self.events: list[Event] = []
        self.readings = 0
        link.soft_reset()
        # repr(inf) is no literal, and the board takes so large a limit for none.
        limit = limit and min(limit, 1e30)
        with jobs.explained("make the monitor", _ADVICE):
            self.backend, self.hold, delay = link.call(
                "replaying.start", jobs.MODEL, limit_name, limit, options
            )
        self.delay_s: float = delay / rate_hz

    @property
    def seconds(self) -> float:
        return self.readings / self.rate_hz

    def feed(self, readings: "NDArray", on_progress: Callable[[float], None]) -> None:
        """`on_progress` hears what share of these readings is done."""
        channels = readings.shape[1]
        block = max(min(int(_BLOCK_S * self.rate_hz), _MOST_BLOCK_VALUES // channels), 1)
        step = max(FILE_BYTES // readings[0].nbytes // block, 1) * block

        def on_line(line: str) -> None:
            if line.startswith("= "):
                _, values, name = line.split(" ", 2)
                seconds = (self.readings + int(values) // channels) / self.rate_hz
                self.events.append(Event(round(seconds, 4), ast.literal_eval(name)))

        for start in range(0, len(readings), step):
            piece = readings[start : start + step]
            self._link.put(_READINGS, piece.tobytes())
            with jobs.explained("replay the recording", _ADVICE):
                self._link.call(
                    "replaying.feed", _READINGS, piece.dtype.char, block * channels, on_line=on_line
                )
            self.readings += len(piece)
            on_progress((start + len(piece)) / len(readings))

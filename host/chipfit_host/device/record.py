"""Captures the readings that a board prints, a line each, into a class's CSV file."""

import math
import re
import time
from collections.abc import Iterator
from pathlib import Path

from chipfit_host.device.link.ports import unplugged
from chipfit_host.device.link.transport import Transport
from chipfit_host.errors import ChipfitError

_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_POLL_S = 0.05
# The board sends its old output 16 ms after the port opens.
_STALE_S = 0.25


def parse_reading(line: str) -> list[str] | None:
    """The values as they were printed, or None if the line is not finite numbers alone."""
    values = _SEPARATOR.split(line.strip().strip("()[]").rstrip(", "))
    try:
        return values if all(math.isfinite(float(value)) for value in values) else None
    except ValueError:
        return None


class Listener:
    """The lines that a board prints from now on."""

    def __init__(self, transport: Transport) -> None:
        """Native USB first sends what the board printed while the port was closed. That is passed over."""
        self._transport = transport
        while transport.listened_s < _STALE_S:
            self._receive()
        *stale, begun = transport.take().split(b"\n")
        self._is_mid_line = bool(begun)
        self.last_stale = (stale or [b""])[-1].decode(errors="replace").strip()
        self._started, self.n_bytes = time.monotonic(), 0

    def lines(self, seconds: float | None) -> Iterator[str]:
        """Only lines that the board has ended."""
        transport = self._transport
        while time.monotonic() - self._started < (math.inf if seconds is None else seconds):
            self._receive()
            for line in transport.take(transport.received.rfind(b"\n") + 1).split(b"\n")[:-1]:
                self.n_bytes += len(line) + 1
                if not self._is_mid_line:
                    yield line.decode(errors="replace").strip()
                self._is_mid_line = False

    def bytes_a_second(self) -> float:
        return self.n_bytes / max(time.monotonic() - self._started, _POLL_S)

    def _receive(self) -> None:
        try:
            self._transport.receive(_POLL_S)
        except OSError:
            raise unplugged(self._transport.device_name) from None


class Recorder:
    """Adds recordings to a file, with a blank line between them. Each reading is saved as it comes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.readings = 0
        self.recordings = 0
        self.skipped_lines = 0
        self.last_skipped = ""
        self.in_recording = False
        self._first_at = self._last_at = 0.0
        earlier = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
        reading = next(filter(None, map(parse_reading, earlier.splitlines())), None)
        self.channels = len(reading) if reading else None
        ends = len(earlier) - len(earlier.rstrip("\n"))
        self._gap = "\n" * max(2 - ends, 0) if reading else "\n" * bool(earlier and not ends)

    @property
    def rate_hz(self) -> float | None:
        """Known only for a single recording, which has no pauses."""
        elapsed = self._last_at - self._first_at
        return (self.readings - 1) / elapsed if self.recordings == 1 and elapsed > 0.2 else None

    def add(self, line: str) -> None:
        """Takes a line from the board. A blank one ends the recording."""
        if not line:
            self.in_recording = False
            return
        reading = parse_reading(line)
        if reading is None or len(reading) != (self.channels or len(reading)):
            self._skip(line, reading)
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(("" if self.in_recording else self._gap) + ",".join(reading) + "\n")
        self.channels = len(reading)
        self.recordings += not self.in_recording
        self.readings += 1
        self.in_recording = True
        self._gap = "\n"
        self._last_at = time.monotonic()
        self._first_at = self._first_at or self._last_at

    def _skip(self, line: str, reading: list[str] | None) -> None:
        self.skipped_lines += 1
        self.last_skipped = line
        if reading and not self.readings and self.skipped_lines > 2:
            raise ChipfitError(
                f"The board prints {len(reading)} values a line, but {self.path} has {self.channels}. "
                "Choose another --out."
            )

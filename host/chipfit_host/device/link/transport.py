"""mpremote's serial transport, with reads that are quick and that end."""

import time
from contextlib import suppress
from typing import cast

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport
from serial import Serial

from chipfit_host.device.link.ports import BAUD, why_it_will_not_open

PATIENCE_S = 30.0
"""How long a board may stay silent over something that needs no time."""
# The port's timeouts never change: on Windows a change reconfigures it, and some USB bridges then lose bytes.
_READ_TIMEOUT_S = 0.01
_WRITE_TIMEOUT_S = 10.0
# A virtual board shares the processor with all else, and a busy computer may leave it waiting.
_VIRTUAL_SLOWNESS = 10


class Transport(SerialTransport):
    """mpremote reads a byte at a time, sleeps 10 ms between looks, and on a pty waits for ever.

    This one reads in bulk into `received`, so a round trip takes only as long as the wire does.
    Opening and closing are mpremote's, which moves DTR and RTS in an order that resets no board.
    """

    def __init__(self, device: str, baud: int = BAUD, *, is_virtual: bool = False) -> None:
        try:
            super().__init__(device, baud, timeout=_READ_TIMEOUT_S)
        except (TransportError, ValueError):
            raise why_it_will_not_open(device, baud) from None
        self._port = cast(Serial, self.serial)
        self._port.write_timeout = _WRITE_TIMEOUT_S
        self.serial = _PatientPort(self)
        self.slowness = _VIRTUAL_SLOWNESS if is_virtual else 1
        """What to multiply the wait by, for something that a healthy board does at once."""
        self.received = bytearray()
        self.listened_s = 0.0
        """The clock for all waiting. It stands still while this computer is busy with something else."""

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def receive(self, timeout_s: float | None = None) -> bool:
        """Adds what has arrived to `received`, waiting for at least a byte. False if none came."""
        deadline = self._deadline(timeout_s)
        while True:
            start = time.monotonic()
            data = self._port.read(1) if deadline > self.listened_s else b""
            data += self._port.read(self._port.in_waiting)
            self.listened_s += min(time.monotonic() - start, 2 * _READ_TIMEOUT_S)
            self.received += data
            if data or self.listened_s >= deadline:
                return bool(data)

    def take(self, count: int | None = None) -> bytes:
        """Removes the first bytes of `received`, by default all."""
        data = bytes(self.received[:count])
        del self.received[:count]
        return data

    def wait_for(self, ending: bytes, timeout_s: float | None = None) -> bytes:
        """All up to and including `ending`, or what came before the time ran out."""
        deadline = self._deadline(timeout_s)
        while ending not in self.received:
            if self.listened_s >= deadline:
                return self.take()
            self.receive(deadline - self.listened_s)
        return self.take(self.received.index(ending) + len(ending))

    def read_until(self, min_num_bytes: int, ending: bytes, *_: object, **__: object) -> bytes:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self.wait_for(ending)

    def close(self) -> None:
        self.serial = self._port
        # Setting the control lines fails on a port that is gone.
        with suppress(OSError):
            super().close()
        self._port.close()

    def _deadline(self, timeout_s: float | None) -> float:
        return self.listened_s + (PATIENCE_S * self.slowness if timeout_s is None else timeout_s)


class _PatientPort:
    """What mpremote's raw paste uses of a port. A read waits for as long as bytes keep coming."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.write = transport.write

    def read(self, count: int) -> bytes:
        while len(self._transport.received) < count and self._transport.receive():
            pass
        return self._transport.take(count)

    def inWaiting(self) -> int:
        self._transport.receive(0)
        return len(self._transport.received)

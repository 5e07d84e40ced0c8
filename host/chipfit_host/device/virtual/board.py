"""The virtual board's serial port and its resets."""

import os
import re
import select
import signal
import tempfile
import threading
from contextlib import ExitStack
from typing import Self

from chipfit_host.device.link.protocol import (
    CTRL_A,
    CTRL_C,
    FRIENDLY_BANNER,
    HARD_RESET,
    RAW_BANNER,
    SOFT_REBOOT,
)
from chipfit_host.device.profiles import format_size
from chipfit_host.device.unix_port import find_micropython
from chipfit_host.device.virtual.interpreter import READY, Interpreter
from chipfit_host.errors import ChipfitError

HEAP_RANGE = (64 << 10, 1 << 30)
_BARE_NEWLINE = re.compile(rb"(?<!\r)\n")
_ENTER = re.compile(rb"\r\n?")


class VirtualBoard:
    """A blank board that is served at `port` for the length of a `with` block.

    Each reset starts a new process, so no state but the flash outlives it. The flash is a nameless
    file, and the process ends when this one does, so nothing is left behind even after a kill.
    """

    def __init__(self, heap: int | tuple[int, ...], flash_bytes: int = 64 << 20) -> None:
        """`heap` is its bytes, or those of each of its parts."""
        self._heap_parts = (heap,) if isinstance(heap, int) else heap
        heap = sum(self._heap_parts)
        if os.name != "posix":
            raise ChipfitError(
                "The virtual board needs Linux, macOS or WSL. On Windows, use a real one: --port auto."
            )
        if not HEAP_RANGE[0] <= heap <= HEAP_RANGE[1]:
            least, most = map(format_size, HEAP_RANGE)
            raise ChipfitError(
                f"The virtual board's heap must be {least} to {most}, not {format_size(heap)}."
            )
        self._program = find_micropython()
        self._flash_bytes = flash_bytes
        self._to_board = bytearray()
        self._to_host = bytearray()
        self._in_raw_repl = False
        self._booting = True
        self._muted = False

    def __enter__(self) -> Self:
        import tty

        with ExitStack() as stack:
            self._flash = stack.enter_context(tempfile.TemporaryFile())
            self._flash.truncate(self._flash_bytes)
            # Holding the device open keeps the port alive between clients.
            self._wire, device = os.openpty()
            self._stop_heard, self._stop = os.pipe()
            for descriptor in (self._wire, device, self._stop_heard, self._stop):
                stack.callback(os.close, descriptor)
            tty.setraw(device)
            os.set_blocking(self._wire, False)
            self.port = os.ttyname(device)
            self._start()
            stack.callback(lambda: self._interpreter.close())
            self._check_start()
            relay = threading.Thread(target=self._relay, daemon=True)
            relay.start()
            stack.callback(relay.join)
            stack.callback(os.write, self._stop, b"!")
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _start(self) -> None:
        scripts = ["boot.py"] if self._in_raw_repl else ["boot.py", "main.py"]
        self._interpreter = Interpreter(self._program, self._heap_parts, self._flash.fileno(), scripts)
        self._booting = True
        self._muted = False

    def _check_start(self) -> None:
        """The flash is still blank, so anything printed before READY is a failure."""
        printed = self._interpreter.read()
        if not printed.startswith(READY):
            while FRIENDLY_BANNER not in printed and (more := self._interpreter.read()):
                printed += more
            reason = printed.partition(b"MicroPython v")[0].decode(errors="replace").strip()
            raise ChipfitError(f"The virtual board could not start on {self._program}:\n{reason}")
        self._from_board(printed)

    def _relay(self) -> None:
        while True:
            interpreter = self._interpreter
            readers = [self._stop_heard, self._wire]
            writers = []
            if self._to_host:
                writers.append(self._wire)
            else:
                readers.append(interpreter.output)
            if self._to_board and not (self._booting and self._in_raw_repl):
                writers.append(interpreter.input)
            readable, writable, _ = select.select(readers, writers, [])
            if self._stop_heard in readable:
                return
            if self._wire in writable:
                del self._to_host[: os.write(self._wire, self._to_host)]
            if interpreter.input in writable:
                del self._to_board[: os.write(interpreter.input, self._to_board)]
            if self._wire in readable:
                self._from_host(os.read(self._wire, 1 << 16))
            if interpreter.output in readable:
                if printed := interpreter.read():
                    self._from_board(printed)
                else:
                    self._reset()

    def _from_host(self, data: bytes) -> None:
        # A board's sys.stdin turns Enter into a newline, and the unix port's REPL takes either.
        first, *after_ctrl_c = _ENTER.sub(b"\n", data).split(CTRL_C)
        self._to_board += first
        for part in after_ctrl_c:
            self._to_board += part if self._interpreter.interrupt() else CTRL_C + part

    def _from_board(self, data: bytes) -> None:
        if self._booting:
            before, ready, data = data.partition(READY)
            self._print(before)
            if not ready:
                return
            self._booting = False
            if self._in_raw_repl:
                # A board stays in the raw REPL after a reset. The unix port must enter it again, silently.
                self._to_board[:0] = CTRL_A
                self._muted = True
        if self._muted:
            if RAW_BANNER not in data:
                return
            data = data[data.index(RAW_BANNER) :]
            self._muted = False
        raw_at, friendly_at = data.rfind(RAW_BANNER), data.rfind(FRIENDLY_BANNER)
        if raw_at != friendly_at:
            self._in_raw_repl = raw_at > friendly_at
        self._print(data)

    def _print(self, data: bytes) -> None:
        self._to_host += _BARE_NEWLINE.sub(b"\r\n", data)

    def _reset(self) -> None:
        status = self._interpreter.wait()
        self._to_board[:0] = self._interpreter.close()
        if status >= 0:
            self._print(SOFT_REBOOT)
        else:
            cause = "machine.reset" if status == -signal.SIGHUP else f"crash: {signal.strsignal(-status)}"
            self._print(b"\n%b%x (%b)\n" % (HARD_RESET, -status, cause.encode()))
            self._to_board.clear()
            self._in_raw_repl = False
        self._start()

"""Joins a board to the keyboard and the screen, or to lines from a pipe."""

import re
import sys
from collections.abc import Callable

from mpremote.console import Console

from chipfit_host.device.link.protocol import CTRL_D
from chipfit_host.device.link.transport import Transport

LEAVE_HINT = "Ctrl-X or Ctrl-] leaves."
_LEAVE_KEYS = (b"\x18", b"\x1d")
_PROMPT = re.compile(rb"\n([^\n]*[>:?]|\.\.\.) +\Z")
_CONTINUATION = re.compile(rb"\n\.\.\. +\Z")
_CLEAR_LINE = b"\x15"
_POLL_S = 0.01
_REST_OF_A_LINE_S = 0.1


def show_output(data: bytes) -> None:
    """Writes a board's output to ours, with this computer's line ends."""
    sys.stdout.flush()
    sys.stdout.buffer.write(data if sys.stdout.isatty() else data.replace(b"\r", b""))
    sys.stdout.buffer.flush()


class Terminal:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._in_program = False
        self._since_input = b"\n"

    def repl(self) -> None:
        """Serves the ordinary REPL until the user leaves or the input ends."""
        self._transport.wait_for(b">")
        self._transport.exit_raw_repl()
        if sys.stdin.isatty():
            self._pass_keys()
            return
        self._pass_lines()
        if _CONTINUATION.search(self._since_input):
            self._type(CTRL_D)
            self._show_until(self._at_prompt)
        show_output(b"\n")

    def program(self) -> bool:
        """Serves running code. True if it has ended, with the raw REPL's answer still unread."""
        self._in_program = True
        if sys.stdin.isatty():
            self._pass_keys()
        else:
            self._pass_lines()
            if not self._has_ended():
                # Ctrl-D makes input() raise EOFError.
                self._type(CTRL_D)
                self._show_until(self._at_prompt)
        return self._has_ended()

    def _pass_keys(self) -> None:
        console = Console()
        console.enter()
        try:
            while not self._has_ended():
                key = console.readchar()
                if key in _LEAVE_KEYS or key == b"":
                    break
                if key:
                    self._type(key)
                self._show(0 if key else _POLL_S)
        finally:
            console.exit()
        show_output(b"\n")

    def _pass_lines(self) -> None:
        """Types each line only at a prompt, since a busy board drops input."""
        self._show_until(self._at_prompt)
        while not self._has_ended() and (line := sys.stdin.buffer.readline()):
            # The REPL indents by itself, but these lines bring their own indentation.
            self._type(_CLEAR_LINE if _CONTINUATION.search(self._since_input) else b"")
            # The board echoes what it takes, which paces a line that is longer than its input ring.
            line = line.rstrip(b"\r\n")
            for start in range(0, len(line), 64):
                self._transport.write(line[start : start + 64])
                self._show(0.1)
            self._transport.write(b"\r")
            self._show_until(self._at_prompt)

    def _type(self, keys: bytes) -> None:
        self._since_input = b""
        self._transport.write(keys)

    def _at_prompt(self) -> bool:
        if self._since_input.rstrip().endswith((b":", b"?")):
            # A question ends so, but so may the first half of a line whose rest is still on the wire.
            self._show(_REST_OF_A_LINE_S)
        return bool(_PROMPT.search(self._since_input))

    def _has_ended(self) -> bool:
        return self._in_program and CTRL_D in self._transport.received

    def _show_until(self, done: Callable[[], bool]) -> None:
        while not (done() or self._has_ended()):
            self._show(0.25)

    def _show(self, timeout_s: float) -> None:
        if not self._transport.received:
            self._transport.receive(timeout_s)
        if not self._has_ended() and (output := self._transport.take()):
            self._since_input = self._since_input[-1000:] + output
            show_output(output)

"""Runs code on a board and moves files, over the raw REPL."""

import ast
import base64
import errno
import hashlib
import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from mpremote.transport import TransportError
from serial import SerialException, SerialTimeoutException

from chipfit_host.device import onboard
from chipfit_host.device.link import handshake
from chipfit_host.device.link.answer import STALLED, Answer
from chipfit_host.device.link.ports import resolve_port, unplugged
from chipfit_host.device.link.protocol import CTRL_C, CTRL_D, RAW_BANNER, SOFT_REBOOT
from chipfit_host.device.link.transport import PATIENCE_S, Transport
from chipfit_host.errors import BoardError, BoardRestarted, ChipfitError, LinkError, OutputLost

OnLine = Callable[[str], None]
OnOutput = Callable[[bytes], None]
OnProgress = Callable[[int, int], None]
"""Takes the bytes done so far, and the bytes in all."""

_ACK = b"\x06"
_RESULT = b"\x1e"
_STOP_S = 3.0
_FILE_ERRORS = {
    "ENOENT": "there is no such file",
    "ENOSPC": "its file system is full",
    "28": "its file system is full",
    "EISDIR": "that is a folder",
    "ENODEV": "it has no file system",
}


def _discard(_: object) -> None:
    pass


def checksum(data: bytes) -> str:
    """The checksum of a file, as the board computes it."""
    return hashlib.sha256(data).hexdigest()[:16]


class Link:
    """A board's raw REPL. Connecting stops whatever the board was running, and soft-resets it."""

    def __init__(self, port: str, *, is_virtual: bool = False) -> None:
        """A virtual board loses no output, but may be kept waiting by a busy computer."""
        self.port = resolve_port(port)
        self.transport = Transport(self.port, is_virtual=is_virtual)
        self._is_virtual = is_virtual
        self._helpers: set[str] = set()
        self._frame_bytes = 0
        try:
            self.soft_reset()
        except BaseException:
            self.transport.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Leaves the board at its ordinary REPL."""
        with suppress(OSError):
            self.transport.exit_raw_repl()
        self.transport.close()

    def soft_reset(self) -> None:
        """Clears the board's heap, variables and imported modules."""
        self._helpers.clear()
        with self._wire_errors():
            handshake.enter_raw_repl(self.transport)
            handshake.soft_reset(self.transport)

    def exec(self, code: str, on_line: OnLine | None = None) -> str:
        """Runs code, and returns what it printed, or gives that to `on_line` as it comes."""
        lines: list[str] = []
        with _by_line(on_line or lines.append) as on_output, self._running(code):
            self._follow(on_output)
        return "".join(line + "\n" for line in lines)

    def eval(
        self,
        expression: str,
        on_line: OnLine | None = None,
        on_output: OnOutput | None = None,
        within_s: float = math.inf,
    ) -> Any:
        """The value of an expression, which must be made of literals.

        What it prints meanwhile goes to `on_line` a line at a time, or to `on_output` byte for byte.
        Code that has not ended within `within_s` is stopped if it can be, with a LinkError.
        """
        result = bytearray()
        with _by_line(on_line or _discard) as by_line:

            def sort(data: bytes) -> None:
                # repr escapes the marker, so the result follows the last one.
                printed, marker, rest = (bytes(result) + data).rpartition(_RESULT)
                if not marker or b"\n" in rest[:-1]:
                    printed, marker, rest = printed + marker + rest, b"", b""
                result[:] = marker + rest
                if printed:
                    (on_output or by_line)(printed)

            try:
                code = f"print({_RESULT.decode()!r}+repr({expression}))"
                with self._running(code, sort if on_output else _discard):
                    self._follow(sort, within_s * self.transport.slowness)
            except OutputLost:
                # The result comes last, so nothing is missing if its line is whole.
                if not result.endswith(b"\n"):
                    raise
        if not result:
            raise LinkError("The board's code ended without a result.")
        return ast.literal_eval(_SpecialFloats().visit(ast.parse(result[1:].strip(), mode="eval")))

    def call(
        self,
        function: str,
        *arguments: object,
        on_line: OnLine | None = None,
        on_output: OnOutput | None = None,
        within_s: float = math.inf,
    ) -> Any:
        """Calls `MODULE.FUNCTION` of onboard/ with literals. The module stays loaded until a soft reset."""
        return self.eval(self._call_code(function, *arguments), on_line, on_output, within_s)

    def put(self, path: str, data: bytes, on_progress: OnProgress | None = None) -> None:
        """Writes a file, and any folders above it. If that fails, the old file is still there."""
        if not self._frame_bytes:
            self._frame_bytes = self.call("files.frame_bytes")
        frame = self._frame_bytes
        code = self._call_code("files.receive", path, len(data), frame, checksum(data))
        with _file_errors("write", path), self._running(code):
            for start in range(0, len(data), frame):
                if not self._acknowledged():
                    break
                self.transport.write(base64.b64encode(data[start : start + frame]))
                if on_progress:
                    on_progress(start, len(data))
            self._follow(_discard, PATIENCE_S * self.transport.slowness)
        if on_progress:
            on_progress(len(data), len(data))

    def get(self, path: str, on_progress: OnProgress | None = None) -> bytes:
        data = bytearray()
        size = None

        def collect(line: str) -> None:
            nonlocal size
            # A damaged line shows in the checksum.
            with suppress(ValueError):
                if size is None:
                    size = int(line)
                else:
                    data.extend(base64.b64decode(line))
                if on_progress:
                    on_progress(len(data), size)

        with _file_errors("read", path):
            expected = self.call("files.send", path, on_line=collect)
        if checksum(bytes(data)) != expected:
            raise LinkError(f"{path} was damaged on its way from the board. Check the cable, and try again.")
        return bytes(data)

    def terminal(self, code: str | None = None) -> None:
        """Joins the keyboard and screen to the REPL until the user leaves, or to `code` until it ends."""
        from chipfit_host.device.link.terminal import Terminal, show_output

        terminal = Terminal(self.transport)
        if code is None:
            with self._wire_errors():
                terminal.repl()
            return
        with self._running(code, show_output):
            if terminal.program():
                self._follow(show_output)
            else:
                self._stop(_discard)

    def _call_code(self, function: str, *arguments: object) -> str:
        module, name = function.split(".")
        if module not in self._helpers:
            self.exec(f"_chipfit_{module}={{}};exec({onboard.source(module)!r},_chipfit_{module})")
            self._helpers.add(module)
        return f"_chipfit_{module}[{name!r}](*{arguments!r})"

    @contextmanager
    def _running(self, code: str, after_ctrl_c: OnOutput = _discard) -> Iterator[None]:
        """Starts code. If the host gives up on it, for Ctrl-C or any other reason, the board stops too.

        Ctrl-C can lose the bytes that were being read, so what follows it is fit to show but not to parse.
        """
        with self._wire_errors():
            try:
                self.transport.exec_raw_no_follow(code)
                yield
            except BoardError:
                # What was sent for code that had already failed must not become the next command.
                self.transport.write(CTRL_C)
                raise
            except (BoardRestarted, OutputLost):
                raise
            except BaseException as error:
                with suppress(OSError):
                    self._stop(after_ctrl_c if isinstance(error, KeyboardInterrupt) else _discard)
                raise

    def _stop(self, on_output: OnOutput) -> None:
        self.transport.write(CTRL_C)
        with suppress(LinkError):
            with suppress(BoardError):
                self._follow(on_output, _STOP_S)
            # The code may have been only partly sent, or partly answered.
            handshake.enter_raw_repl(self.transport)

    def _follow(self, on_output: OnOutput, within_s: float = math.inf) -> None:
        """The raw REPL answers with the output, Ctrl-D, any traceback, Ctrl-D and its prompt."""
        transport, traceback = self.transport, bytearray()
        answer = Answer(transport, within_s, may_be_lost=not self._is_virtual)
        answer.pass_part(on_output)
        answer.pass_part(traceback.extend)
        if not transport.received:
            transport.receive()
        if transport.received.startswith(SOFT_REBOOT[:1]):
            # SystemExit soft-resets a board.
            transport.wait_for(RAW_BANNER)
            self._helpers.clear()
        answer.finish()
        if traceback:
            raise BoardError(traceback.decode(errors="replace"))

    def _acknowledged(self) -> bool:
        """Waits until the board asks for data. False if its code has ended instead."""
        transport = self.transport
        while _ACK not in transport.received:
            if CTRL_D in transport.received:
                return False
            if not transport.receive(PATIENCE_S * transport.slowness):
                raise LinkError(STALLED)
        transport.wait_for(_ACK)
        return True

    @contextmanager
    def _wire_errors(self) -> Iterator[None]:
        try:
            yield
        except (TransportError, SerialTimeoutException, struct.error):
            raise LinkError(f"The board on {self.port} stopped answering. Press its reset button.") from None
        except OSError as error:
            # Any other error was raised by a callback, not by the port.
            if isinstance(error, SerialException) or error.errno in (errno.EIO, errno.ENXIO):
                raise unplugged(self.port) from None
            raise


@contextmanager
def _by_line(on_line: OnLine) -> Iterator[OnOutput]:
    """Cuts a board's output into lines of text. A last one that an error or Ctrl-C cut short is left out."""
    partial = b""

    def feed(data: bytes) -> None:
        nonlocal partial
        *lines, partial = (partial + data).split(b"\n")
        for line in lines:
            on_line(line.removesuffix(b"\r").decode(errors="replace"))

    yield feed
    if partial:
        feed(b"\n")


class _SpecialFloats(ast.NodeTransformer):
    """Reads the `nan` and `inf` that repr writes."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(float(node.id)) if node.id in ("nan", "inf") else node


@contextmanager
def _file_errors(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except BoardError as error:
        reason = _FILE_ERRORS.get(error.message.rpartition(" ")[2], error.message)
        raise ChipfitError(f"Cannot {verb} {path} on the board: {reason}.") from error

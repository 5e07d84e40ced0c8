"""The virtual board's MicroPython process, which runs from one reset to the next."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from chipfit_host.device import onboard

READY = b"\0ready\0"
"""What the interpreter prints between its start-up scripts and its REPL."""

# A read this large empties a pipe, so it never splits one of the interpreter's short writes.
_READ_BYTES = 1 << 20


class Interpreter:
    """The unix port on pipes. `input` and `output` are their descriptors, for select."""

    def __init__(self, program: Path, heap_parts: tuple[int, ...], flash: int, scripts: list[str]) -> None:
        self._stdin, self.input = os.pipe()
        self.output, stdout = os.pipe()
        questions, self._questions = os.pipe()
        self._answers, answers = os.pipe()
        os.set_blocking(self.input, False)
        arguments = flash, heap_parts, questions, answers, scripts, READY.decode()
        boot = f"__import__('virtual_boot').boot{arguments!r}"
        self._process = subprocess.Popen(
            [program, "-X", f"heapsize={sum(heap_parts)}", "-i", "-c", boot],
            stdin=self._stdin,
            stdout=stdout,
            stderr=stdout,
            pass_fds=(flash, questions, answers),
            cwd=onboard.FOLDER,
            # Without HOME the REPL keeps no history file.
            env={"MICROPYPATH": ":"},
            # Out of reach of the terminal's Ctrl-C, which must arrive through the serial port.
            start_new_session=True,
        )
        for theirs in (stdout, questions, answers):
            os.close(theirs)

    def read(self) -> bytes:
        """What it has printed; nothing once it has ended."""
        return os.read(self.output, _READ_BYTES)

    def interrupt(self) -> bool:
        """Offers it a Ctrl-C. False if it is running no code, so that the key is plain input."""
        with suppress(BrokenPipeError):
            os.write(self._questions, b"?")
        return os.read(self._answers, 1) == b"\1"

    def wait(self) -> int:
        """Its exit status, negative for a signal."""
        return self._process.wait()

    def close(self) -> bytes:
        """Ends it, and returns the input that it had not read."""
        self._process.kill()
        self._process.wait()
        os.close(self.input)
        unread = os.read(self._stdin, _READ_BYTES)
        for descriptor in (self._stdin, self.output, self._questions, self._answers):
            os.close(descriptor)
        return unread

"""Reads typed lines, and takes them apart."""

import select
import sys

_CTRL_C, _CTRL_D, _CTRL_U, _ESCAPE, _CR, _LF, _TAB, _DELETE = 3, 4, 21, 27, 13, 10, 9, 127
_ERASERS = (8, _DELETE, _CTRL_U)
_MOST_BYTES = 16384
# A UART hands over a paste in bursts, about 10 ms apart at 115200 baud.
_PAUSE_MS = 20


class Keyboard:
    """A serial terminal's. Unlike `input`, it takes UTF-8, and keeps up with a long paste."""

    def __init__(self) -> None:
        self._poll = select.poll()
        self._poll.register(sys.stdin, select.POLLIN)
        self._previous = 0
        self.discard()

    def discard(self) -> None:
        """Forgets what was typed ahead."""
        self._ahead, self._place = bytearray(), 0

    def line(self, prompt: str) -> bytes | None:
        """None for Ctrl-D. Ctrl-C drops the line so far, or is passed on if there is none."""
        line = bytearray()
        try:
            sys.stdout.write(prompt)
            while (key := self._key()) not in (_CR, _LF):
                if key == _CTRL_D and not line:
                    return None
                self._edit(line, key)
            # The board's own buffer holds 260 bytes, and drops the rest while a command runs.
            self._gather(_PAUSE_MS)
        except KeyboardInterrupt:
            if not line:
                raise
            self.discard()
            return b""
        finally:
            print()
        return bytes(line)

    def _edit(self, line: bytearray, key: int) -> None:
        if key == _CTRL_C:
            raise KeyboardInterrupt
        if key == _ESCAPE:
            self._skip_sequence()
        elif key in _ERASERS:
            while line:
                starts_character = line[-1] & 0xC0 != 0x80
                line[-1:] = b""
                if starts_character:
                    sys.stdout.write("\b \b")
                    if key != _CTRL_U:
                        break
        elif key >= 32 or key == _TAB:
            line.append(max(key, 32))
            sys.stdout.buffer.write(line[-1:])

    def _skip_sequence(self) -> None:
        """Arrow keys and the like: ESC, [ or O, any digits, and a last letter."""
        self._gather(_PAUSE_MS)
        if self._ahead[self._place : self._place + 1] in (b"[", b"O"):
            self._key()
            while 32 <= self._key() < 64:
                pass

    def _key(self) -> int:
        if self._place == len(self._ahead):
            self.discard()
            self._take()
            self._gather(0)
        key = self._ahead[self._place]
        self._place += 1
        ends_crlf, self._previous = key == _LF and self._previous == _CR, key
        return self._key() if ends_crlf else key

    def _gather(self, timeout_ms: int) -> None:
        while len(self._ahead) < _MOST_BYTES and self._poll.poll(timeout_ms) and self._take():
            pass

    def _take(self) -> bytes:
        byte = sys.stdin.buffer.read(1)
        self._ahead.append(byte[0] if byte else _CTRL_D)
        return byte


def first_word(text: str) -> tuple[str, str]:
    """The first word, or what stands in quotes, and the rest."""
    text = text.strip()
    if text.startswith('"'):
        word, closed, rest = text[1:].partition('"')
        if not closed:
            raise ValueError("a quote is not closed")
    else:
        word = text.replace(",", " ").partition(" ")[0]
        rest = text[len(word) :]
    rest = rest.strip()
    return word, rest[1:].strip() if rest.startswith(",") else rest


def number(word: str) -> float | None:
    try:
        # MicroPython reads a lone "." as 0.
        return float(word) if word.strip("+-.eE_") else None
    except ValueError:
        return None


def numbers(text: str) -> list[float]:
    values = []
    for cell in text.strip(" ()[]").rstrip(", ").split(","):
        if not cell.strip():
            raise ValueError(f"value {len(values) + 1} is missing")
        for word in cell.split():
            if (value := number(word)) is None:
                raise ValueError(f"'{word[:20]}' is not a number")
            values.append(value)
    return values


def repeats(text: str) -> int | None:
    """The count in `x5`: 1 if there is nothing, and None if there is something else."""
    if not text:
        return 1
    return int(text[1:]) if text[0] in "xX" and text[1:].isdigit() and int(text[1:]) else None

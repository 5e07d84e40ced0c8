"""Writes .cfit files. The old file stays whole until the new one is."""

import os
import struct
from array import array
from binascii import crc32

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import NOTES, expect, refusal, whole
from chipfit.runtime.program import core, execute, typecode_of
from chipfit.storage.reading import MAGIC, VERSION, checked_note

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import BinaryIO

# Files have these only if they are set.
OPTIONAL_NOTES = ("trigger_db", "reading")
_BUFFER_BYTES = 256
_CHECKS_A_PROGRAM = 16
_WHOLE = (int, bool)
_COLLECTIONS = (list, tuple, dict)


class Pieces:
    """An array that is never in memory all at once."""

    def __init__(self, typecode: str, count: int, pieces: "Iterable[array | memoryview]") -> None:
        self.typecode, self.count, self.pieces = typecode, count, pieces


def save(thing: object, fields: dict, path: str) -> None:
    """Writes the fields, and the notes of the model or dataset that they are of."""
    for name in NOTES:
        note = checked_note(name, getattr(thing, name))
        if note is not None or name not in OPTIONAL_NOTES:
            fields[name] = note
    with Replacing(str(path)) as file:
        writer = _CheckingWriter(file)
        # The checks that arrays are finite share a program.
        writer.checks = []
        writer.whole(fields)
        writer.check()


class Writer:
    """It takes arrays as Pieces."""

    def __init__(self, file: "BinaryIO") -> None:
        self.file, self.checksum = file, 0
        # Small values wait here, since each write costs as much as encoding several.
        self.waiting = bytearray(MAGIC + struct.pack("<H", VERSION))

    def whole(self, fields: dict) -> None:
        self.value(fields)
        self.write(b"")
        self.file.write(struct.pack("<I", self.checksum))

    def write(self, piece: "bytes | array | memoryview") -> None:
        self.file.write(self.waiting)
        self.file.write(piece)
        self.checksum = crc32(piece, crc32(self.waiting, self.checksum))
        self.waiting[:] = b""

    def value(self, value: object) -> None:
        """Lists and arrays have methods of their own, as more variables would need a frame on the heap."""
        if isinstance(value, str):
            value = value.encode()
            self.begin(b"s", len(value))
            self.waiting.extend(value)
        elif isinstance(value, _WHOLE):
            self.waiting.extend(_int_bytes(int(value)))
        elif value is None:
            self.waiting.extend(b"n")
        elif isinstance(value, float):
            self.waiting.extend(struct.pack("<sf", b"r", value))
        elif isinstance(value, _COLLECTIONS):
            self.collection(value)
        else:
            self.array(value)  # type: ignore

    def begin(self, tag: bytes, count: int) -> None:
        if len(self.waiting) > _BUFFER_BYTES:
            self.write(b"")
        expect(count < 65536, "length", "0 to 65535", count)
        self.waiting.extend(struct.pack("<sH", tag, count))

    def collection(self, values: list | tuple | dict) -> None:
        has_keys = isinstance(values, dict)
        self.begin(b"d" if has_keys else b"l", len(values))
        for item in sorted(values) if has_keys else values:
            self.value(item)
            if has_keys:
                self.value(values[item])

    def array(self, values: Pieces) -> None:
        self.waiting.extend(values.typecode.replace("i", "I").encode() + struct.pack("<I", values.count))
        for piece in values.pieces:
            self.write(piece)


class _CheckingWriter(Writer):
    """It takes arrays themselves too."""

    checks: list[tuple]

    def check(self) -> None:
        if status := execute(*self.checks):
            raise refusal(status)
        self.checks.clear()

    def array(self, values: "Pieces | array | memoryview") -> None:
        if not isinstance(values, Pieces):
            # Only parameters are memoryviews.
            typecode = "f" if isinstance(values, memoryview) else typecode_of(values)
            is_known = typecode and typecode in "BbHif"
            expect(is_known, "setting", "numbers, text or lists of them", values, TypeError)
            if len(self.checks) == _CHECKS_A_PROGRAM:
                self.check()
            if typecode == "f":
                self.checks.append((core.check, values, len(values), len(values)))
            values = Pieces(typecode, len(values), (values,))
        Writer.array(self, values)


def _int_bytes(value: int) -> bytes:
    return struct.pack("<si", b"i", whole("setting", value, -1 << 30, (1 << 30) - 1))


# CPython's rename does not replace a file on Windows.
_rename = getattr(os, "replace", os.rename)


class Replacing:
    """`with Replacing(path) as file:` writes bytes beside the path, and then gives them its name.

    FAT deletes the old file first, so whoever finds no file at the path must call `recovery.recover`.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.unfinished = path + ".new"
        self.leftover = ""

    def __enter__(self) -> "BinaryIO":
        try:
            self.file = open(self.unfinished, "xb")
        except OSError:
            from chipfit.storage.recovery import make_way

            self.unfinished, self.leftover = make_way(self.path)
            self.file = open(self.unfinished, "wb")
        return self.file

    def __exit__(self, error: type | None, *_: object) -> None:
        unwanted = self.unfinished
        try:
            self.file.close()
            if not error:
                # From here on it may be the only copy.
                unwanted = ""
                _rename(self.unfinished, self.path)
                unwanted = self.leftover
        finally:
            if unwanted:
                try:
                    os.remove(unwanted)
                except OSError:
                    pass

"""Writes .cfit files. The old file stays whole until the new one is."""

import struct
from array import array
from binascii import crc32

from chipfit import TYPE_CHECKING
from chipfit.runtime import core, execute, typecode_of
from chipfit.runtime.checks import NOTES, expect, refusal, whole
from chipfit.runtime.format import MAGIC, VERSION, checked_note
from chipfit.runtime.replacing import Replacing

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import BinaryIO

# Files have these only if they are set.
_OPTIONAL = ("trigger_db", "reading")
_BUFFER_BYTES = 256


class Pieces:
    """An array that is never in memory all at once."""

    def __init__(self, typecode: str, count: int, pieces: "Iterable[array | memoryview]") -> None:
        self.typecode, self.count, self.pieces = typecode, count, pieces


def save(thing: object, fields: dict, path: str) -> None:
    """Writes the fields, and the notes of the model or dataset that they are of."""
    for name in NOTES:
        note = checked_note(name, getattr(thing, name))
        if note is not None or name not in _OPTIONAL:
            fields[name] = note
    with Replacing(str(path)) as file:
        writer = _Writer(file)
        writer.value(fields)
        writer.write(b"")
        file.write(struct.pack("<I", writer.checksum))


class _Writer:
    def __init__(self, file: "BinaryIO") -> None:
        self.file, self.checksum = file, 0
        # Small values wait here, since each write costs as much as encoding several.
        self.waiting = bytearray(MAGIC + struct.pack("<H", VERSION))

    def write(self, piece: "bytes | array | memoryview") -> None:
        self.file.write(self.waiting)
        self.file.write(piece)
        self.checksum = crc32(piece, crc32(self.waiting, self.checksum))
        self.waiting[:] = b""

    def value(self, value: object) -> None:
        add = self.waiting.extend
        if isinstance(value, str):
            text = value.encode()
            add(_counted(b"s", len(text)) + text)
            if len(self.waiting) > _BUFFER_BYTES:
                self.write(b"")
        elif isinstance(value, (int, bool)):
            add(b"i" + struct.pack("<i", whole("setting", int(value), -1 << 30, (1 << 30) - 1)))
        elif value is None:
            add(b"n")
        elif isinstance(value, float):
            add(b"r" + struct.pack("<f", value))
        elif isinstance(value, (list, tuple)):
            add(_counted(b"l", len(value)))
            for item in value:
                self.value(item)
        elif isinstance(value, dict):
            add(_counted(b"d", len(value)))
            for key in sorted(value):
                self.value(key)
                self.value(value[key])
        else:
            values = value if isinstance(value, Pieces) else _whole_array(value)
            add(values.typecode.replace("i", "I").encode() + struct.pack("<I", values.count))
            for piece in values.pieces:
                self.write(piece)


def _whole_array(values: object) -> Pieces:
    # Only parameters are memoryviews.
    typecode = "f" if isinstance(values, memoryview) else typecode_of(values)
    expect(typecode and typecode in "BbHif", "setting", "numbers, text or lists of them", values, TypeError)
    assert isinstance(values, (array, memoryview))
    if typecode == "f" and (status := execute((core.check, values, len(values), len(values)))):
        raise refusal(status)
    return Pieces(typecode, len(values), (values,))


def _counted(tag: bytes, count: int) -> bytes:
    return tag + struct.pack("<H", count if count < 65536 else whole("length", count, 0, 65535))

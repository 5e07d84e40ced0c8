"""Writes the archives that the firmware's loader.py reads."""

import struct
from collections.abc import Mapping
from hashlib import sha256

from chipfit import loader


def write_archives(members: Mapping[str, bytes], build: int) -> dict[str, bytes]:
    """Each archive that these members need, by its file's name."""
    grouped: dict[str, dict[str, bytes]] = {}
    for name, content in members.items():
        grouped.setdefault(loader.archive_of(name), {})[name] = content
    return {path: _archive(held, build) for path, held in grouped.items()}


def _archive(members: Mapping[str, bytes], build: int) -> bytes:
    file, index = bytearray(b"chipfit\0"), bytearray()
    for name, content in members.items():
        index += struct.pack("<4sI", loader.key_of(name, build), len(file))
        file += struct.pack("<H4s", len(content), sha256(content).digest()) + content
    return bytes(file + index + bytes([len(members)]))

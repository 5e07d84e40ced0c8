"""Writes the archives that the firmware's loader.py reads."""

import struct
from collections.abc import Mapping
from hashlib import sha256

from chipfit import loader

_SLOT = struct.Struct("<4sI")


def write_archives(members: Mapping[str, bytes], build: int) -> dict[str, bytes]:
    """Each archive that these members need, by its file's name."""
    grouped: dict[str, dict[str, bytes]] = {}
    for name, content in members.items():
        grouped.setdefault(loader.archive_of(name), {})[name] = content
    return {path: _archive(held, build) for path, held in grouped.items()}


def _archive(members: Mapping[str, bytes], build: int) -> bytes:
    file, table = bytearray(b"chipfit\0"), bytearray(_SLOT.size * (loader.SLOTS + loader.RUN))
    offsets = {}
    for name, content in members.items():
        offsets[name] = len(file)
        file += struct.pack("<H4s", len(content), sha256(content).digest()) + content
    free = 0
    for (first, key), name in sorted((loader.key_of(name, build), name) for name in members):
        slot = max(first, free)
        assert slot < first + loader.RUN, "the archive's table needs more slots"
        _SLOT.pack_into(table, _SLOT.size * slot, key, offsets[name])
        free = slot + 1
    return bytes(file + table)

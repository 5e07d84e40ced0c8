"""Writes the archives that the firmware's archive.py reads."""

import struct
from collections.abc import Mapping
from hashlib import sha256

from chipfit import archive

_SLOT = struct.Struct("<4sI")


def write_archives(members: Mapping[str, bytes], build: int) -> dict[str, bytes]:
    """Each archive that these members need, by its file's name."""
    grouped: dict[str, dict[str, bytes]] = {}
    for name, content in members.items():
        grouped.setdefault(archive.archive_of(name), {})[name] = content
    return {path: _archive(held, build) for path, held in grouped.items()}


def _archive(members: Mapping[str, bytes], build: int) -> bytes:
    file, table = bytearray(b"chipfit\0"), bytearray(_SLOT.size * (archive._SLOTS + archive._RUN))
    # Names with the same content share one member, which is then loaded only once.
    offsets = {}
    for content in dict.fromkeys(members.values()):
        offsets[content] = len(file)
        file += struct.pack("<I4s", len(content), sha256(content).digest()) + content
    free = 0
    for (first, key), name in sorted((archive.key_of(name, build), name) for name in members):
        slot = max(first, free)
        assert slot < first + archive._RUN, "the archive's table needs more slots"
        _SLOT.pack_into(table, _SLOT.size * slot, key, offsets[members[name]])
        free = slot + 1
    return bytes(file + table)

"""Mounts a build's two archives as one read-only file system, so that imports are ordinary.

On littlefs each import would take four look-ups, each dearer than reading the module.
An archive has a tag; each member's size, checksum and bytes; and a hash table, whose slots hold a key and
a member's offset. The table comes last, where littlefs seeks fastest.
"""

import struct
import sys
from binascii import crc32
from hashlib import sha256
from io import BytesIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import BinaryIO

    from vfs import VfsLfs2

# The build sets these three. Its number is part of every key, so that two builds' files cannot be mixed.
BUILD = 0
# The folders' paths. No module's path may be a part of one.
_FOLDERS = "/"
# Whether to run the kernels that use the S3's vector unit. `chipfit deploy` checks them first.
USES_VECTORS = False

# A key is in one of RUN slots, from the one that it points to.
SLOTS = 1024
RUN = 12
_PIECE_BYTES = 256
_READ_ONLY = 30
_MOUNT = "/.chipfit"
_REMEDY = ": run `chipfit deploy` again"
# What `os.stat` gives for a file, and for a folder.
_STATS = ((0x8000, 0, 0, 0, 0, 0, 0, 0, 0, 0), (0x4000, 0, 0, 0, 0, 0, 0, 0, 0, 0))

_wide_view: "VfsLfs2 | None" = None
# Opening is a look-up too, so they stay open.
_open_archives: "dict[str, BinaryIO]" = {}


def is_training(path: str) -> bool:
    """Whether the training switch leaves a module out."""
    return "learning" in path or "searching" in path or "console" in path


def archive_of(path: str) -> str:
    return "chipfit_train.bin" if is_training(path) else "chipfit_run.bin"


def key_of(path: str, build: int) -> tuple[int, bytes]:
    """The first slot that a member may be in, and what marks it there."""
    key = struct.pack("<I", crc32(path.encode(), build))
    return (key[0] | key[1] << 8) % SLOTS, key


def machine_code_name(group: str, target: str) -> str:
    """That of the module, within this one, that holds a group of kernels as compiled for a target."""
    return group.replace(".", "-") + " for " + target


def open_member(path: str) -> "BinaryIO":
    name = archive_of(path)
    # It is taken out meanwhile, so that a callback which imports opens a file of its own.
    archive = _open_archives.pop(name, None) or _open_archive(name)
    slot, key = key_of(path, BUILD)
    archive.seek(max(archive.seek(0, 2) - 8 * (SLOTS + RUN - slot), 0))
    slots = archive.read(8 * RUN)
    if (at := slots.find(key)) % 8:
        raise ImportError(f"{name} is cut short, is of another version, or has no {path}{_REMEDY}")
    archive.seek(struct.unpack_from("<I", slots, at + 4)[0])
    size, checksum = struct.unpack("<H4s", archive.read(6))
    # Filled in pieces, a BytesIO owns its memory, and closing it frees that with no garbage left.
    content: BinaryIO = BytesIO(size)  # type: ignore
    # The chip has hardware for SHA-256, which takes a quarter of the instructions of a CRC.
    digest, piece = sha256(), memoryview(bytearray(_PIECE_BYTES))
    for left in range(size, 0, -_PIECE_BYTES):
        part = piece if left > _PIECE_BYTES else piece[:left]
        archive.readinto(part)  # type: ignore
        digest.update(part)
        content.write(part)
    if digest.digest()[:4] != checksum:
        raise ImportError(name + " is damaged" + _REMEDY)
    _open_archives[name] = archive
    content.seek(0)
    return content


def _open_archive(name: str) -> "BinaryIO":
    global _wide_view
    if sys.platform == "esp32" and __file__.startswith("/lib/"):
        from esp32 import Partition

        # The firmware's view of littlefs reads 128 bytes at a time and this one 512, at nearly the same cost.
        try:
            flash = Partition.find(Partition.TYPE_DATA, label="vfs")[0]
            _wide_view = _wide_view or vfs.VfsLfs2(flash, readsize=128)
            return _wide_view.open("/lib/" + name, "rb")  # type: ignore
        except (OSError, IndexError):
            pass
    # The last is where the loader was found by a relative path, if the folder has been changed since.
    for folder in [__file__[: max(__file__.rfind("/"), 0)]] + sys.path + ["/."]:
        try:
            return open(folder + "/" + name if folder else name, "rb")
        except OSError:
            pass
    raise ImportError(name + " is missing" + _REMEDY)


class _Archives:
    """Enough of a file system to import from. To a program that lists it, it is an empty folder."""

    def stat(self, path: str) -> tuple[int, ...]:
        """Import passes over a source, or a folder's `__init__`, that is called a folder.

        This must not branch or allocate: import takes any error here, even Ctrl-C, for a missing file.
        """
        return _STATS[(path in _FOLDERS) | path.endswith(".py") | (path.find("/__init__") > 0)]

    def open(self, path: str, mode: str) -> "BinaryIO":
        return open_member(path)

    def ilistdir(self, path: str) -> "Iterator[tuple]":
        return iter(())

    def statvfs(self, path: str) -> tuple[int, ...]:
        return (0,) * 10

    def mount(self, *_: object) -> None:
        pass

    umount = mount

    def __getattr__(self, name: str) -> object:
        raise OSError(_READ_ONLY)


if sys.implementation.name == "micropython":
    import vfs

    __path__ = _MOUNT  # type: ignore
    try:
        vfs.umount(_MOUNT)
    except OSError:
        pass  # Only an interrupted import has left one.
    vfs.mount(_Archives(), _MOUNT)

if __name__ == "chipfit":
    # A build installs this file as chipfit.mpy, since the package's own module is in the archives.
    sys.modules["chipfit.loader"] = sys.modules["chipfit"]
    _package = __import__("chipfit.__init__", None, None, ("",))

    def __getattr__(name: str) -> object:
        return getattr(_package, name)

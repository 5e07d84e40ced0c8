"""Loads modules and machine code from a build's two archives, without searching the file system.

On littlefs an ordinary import takes seven look-ups, each dearer than reading the module.
An archive has a tag; each member's size, checksum and bytes; and a hash table, whose slots hold a key and
a member's offset. That comes last, where littlefs seeks fastest.
"""

import struct
import sys
from binascii import crc32
from hashlib import sha256
from io import BytesIO

if sys.implementation.name == "micropython":
    import vfs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import BinaryIO

    import vfs

# The build sets this. It is part of every key, so the files of two builds cannot be mixed.
BUILD = 0
# A key is in one of _RUN slots, from the one that it points to.
_SLOTS = 1024
_RUN = 16
_PIECE = 1024
_MOUNT = "/.member"
_REMEDY = ": run `chipfit deploy` again"

_views: "list[vfs.VfsLfs2]" = []
_files: "dict[str, tuple[BinaryIO, memoryview]]" = {}
# By name; and by place in the archives, as several names may share a member.
modules: "dict[str | int, ModuleType]" = {}


def is_training(path: str) -> bool:
    """Whether the training switch leaves a module or a group of kernels out."""
    return path.startswith("train") or path.startswith("console")


def archive_of(name: str) -> str:
    return "chipfit_train.bin" if is_training(name) else "chipfit_run.bin"


def key_of(name: str, build: int) -> tuple[int, bytes]:
    """The first slot that a name may be in, and what marks it there."""
    key = struct.pack("<I", crc32(name.encode(), build))
    return (key[0] | key[1] << 8) % _SLOTS, key


def _open(archive: str) -> "BinaryIO":
    # The last is where the loader was found by a relative path, if the folder has been changed since.
    for folder in [__file__[: max(__file__.rfind("/"), 0)]] + sys.path + ["/."]:
        try:
            return open(folder + "/" + archive if folder else archive, "rb")
        except OSError:
            pass
    raise ImportError(archive + " is missing" + _REMEDY)


def _open_wide(archive: str) -> "BinaryIO | None":
    """Through a second view of the ESP32's littlefs, which only ever reads.

    The firmware's view reads 128 bytes at a time, and a read costs nearly the same whatever its size.
    """
    if sys.platform == "esp32" and __file__.startswith("/lib/"):
        try:
            if not _views:
                from esp32 import Partition

                _views.append(vfs.VfsLfs2(Partition.find(Partition.TYPE_DATA, label="vfs")[0], readsize=256))
            return _views[0].open("/lib/" + archive, "rb")  # type: ignore
        except (OSError, IndexError, MemoryError):
            pass


def close_archives() -> None:
    """They stay open while a job is set up, since opening is a look-up too."""
    _files.clear()
    _views.clear()


def _take_file(archive: str) -> "tuple[BinaryIO, memoryview]":
    """With a buffer. A callback that loads something before they are put back gets its own."""
    return _files.pop(archive, None) or (_open_wide(archive) or _open(archive), memoryview(bytearray(_PIECE)))


def offset_of(name: str) -> int:
    """Where a member is in its archive, or 0 if there is none."""
    archive = archive_of(name)
    file, _ = taken = _take_file(archive)
    slot, key = key_of(name, BUILD)
    file.seek(8 * (slot - _SLOTS - _RUN), 2)
    slots = file.read(8 * _RUN)
    _files[archive] = taken
    at = slots.find(key)
    return 0 if at % 8 else struct.unpack_from("<I", slots, at + 4)[0]


def _read(archive: str, offset: int) -> "BinaryIO":
    """Filled in pieces, it owns its memory, and closing it frees that with no garbage left."""
    file, piece = taken = _take_file(archive)
    file.seek(offset)
    size, checksum = struct.unpack("<I4s", file.read(8))
    content: BinaryIO = BytesIO(size)  # type: ignore
    # The chip has hardware for this, which takes a quarter of the instructions of a CRC.
    total = sha256()
    for left in range(size, 0, -_PIECE):
        part = piece[:left]
        file.readinto(part)  # type: ignore
        total.update(part)
        content.write(part)
    _files[archive] = taken
    if total.digest()[:4] != checksum:
        raise ImportError(archive + " is damaged" + _REMEDY)
    content.seek(0)
    return content


def _stream(name: str, offset: int) -> "BinaryIO":
    try:
        return _read(archive_of(name), offset)
    except MemoryError:
        # This takes twice as long, and no large block.
        file = _open(archive_of(name))
        file.seek(offset + 8)
        return file


def member(name: str) -> bytes:
    """Its bytes, or none if there is no such member."""
    offset = offset_of(name)
    return _read(archive_of(name), offset).read() if offset else b""


def load_member(name: str) -> "ModuleType":
    """Runs a member that is a .mpy file, once."""
    offset = offset_of(name)
    if not offset:
        raise ImportError(f"{archive_of(name)} has no {name} of this version{_REMEDY}")
    place = -offset if is_training(name) else offset
    if not (unit := modules.get(place)):
        try:
            unit = _OneFile(_stream(name, offset), place).run()
        except BaseException as error:
            unfinished = modules.get(place)
            for key in [key for key in modules if modules[key] is unfinished]:
                del modules[key]
            if isinstance(error, ValueError) and ".mpy" in str(error):
                raise ImportError(f"{name} does not suit this firmware{_REMEDY}") from None
            raise
    modules[name] = modules[place] = unit
    return unit


class _OneFile:
    """A file system with only `_.mpy` in it, for one import. Nothing else makes MicroPython load a .mpy."""

    def __init__(self, file: "BinaryIO", place: int) -> None:
        self.files, self.place = [file], place
        # A callback may import while another is mounted.
        self.path = _MOUNT + str(len(sys.path)) if _MOUNT in sys.path else _MOUNT

    def run(self) -> "ModuleType":
        try:
            sys.path.insert(0, self.path)
            vfs.mount(self, self.path)
            return __import__("_")
        finally:
            self.withdraw()

    def withdraw(self) -> None:
        if self.path in sys.path:
            sys.path.remove(self.path)
            try:
                vfs.umount(self)
            except OSError:
                pass

    def mount(self, *_: object) -> None:
        pass

    umount = mount

    def stat(self, path: str) -> tuple[int, ...]:
        if path == "/_.py":
            raise OSError
        return (0, 0, 0, 0, 0, 0, 0, 0, 0, 0)

    def open(self, *_: object) -> "BinaryIO":
        """The module exists by now and has not begun to run, so it is known to those that it imports."""
        modules[self.place] = sys.modules.pop("_")
        self.withdraw()
        # Not kept, as the module may go on to load others.
        return self.files.pop()

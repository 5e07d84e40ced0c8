"""Reads .cfit files, on the board and on the computer alike. docs/file-format.md specifies them."""

import struct
from array import array
from binascii import crc32
from io import BytesIO

from chipfit import TYPE_CHECKING, class_of, module
from chipfit.memory import HAS_SMALL_HEAP, item_size, shortage, zeros
from chipfit.runtime.checks import NOTES, SettingError, bad_setting, expect, real, whole
from chipfit.runtime.program import Given, Program, core, run

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, BinaryIO

    from chipfit.data.dataset import Dataset
    from chipfit.layers.base import Layer
    from chipfit.model import Model

MAGIC = b"CFIT"
VERSION = 1
_DEEPEST = 24
# A file that is no larger is read from flash only once.
_SMALL = 4096
_CHECK = Program((core.check, Given("f"), Given()))
_NOTHING = array("f")


def load(path: str, layers: "Iterable[type[Layer]]" = ()) -> "Any":
    """The model or dataset in a file. `layers` are the classes of any layers of your own that it uses."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError:
        from chipfit.storage.recovery import recover

        if not recover(str(path)):
            raise
        return load(path, layers)
    if not HAS_SMALL_HEAP and file.seek(0, 2) > 4 * _SMALL:
        file = module("storage.large").quicker(file, path)
    with file:
        try:
            return _restored(file, path, tuple(layers))
        except SettingError as error:
            raise bad_setting(error.setting, f"cannot load {path}: {error}", error.lacking) from None
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            cause = error if isinstance(error, ValueError) else repr(error)
            raise ValueError(f"cannot load {path}: {cause}") from None
        except MemoryError:
            size = file.seek(0, 2)
    # Out here, nothing holds what was loaded so far, so that counts as free.
    raise shortage(size, "Use a smaller model or less data")


def _restored(file: "BinaryIO", path: str, layers: tuple) -> "Model | Dataset":
    reader = Reader(file, path)
    stored = reader.fields()
    stored["own_layers"] = layers
    if reader.largest and stored["kind"] != "dataset":
        # Before the model's code is imported, which would split the one block of RAM that it may fit in.
        reader.largest.reserved = zeros(reader.largest.count, reader.largest.typecode)
    thing = class_of(stored["kind"]).from_fields(stored)
    for name in NOTES:
        if stored.get(name) is not None:
            setattr(thing, name, checked_note(name, stored[name]))
    # A dataset keeps its Extent, which must not keep a copy of the file.
    reader.source.pop()
    return thing


class Reader:
    largest: "Extent | None" = None

    def __init__(self, file: "BinaryIO", path: str) -> None:
        file.seek(0)
        if file.read(4) != MAGIC:
            raise ValueError("it is not a .cfit file")
        self.end, checksum = fingerprint = fingerprint_of(file)
        file.seek(0)
        if self.end <= _SMALL:
            file = BytesIO(file.read(self.end))  # type: ignore
        self.file, self.source = file, [path, fingerprint, file]
        total, chunk = 0, memoryview(bytearray(2048 if self.end >> 17 else 512))
        for left in range(self.end, 0, -len(chunk)):
            total = crc32(chunk[: file.readinto(chunk[:left])], total)  # type: ignore
        if struct.pack("<I", total) != checksum:
            raise ValueError("it is damaged or cut short, as its checksum is wrong")
        file.seek(4)
        if (version := self.number("<H", 2)) != VERSION:
            raise ValueError(f"it has format version {version}, and this chipfit reads version {VERSION}")

    def fields(self) -> dict:
        """Arrays stay in the file, as Extents, which can be read while it is open."""
        stored = self.value(0)
        expect(self.file.tell() == self.end, "length", self.end, self.file.tell())
        return stored

    def room(self, size: int) -> int:
        if size > self.end - self.file.tell():
            expect(False, "size", "one within the file", size)
        return size

    def number(self, form: str, size: int) -> "Any":
        content = self.file.read(size)
        if len(content) < size:
            raise ValueError("it ends in the middle of a value")
        return struct.unpack(form, content)[0]

    def value(self, depth: int) -> "Any":
        """Each kind has a method of its own, as one with more variables would need a frame on the heap."""
        tag = self.file.read(1)
        if tag == b"i" or tag == b"r":
            return self.number("<i" if tag == b"i" else "<f", 4)
        if tag == b"s":
            return self.file.read(self.length()).decode()
        if tag == b"l" and depth < _DEEPEST:
            return self.values(self.length(), depth + 1)
        if tag == b"d" and depth < _DEEPEST:
            items = iter(self.values(2 * self.length(), depth + 1))
            return dict(zip(items, items))
        return None if tag == b"n" else self.extent(tag)

    def length(self) -> int:
        low, high = self.file.read(2)
        return self.room(low | high << 8) if high else low

    def values(self, count: int, depth: int) -> list:
        values = []
        while count:
            values.append(self.value(depth))
            count -= 1
        return values

    def extent(self, tag: bytes) -> "Extent":
        expect(tag and tag in b"BbHIf", "value", f"a known kind, at most {_DEEPEST} deep", tag)
        extent = Extent(self.source, "i" if tag == b"I" else tag.decode(), self.number("<I", 4))
        self.file.seek(self.room(extent.size), 1)
        if extent.size > (self.largest.size if self.largest else _SMALL):
            self.largest = extent
        return extent


def fingerprint_of(file: "BinaryIO") -> tuple[int, bytes]:
    """Where a file's checksum starts, and that checksum."""
    return file.seek(-4, 2), file.read(4)


class Extent:
    """It takes memory only once its user has checked its size, and reads it."""

    reserved: array | None = None

    def __init__(self, source: list, typecode: str, count: int) -> None:
        """`source` is shared: the path, the fingerprint and, while it is being loaded, the open file."""
        self.source, self.typecode, self.count = source, typecode, count
        self.path, self.start, self.size = source[0], source[2].tell(), count * item_size(typecode)

    def check(self, count: int, typecode: str) -> None:
        if self.count != count or self.typecode != typecode:
            expect(False, "array", (count, typecode), (self.count, self.typecode))

    def read(self, count: int, typecode: str = "f") -> array:
        self.check(count, typecode)
        values, self.reserved = self.reserved or zeros(count, typecode), None
        self.source[2].seek(self.start)
        self.source[2].readinto(values)
        if typecode == "f":
            status = run(_CHECK.code, values, count)
            # The program has the array's address now, which would keep it from being freed.
            run(_CHECK.code, _NOTHING, 0)
            if status:
                raise ValueError("it holds NaN or infinity")
        return values

    def open(self) -> "BinaryIO":
        return module("storage.reopening").reopened(self.path, self.source[1])

    def is_unchanged(self) -> bool:
        return module("storage.reopening").is_unchanged(self.path, self.source[1])


def checked_note(name: str, note: "Any") -> "Any":
    if note is None:
        return None
    if name == "reading":
        expect(isinstance(note, dict), name, "a dictionary", note)
        return {key: x.read(x.count) if isinstance(x, Extent) else x for key, x in note.items()}
    if name.endswith("columns"):
        is_text = isinstance(note, (list, tuple)) and all(isinstance(x, str) for x in note)
        expect(is_text, name, "a list of names", note)
        return list(note)
    return whole(name, note) if name == "hop" else real(name, note, 1e-30, 1e30)

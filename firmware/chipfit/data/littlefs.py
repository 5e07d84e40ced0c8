"""Reads a file of a littlefs straight from its flash.

A read of flash costs nearly the same whatever its size, and littlefs makes many: it fills a small cache, and
searches for each block anew. So it is asked only where the file ends. Its SPEC.md says where the rest is.
"""

import os
from array import array
from binascii import crc32

import vfs
from uctypes import addressof, bytearray_at

from chipfit import TYPE_CHECKING
from chipfit.runtime import zeros
from chipfit.runtime.extent import fingerprint_of

if TYPE_CHECKING:
    from typing import BinaryIO, Protocol

    from chipfit.runtime.extent import Extent

    class BlockDevice(Protocol):
        def readblocks(self, block: int, buffer: array | bytearray | memoryview, offset: int) -> None: ...

        def ioctl(self, operation: int, argument: int) -> int: ...


_BLOCK_SIZE = 5


class FlashExtent:
    """Stands in for an Extent. What it opens is a FlashFile, if the file lies on the ESP32's own flash."""

    def __init__(self, extent: "Extent", pool: array, item_bytes: int) -> None:
        self.start, self._extent, self._pool, self._item_bytes = extent.start, extent, pool, item_bytes
        self._found, self._is_elsewhere = None, False
        with extent.open() as file:
            self._fingerprint = fingerprint_of(file)

    def open(self) -> "BinaryIO | FlashFile":
        if not (self._is_elsewhere or (self._found and self._found.is_current())):
            self._find()
        return self._found or self._extent.open()

    def _find(self) -> None:
        import esp32

        self._found, path = None, self._extent.path
        path = path if path[0] == "/" else f"{os.getcwd()}/{path}"
        try:
            flash = esp32.Partition.find(esp32.Partition.TYPE_DATA, label="vfs")[0]
            found = FlashFile(flash, path, self._pool, self._item_bytes)
            self._found = found if found.fingerprint == self._fingerprint else None
        except (OSError, IndexError):
            self._is_elsewhere = True
        except MemoryError:
            pass


class FlashFile:
    """It holds only while `is_current`, since littlefs reuses the blocks of a file that is replaced."""

    def __init__(self, flash: "BlockDevice", path: str, pool: array, item_bytes: int) -> None:
        """All is read into `pool`. Raises OSError unless the file is there, and larger than a block."""
        self._flash, self._block_bytes = flash, flash.ioctl(_BLOCK_SIZE, 0)
        self._pool, self._item_bytes, self._position = pool, item_bytes, 0
        self._bytes = memoryview(bytearray_at(addressof(pool), len(pool) * item_bytes))
        watcher = _Watcher(flash)
        with vfs.VfsLfs2(watcher, readsize=256).open(path, "rb") as file:  # type: ignore
            self._directories, watcher.reach = watcher.reach, {}
            self.fingerprint = fingerprint_of(file)
        if self.fingerprint[0] < self._block_bytes:
            raise OSError("a small file may have no block of its own")
        # The number on flash of each of its blocks, or 0 until that is needed.
        self._blocks = zeros(self._place(self.fingerprint[0] + 3) // self._block_bytes + 1, "H")
        self._blocks[-1] = watcher.latest
        self._pointer = zeros(1, "i")
        self._checksum = self._checksum_now()

    def is_current(self) -> bool:
        """Whether all that littlefs read to find the file is as it was. This overwrites the pool."""
        return self._checksum_now() == self._checksum

    def _checksum_now(self) -> int:
        checksum = 0
        for block, reach in self._directories.items():
            for offset in range(0, reach, len(self._bytes)):
                piece = self._bytes[: reach - offset]
                self._flash.readblocks(block, piece, offset)
                checksum = crc32(piece, checksum)
        return checksum

    def seek(self, position: int) -> None:
        self._position = position

    def readinto(self, part_of_pool: memoryview) -> None:
        at = addressof(part_of_pool) - addressof(self._pool)
        end = at + len(part_of_pool) * self._item_bytes
        while at < end:
            count = self._read_in_block(self._place(self._position), at, end)
            self._position += count
            at += count

    def _read_in_block(self, place: int, at: int, end: int) -> int:
        offset = place % self._block_bytes
        piece = self._bytes[at : min(end, at + self._block_bytes - offset)]
        self._flash.readblocks(self._block(place // self._block_bytes), piece, offset)
        return len(piece)

    def _place(self, position: int) -> int:
        """Where a byte of the file is among its blocks, counting the pointers that they begin with."""
        room = self._block_bytes - 8
        if position < room:
            return position
        index = (position - 4 * _ones(position // room - 1) - 8) // room
        return position + 8 * index - 4 * _ones(index)

    def _block(self, index: int) -> int:
        """Block n points back to n - 1, n - 2, n - 4 and so on, for each power of two that divides n."""
        if not self._blocks[index]:
            skip = 0
            while index % (2 << skip) == 0 and index + (2 << skip) < len(self._blocks):
                skip += 1
            self._flash.readblocks(self._block(index + (1 << skip)), self._pointer, 4 * skip)
            self._blocks[index] = self._pointer[0]
        return self._blocks[index]

    def close(self) -> None:
        """Nothing is open."""


class _Watcher:
    """A block device that cannot write. It notes the latest block that was read, and how far each was."""

    def __init__(self, flash: "BlockDevice") -> None:
        self._flash, self.ioctl = flash, flash.ioctl
        self.latest, self.reach = 0, {}

    def readblocks(self, block: int, buffer: bytearray, offset: int) -> None:
        self.latest, self.reach[block] = block, max(self.reach.get(block, 0), offset + len(buffer))
        self._flash.readblocks(block, buffer, offset)


def _ones(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count

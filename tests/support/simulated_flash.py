"""The source of block devices for a board, whose power can be cut at any write."""

FLASH = '''
import errno
import vfs

BLOCK = 512


class Flash:
    """NOR flash in RAM. Power fails in the middle of the write or erasure that uses up `changes_left`."""

    def __init__(self, image):
        self.image, self.changes_left = bytearray(image), 1 << 20

    def readblocks(self, block, buffer, offset=0):
        start = block * BLOCK + offset
        buffer[:] = self.image[start : start + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        self.changes_left -= 1
        if self.changes_left >= 0:
            start, size = block * BLOCK + offset, len(buffer) // (1 if self.changes_left else 2)
            self.image[start : start + size] = buffer[:size]
        return 0 if self.changes_left > 0 else -errno.EIO

    def ioctl(self, operation, block):
        if operation == 6:
            return self.writeblocks(block, b"\\xff" * BLOCK)
        return {4: len(self.image) // BLOCK, 5: BLOCK}.get(operation, 0)

    def __enter__(self):
        vfs.mount(vfs.VfsLfs2(self), "/flash")
        return self

    def __exit__(self, *_):
        vfs.umount("/flash")


class Card(Flash):
    """An SD card with FAT. It writes a sector whole or not at all."""

    def writeblocks(self, block, buffer):
        for at in range(0, len(buffer), BLOCK):
            self.changes_left -= 1
            if self.changes_left <= 0:
                raise OSError(errno.EIO)
            self.image[block * BLOCK + at : block * BLOCK + at + BLOCK] = buffer[at : at + BLOCK]

    def __enter__(self):
        vfs.mount(vfs.VfsFat(self), "/flash")
        return self


def formatted(blocks):
    flash = Flash(b"\\xff" * BLOCK * blocks)
    vfs.VfsLfs2.mkfs(flash)
    return flash
'''

"""Reading straight from flash gives what littlefs's own driver wrote, and never a replaced file's blocks."""

import pytest

from board_kit import cf
from onboard_tools import equipped

FLASH = """
import os, sys, vfs
from array import array
import chipfit as cf

class Flash:
    def __init__(self, block_bytes, count):
        self.size, self.image = block_bytes, memoryview(bytearray(block_bytes * count))
        vfs.VfsLfs2.mkfs(self)
        self.files = vfs.VfsLfs2(self)
    def readblocks(self, block, buffer, offset=0):
        raw = as_bytes(buffer)
        assert offset + len(raw) <= self.size
        raw[:] = self.image[block * self.size + offset :][: len(raw)]
    def writeblocks(self, block, buffer, offset=0):
        self.image[block * self.size + offset :][: len(buffer)] = buffer
    def ioctl(self, operation, block):
        if operation == 6:
            self.writeblocks(block, b"\\xff" * self.size)
        return {4: len(self.image) // self.size, 5: self.size}.get(operation, 0)
    def put(self, path, content):
        with self.files.open(path, "wb") as file:
            file.write(content)

def as_bytes(buffer):
    import uctypes
    return uctypes.bytearray_at(uctypes.addressof(buffer), len(bytes(buffer)))

def flash_file(flash, path, pool):
    return cf.module("data.littlefs").FlashFile(flash, path, pool, 1)

def as_on_an_esp32(flash):
    class Partition:
        TYPE_DATA = 1
        find = lambda kind, label: [flash]
    sys.modules["esp32"] = type("esp32", (), {"Partition": Partition})
    cf.module("data.stream").IS_ESP32 = True
"""


@pytest.fixture
def with_flash(compiled):
    compiled.put("nor.py", FLASH.encode())
    return equipped(compiled)


@pytest.mark.parametrize("block_bytes", [512, 4096])
def test_any_stretch_of_a_file_of_any_size(with_flash, block_bytes):
    def scenario(block_bytes):
        import os
        from array import array

        from nor import Flash, flash_file

        flash, pool, wrong = Flash(block_bytes, 160), array("B", bytes(2 * block_bytes + 9)), []
        # Among them are files that end at, and just around, the end of their second and fourth block.
        sizes = [2 * block_bytes - 4 + x for x in range(-2, 6)] + [4 * block_bytes - 16 + x for x in (0, 1)]
        for size in sizes + [block_bytes + 4, 33 * block_bytes, 69 * block_bytes + 77]:
            content = os.urandom(size)
            flash.put("/data", content)
            file = flash_file(flash, "/data", pool)
            for position in list(range(size // 2, size, 331)) + list(range(0, size, 251)) + [size - 1]:
                count = min(size - position, len(pool) - 3)
                file.seek(position)
                file.readinto(memoryview(pool)[3 : 3 + count])
                if bytes(pool[3 : 3 + count]) != content[position : position + count]:
                    wrong.append((size, position))
        return wrong

    assert with_flash(scenario, block_bytes) == []


@pytest.mark.parametrize("path", ["/data", "/folder/data"])
def test_it_is_not_current_once_the_file_is_written_again_even_with_the_same_bytes(with_flash, path):
    def scenario(path):
        from array import array

        from nor import Flash, flash_file

        flash, pool, found = Flash(512, 64), array("B", bytes(100)), set()
        flash.files.mkdir("/folder")
        flash.put(path, b"same" * 500)
        # So often that directories are compacted, and moved to spare their blocks.
        for _ in range(3000):
            file = flash_file(flash, path, pool)
            before = file.is_current()
            flash.put(path, b"same" * 500)
            found.add((before, file.is_current()))
        return list(found)

    assert with_flash(scenario, path) == [(True, False)]


@pytest.mark.parametrize("change", ["none", "rewritten", "replaced", "removed"])
def test_a_stream_gives_the_rows_of_its_file_or_an_error(with_flash, change):
    def scenario(change):
        import os

        from nor import Flash, as_on_an_esp32

        def save(first):
            cf.Dataset([[first + row + 0.5] * 7 for row in range(900)]).save("rows.cfit")
            with open("rows.cfit", "rb") as file:
                flash.put("/rows.cfit", file.read())

        def rows(blocks):
            return [values[7 * row + 6] for order, count, values, _ in blocks for row in order[:count]]

        flash = Flash(4096, 24)
        save(0)
        data = cf.load("rows.cfit")
        data.release()
        expected = rows(data.cursor(4, 3000).blocks(5))
        as_on_an_esp32(flash)
        blocks = (cursor := data.cursor(4, 3000)).blocks(5)
        found = rows([next(blocks)])
        if change == "removed":
            os.remove("rows.cfit")
            flash.files.remove("/rows.cfit")
        elif change != "none":
            save(1 if change == "replaced" else 0)
        for _ in range(0 if change == "none" else 4):
            flash.put("/log", bytes(20_000))
        try:
            found += rows(blocks)
        except OSError:
            return "error"
        is_direct = type(cursor._extent.open()).__name__ == "FlashFile"
        return found == expected, sorted(found) == [row + 0.5 for row in range(900)], is_direct

    assert with_flash(scenario, change) == ("error" if change in ("replaced", "removed") else (True,) * 3)

"""An ESP32's firmware reads its littlefs 128 bytes at a time. A wider view takes a third of the time."""

import os
import sys

from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import BinaryIO


def widened(file: "BinaryIO", path: str) -> "BinaryIO":
    """In place of a file that is open for reading, the same in such a view, if it is in that littlefs."""
    if sys.platform == "esp32":
        import vfs
        from esp32 import Partition

        try:
            view = vfs.VfsLfs2(Partition.find(Partition.TYPE_DATA, label="vfs")[0], readsize=1024)
            twin: BinaryIO = view.open(path if path[0] == "/" else os.getcwd() + "/" + path, "rb")  # type: ignore
            # Another file system may be mounted over that path.
            if twin.seek(-32, 2) == file.seek(-32, 2) and twin.read() == file.read():
                file.close()
                return twin
        except (OSError, IndexError):
            pass
    return file

"""The files that the benchmark measures, and those that it leaves."""

import os
from io import BytesIO

_FOLDER = 0x4000


def flash_use(folder: str, prefix: str) -> tuple[int, int]:
    """The bytes in these files, and in the blocks that littlefs needs for them. A folder takes two."""
    block = os.statvfs(folder)[0]
    content = blocks = 0
    for path in _paths(folder, prefix):
        facts = os.stat(path)
        content += 0 if facts[0] & _FOLDER else facts[6]
        # A block also holds two pointers, on average.
        blocks += 2 if facts[0] & _FOLDER else -(-facts[6] // (block - 8))
    return content, blocks * block


def unpack(packed: bytes, path: str) -> None:
    """Writes a file from its zlib stream."""
    from deflate import DeflateIO  # pyright: ignore[reportMissingImports]

    source = DeflateIO(BytesIO(packed))
    with open(path, "wb") as file:
        while piece := source.read(4096):
            file.write(piece)


def remove(folder: str, prefix: str) -> None:
    for path in _paths(folder, prefix):
        (os.rmdir if os.stat(path)[0] & _FOLDER else os.remove)(path)


def _paths(folder: str, prefix: str) -> list[str]:
    """All below the names that have the prefix; a folder after what it holds."""
    paths = []
    for name in os.listdir(folder):
        if prefix in name[: len(prefix) + 1]:
            path = f"{folder.rstrip('/')}/{name}"
            paths += _paths(path, "") if os.stat(path)[0] & _FOLDER else []
            paths.append(path)
    return paths

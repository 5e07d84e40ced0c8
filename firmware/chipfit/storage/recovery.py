"""Deals with what a power cut leaves of `Replacing`.

On FAT and littlefs alike a file has no size until it is closed, so one that has a size is whole.
"""

import os


def recover(path: str) -> bool:
    """Puts a missing file's replacement in its place, if there is one. True if it did."""
    for name in (path + ".newer", path + ".new"):
        if _size(path) < 0 < _size(name):
            os.rename(name, path)
            return True
    return False


def make_way(path: str) -> tuple[str, str]:
    """The name to write a file's replacement under; and a leftover to remove after it is in place, or ""."""
    recover(path)
    # FAT's rename makes the new entry before it removes the old. If it was cut short, both names hold the
    # same clusters, and to remove or overwrite either would free those of the other.
    if _size(path + ".new") == _size(path) > 0:
        return path + ".newer", path + ".new"
    return path + ".new", ""


def _size(path: str) -> int:
    """-1 if there is no such file."""
    try:
        return os.stat(path)[6]
    except OSError:
        return -1

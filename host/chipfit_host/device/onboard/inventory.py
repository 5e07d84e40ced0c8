"""The board's end of a deploy: what is installed, whether it works, and removing what is stale."""

import hashlib
import os

_IS_FOLDER = 0x4000


def checksums(folder: str, prefix: str) -> dict[str, str]:
    """Of all files below a folder, by path; at its top level, only of names with that prefix."""
    found = {}
    try:
        entries = list(os.ilistdir(folder))  # pyright: ignore[reportAttributeAccessIssue]
    except OSError:
        return found
    for name, kind, *_ in entries:
        if name.startswith(prefix):
            path = folder + "/" + name
            found.update(checksums(path, "") if kind == _IS_FOLDER else {path: _checksum(path)})
    return found


def check_package(with_vectors: bool) -> dict[str, object]:
    """Checks chipfit's kernels against known answers. `with_vectors` switches those on until a reset."""
    import chipfit

    if with_vectors:
        chipfit.module("loader").USES_VECTORS = True  # pyright: ignore[reportAttributeAccessIssue]
    return {
        "version": chipfit.__version__,
        "location": chipfit.__file__,
        "training": chipfit.TRAINING_ENABLED,
        "backend": chipfit.module("selftest").run(),
        "vectors": chipfit.module("runtime.native").uses_vectors,
    }


def remove(paths: list[str]) -> None:
    for path in paths:
        os.remove(path)


def clear_away(folder: str) -> str | None:
    """Removes a folder if it has no files, and else gives it a new name, which it returns."""
    parent, _, name = folder.rpartition("/")
    taken = os.listdir(parent)
    if name not in taken or not os.stat(folder)[0] & _IS_FOLDER or _prune(folder):
        return None
    while name in taken:
        name += "-old"
    os.rename(folder, parent + "/" + name)
    return parent + "/" + name


def _prune(path: str) -> bool:
    """Removes empty folders. True if this is gone."""
    if not (os.stat(path)[0] & _IS_FOLDER and all([_prune(path + "/" + x) for x in os.listdir(path)])):
        return False
    os.rmdir(path)
    return True


def _checksum(path: str) -> str:
    checksum = hashlib.sha256()
    with open(path, "rb") as file:
        while data := file.read(1024):
            checksum.update(data)
    return checksum.digest()[:8].hex()

"""Opens the file of a dataset that stays in flash again, if it is still the one that was loaded."""

from chipfit import TYPE_CHECKING
from chipfit.storage.reading import fingerprint_of

if TYPE_CHECKING:
    from typing import BinaryIO

# Error numbers. The second is what a file without room for a checksum gives.
_NO_SUCH_FILE = 2
_SEEK_BEFORE_START = 22


def reopened(path: str, fingerprint: tuple[int, bytes]) -> "BinaryIO":
    file = None
    try:
        file = open(path, "rb")  # noqa: SIM115
        if fingerprint_of(file) == fingerprint:
            return file
    except OSError as error:
        if error.errno not in (_NO_SUCH_FILE, _SEEK_BEFORE_START):
            raise
    if file:
        file.close()
    raise OSError(path + " has changed or been removed since it was loaded: load it again")


def is_unchanged(path: str, fingerprint: tuple[int, bytes]) -> bool:
    try:
        reopened(path, fingerprint).close()
    except OSError:
        return False
    return True

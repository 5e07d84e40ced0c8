"""The first stage of reading: a file yields a Grid. What its columns mean is decided elsewhere.

A format's library is imported only when a file needs it.
"""

from collections.abc import Sequence
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.datafiles import is_cfit, signature_of
from chipfit_host.readers.formats.grid import Grid
from chipfit_host.readers.formats.plain import read_plain
from chipfit_host.readers.options import Medium, ModelInputs, ReadOptions

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".log", ".dat", ".json", ".jsonl", ".ndjson", ".bmerawdata")
_ARRAY_SUFFIXES = (".npy", ".npz")
_SUFFIXES = {
    Medium.TABLE: (*TEXT_SUFFIXES, ".xlsx", ".xlsm", ".xls", ".ods", *_ARRAY_SUFFIXES),
    Medium.SOUND: (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff"),
    Medium.IMAGES: (".png", ".jpg", ".jpeg", ".bmp"),
}
MEDIA = {suffix: medium for medium, suffixes in _SUFFIXES.items() for suffix in suffixes}
"""What a folder's files are read as, by their suffix."""


def medium_of(path: Path) -> Medium:
    return MEDIA.get(path.suffix.lower(), Medium.TABLE)


def read_grids(paths: Sequence[Path], options: ReadOptions, model: ModelInputs | None) -> list[Grid]:
    """A grid for each file, worksheet or block of JSON. It has no rows if the file has none."""
    medium = medium_of(paths[0])
    if other := next((path for path in paths if medium_of(path) != medium), None):
        raise ChipfitError(f"{paths[0]} and {other} are different kinds of data. Give one kind.")
    if medium == Medium.SOUND:
        from chipfit_host.readers.formats.sound import read_sounds

        return read_sounds(paths, options, model)
    if medium == Medium.IMAGES:
        from chipfit_host.readers.formats.images import read_images

        return read_images(paths, options, model)
    try:
        return [grid for path in paths for grid in _read_table(path, options, model)]
    except OSError as error:
        raise ChipfitError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _read_table(path: Path, options: ReadOptions, model: ModelInputs | None) -> list[Grid]:
    signature = signature_of(path)
    if is_cfit(path):
        from chipfit_host.readers.formats.stored import read_stored

        return [read_stored(path, model)]
    if signature == b"\x93NUM" or path.suffix.lower() in _ARRAY_SUFFIXES:
        from chipfit_host.readers.formats.arrays import read_arrays

        return [read_arrays(path, options, model)]
    if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from chipfit_host.readers.formats.workbook import read_workbook

        return read_workbook(path, options)
    if signature.startswith(b"\x1f\x8b\x08"):
        raise ChipfitError(f"{path} is compressed with gzip. Unpack it first.")
    return read_plain(path, options)

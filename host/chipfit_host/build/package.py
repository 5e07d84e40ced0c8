"""Turns the firmware sources into the files that a board imports: chipfit.mpy and two archives."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from chipfit_host.build.archives import write_archives
from chipfit_host.build.bytecode import mpy_cross
from chipfit_host.build.cache import Files, cached
from chipfit_host.build.kernels import compiler_files, kernel_members
from chipfit_host.build.kernels import kernel_groups as kernel_groups
from chipfit_host.build.sources import SOURCES, board_text, in_import_order, source_files
from chipfit_host.targets import S3, X64

ARCHITECTURES = (S3.name, X64.name)
LOADER = "chipfit.mpy"
_LOADER_SOURCE = Path("loader.py")


def build_package(
    *, inference_only: bool = False, architectures: Sequence[str] = ARCHITECTURES, vectors: bool = False
) -> Files:
    """Every file of the package, by its path below the board's /lib. `vectors` changes only the loader."""
    # littlefs seeks fastest near a file's end, so what is looked up most often comes last.
    members: Files = {}
    for architecture in architectures:
        members |= kernel_members(architecture, inference_only=inference_only)
    members |= bytecode_members(inference_only)
    groups = [
        group for group in kernel_groups(inference_only=inference_only) if group != "kernels.vector_check"
    ]
    members["/groups"] = " ".join(groups).encode()
    return write_archives(members, _build_number(inference_only)) | {LOADER: _loader(inference_only, vectors)}


def frozen_sources(*, inference_only: bool = False, vectors: bool = False) -> Files:
    """The modules for freezing, by path. They take only their machine code from the archives."""
    settings = _settings(inference_only) | {"USES_VECTORS": vectors}
    paths = source_files(inference_only=inference_only)
    return {f"chipfit/{path.as_posix()}": board_text(path, settings).encode() for path in paths}


def _settings(inference_only: bool) -> dict[str, object]:
    return {"TRAINING_ENABLED": not inference_only, "BUILD": _build_number(inference_only)}


def _inputs() -> list[Path]:
    firmware = [SOURCES / path for path in source_files()]
    return [*firmware, *sorted(Path(__file__).parent.glob("*.py")), *compiler_files()]


@cache
def _build_number(inference_only: bool) -> int:
    """Small enough for the board to hold without a heap object."""
    digest = hashlib.sha256(bytes([inference_only]) + b"".join(path.read_bytes() for path in _inputs()))
    return int.from_bytes(digest.digest()[:4]) >> 2


@cache
def bytecode_members(inference_only: bool) -> Files:
    """Each module's .mpy file, by its path in the archives."""

    def compiled() -> Files:
        paths = in_import_order(set(source_files(inference_only=inference_only)) - {_LOADER_SOURCE})
        return {x.with_suffix(".mpy").as_posix(): _compiled(x, _settings(inference_only)) for x in paths}

    files = cached("inference" if inference_only else "full", _inputs(), compiled)
    return {f"/{path}": file for path, file in files.items()}


@cache
def _loader(inference_only: bool, vectors: bool) -> bytes:
    folders = {
        f"/{path.parent.as_posix()}".rstrip(".") for path in source_files(inference_only=inference_only)
    }
    settings = _settings(inference_only) | {"USES_VECTORS": vectors, "_FOLDERS": " ".join(sorted(folders))}
    return _compiled(_LOADER_SOURCE, settings)


def _compiled(path: Path, settings: dict[str, object]) -> bytes:
    return mpy_cross(board_text(path, settings), f"chipfit/{path.as_posix()}")

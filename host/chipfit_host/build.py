"""Turns the firmware sources into the files that a board imports."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import mpy_cross

import chipfit

ARCHITECTURES = ("xtensawin", "x64")
SOURCES = Path(chipfit.__file__).parent


def source_files(*, inference_only: bool = False) -> list[Path]:
    """The modules of a build, relative to SOURCES."""
    files = sorted(path.relative_to(SOURCES) for path in SOURCES.rglob("*.py"))
    return [path for path in files if not (inference_only and path.parts[0] == "train")]


def build_package(
    *, inference_only: bool = False, architectures: Sequence[str] = ARCHITECTURES
) -> dict[str, bytes]:
    """Every file of the package, by its path below the board's /lib."""
    files = {}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.mpy")
        for source in source_files(inference_only=inference_only):
            subprocess.run([mpy_cross.mpy_cross, "-o", out, SOURCES / source], check=True)
            files[f"chipfit/{source.with_suffix('.mpy').as_posix()}"] = out.read_bytes()
    return files

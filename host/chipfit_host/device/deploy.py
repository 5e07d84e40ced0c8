"""Puts the package on a board: only what differs, and nothing but chipfit's own files."""

import re
from dataclasses import dataclass, replace

from chipfit_host.device.firmware import Firmware
from chipfit_host.device.link.link import Link, OnProgress, checksum
from chipfit_host.errors import BoardError, BoardRestarted, ChipfitError, LinkError
from chipfit_host.targets import S3

LIB = "/lib"
PACKAGE = f"{LIB}/chipfit.mpy"
_CHECK_S = 20
# A folder of this name would hide the package. Earlier releases were installed in it.
_FOLDER = f"{LIB}/chipfit"
_OLD_GROUPS = (
    "(train_)?(activations|network|normalization|pooling)|core|data|linear|novelty|packing|signal"
    "|train_(discriminant|losses|sefr|statistics)"
)
# The files of this release and of earlier ones, and what an interrupted transfer leaves of one.
_OURS = re.compile(
    rf"{_FOLDER}(\.mpy|_(run|train)\.bin|/.+\.mpy|_({_OLD_GROUPS})_(x64|xtensawin)\.mpy)(\.part)?"
)


@dataclass(frozen=True)
class Changes:
    copy: dict[str, bytes]
    remove: list[str]
    unchanged: int
    set_aside: str | None = None
    """The new name of a folder that would have hidden the package, and had files of the user's in it."""


@dataclass(frozen=True)
class Installed:
    version: str
    location: str
    training: bool
    backend: str
    vectors: bool = False

    @property
    def kernels(self) -> str:
        unit = f", {'with' if self.vectors else 'without'} the vector unit" * (self.backend == S3.name)
        return f"{self.backend} kernels{unit}"

    def __str__(self) -> str:
        return f"chipfit {self.version} ({'full' if self.training else 'inference-only'} build)"


def package_for(
    firmware: Firmware, *, inference_only: bool, compiled: bool = True, vectors: bool = False
) -> dict[str, bytes]:
    """The files that a board needs, by their paths on it."""
    from chipfit_host.build.package import build_package

    architectures = (firmware.target.name,) if compiled and firmware.target else ()
    files = build_package(inference_only=inference_only, architectures=architectures, vectors=vectors)
    return {f"{LIB}/{path}": data for path, data in files.items()}


def compare(link: Link, package: dict[str, bytes]) -> Changes:
    """Goes by the board's own checksums, so it also finds what an interrupted deploy left."""
    present = link.call("inventory.checksums", LIB, "chipfit")
    copy = {path: data for path, data in package.items() if present.get(path) != checksum(data)}
    remove = sorted(path for path in present if path not in package and _OURS.fullmatch(path))
    return Changes(copy, remove, len(package) - len(copy))


def deploy(link: Link, package: dict[str, bytes], on_progress: OnProgress | None = None) -> Changes:
    """Ends with a soft reset, so that the next import finds the new files and an empty heap."""
    changes = compare(link, package)
    if changes.remove:
        link.call("inventory.remove", changes.remove)
    total = sum(map(len, changes.copy.values()))
    done = 0
    # The loader first, since the old one may have the vector kernels on.
    for path, data in sorted(changes.copy.items(), key=lambda file: file[0] != PACKAGE):
        link.put(path, data, on_progress and (lambda sent, _, before=done: on_progress(before + sent, total)))
        done += len(data)
    set_aside = link.call("inventory.clear_away", _FOLDER)
    link.soft_reset()
    return replace(changes, set_aside=set_aside)


def installed(link: Link, *, with_vectors: bool = False) -> Installed:
    """Runs the package's known-answer check on the board, which must not have imported chipfit yet."""
    return Installed(**link.call("inventory.check_package", with_vectors, within_s=_CHECK_S))


def self_test(link: Link) -> Installed:
    try:
        found = installed(link)
    except BoardError as error:
        raise ChipfitError(f"The known-answer check failed on the board: {error}") from error
    link.soft_reset()
    return found


def switch_vectors_on(link: Link, loader: bytes) -> str | None:
    """Installs the loader that uses the vector kernels once they have passed their check; or says why not.

    Until then they are on only in RAM, so whatever they do to the board, a reset leaves the scalar build.
    """
    try:
        installed(link, with_vectors=True)
    except BoardError as error:
        link.soft_reset()
        return f"they failed their check ({error})"
    except BoardRestarted:
        link.soft_reset()
        return "their check reset the board"
    except LinkError:
        return "the board stopped answering in their check. Press its reset button"
    link.soft_reset()
    link.put(PACKAGE, loader)
    return None

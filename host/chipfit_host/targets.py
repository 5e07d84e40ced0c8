"""The processors that kernels are compiled for. All that the host knows of one is in its record."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chipfit_host.compiler.ir import BackEnd


@dataclass(frozen=True)
class Target:
    name: str
    """As `cf.backend()` gives it."""
    description: str
    """Of the firmware that runs its code."""
    word_bytes: int
    make_back_end: Callable[["Target"], "BackEnd"]
    mpy_number: int = 0
    """MicroPython's number for it, in py/persistentcode.h; 0 if MicroPython cannot load its code."""
    chip: str = ""
    """A word of `sys.implementation._machine`; empty for the unix port."""
    scalar: "Target | None" = None
    """For a target that uses a vector unit, the same processor without it."""

    @property
    def with_vectors(self) -> "Target | None":
        return next((target for target in TARGETS.values() if target.scalar is self), None)


# A back end takes a while to import, so each waits until there is something to compile.
def _xtensa(target: Target) -> "BackEnd":
    from chipfit_host.compiler.xtensa import XtensaBackEnd

    return XtensaBackEnd(has_vectors=bool(target.scalar))


def _x64(_: Target) -> "BackEnd":
    from chipfit_host.compiler.llvm import X64

    return X64


def _aarch64(_: Target) -> "BackEnd":
    from chipfit_host.compiler.llvm import AARCH64

    return AARCH64


S3 = Target("xtensawin", "an ESP32-S3 with MicroPython 1.23 or later", 4, _xtensa, 10, chip="ESP32S3")
S3_VECTORS = replace(S3, name=S3.name + "-vector", scalar=S3)
X64 = Target("x64", "MicroPython's unix port on x64", 8, _x64, mpy_number=2)
AARCH64 = Target("aarch64", "MicroPython's unix port on ARM", 8, _aarch64)
TARGETS = {target.name: target for target in (S3, S3_VECTORS, X64, AARCH64)}


def unix_target() -> Target:
    """That of a virtual board on this computer."""
    return AARCH64 if platform.machine().lower() in ("aarch64", "arm64") else X64


def target_of_firmware(mpy: int) -> Target | None:
    """By the firmware's `sys.implementation._mpy`."""
    number = mpy >> 10 & 0xF
    return next((target for target in TARGETS.values() if number and target.mpy_number == number), None)

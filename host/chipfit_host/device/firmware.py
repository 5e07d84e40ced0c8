"""Which MicroPython a board runs."""

from dataclasses import dataclass

from chipfit_host.device.link.link import Link
from chipfit_host.errors import ChipfitError
from chipfit_host.targets import AARCH64, Target, target_of_firmware

OLDEST = (1, 23, 0)
"""The first version to load the .mpy files of a build."""
OLDEST_RELIABLE = (1, 26, 1)
"""Older versions lose data on USB serial."""

_QUESTION = (
    "(lambda i:(i.name,i.version[:3],getattr(i,'_machine',''),getattr(i,'_mpy',0)))"
    "(__import__('sys').implementation)"
)


@dataclass(frozen=True)
class Firmware:
    name: str
    version: tuple[int, ...]
    machine: str
    target: Target | None
    """None if chipfit has no compiled kernels for it."""

    @property
    def has_vector_unit(self) -> bool:
        """The first ESP32 and the S2 have the S3's target too, so the chip decides."""
        vectors = self.target and self.target.with_vectors
        return vectors is not None and vectors.chip in self.machine.replace("-", "")

    def require_supported(self) -> None:
        if self.name != "micropython":
            raise ChipfitError(
                f"The board runs {self.name}, not MicroPython. Replace it with `chipfit flash`."
            )
        if self.version < OLDEST:
            raise ChipfitError(
                f"The board's MicroPython {dotted(self.version)} is too old: chipfit needs {dotted(OLDEST)} "
                "or later. Update it with `chipfit flash`."
            )


def identify(link: Link) -> Firmware:
    name, version, machine, mpy = link.eval(_QUESTION)
    target = target_of_firmware(mpy)
    if not target and machine.startswith(("linux", "darwin")):
        # MicroPython has no number for ARM computers, as it cannot load their code. chipfit does that itself.
        target = AARCH64 if AARCH64.name in link.eval("__import__('platform').platform()") else None
    return Firmware(name, version, machine, target)


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))

"""Board profiles: the TOML files of boards/."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.targets import S3, unix_target

_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20}
# The official images put the file system after their last partition, which ends here.
_FIRMWARE_BYTES = 2 << 20
_HEAP_WITHOUT_PSRAM = 225 << 10
# Such a chip's first area of heap, and the two regions that it grows into. The first is larger here than on
# the chip, as code and objects are on the 64-bit unix port.
_VIRTUAL_AREAS = (122 << 10, 156 << 10, 30 << 10)


@dataclass(frozen=True)
class Profile:
    name: str
    description: str
    psram: int
    """Bytes, or 0."""
    flash: int
    """Bytes of flash, MicroPython's own included."""
    firmware: str | None = None
    """MicroPython's name for the board and its variant; None for the virtual board."""
    flash_offset: int = 0
    is_octal: bool = False
    """Whether its PSRAM has eight data lines, and not four."""

    @property
    def psram_kind(self) -> str:
        return "octal" if self.is_octal else "quad" if self.psram else "none"

    @property
    def heap(self) -> int:
        """About the bytes that the real board reports as free."""
        return self.psram or _HEAP_WITHOUT_PSRAM

    @property
    def virtual_heap_parts(self) -> tuple[int, ...]:
        """No array spans two."""
        return (self.psram,) if self.psram else _VIRTUAL_AREAS

    @property
    def file_system_bytes(self) -> int:
        return self.flash - _FIRMWARE_BYTES

    @property
    def architecture(self) -> str:
        return (S3 if self.firmware else unix_target()).name


def profile_names() -> list[str]:
    return sorted(path.stem for path in _folder().glob("*.toml"))


def load_profile(name: str) -> Profile:
    if name not in profile_names():
        raise ChipfitError(f"There is no board profile {name!r}. Choose from: {', '.join(profile_names())}.")
    fields = tomllib.loads((_folder() / f"{name}.toml").read_text(encoding="utf-8"))
    for size in ("psram", "flash"):
        fields[size] = parse_size(fields[size])
    return Profile(name, **fields)


def parse_size(text: str) -> int:
    """Bytes, from text such as 225000, 220k or 8M."""
    size = re.fullmatch(r"(\d+(?:\.\d+)?) *([km]?)b?", text.strip().lower())
    if not size:
        raise ChipfitError(f"{text!r} is not a size. Write it like 220k or 8M.")
    return int(float(size[1]) * _UNITS[size[2]])


def format_size(size: int) -> str:
    if size >= _UNITS["m"]:
        return f"{size / _UNITS['m']:.1f} MB"
    return f"{size / _UNITS['k']:.0f} kB" if size >= 10 * _UNITS["k"] else f"{size} bytes"


def _folder() -> Path:
    """boards/ in a checkout; a wheel installs it beside this package."""
    packages = Path(__file__).parents[2]
    in_checkout = packages.parent / "boards"
    return in_checkout if (in_checkout / "virtual.toml").exists() else packages / "chipfit_boards"

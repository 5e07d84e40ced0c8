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


@dataclass(frozen=True)
class Profile:
    name: str
    description: str
    heap: int
    """Bytes of heap that the real board reports; with PSRAM, the size of that."""
    heap_parts: tuple[int, ...]
    """The heap that it starts with, then each stretch of RAM that it can grow into. No array spans two."""
    virtual_heap_parts: tuple[int, ...]
    """What stands in for them on the 64-bit unix port, whose code and objects are larger."""
    flash: int
    """Bytes of flash, MicroPython's own included."""
    firmware: str | None = None
    """MicroPython's name for the board and its variant; None for the virtual board."""
    flash_offset: int = 0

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
    for parts in ("heap_parts", "virtual_heap_parts"):
        fields[parts] = tuple(map(parse_size, fields[parts]))
    for size in ("heap", "flash"):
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

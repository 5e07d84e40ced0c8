"""Checks each link of the chain from the serial port to the kernels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from chipfit_host.device import deploy
from chipfit_host.device.firmware import OLDEST_RELIABLE, Firmware, dotted, identify
from chipfit_host.device.link.link import Link
from chipfit_host.device.profiles import Profile, format_size
from chipfit_host.errors import BoardError, ChipfitError

_FULL_SPEED_HZ = 240_000_000
_LITTLE_FLASH = 256 << 10


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    found: str
    remedy: str | None = None


def examine(port: str, profile: Profile | None) -> Iterator[Finding]:
    """Stops at the first failure, since all that follows depends on it."""
    check = "port"
    try:
        with Link(port) as link:
            yield Finding(check, "ok", link.port)
            check = "firmware"
            firmware = identify(link)
            firmware.require_supported()
            yield _finding(
                check,
                f"MicroPython {dotted(firmware.version)} on {firmware.machine}",
                firmware.version >= OLDEST_RELIABLE,
                f"USB serial is unreliable before {dotted(OLDEST_RELIABLE)}. Update with `chipfit flash`.",
            )
            if "ESP32" in firmware.machine and not firmware.has_vector_unit:
                remedy = "chipfit supports only the ESP32-S3. On another ESP32 it may run, but is not tested."
                yield Finding("chip", "warning", "not an ESP32-S3", remedy)
            check = "hardware"
            yield from _hardware(link, profile)
            check = "package"
            yield from _package(link, firmware)
            link.soft_reset()
    except ChipfitError as error:
        yield Finding(check, "failed", str(error))


def _hardware(link: Link, profile: Profile | None) -> Iterator[Finding]:
    facts = link.call("probe.hardware")
    yield _finding(
        "heap",
        format_size(facts["heap"]),
        profile is None or facts["heap"] > 0.75 * profile.heap,
        "That is less than this profile should have. See whether boot.py starts Wi-Fi, and check PSRAM.",
    )
    if facts["psram"]:
        yield Finding("psram", "ok", format_size(facts["psram"]))
    elif facts["psram"] == 0:
        yield Finding(
            "psram",
            "warning" if profile and profile.psram else "ok",
            "none found",
            "If the module is marked R8, its octal PSRAM needs `chipfit flash --board generic-s3-octal`.",
        )
    if facts["clock_hz"] is not None:
        yield _finding(
            "clock",
            f"{facts['clock_hz'] // 1_000_000} MHz",
            facts["clock_hz"] >= _FULL_SPEED_HZ,
            f"For full speed, put `import machine; machine.freq({_FULL_SPEED_HZ:_})` in boot.py.",
        )
    yield _finding(
        "flash",
        f"{format_size(facts['flash_free'])} free",
        facts["flash_free"] >= _LITTLE_FLASH,
        "Make room for data and models with `mpremote rm FILE`.",
    )
    if facts["has_main"]:
        yield Finding("main.py", "warning", "stopped by connecting", "Reset the board to start it again.")


def _package(link: Link, firmware: Firmware) -> Iterator[Finding]:
    try:
        installed = deploy.installed(link)
    except BoardError as error:
        found = "not installed" if error.advice else f"fails its known-answer check: {error}"
        yield Finding("package", "failed", found, "Run `chipfit deploy`.")
        return
    if installed.location == deploy.PACKAGE:
        expected = deploy.package_for(
            firmware, inference_only=not installed.training, vectors=installed.vectors
        )
        current = not deploy.compare(link, expected).copy
        remedy = "It differs from this computer's chipfit. Run `chipfit deploy`."
        yield _finding("package", str(installed), current, remedy)
    else:
        remedy = f"Unless you froze it into the firmware, remove it: it hides {deploy.PACKAGE}."
        yield Finding("package", "warning", f"{installed} at {installed.location}", remedy)
    found = f"{installed.kernels}, passed the known-answer check"
    if installed.backend == "python":
        remedy = (
            "Python kernels are far slower. Compiled ones need an ESP32-S3 or the unix port; "
            "there, `chipfit deploy` installs them."
        )
        yield Finding("backend", "warning", found, remedy)
    else:
        remedy = (
            "The vector kernels are off: they were not checked on this board, or failed. "
            "`chipfit deploy` checks them and switches them on."
        )
        yield _finding("backend", found, installed.vectors or not firmware.has_vector_unit, remedy)


def _finding(check: str, found: str, good: bool, remedy: str) -> Finding:
    return Finding(check, "ok", found) if good else Finding(check, "warning", found, remedy)

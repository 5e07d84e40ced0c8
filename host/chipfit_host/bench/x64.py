"""Counts a step's instructions on MicroPython's unix port, interpreter included, with valgrind."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from chipfit_host.build.package import build_package
from chipfit_host.device import onboard
from chipfit_host.device.onboard.workloads import STEPS
from chipfit_host.device.unix_port import find_micropython
from chipfit_host.errors import ChipfitError
from chipfit_host.targets import X64


def find_valgrind() -> str:
    if found := shutil.which("valgrind"):
        return found
    raise ChipfitError("valgrind is not installed. On Debian or Ubuntu: sudo apt-get install valgrind")


def x64_step(name: str) -> int:
    """The count for three epochs less that for one, divided by the steps of two epochs."""
    with tempfile.TemporaryDirectory() as folder:
        for path, content in build_package(architectures=(X64.name,)).items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(content)
        Path(folder, "workloads.py").write_text(onboard.source("workloads"), encoding="utf-8")
        return round((_count(folder, name, 3) - _count(folder, name, 1)) / (2 * STEPS))


def _count(folder: str, name: str, epochs: int) -> int:
    script = f"import workloads; assert workloads.cf.backend() == 'x64'; workloads.train({name!r}, {epochs})"
    command = [find_valgrind(), "--tool=callgrind", find_micropython(), "-X", "heapsize=8M", "-c", script]
    result = subprocess.run(
        command,
        cwd=folder,
        env={"MICROPYPATH": folder},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    counted = re.search(r"Collected : (\d+)", result.stderr)
    if result.returncode or not counted:
        raise ChipfitError(f"valgrind could not run {name}:\n{result.stderr.strip()}")
    return int(counted[1])

"""The outside programs that tests need."""

import os
import shutil

import pytest

_PACKAGES = {
    "chromium": "chromium",
    "qemu-aarch64": "qemu-user",
    "qemu-xtensa": "qemu-user",
    "llvm-mc-22": "llvm-22",
    "valgrind": "valgrind",
}


def require(program):
    """Its path. Without it the test is skipped; in CI it fails."""
    if found := shutil.which(program):
        return found
    advice = f"{program} is not installed. On Debian or Ubuntu: sudo apt-get install {_PACKAGES[program]}"
    return pytest.fail(advice) if os.environ.get("CI") else pytest.skip(advice)

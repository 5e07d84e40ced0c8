"""The machine code of a build: a .mpy file for each group of kernels and each architecture."""

import platform
import re
from functools import cache
from pathlib import Path

from chipfit_host.build.cache import Files, cached
from chipfit_host.build.sources import SOURCES, source_files

_HELPERS = ("common", "language", "tiles", "vectors")
_COMPILER = Path(__file__).parents[1] / "compiler"


def compiler_files() -> list[Path]:
    return sorted(_COMPILER.rglob("*.py"))


def kernel_groups(*, inference_only: bool = False) -> list[str]:
    """The groups of a build, as the firmware names them."""
    return [
        f"train.{path.stem}" if path.parts[0] == "train" else path.stem
        for path in source_files(inference_only=inference_only)
        if path.parent.name == "kernels" and path.stem not in ("__init__", *_HELPERS)
    ]


def kernel_members(architecture: str, *, inference_only: bool) -> Files:
    """By the names that the firmware's native.py asks for. Vector kernels lie unused until switched on."""
    targets = {architecture: architecture}
    if architecture == "xtensawin":
        targets["vectors"] = "xtensawin-vector"
    return {
        f"{group} for {name}{suffix}": content
        for name, target in targets.items()
        for group in kernel_groups(inference_only=inference_only)
        for suffix, content in _kernel_files(group, target).items()
    }


@cache
def _kernel_files(group: str, architecture: str) -> Files:
    """By what is added to the member's name."""

    def compiled() -> Files:
        from chipfit_host import compiler
        from chipfit_host.build.foreign import foreign_member

        if architecture == "aarch64":
            return {"code": foreign_member(group)}
        file, code = compiler.native_module(group, architecture)
        # The firmware's heap_code.py reads this.
        places = [f"{kernel}={offset}" for kernel, offset in code.offsets.items()]
        layout = " ".join([str(file.index(code.code)), str(len(code.code)), *places])
        return {"code": file} | ({} if architecture == "x64" else {" laid out": layout.encode()})

    folder, _, name = group.rpartition(".")
    inputs = sorted(_with_helpers(SOURCES / folder / "kernels" / f"{name}.py"))
    inputs += [SOURCES / "runtime/operations.py", Path(__file__), *compiler_files()]
    # The x64 kernels suit the processor that compiled them, and a home folder may be shared.
    computer = platform.node() if architecture == "x64" else ""
    files = cached(f"{architecture}-{group}", inputs, compiled, computer)
    return {name.removeprefix("code"): content for name, content in files.items()}


def _with_helpers(source: Path) -> set[Path]:
    """A file of kernels, and those that it imports from."""
    imported = re.findall(r"(?m)^from chipfit\.(\S*kernels\.\w+) import", source.read_text("utf-8"))
    return {source}.union(*(_with_helpers(SOURCES / f"{name.replace('.', '/')}.py") for name in imported))

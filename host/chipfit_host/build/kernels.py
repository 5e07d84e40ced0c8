"""The machine code of a build: a .mpy file for each group of kernels and each architecture."""

import platform
import re
from functools import cache
from pathlib import Path

from chipfit.loader import machine_code_name
from chipfit_host.build.cache import Files, cached
from chipfit_host.build.sources import SOURCES, source_files

_COMPILER = Path(__file__).parents[1] / "compiler"


def compiler_files() -> list[Path]:
    return sorted(_COMPILER.rglob("*.py"))


def kernel_groups(*, inference_only: bool = False) -> list[str]:
    """The modules of kernels that a build loads."""
    texts = [(SOURCES / path).read_text("utf-8") for path in source_files(inference_only=inference_only)]
    return sorted({group for text in texts for group in re.findall(r'load_kernels\("([\w.]+)"\)', text)})


def kernel_members(architecture: str, *, inference_only: bool) -> Files:
    """By the names that the firmware's native.py asks for. Vector kernels lie unused until switched on."""
    targets = {architecture: architecture}
    if architecture == "xtensawin":
        targets["vectors"] = "xtensawin-vector"
    return {
        f"/{machine_code_name(group, name)}.{suffix}": content
        for name, target in targets.items()
        for group in kernel_groups(inference_only=inference_only)
        for suffix, content in _kernel_files(group, target).items()
    }


@cache
def _kernel_files(group: str, architecture: str) -> Files:
    """By the suffix of the member's name."""

    def compiled() -> Files:
        from chipfit_host import compiler
        from chipfit_host.build.foreign import foreign_member

        if architecture == "aarch64":
            return {"code": foreign_member(group)}
        file, code = compiler.native_module(group, architecture)
        # The firmware's heap_code.py reads this.
        places = [f"{kernel}={offset}" for kernel, offset in code.offsets.items()]
        layout = " ".join([str(file.index(code.code)), str(len(code.code)), *places])
        return {"mpy": file} | ({} if architecture == "x64" else {"layout": layout.encode()})

    inputs = sorted(_with_helpers(group))
    inputs += [SOURCES / "runtime/operations.py", Path(__file__), *compiler_files()]
    # The x64 kernels suit the processor that compiled them, and a home folder may be shared.
    computer = platform.node() if architecture == "x64" else ""
    return cached(f"{architecture}-{group}", inputs, compiled, computer)


def _with_helpers(group: str) -> set[Path]:
    """A file of kernels, and the files of kernels that it imports from."""
    source = SOURCES / f"{group.replace('.', '/')}.py"
    imported = re.findall(r"(?m)^from chipfit\.(?!runtime)(\S+) import", source.read_text("utf-8"))
    return {source}.union(*map(_with_helpers, imported))

"""The machine code of a build: a file for each group of kernels and each target."""

import platform
import re
from functools import cache
from pathlib import Path

from chipfit.loader import machine_code_name
from chipfit_host.build.cache import Files, cached
from chipfit_host.build.sources import SOURCES, source_files
from chipfit_host.targets import TARGETS, Target

_HOST = Path(__file__).parents[1]
# The group whose file also holds the entry, which runs a program.
_CORE = "kernels.core"
# AArch64 code finds its constants by their page.
_PAGE = 4096


def compiler_files() -> list[Path]:
    return [_HOST / "targets.py", *sorted((_HOST / "compiler").rglob("*.py"))]


def kernel_groups(*, inference_only: bool = False) -> list[str]:
    """The modules of kernels that a build loads."""
    texts = [(SOURCES / path).read_text("utf-8") for path in source_files(inference_only=inference_only)]
    return sorted({group for text in texts for group in re.findall(r'load_kernels\("([\w.]+)"\)', text)})


def kernel_members(architecture: str, *, inference_only: bool) -> Files:
    """By the names that the firmware's native.py asks for. Vector kernels lie unused until switched on."""
    scalar = TARGETS[architecture]
    return {
        f"/{machine_code_name(group, name)}.{suffix}": content
        for name, target in ((scalar.name, scalar), ("vectors", scalar.with_vectors))
        if target
        for group in kernel_groups(inference_only=inference_only)
        for suffix, content in _kernel_files(group, target).items()
    }


@cache
def _kernel_files(group: str, target: Target) -> Files:
    """By the suffix of the member's name."""

    def compiled() -> Files:
        return _native_files(group, target) if target.mpy_number else {"code": foreign_member(group, target)}

    inputs = sorted(_with_helpers(group))
    inputs += [SOURCES / "runtime/operations.py", Path(__file__), *compiler_files()]
    # The unix port's kernels suit the processor that compiled them, and a home folder may be shared.
    computer = "" if target.chip else platform.node()
    return cached(f"{target.name}-{group}", inputs, compiled, computer)


def _native_files(group: str, target: Target) -> Files:
    """The .mpy file; and for a chip, where the code is in that, as the firmware's heap_code.py reads it."""
    from chipfit_host import compiler
    from chipfit_host.compiler import mpy

    code = compiler.compile_kernels(compiler.kernels_of(group), target.name)
    entry = compiler.compile_entry((target.scalar or target).name).code if group == _CORE else b""
    file = mpy.write(target, code, entry)
    layout = f"{file.index(code.code)} {len(code.code)} {_listed(code.offsets)}"
    return {"mpy": file} | ({"layout": layout.encode()} if target.chip else {})


def foreign_member(group: str, target: Target) -> bytes:
    """Code that MicroPython cannot load, as the firmware's foreign.py reads it."""
    from chipfit_host import compiler

    kernels = compiler.kernels_of(group)
    machine_code = compiler.compile_kernels(kernels, target.name)
    code, offsets = machine_code.code, {name: machine_code.offsets[name] for name in kernels}
    if group == _CORE:
        code += bytes(-len(code) % _PAGE)
        offsets["run"] = len(code)
        code += compiler.compile_entry(target.name).code
    return _listed(offsets).encode() + b"\n" + code


def _listed(offsets: dict[str, int]) -> str:
    return " ".join(f"{kernel}={offset}" for kernel, offset in offsets.items())


def _with_helpers(group: str) -> set[Path]:
    """A file of kernels, and the files of kernels that it imports from."""
    source = SOURCES / f"{group.replace('.', '/')}.py"
    imported = re.findall(r"(?m)^from chipfit\.(?!runtime)(\S+) import", source.read_text("utf-8"))
    return {source}.union(*map(_with_helpers, imported))

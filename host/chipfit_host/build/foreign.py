"""A group's AArch64 code, as the firmware's foreign.py reads it."""

from chipfit_host import compiler

# The code finds its constants by their page.
_PAGE = 4096


def foreign_member(group: str, target: str = "aarch64") -> bytes:
    """The core's also has the entry."""
    kernels = compiler.kernels_of(group)
    machine_code = compiler.compile_kernels(kernels, target)
    code, offsets = machine_code.code, {name: machine_code.offsets[name] for name in kernels}
    if group == "kernels.core":
        code += bytes(-len(code) % _PAGE)
        offsets["run"] = len(code)
        code += compiler.compile_entry(target).code
    return " ".join(f"{name}={offset}" for name, offset in offsets.items()).encode() + b"\n" + code

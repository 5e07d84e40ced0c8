"""Loads compiled kernels through `ffi`, on an ARM computer, where the unix port cannot import machine code.

A group is a member of an archive: a line of NAME=OFFSET, and then its code.
"""

# pyright: reportMissingImports=false
import sys
from array import array

from chipfit.loader import machine_code_name, open_member

_READ, _WRITE, _EXECUTE = 1, 2, 4
_PRIVATE_AND_ANONYMOUS = 0x1002 if sys.platform == "darwin" else 0x22

_groups: "dict[str, Kernels]" = {}


class Kernels:
    """Its attributes are the addresses of a group's kernels."""


def architecture() -> str:
    """Empty on any other processor."""
    try:
        from platform import platform
    except ImportError:
        return ""
    return "aarch64" if "aarch64" in platform() else ""


def kernels_of(group: str) -> Kernels:
    if group not in _groups:
        names, _, code = open_member(f"/{machine_code_name(group, 'aarch64')}.code").read().partition(b"\n")
        kernels, base = Kernels(), _executable(code)
        for item in names.decode().split():
            name, offset = item.split("=")
            setattr(kernels, name, _entry_at(base + int(offset)) if name == "run" else base + int(offset))
        _groups[group] = kernels
    return _groups[group]


def _executable(code: bytes) -> int:
    """The address of a copy that can run. It is never writable and executable at once, as macOS demands."""
    import ffi

    libc, size = ffi.open(None), len(code)
    address = libc.func("l", "mmap", "pLiiil")(None, size, _READ | _WRITE, _PRIVATE_AND_ANONYMOUS, -1, 0)
    if address != -1:
        libc.func("p", "memcpy", "pPL")(address, code, size)
    if address == -1 or libc.func("i", "mprotect", "pLi")(address, size, _READ | _EXECUTE):
        raise ImportError("the system gives no executable memory")
    # Linux does this itself when a page first becomes executable.
    if sys.platform == "darwin":
        libc.func("v", "sys_icache_invalidate", "pL")(address, size)
    return address


def _entry_at(address: int) -> object:
    """`run(code, *given)`. The entry takes its arguments as MicroPython does, in an array of objects."""
    import ffi

    enter = ffi.func("O", address, "lllp")
    objects = array("O", [None] * 7)  # type: ignore

    # Not *given, which would allocate. No branch either, as that is where a callback could come between.
    def run(
        code: array, a: object = None, b: object = None, c: object = None, d: object = None, e: object = None,
        f: object = None,
    ) -> int:  # fmt: skip
        objects[0], objects[1], objects[2] = code, a, b
        objects[3], objects[4], objects[5] = c, d, e
        objects[6] = f
        status = enter(0, 7, 0, objects)
        objects[0] = objects[1] = objects[2] = objects[3] = objects[4] = objects[5] = objects[6] = None
        return status

    return run

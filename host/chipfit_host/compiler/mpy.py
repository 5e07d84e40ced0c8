"""Writes a .mpy file, version 6.3, that holds a group of kernels."""

from chipfit_host.compiler.ir import MachineCode
from chipfit_host.targets import Target

_VERSION, _SUB_VERSION, _SMALL_INT_BITS = 6, 3, 31
_BYTECODE, _VIPER, HAS_CHILDREN = 0, 2, 4
# From py/bc0.h.
_LOAD_INT, _LOAD_NONE = b"\x22", b"\x51"
_STORE_NAME, _MAKE_FUNCTION, _CALL, _RETURN = b"\x16", b"\x32", b"\x34\x00", b"\x63"
_DUPLICATE, _DROP, _SHIFT_LEFT, _ADD = b"\x57", b"\x59", b"\xf0", b"\xf2"
# A stack of three, no arguments, no line numbers, and the file's name as the function's.
_PRELUDE = b"\x10\x02\x00"


def write(target: Target, group: MachineCode, entry: bytes = b"") -> bytes:
    """A module that names each kernel's address; and has `run`, if the entry is given.

    Machine code starts with a viper function, and needs no relocation. A group's function returns a
    quarter of its own address, which always fits a small int.
    """
    names = ["chipfit"]

    def name(text: str) -> bytes:
        names.append(text)
        return uint(len(names) - 1)

    functions = [group.code, entry] if entry else [group.code]
    bytecode = _PRELUDE + _MAKE_FUNCTION + uint(0) + _DUPLICATE + _STORE_NAME + name("code")
    bytecode += _CALL + _LOAD_INT + uint(2) + _SHIFT_LEFT
    for kernel, offset in group.offsets.items():
        bytecode += _DUPLICATE + _LOAD_INT + uint(offset, signed=True) + _ADD + _STORE_NAME + name(kernel)
    if entry:
        bytecode += _MAKE_FUNCTION + uint(1) + _STORE_NAME + name("run")
    bytecode += _DROP + _LOAD_NONE + _RETURN
    return b"".join(
        [
            bytes([ord("M"), _VERSION, target.mpy_number << 2 | _SUB_VERSION, _SMALL_INT_BITS]),
            uint(len(names)) + uint(0),
            *(uint(len(text) << 1) + text.encode() + b"\0" for text in names),
            uint(len(bytecode) << 3 | HAS_CHILDREN | _BYTECODE) + bytecode + uint(len(functions)),
            *map(viper, functions),
        ]
    )


def viper(code: bytes) -> bytes:
    return uint(len(code) << 3 | _VIPER) + code + uint(0)


def version_of(target: Target) -> int:
    """The `sys.implementation._mpy` of firmware that runs this machine code."""
    return target.mpy_number << 10 | _SUB_VERSION << 8 | _VERSION


def uint(value: int, *, signed: bool = False) -> bytes:
    """Seven bits a byte, highest first. A signed number needs room for its clear sign bit."""
    count = max(1, -(-(value.bit_length() + signed) // 7))
    return bytes(value >> 7 * place & 0x7F | (0x80 if place else 0) for place in reversed(range(count)))

"""Writes a .mpy file, version 6.3, of viper functions and constants."""

_VERSION, _SUB_VERSION, _SMALL_INT_BITS = 6, 3, 31
# As MicroPython numbers them, in py/persistentcode.h.
_ARCHITECTURES = {"x64": 2, "xtensawin": 10}
_BYTECODE, _VIPER, _HAS_CHILDREN = 0, 2, 4
# From py/bc0.h.
_LOAD_STRING, _LOAD_INT, _LOAD_NONE = b"\x10", b"\x22", b"\x51"
_STORE_NAME, _MAKE_FUNCTION, _RETURN = b"\x16", b"\x32", b"\x63"
# A stack of one, no arguments, no line numbers, and the file's name as the function's.
_PRELUDE = b"\x00\x02\x00"


def write(architecture: str, functions: dict[str, bytes], constants: dict[str, int | str]) -> bytes:
    """Each function is machine code that starts at its first byte and needs no relocation."""
    names = ["chipfit", *functions, *constants]
    values = [_MAKE_FUNCTION + _uint(index) for index in range(len(functions))]
    for value in constants.values():
        if isinstance(value, str):
            values.append(_LOAD_STRING + _uint(len(names)))
            names.append(value)
        else:
            values.append(_LOAD_INT + _uint(value, signed=True))
    assignments = b"".join(value + _STORE_NAME + _uint(name) for name, value in enumerate(values, 1))
    bytecode = _PRELUDE + assignments + _LOAD_NONE + _RETURN
    return b"".join(
        [
            bytes([ord("M"), _VERSION, _ARCHITECTURES[architecture] << 2 | _SUB_VERSION, _SMALL_INT_BITS]),
            _uint(len(names)) + _uint(0),
            *(_uint(len(name) << 1) + name.encode() + b"\0" for name in names),
            _uint(len(bytecode) << 3 | _HAS_CHILDREN | _BYTECODE) + bytecode + _uint(len(functions)),
            *(_uint(len(code) << 3 | _VIPER) + code + _uint(0) for code in functions.values()),
        ]
    )


def _uint(value: int, *, signed: bool = False) -> bytes:
    """Seven bits a byte, highest first. A signed number needs room for its clear sign bit."""
    count = max(1, -(-(value.bit_length() + signed) // 7))
    return bytes(value >> 7 * place & 0x7F | (0x80 if place else 0) for place in reversed(range(count)))

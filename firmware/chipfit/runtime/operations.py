"""What operations are made of, and the statuses that they give."""

from array import array

WRONG_ARGUMENT = -1
NOT_FINITE = -2
# A callback ran a program that it had interrupted. Only Python kernels can be interrupted.
BUSY = -3
BLOCK_TYPECODES = "fihHBb"


class Given:
    """Stands in an operation for the next value passed to `run`.

    That is an int or, with a type code, an array; the kernel then takes its length as the next argument.
    Only this way may a kernel see an array that the user can resize.

    With a `scratch` array it may also be a list or tuple of numbers, or a lone one; or with a `width`,
    a list or tuple of rows that long. The kernel then gets a copy, in `scratch`, and the number of values.

    The type code "*" takes a block: an array of any of BLOCK_TYPECODES, or a memoryview of one.
    The kernel takes `ord` of its type code after its length. "#" takes a memoryview of bytes or of a
    bytearray as well, as "B": right for a camera's frame, and wrong for the bytes of 16-bit sound.
    """

    def __init__(self, typecode: str = "", scratch: array | None = None, width: int = 0) -> None:
        self.typecode, self.scratch, self.width = typecode, scratch, width
        self.n_arguments = 3 if typecode in ("*", "#") else 1 + len(typecode)


def holds_bytes(x: object) -> bool:
    """Whether it is bytes, a bytearray, an array('B'), or a view of one. A view does not tell its type."""
    if type(x) is memoryview:
        return len(bytes(x[:1])) == 1 and min(x) >= 0
    return type(x) in (bytes, bytearray) or typecode_of(x) == "B"


def typecode_of(x: object) -> str:
    """An array's type code, which MicroPython shows nowhere else; or "" for anything but an array."""
    return repr(x[:0])[7] if type(x) is array else ""

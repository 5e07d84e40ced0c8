"""Runs the kernels as the Python that they are written in: on CPython, and where none are compiled."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.runtime.operations import BLOCK_TYPECODES, BUSY, WRONG_ARGUMENT, Given, holds_bytes, typecode_of

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import ModuleType

NAME = "python"


def kernels_of(group: str) -> "ModuleType":
    return module(group)


class Code:
    is_running = False

    def __init__(self, operations: tuple) -> None:
        # As in a native program, a float has 32 bits.
        self.operations: list[list] = [
            [array("f", (x,))[0] if isinstance(x, float) else x for x in operation]
            for operation in operations
        ]
        self.given = [x for operation in operations for x in operation if isinstance(x, Given)]

    def run(self, *values: object) -> int:
        if self.is_running:
            return BUSY
        try:
            self.is_running = True
            return self._run(values)
        finally:
            self.is_running = False

    def _run(self, values: tuple) -> int:
        received = list(map(_received, self.given, values))
        if len(received) < len(self.given) or not all(received):
            return WRONG_ARGUMENT
        remaining = iter(received)
        for kernel, *recorded in self.operations:
            arguments = []
            for x in recorded:
                arguments += next(remaining) if isinstance(x, Given) else [x]
            if status := kernel(*arguments):
                return status
        return 0


def _received(given: Given, value: object) -> list:
    """The arguments that a kernel gets for a value; none if the native entry would refuse it."""
    if not given.typecode:
        return [value] if _is_small_int(value) else []
    if given.typecode in "*#":
        if not isinstance(value, (array, memoryview)):
            return []
        # MicroPython cannot tell a view's type code, and Python kernels read any number alike.
        source = getattr(value, "obj", value)
        is_view = type(value) is memoryview and (source is value or given.typecode == "#")
        is_block = is_view or (typecode_of(source) or "?") in BLOCK_TYPECODES
        typecode = typecode_of(source) or getattr(value, "format", "B" if holds_bytes(value) else "f")
        return [value, len(value), ord(typecode)] if is_block else []
    if type(value) is array:
        return [value, len(value)] if typecode_of(value) == given.typecode else []
    rows = value if given.width else (value,)
    if given.scratch is None or not (type(rows) is list or type(rows) is tuple):
        return []
    # Not the scratch array itself, which a callback could overwrite meanwhile.
    copy = array(given.typecode)
    for item in rows:
        is_row = type(item) in (list, tuple) or typecode_of(item) == given.typecode
        row = item if is_row and isinstance(item, (list, tuple, array)) else (item,)
        if len(row) != (given.width or len(row)) or len(copy) + len(row) > len(given.scratch):
            return []
        for x in row:
            if not (_is_small_int(x) or (type(x) is float and given.typecode == "f")):
                return []
            copy.append(x)
    return [copy, len(copy)]


def _is_small_int(value: object) -> bool:
    return type(value) is int and -1 << 30 <= value < 1 << 30


def link(operations: tuple, buffers: list) -> Code:
    for operation in operations:
        buffers += [x for x in operation if isinstance(x, (array, memoryview))]
    return Code(operations)


def give_scratch(code: Code, scratch: array) -> None:
    code.given[0].scratch = scratch


def altered(code: Code, changes: "Iterable[tuple]") -> Code:
    operations = [list(operation) for operation in code.operations]
    for operation, argument, value in changes:
        operations[operation][argument] = value
    return Code(tuple(operations))


def entry() -> "Callable[..., int]":
    return lambda code, *given: code.run(*given)

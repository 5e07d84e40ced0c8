"""Buffers, programs of kernel calls, and the back end that runs them.

An operation is a kernel followed by its arguments. `run(program.code, *given)` runs a whole program,
and returns the first status that a kernel gives, else 0.
"""

from array import array

from chipfit import TYPE_CHECKING, module, note_large_arrays, seldom
from chipfit.archive import member
from chipfit.runtime import native
from chipfit.runtime.errors import shortage
from chipfit.runtime.operations import BLOCK_TYPECODES as BLOCK_TYPECODES
from chipfit.runtime.operations import BUSY as BUSY
from chipfit.runtime.operations import NOT_FINITE as NOT_FINITE
from chipfit.runtime.operations import WRONG_ARGUMENT as WRONG_ARGUMENT
from chipfit.runtime.operations import Given as Given
from chipfit.runtime.operations import item_size as item_size
from chipfit.runtime.operations import typecode_of as typecode_of

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import ModuleType
    from typing import Any

    # What a back end makes of operations. Only that back end looks inside.
    Code = Any


class Program:
    def __init__(self, *operations: "tuple | list") -> None:
        # Native code holds only the addresses of these.
        self.buffers: list[array | memoryview] = []
        self.code: Code = _back_end.link(operations, self.buffers)

    def accept_lists(self, scratch: array) -> None:
        """As if the first given value had been `Given(typecode, scratch)`."""
        if not self.buffers or self.buffers[-1] is not scratch:
            self.buffers.append(scratch)
            _back_end.give_scratch(self.code, scratch)

    def altered(self, changes: list[tuple[int, int, int | float]]) -> "Code":
        """A copy of the code with other numbers at some (operation, argument) places, which ascend."""
        return _back_end.altered(self.code, changes)


class _Length:
    """MicroPython allocates an array by its source's length, cleared, and then copies what that yields."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> "Iterator[float]":
        return iter(())


_LARGE_BYTES = 4096
_ALLOCATES_BY_LENGTH = len(array("B", _Length(1)))  # type: ignore


def zeros(count: int, typecode: str = "f") -> array:
    size = count * item_size(typecode)
    if size > _LARGE_BYTES:
        note_large_arrays()
    try:
        # From bytes is quicker, and the only way on CPython; but they take as much memory again.
        return array(typecode, _Length(count) if _ALLOCATES_BY_LENGTH and size > 256 else bytes(size))  # type: ignore
    except MemoryError:
        raise shortage(size, "Use a smaller model or less data") from None


def small_zeros(count: int) -> array:
    """A few floats, made faster than by `zeros`, but needing twice their memory for a moment."""
    return array("f", bytes(4 * count))


def execute(*operations: tuple) -> int:
    """Runs operations once."""
    return run(Program(*operations).code)


def load_kernels(group: str) -> "ModuleType":
    """A group's kernels, by name. The group `train.x` is train/kernels/x.py; `x` is kernels/x.py."""
    if group not in loaded_kernels:
        loaded_kernels[group] = _back_end.kernels_of(group)
    return loaded_kernels[group]


@seldom
def preload() -> None:
    """Loads all machine code now, rather than each group of kernels when it is first used."""
    for group in member("groups").decode().split() if _back_end is native else ():
        load_kernels(group)


def backend() -> str:
    return _back_end.NAME


loaded_kernels: "dict[str, ModuleType]" = {}
_back_end = native if native.is_usable else module("runtime.interpreted")
run = _back_end.entry()
core = load_kernels("core")

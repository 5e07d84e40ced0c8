"""Buffers, programs of kernel calls, and the back end that runs them.

An operation is a kernel followed by its arguments. `run(program.code, *given)` runs a whole program,
and returns the first status that a kernel gives, else 0.
"""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.loader import open_member
from chipfit.runtime import native
from chipfit.runtime.operations import BLOCK_TYPECODES as BLOCK_TYPECODES
from chipfit.runtime.operations import BUSY as BUSY
from chipfit.runtime.operations import NOT_FINITE as NOT_FINITE
from chipfit.runtime.operations import WRONG_ARGUMENT as WRONG_ARGUMENT
from chipfit.runtime.operations import Given as Given
from chipfit.runtime.operations import typecode_of as typecode_of

if TYPE_CHECKING:
    from collections.abc import Iterable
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

    def altered(self, changes: "Iterable[tuple[int, int, int | float]]") -> "Code":
        """A copy of the code with other numbers at some (operation, argument) places, which ascend."""
        return _back_end.altered(self.code, changes)


def small_zeros(count: int) -> array:
    """A few floats, made faster than by `zeros`, but needing twice their memory for a moment."""
    return array("f", bytes(4 * count))


def execute(*operations: tuple) -> int:
    """Runs operations once."""
    return run(Program(*operations).code)


def load_kernels(group: str) -> "ModuleType":
    """The kernels of one of the package's modules: their machine code, or else the module itself."""
    if group not in loaded_kernels:
        loaded_kernels[group] = _back_end.kernels_of(group)
    return loaded_kernels[group]


def preload() -> None:
    """Loads all machine code now, rather than each group of kernels when it is first used."""
    for group in open_member("/groups").read().decode().split() if _back_end is native else ():
        load_kernels(group)


def backend() -> str:
    return _back_end.NAME


loaded_kernels: "dict[str, ModuleType]" = {}
_back_end = native if native.is_usable else module("runtime.interpreted")
run = _back_end.entry()
core = load_kernels("kernels.core")

"""Turns a long block of any type, such as a camera's frame, into floats without a loop in Python."""

from array import array

from chipfit.memory import zeros
from chipfit.runtime.program import Given, Program, load_kernels, run

_kernels = load_kernels("kernels.converting")


def converted(block: array | memoryview | bytes | bytearray) -> array | None:
    """None if the kernel does not take its type, or a value is not finite."""
    values = zeros(len(block))
    # A program that was kept would keep both arrays alive.
    program = Program((_kernels.take_block, Given("#"), values, len(values)))
    return None if run(program.code, memoryview(block)) else values

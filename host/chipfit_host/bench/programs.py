"""The firmware's recorded programs, as CPython sees them."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from unittest.mock import patch

from chipfit.runtime import interpreted, native
from chipfit.runtime.program import Given

Argument = float | array | memoryview | Given
Operation = tuple[Callable[..., int | None], *tuple[Argument, ...]]
"""A kernel's Python function, then its arguments."""
Operations = Sequence[Operation]
Runner = Callable[..., int]
"""Takes a program's operations and the given values, and returns its status."""

_run_as_python = interpreted.Code.run


@contextmanager
def run_by(runner: Runner) -> Iterator[None]:
    """Hands every program that the firmware runs meanwhile to `runner`."""
    with patch.object(interpreted.Code, "run", lambda code, *given: runner(code.operations, *given)):
        yield


def run_as_python(operations: Operations, *given: object) -> int:
    return _run_as_python(interpreted.Code(tuple(operations)), *given)


def words_of(
    operations: Operations, kernels: dict[Callable, int], address_of: Callable, id_of: Callable
) -> list[int]:
    """The program as the board lays it out, with its kernels at these addresses."""
    placed = tuple([kernels[kernel], *rest] for kernel, *rest in operations)
    return list(native.link(placed, [], address_of, id_of))


def given_count(operation: Operation) -> int:
    return sum(isinstance(x, Given) for x in operation)


def arguments_of(operation: Operation) -> list[Argument]:
    """One for each of the kernel's parameters: a given array fills several."""
    return [x for x in operation[1:] for _ in range(x.n_arguments if isinstance(x, Given) else 1)]


def arrays_in(*groups: Sequence[object]) -> list[array]:
    """Each array that these values are, or are a view of, once."""
    values = (x.scratch if isinstance(x, Given) else x for group in groups for x in group)
    owners = (x.obj if isinstance(x, memoryview) else x for x in values)
    return list({id(x): x for x in owners if isinstance(x, array)}.values())

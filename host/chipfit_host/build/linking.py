"""A model's programs as the words that a board runs, with blanks where only the board knows an address."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime import interpreted, native
from chipfit.runtime.program import Given, Program
from chipfit_host.compiler.pruning import Call

Operations = list[list]
# What the first places stand for. Place 0 is no address at all, and the buffers follow the kernels.
_TYPES = (memoryview, list, tuple, float)
_KERNELS = 1 + len(_TYPES)
_LONGEST_LIST = 1024
_VECTOR_BYTES = 16
# Each buffer costs up to 40 bytes of heap besides its own, so small arrays share one, of up to this size.
_SHARED_BYTES = 2048


@dataclass
class Recording:
    answers: list[Operations | str]
    """For predict, classify, scores and predict_proba: the operations, or why the model has none."""
    setup: Operations
    """What fills tables once. It runs on the board, whose rounding the scores must share."""

    def programs(self) -> list[Operations]:
        return [program for program in (*self.answers, self.setup) if not isinstance(program, str)]

    def calls(self) -> dict[Callable, set[Call]]:
        """Each kernel that the programs use, with its arguments as far as they are known."""
        calls = defaultdict(set)
        for program in self.programs():
            for kernel, *arguments in program:
                calls[kernel].add(tuple(known for x in arguments for known in _known(x)))
        return calls

    def takes_only_floats(self) -> bool:
        arguments = (x for program in self.programs() for operation in program for x in operation)
        return all(x.typecode == "f" and not x.width for x in arguments if isinstance(x, Given))


def _known(argument: object) -> list[int | None]:
    if isinstance(argument, Given):
        return [None] * argument.n_arguments
    return [argument if isinstance(argument, int) else None]


def record(model: Model) -> Recording:
    """The model must not have answered yet, or its tables would have been filled on this computer."""
    scratch = zeros(model.n_features) if not model.features and model.n_features <= _LONGEST_LIST else None

    def recorded(answer: str) -> Operations | str:
        try:
            program = Program(*model.record_answer(answer))
        except ValueError as error:
            if answer == "scores":
                raise
            return str(error)
        if scratch:
            program.accept_lists(scratch)
        return program.code.operations

    with _held_back() as setup:
        answers = [recorded(answer) for answer in ("predict", "classify", "scores", "predict_proba")]
    return Recording(answers, setup)


@contextmanager
def _held_back() -> Iterator[Operations]:
    """Notes the programs that change an array meanwhile, and undoes their changes at the end."""
    operations, originals, run = [], [], interpreted.Code.run

    def noting(self: interpreted.Code, *values: object) -> int:
        arrays = [x for operation in self.operations for x in operation if isinstance(x, array | memoryview)]
        before = [(x, x.tobytes()) for x in arrays]
        status = run(self, *values)
        changed = [(x, content) for x, content in before if x.tobytes() != content]
        if changed and not values:
            operations.extend(self.operations)
            originals.extend(changed)
        return status

    interpreted.Code.run = noting
    try:
        yield operations
    finally:
        interpreted.Code.run = run
    for x, content in reversed(originals):
        memoryview(x).cast("B")[:] = content


class Linker:
    def __init__(self, programs: list[Operations], kernels: dict[Callable, int]) -> None:
        """`kernels` are offsets in the machine code."""
        self._kernels = kernels
        self._contents: list[bytearray] = []
        # For the id of each array, the number of its buffer and where it starts there.
        self._homes: dict[int, tuple[int, int]] = {}
        filling: dict[frozenset[int], int] = {}
        for owner, users in _arrays_of(programs):
            content = owner.tobytes() + bytes(-len(owner) * owner.itemsize % _VECTOR_BYTES)
            # Zeros are allocated with the first program that needs them, so it must need them all.
            group = frozenset(() if any(content) else users)
            if group not in filling or len(self._contents[filling[group]]) + len(content) > _SHARED_BYTES:
                filling[group] = len(self._contents)
                self._contents.append(bytearray())
            self._homes[id(owner)] = filling[group], len(self._contents[filling[group]])
            self._contents[filling[group]] += content

    def link(self, operations: Operations) -> list[tuple[int, int]]:
        """Each word, and the place of the address that the board must add to it."""
        # Only an address differs between two links, and here it does so by its place.
        words, moved = self._words(operations, lambda _: 0), self._words(operations, lambda place: place)
        return [(word, other - word) for word, other in zip(words, moved, strict=True)]

    def buffers(self) -> tuple[bytes | int, ...]:
        """The bytes, or their number if all are zero."""
        return tuple(bytes(content) if any(content) else len(content) for content in self._contents)

    def _words(self, operations: Operations, address_at: Callable[[int], int]) -> list[int]:
        def address_of(x: array | memoryview) -> int:
            index, start = self._homes[id(_owner_of(x))]
            return address_at(_KERNELS + 1 + index) + start + offset_in_owner(x)

        placed = tuple([address_at(_KERNELS) + self._kernels[kernel], *rest] for kernel, *rest in operations)
        return list(native.link(placed, [], address_of, lambda kind: address_at(1 + _TYPES.index(kind))))


def _arrays_of(programs: list[Operations]) -> list[tuple[array, set[int]]]:
    """Each array that they point into, and the numbers of those that do."""
    found: dict[int, tuple[array, set[int]]] = {}
    for number, program in enumerate(programs):
        for argument in (x for operation in program for x in operation):
            x = argument.scratch if isinstance(argument, Given) else argument
            if isinstance(x, array | memoryview):
                owner = _owner_of(x)
                found.setdefault(id(owner), (owner, set()))[1].add(number)
    return list(found.values())


def _owner_of(x: array | memoryview) -> array:
    owner = memoryview(x).obj
    assert isinstance(owner, array)
    return owner


def offset_in_owner(x: array | memoryview) -> int:
    """The bytes that a view starts after the array that it is of."""
    view = memoryview(x)
    return np.asarray(view).ctypes.data - np.asarray(memoryview(view.obj)).ctypes.data

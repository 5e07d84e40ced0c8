"""A model's programs as the words that a board runs, with blanks where only the board knows an address."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime import interpreted, native
from chipfit.runtime.program import Given, Program
from chipfit_host.compiler.pruning import Call

Operations = list[list]
Values = array | memoryview
Words = list[tuple[int, int]]
"""Each word, and the place of the address that the board must add to it."""
# What the first places stand for. Place 0 is no address at all, and the buffers follow the kernels.
_TYPES = (memoryview, list, tuple, float)
_KERNELS = 1 + len(_TYPES)
_LONGEST_LIST = 1024
_VECTOR_BYTES = 16
# Each buffer costs up to 40 bytes of heap besides its own, so small arrays share one, of up to this size.
_SHARED_BYTES = 2048
ANSWERS = ("predict", "classify", "scores", "predict_proba")


def calls_in(programs: Iterable[Operations]) -> dict[Callable, set[Call]]:
    """Each kernel that the programs use, with its arguments as far as they are known."""
    calls = defaultdict(set)
    for program in programs:
        for kernel, *arguments in program:
            calls[kernel].add(tuple(known for x in arguments for known in _known(x)))
    return calls


def take_only_floats(programs: Iterable[Operations]) -> bool:
    arguments = (x for program in programs for operation in program for x in operation)
    return all(x.typecode == "f" and not x.width for x in arguments if isinstance(x, Given))


def _known(argument: object) -> list[int | None]:
    if isinstance(argument, Given):
        return [None] * argument.n_arguments
    return [argument if isinstance(argument, int) else None]


def record_answers(model: Model, scratch: array | None) -> list[Operations | str]:
    """For each of ANSWERS the operations, or why the model has none."""

    def recorded(answer: str) -> Operations | str:
        try:
            return as_linked(model.record_answer(answer), scratch)
        except ValueError as error:
            if answer == "scores":
                raise
            return str(error)

    return [recorded(answer) for answer in ANSWERS]


def record_listening(model: Model) -> dict[str, Operations]:
    """The programs of a monitor, for a model that has its own; and the one that resets a model's state."""
    recorded = getattr(model, "record_listening", list)()
    programs: dict[str, Operations] = dict(zip(("hear", "forget"), map(as_linked, recorded), strict=False))
    if record_reset := getattr(model, "record_reset", None):
        programs["reset"] = as_linked(record_reset())
    return programs


def scratch_for(model: Model) -> array | None:
    """Where the native entry copies a sample that comes as a list."""
    return zeros(model.n_features) if not model.features and model.n_features <= _LONGEST_LIST else None


def as_linked(operations: list, scratch: array | None = None) -> Operations:
    program = Program(*operations)
    if scratch:
        program.accept_lists(scratch)
    return program.code.operations


@contextmanager
def held_back() -> Iterator[Operations]:
    """Notes the programs that change an array meanwhile, and undoes their changes at the end.

    Such programs fill tables once. They must run on the board, whose rounding the scores must share.
    """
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
    def __init__(
        self,
        programs: list[Operations],
        kernels: dict[Callable, int],
        lasting: Iterable[Sequence[Values]] = (),
    ) -> None:
        """`kernels` are offsets in the machine code.

        Each of `lasting` is one array as it grows. All its forms get one place, and the first's values. The
        buffers from `first_passing` on hold none of those, and only zeros: they may be made anew at any time.
        """
        self._kernels = kernels
        self._contents: list[bytearray] = []
        # For the id of each array, the number of its buffer and where it starts there.
        self._homes: dict[int, tuple[int, int]] = {}
        self._filling: dict[object, int] = {}
        for forms in lasting:
            owners = [owner_of(x) for x in forms]
            # Zeros that share no buffer with other values need no room in the file.
            self._house(owners, "lasting" if any(owners[0].tobytes()) else "lasting zeros")
        arrays = _arrays_of(programs)
        for owner, _ in arrays:
            if any(owner.tobytes()):
                self._house([owner], "lasting")
        self.first_passing = _KERNELS + 1 + len(self._contents)
        for owner, users in arrays:
            # Zeros are allocated with the first program that needs them, so it must need them all.
            self._house([owner], frozenset(users))

    def _house(self, forms: list[array], group: object) -> None:
        if id(forms[0]) not in self._homes:
            size = max(len(x) * x.itemsize for x in forms)
            content = forms[0].tobytes().ljust(size + -size % _VECTOR_BYTES, b"\0")
            at = self._filling.get(group)
            if at is None or len(self._contents[at]) + len(content) > _SHARED_BYTES:
                at = len(self._contents)
                self._contents.append(bytearray())
                if len(content) < _SHARED_BYTES:
                    self._filling[group] = at
            self._homes[id(forms[0])] = at, len(self._contents[at])
            self._contents[at] += content
        self._homes |= {id(x): self._homes[id(forms[0])] for x in forms}

    def table(self, arrays: Iterable[Values]) -> Words:
        """Each array's address, length and type code."""
        rows = [(self._address_of(x), (len(x), 0), (ord(memoryview(x).format), 0)) for x in arrays]
        return [word for row in rows for word in row]

    def _address_of(self, x: Values) -> tuple[int, int]:
        index, start = self._homes[id(owner_of(x))]
        return start + offset_in_owner(x), _KERNELS + 1 + index

    def link(self, operations: Operations) -> Words:
        # Only an address differs between two links, and here it does so by its place.
        words, moved = self._words(operations, lambda _: 0), self._words(operations, lambda place: place)
        return [(word, other - word) for word, other in zip(words, moved, strict=True)]

    def buffers(self) -> tuple[bytes | int, ...]:
        """The bytes, or their number if all are zero."""
        return tuple(bytes(content) if any(content) else len(content) for content in self._contents)

    def buffers_for(self, programs: Iterable[Words | str]) -> tuple[bytes | int, ...]:
        """Of those, the ones that last, and the working memory of these programs."""
        used = {place for words in programs if not isinstance(words, str) for _, place in words}
        places = enumerate(self.buffers(), _KERNELS + 1)
        return tuple(x for place, x in places if place < self.first_passing or place in used)

    def _words(self, operations: Operations, address_at: Callable[[int], int]) -> list[int]:
        def address_of(x: Values) -> int:
            offset, place = self._address_of(x)
            return address_at(place) + offset

        placed = tuple([address_at(_KERNELS) + self._kernels[kernel], *rest] for kernel, *rest in operations)
        return list(native.link(placed, [], address_of, lambda kind: address_at(1 + _TYPES.index(kind))))


def _arrays_of(programs: list[Operations]) -> list[tuple[array, set[int]]]:
    """Each array that they point into, and the numbers of those that do."""
    found: dict[int, tuple[array, set[int]]] = {}
    for number, program in enumerate(programs):
        for argument in (x for operation in program for x in operation):
            x = argument.scratch if isinstance(argument, Given) else argument
            if isinstance(x, array | memoryview):
                owner = owner_of(x)
                found.setdefault(id(owner), (owner, set()))[1].add(number)
    return list(found.values())


def owner_of(x: Values) -> array:
    owner = memoryview(x).obj
    assert isinstance(owner, array)
    return owner


def offset_in_owner(x: Values) -> int:
    """The bytes that a view starts after the array that it is of."""
    view = memoryview(x)
    return np.asarray(view).ctypes.data - np.asarray(memoryview(view.obj)).ctypes.data

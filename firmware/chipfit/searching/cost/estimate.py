"""What one prediction costs on an ESP32-S3, worked out from the model's recorded program.

A kernel's instructions are a weighted sum of the terms in terms.py. The weights are fitted to QEMU's counts.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.loader import USES_VECTORS
from chipfit.memory import zeros
from chipfit.runtime.program import Given, loaded_kernels
from chipfit.searching.cost.terms import TERMS
from chipfit.searching.cost.weights import SCALAR, VECTOR

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd

CLOCK_MHZ = 240
# Typical of the kernels, by the benchmark's estimate of their stalls and branches.
_CYCLES_AN_INSTRUCTION = 1.25
# The interpreter's share of a call of `predict`.
_CALL_INSTRUCTIONS = 2500
_BLOCK_BYTES = 16


class Cost:
    """The cost of a model's `predict`, front end included. The model must be able to predict.

    `instructions` is the machine code of its `n_operations`. `blocks` are the sizes of the arrays that the
    loaded model and its program hold, largest first, and `ram_bytes` is their sum.
    """

    def __init__(
        self, model: "Model", features: "FrontEnd | None" = None, vectors: bool = USES_VECTORS
    ) -> None:
        """With `features`, as if that front end stood before a model that has none.

        `vectors` says whether the kernels are those for the vector unit; by default, as in this build.
        """
        operations = model.record_answer("predict" if model.classes else "scores")
        if features:
            operations = features.record(zeros(features.n_features)) + operations
        self.instructions = round(_instructions_of(model, operations, vectors))
        self.n_operations = len(operations)
        program_bytes = 4 * sum([len(operation) + 2 for operation in operations])
        sizes = sizes_of((operations, model.to_fields(), features and features.stored())) + [program_bytes]
        self.blocks = sorted([size + -size % _BLOCK_BYTES for size in sizes], reverse=True)
        self.ram_bytes = sum(self.blocks)

    def milliseconds(self) -> float:
        """An estimate, at full clock and with the model in internal RAM."""
        return (self.instructions + _CALL_INSTRUCTIONS) * _CYCLES_AN_INSTRUCTION / (1000 * CLOCK_MHZ)


def instructions_within(milliseconds: float) -> int:
    """The most that a prediction may have for `Cost.milliseconds` to stay within this."""
    return int(milliseconds * 1000 * CLOCK_MHZ / _CYCLES_AN_INSTRUCTION) - _CALL_INSTRUCTIONS


def _instructions_of(model: "Model", operations: list, vectors: bool) -> float:
    table = VECTOR if vectors else SCALAR
    total = _weighted(table, "entry", (operations,))
    for operation in operations:
        total += _weighted(table, _name_of(operation[0]), arguments_of(operation) + [vectors, model])
    return total


def arguments_of(operation: "tuple | list") -> list:
    """One for each of the kernel's parameters, of which a given array fills several."""
    return [x for x in operation[1:] for _ in range(x.n_arguments if isinstance(x, Given) else 1)]


def _name_of(kernel: object) -> str:
    for group in loaded_kernels.values():
        for name in TERMS:
            if getattr(group, name, None) == kernel:
                return name
    raise ValueError(f"searching/cost/terms.py has no formula for the kernel {kernel}")


def _weighted(table: str, name: str, arguments: "tuple | list") -> float:
    start = table.index(f"\n{name} ") + len(name) + 2
    places, weights = table[start : table.index("\n", start)].split(":")
    terms = (1,) + TERMS[name](*[arguments[int(place)] for place in places.split()])
    return sum([float(weight) * term for weight, term in zip(weights.split(), terms)])


def sizes_of(holder: object) -> list[int]:
    """In bytes, of the arrays within. Views of one array count once."""
    sizes, start, end = [], 0, 0
    for first, last in sorted(_spans_in(holder)):
        if first >= end:
            start = first
            sizes.append(0)
        end = max(end, last)
        sizes[-1] = end - start
    return sizes


def _spans_in(x: object) -> "Iterator[tuple[int, int]]":
    """The addresses at which each array starts and ends."""
    if isinstance(x, (array, memoryview)):
        # Only CPython tells what a view is of, and only MicroPython where a view starts.
        whole = getattr(x, "obj", x)
        is_cpython = hasattr(whole, "buffer_info")
        first = whole.buffer_info()[0] if is_cpython else __import__("uctypes").addressof(whole)  # type: ignore
        yield first, first + len(whole) * len(bytes(whole[:1]))
    elif isinstance(x, (dict, list, tuple)):
        for item in x.values() if isinstance(x, dict) else x:
            yield from _spans_in(item)

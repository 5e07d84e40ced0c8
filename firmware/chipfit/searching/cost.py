"""What one prediction costs on an ESP32-S3, worked out from the model's recorded program."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.loader import USES_VECTORS
from chipfit.memory import zeros
from chipfit.searching.work import CACHE_BYTES, Work

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd

CLOCK_MHZ = 240
# Typical of the kernels, by the benchmark's estimate of their stalls and branches.
CYCLES_AN_INSTRUCTION = 1.25
# The interpreter's share of a call of `predict`.
_INTERPRETER_INSTRUCTIONS = 2500
# By the kind of PSRAM, from the time to move a line of 32 bytes over its bus. No board has confirmed it.
WAIT_US_A_BYTE = {"none": 0.0, "octal": 0.4 / 32, "quad": 1.0 / 32}
_BLOCK_BYTES = 16


class Cost:
    """The cost of a model's `predict`, front end included. The model must be able to predict.

    `instructions` is the machine code of its `n_operations`, whose arrays have `used_bytes`. `blocks` are the
    sizes of all that the loaded model and its program hold, largest first, and `ram_bytes` is their sum.
    """

    def __init__(
        self, model: "Model | FrontEnd", vectors: bool = USES_VECTORS, operations: list | None = None
    ) -> None:
        """`vectors` says whether the kernels are those for the vector unit; by default, as in this build.

        `operations` are the prediction's, if they are recorded already. A front end by itself needs them.
        """
        operations = operations or model.record_answer("predict" if model.classes else "scores")  # type: ignore
        work = Work(operations, model, vectors)
        self.instructions, self.n_operations = round(work.instructions), len(operations)
        self.used_bytes = sum(sizes_of(operations))
        self.moved_bytes = round(self.used_bytes + work.more_bytes)
        program_bytes = 4 * sum([len(operation) + 2 for operation in operations])
        fields = getattr(model, "to_fields", model.stored)()
        sizes = sizes_of((operations, fields)) + [program_bytes]
        self.blocks = sorted([size + -size % _BLOCK_BYTES for size in sizes], reverse=True)
        self.ram_bytes = sum(self.blocks)

    def fetched_bytes(self) -> int:
        """From PSRAM. Unless all stays in the cache, each array comes once, as does each result's room."""
        return self.moved_bytes if self.used_bytes > CACHE_BYTES else 0

    def milliseconds(self, psram: str) -> float:
        """An estimate, at full clock. `psram` is "none", "quad" or "octal"."""
        cycles = (self.instructions + _INTERPRETER_INSTRUCTIONS) * CYCLES_AN_INSTRUCTION
        return (cycles / CLOCK_MHZ + self.fetched_bytes() * WAIT_US_A_BYTE[psram]) / 1000


def cost_of_front_end(features: "FrontEnd", psram: str) -> tuple:
    """As `cost_of_model` gives it."""
    return _figures(Cost(features, operations=features.record(zeros(features.n_features))), psram, None)


def cost_of_model(model: "Model", psram: str, front: tuple | None) -> tuple:
    """Its bytes, instructions and milliseconds, behind any `front` end's, and as if it had a decliner.

    The bytes that it uses and moves follow. All are plain numbers, so that this module can leave the heap.
    """
    if model.classes and not (getattr(model, "declines", True) or model.decliner):
        from chipfit.declining.model import Decliner

        sizes = (model.n_decline_values(), model.n_outputs)
        model.decliner = Decliner(*sizes + (Decliner.slots_for(*sizes),))
    return _figures(Cost(model), psram, front)


def _figures(cost: "Cost", psram: str, front: tuple | None) -> tuple:
    size, instructions, _, used, moved = front or (0, 0, 0, 0, 0)
    cost.instructions += instructions
    cost.used_bytes += used
    cost.moved_bytes += moved
    milliseconds = cost.milliseconds(psram)
    return cost.ram_bytes + size, cost.instructions, milliseconds, cost.used_bytes, cost.moved_bytes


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

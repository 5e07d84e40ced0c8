"""The typed form between the front end and the back ends: operations on variables, in structured blocks."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from chipfit.kernels.language import Ints, Numbers

if TYPE_CHECKING:
    from chipfit_host.compiler.xtensa.isa import BasicBlock, Instruction

_Result = TypeVar("_Result")


class CompileError(Exception):
    """A kernel is outside the subset. The message starts with its file and line."""


class Address:
    """The type of where a buffer starts."""


class Vector:
    """The type of 16 bytes in a vector register. Only a target's own library has such values."""


@dataclass(eq=False)
class Var:
    type: type  # int, float, Address or Vector


Value = Var | int | float


def type_of(value: Value) -> type:
    return value.type if isinstance(value, Var) else float if isinstance(value, float) else int


def instruction(result: type[_Result] | None, name: str, *operands: object) -> _Result:
    """Intrinsic for a target's library: one of its instructions. A buffer and an index are one operand."""
    ...


def address_of(buffer: Numbers) -> int:
    """Intrinsic for a target's library: where a buffer starts, as an int."""
    ...


def memory_at(address: int) -> Ints:
    """Intrinsic, the other way round: memory as a buffer of int32."""
    ...


class Element(NamedTuple):
    type: type
    size: int
    signed: bool = True


class Buffer(NamedTuple):
    address: Var
    element: Element


class Place(NamedTuple):
    """buffer[position + offset]"""

    buffer: Buffer
    position: Var | None
    offset: int
    # Above 1, this is one of so many accesses in a row that make up an aligned vector.
    lanes: int = 1


class Compare(NamedTuple):
    relation: str  # < <= == != > >=
    left: Value
    right: Value
    # Whether left - right is known to fit an int.
    are_near: bool = False


Argument = Value | Place | Compare | str


@dataclass(eq=False)
class Op:
    """One of:

    mov neg abs sqrt to_float to_int round bits from_bits wrap to_address (value)
    add sub mul div quot rem and or xor shl shr (left, right)
    fma fms (addend, left, right)
    select (Compare, if true, if false)
    load (Place), store (Place, value)
    call (address, record), return (status), instruction (name, operands...)

    `div` is of floats. `quot` and `rem` round towards zero; ranges.py makes them of `floor_div` and `mod`.
    """

    name: str
    result: Var | None
    # Each is an Argument, of the kind that the name settles.
    args: tuple[Any, ...]
    # Its file and line.
    source: str = ""


@dataclass(eq=False)
class If:
    condition: Compare
    then: "Block"
    otherwise: "Block"
    source: str = ""


@dataclass(eq=False)
class Repeat:
    """Runs the body, and again for as long as the condition holds after it."""

    body: "Block"
    condition: Compare
    source: str = ""


@dataclass(eq=False)
class Loop:
    count: Value
    body: "Block"
    # No round loads or overwrites what another stores. The front end asks; rounds.py proves or withdraws it.
    independent: bool
    # Wherever it walks along floats, it starts a multiple of four from the buffer's start.
    starts_aligned: bool = False


Block = list[Op | If | Repeat | Loop]


@dataclass
class Function:
    name: str
    source: str
    parameters: list[Var]
    body: Block


@dataclass
class MachineCode:
    code: bytes
    offsets: dict[str, int]
    # The instruction at each offset, where the back end knows it.
    listing: dict[int, "Instruction"] = field(default_factory=dict)
    # And each function's blocks.
    blocks: dict[str, list["BasicBlock"]] = field(default_factory=dict)


class BackEnd(Protocol):
    # What stands for names of the language here: helpers where there is no instruction, and constants.
    library: Mapping[str, Callable | int]

    def compile_group(self, kernels: list[Function]) -> MachineCode: ...

    def compile_entry(self, function: Function) -> MachineCode: ...


def operations(block: Block) -> Iterator[Op]:
    for node in block:
        if isinstance(node, Op):
            yield node
        else:
            yield from operations(node.then + node.otherwise if isinstance(node, If) else node.body)


def assigned_in(block: Block) -> list[Var]:
    return list(dict.fromkeys(op.result for op in operations(block) if op.result))


def indices_in(block: Block) -> set[Var]:
    """The ints that are indices, or that indices are summed from."""
    parts: dict[Var | None, list[Value]] = defaultdict(list)
    pending = []
    for op in operations(block):
        if op.name in ("mov", "add", "sub", "mul"):
            parts[op.result] += op.args
        pending += [x.position for x in op.args if isinstance(x, Place)]
    found: set[Var] = set()
    while pending:
        if isinstance(index := pending.pop(), Var) and index not in found:
            found.add(index)
            pending += parts[index]
    return found


def as_int32(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31

"""Buffers and lists, and the functions that become operations rather than being inlined."""

import builtins
from typing import TypeVar

from chipfit_host.compiler.builder import Builder
from chipfit_host.compiler.ir import Address, Buffer, Element, Place, Var, type_of

ELEMENTS = {
    "Floats": Element(float, 4),
    "Ints": Element(int, 4),
    "Shorts": Element(int, 2, signed=False),
    "Bytes": Element(int, 1, signed=False),
    "SignedShorts": Element(int, 2),
    "SignedBytes": Element(int, 1),
    # Until a view says what it holds.
    "Numbers": Element(object, 0),
}
# Each intrinsic's operation, argument type and result type.
OF_ONE_VALUE = {
    "abs": ("abs", float, float),
    "bits": ("bits", float, int),
    "float": ("to_float", int, float),
    "from_bits": ("from_bits", int, float),
    "int": ("to_int", float, int),
    "int32": ("wrap", int, int),
    "round": ("round", float, int),
    "sqrt": ("sqrt", float, float),
}
OF_THE_ENTRY = ("call", "floats_at", "ints_at", "unboxed", "words_at")
_Item = TypeVar("_Item")


class Intrinsics(Builder):
    def __init__(self, constants: dict[str, int]) -> None:
        super().__init__()
        self.constants = constants
        # A helper can assign to the items of a list, even in the middle of an expression that reads them.
        self.items: set[Var] = set()
        self.calls_a_helper = False

    def list_of(self, variables: list[Var]) -> list[Var]:
        self.items.update(variables)
        return variables

    def place(self, buffer: Buffer, index: object) -> Place:
        if not buffer.element.size:
            raise self.error("a buffer of Numbers needs a view")
        index = self.typed(index, int)
        if not isinstance(index, Var):
            if index < 0:
                raise self.error("a kernel cannot index from the end")
            return Place(buffer, None, int(index))
        if addition := self.take_back(index, "add"):
            if isinstance(addition.args[1], int):
                return Place(buffer, *addition.args)
            self.block.append(addition)
        return Place(buffer, index, 0)

    def read(self, element: Place | _Item) -> Var | _Item:
        if isinstance(element, Place):
            return self.emit("load", element.buffer.element.type, element)
        return self.kept(element) if self.calls_a_helper and isinstance(element, Var) else element

    def write(self, element: object, value: object) -> None:
        if isinstance(element, Place):
            self.emit("store", None, element, self.typed(value, element.buffer.element.type))
        elif isinstance(element, Var) and element in self.items:
            self.copy(element, value)
        else:
            raise self.error("a tuple cannot be changed")

    def library_intrinsic(self, name: str, args: list[object]) -> Var | Buffer | None:
        match name, args:
            case "instruction", [type() | None as result, str() as mnemonic, *given]:
                rest = iter(given)
                operands = [
                    self.place(x, next(rest)) if isinstance(x, Buffer) else self.alike(x)[0] for x in rest
                ]
                return self.emit("instruction", result, mnemonic, *operands)
            case "address_of", [Buffer() as buffer]:
                return self.emit("instruction", int, "mov.n", buffer.address)
            case "memory_at", [address]:
                return Buffer(self.emit("to_address", Address, self.typed(address, int)), ELEMENTS["Ints"])
        raise self.error(f"a kernel cannot call {name} like this")

    def entry_intrinsic(self, name: str, args: list[object]) -> object:
        addresses = [self.typed(address, int) for address in args]
        if name == "call":
            return self.emit("call", int, *addresses)
        # MicroPython's floats are as wide as a machine word.
        word = self.constants["WORD"]
        element = {"words_at": Element(int, word), "unboxed": Element(float, word)}.get(name)
        element = element or ELEMENTS["Floats" if name == "floats_at" else "Ints"]
        buffer = Buffer(self.emit("to_address", Address, *addresses), element)
        return self.read(Place(buffer, None, 0)) if name == "unboxed" else buffer

    def intrinsic(self, name: str, args: list[object]) -> object:
        match name, args:
            case "min" | "max", [first, second]:
                # As in Python, the first is kept unless the second is beyond it; so a NaN there stays.
                return self.select(self.compare("<" if name == "min" else ">", second, first), second, first)
            case "len", [list() | tuple() as items] if not isinstance(items, Buffer):
                return len(items)
            case "load_vector", [Buffer() as buffer, at, int() as lanes]:
                return self.list_of(
                    [self.variable(self.read(place)) for place in self.lanes(buffer, at, lanes)]
                )
            case "store_vector", [Buffer() as buffer, at, list() as values]:
                for place, value in zip(self.lanes(buffer, at, len(values)), values, strict=True):
                    self.write(place, value)
                return None
            case "abs", [Var() | int() as value] if type_of(value) is int:
                return self.intrinsic("max", [self.kept(value), self.binary("sub", 0, value)])
            case "int" | "float", [Var() | int() | float() as value] if type_of(value).__name__ == name:
                return value
            case "int" | "float" | "abs" | "round", [int() | float() as value]:
                return getattr(builtins, name)(value)
            case _, [value] if name in OF_ONE_VALUE:
                operation, argument_type, result_type = OF_ONE_VALUE[name]
                return self.emit(operation, result_type, self.typed(value, argument_type))
        raise self.error(f"a kernel cannot call {name} like this")

    def lanes(self, buffer: Buffer, at: object, count: int) -> list[Place]:
        if buffer.element.type is not float or count not in (1, 2, 4):
            raise self.error("a vector is 1, 2 or 4 floats")
        first = self.place(buffer, at)
        return [first._replace(offset=first.offset + lane, lanes=count) for lane in range(count)]

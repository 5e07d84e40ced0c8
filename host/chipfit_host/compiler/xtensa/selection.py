"""Chooses Xtensa instructions, on virtual registers, for the typed form.

An int that indexes a buffer is shadowed by a pointer into that buffer, and a stride by its length in
bytes. Every assignment keeps the shadows up to date; dead code removal then drops whichever is unused.
"""

import struct
from collections import Counter, defaultdict
from functools import partial
from typing import Any

from chipfit_host.compiler.ir import (
    Address,
    Block,
    Buffer,
    Compare,
    Function,
    If,
    Loop,
    Op,
    Place,
    Repeat,
    Value,
    Var,
    Vector,
    as_int32,
    operations,
    type_of,
)
from chipfit_host.compiler.xtensa.isa import (
    ADDRESS,
    BRANCH_CONSTANTS,
    FLOAT_VECTORS,
    FORMATS,
    MOVES,
    OPPOSITE,
    RECORD,
    STACK,
    BasicBlock,
    Instruction,
    Operand,
    Register,
)

_FILES = {int: "a", Address: "a", float: "f", Vector: "q"}
_CONVERSIONS = {"to_float": "float.s", "to_int": "trunc.s", "round": "round.s"}
_PLAIN = {
    int: {"sub": "sub", "mul": "mull", "quot": "quos", "rem": "rems", "and": "and", "or": "or", "xor": "xor"}
    | {"neg": "neg", "from_bits": "wfr"},
    float: {"add": "add.s", "sub": "sub.s", "mul": "mul.s", "neg": "neg.s", "abs": "abs.s", "bits": "rfr"},
}
_SCALED_ADD = {2: "addx2", 4: "addx4"}
_LOADS = {(float, 4): "lsi", (int, 4): "l32i", (int, 2): "l16ui", (int, 1): "l8ui"}
_STORES = {(float, 4): "ssi", (int, 4): "s32i", (int, 2): "s16i", (int, 1): "s8i"}
_BUILT_IN_FLOATS = [struct.pack("f", value) for value in (0.0, 1.0, 2.0, 0.5)]
_MIRRORED = {">": "<", ">=": "<="}
_INT_TESTS = {"==": "eq", "!=": "ne", "<": "lt", ">=": "ge"}


def select(function: Function, *, is_entry: bool, has_vectors: bool) -> list[BasicBlock]:
    """A kernel is given the address of its arguments; the entry gets its own in registers."""
    selector = _Selector(function, is_entry, has_vectors)
    selector.block(function.body)
    return selector.blocks


def locate() -> list[BasicBlock]:
    """A viper function that returns a quarter of its own address. Only `loop` can read the PC."""
    result, one = ADDRESS[2:4]
    start, body, end = BasicBlock(0), BasicBlock(1), BasicBlock(0)
    start.code = [
        Instruction("entry", STACK, 32),
        Instruction("movi", one, 1),
        Instruction("loopgtz", one, end),
    ]
    body.code = [Instruction("nop.n"), Instruction("endloop", body)]
    end.code = [
        Instruction("rsr.lbeg", result),
        Instruction("addi", result, result, -8),
        Instruction("srai", result, result, 1),
        Instruction("or", result, result, one),
        Instruction("retw.n"),
    ]
    return [start, body, end]


def _fetch_constant(value: int | float, register: Register) -> list[Instruction]:
    if isinstance(value, int):
        return [Instruction("movi" if -2048 <= value < 2048 else "l32r", register, as_int32(value))]
    packed = struct.pack("f", value)
    if packed in _BUILT_IN_FLOATS:
        return [Instruction("const.s", register, _BUILT_IN_FLOATS.index(packed))]
    # Code memory takes only integer loads.
    word = Register("a")
    return [Instruction("l32r", word, *struct.unpack("i", packed)), Instruction("wfr", register, word)]


def _fetch_argument(index: int, register: Register) -> list[Instruction]:
    return [Instruction("lsi" if register.file == "f" else "l32i", register, RECORD, 4 * index)]


def _settled(function: Function) -> dict[Var, int]:
    """The values that never change, and from where on: arguments, and those set once outside loops."""

    def outside_loops(block: Block) -> set[Op]:
        within = (outside_loops(node.then + node.otherwise) for node in block if isinstance(node, If))
        return {node for node in block if isinstance(node, Op)}.union(*within)

    ops, outside = list(operations(function.body)), outside_loops(function.body)
    counts = Counter(op.result for op in ops)
    once = {
        op.result: at for at, op in enumerate(ops) if op in outside and op.result and counts[op.result] == 1
    }
    return dict.fromkeys(function.parameters, -1) | once


class _Selector:
    def __init__(self, function: Function, is_entry: bool, has_vectors: bool) -> None:
        self.blocks = [BasicBlock(0)]
        self.depth = 0
        self.has_vectors = has_vectors
        self.registers: dict[Var | str, Register] = {}
        # The lanes of a vector of floats that has been begun.
        self.lanes: list[tuple[Op, Register]] = []
        # For each int: its pointer into each buffer, and for a stride over floats its length in bytes.
        self.pointers: dict[Var, dict[Buffer, Register]] = defaultdict(dict)
        self.strides: dict[Var, Register] = {}
        self.find_shadows(function)
        self.emit("entry", STACK, 0)
        for index, parameter in enumerate(function.parameters):
            if is_entry:
                self.emit("mov.n", self.register(parameter), ADDRESS[2 + index])
            else:
                self.register(parameter).fetch = partial(_fetch_argument, index)
            self.follow_stride(parameter)

    def find_shadows(self, function: Function) -> None:
        ops, settled = list(operations(function.body)), _settled(function)
        assignments: dict[Var | None, list[Op]] = defaultdict(list)
        first_set: dict[Var | None, int] = dict.fromkeys(function.parameters, -1)
        for place, op in enumerate(ops):
            assignments[op.result].append(op)
            first_set.setdefault(op.result, place)
        pending = [(x.position, x.buffer) for op in ops for x in op.args if isinstance(x, Place)]
        while pending:
            index, buffer = pending.pop()
            comes_later = isinstance(index, Var) and first_set[index] > settled.get(buffer.address, len(ops))
            if comes_later and isinstance(index, Var) and buffer not in self.pointers[index]:
                self.pointers[index][buffer] = Register("a")
                for op in assignments[index]:
                    if op.name in ("mov", "add"):
                        pending.append((op.args[0], buffer))
                    steps = op.name == "add" and op.args[0] is index and isinstance(op.args[1], Var)
                    if steps and buffer.element.type is float and op.args[1] in settled:
                        self.strides.setdefault(op.args[1], Register("a"))

    def follow_stride(self, value: Var) -> None:
        if value in self.strides:
            self.emit("slli", self.strides[value], self.register(value), 2)

    def emit(self, name: str, *operands: Operand) -> None:
        self.blocks[-1].code.append(Instruction(name, *operands))

    def compute(self, name: str, target: Register, *operands: Operand) -> Register:
        self.emit(name, target, *operands)
        return target

    def begin(self, block: BasicBlock | None = None) -> BasicBlock:
        block = block or BasicBlock(0)
        block.depth = self.depth
        self.blocks.append(block)
        return block

    def register(self, value: Value) -> Register:
        key = value if isinstance(value, Var) else repr(value)
        if key not in self.registers:
            fetch = None if isinstance(value, Var) else partial(_fetch_constant, value)
            self.registers[key] = Register(_FILES[type_of(value)], fetch=fetch)
        return self.registers[key]

    def move(self, target: Register, value: Value) -> None:
        source = self.register(value)
        if source.fetch and len(source.fetch(target)) == 1:
            self.blocks[-1].code += source.fetch(target)
        else:
            self.emit(MOVES[target.file], target, source)

    def add(self, target: Register, base: Register, value: Value, size: int = 1) -> Register:
        """target = base + value * size"""
        if isinstance(value, Var):
            if size == 4 and value in self.strides:
                return self.compute("add", target, base, self.strides[value])
            if size == 1:
                return self.compute("add", target, base, self.register(value))
            return self.compute(_SCALED_ADD[size], target, self.register(value), base)
        if value == 0:
            return self.compute("mov.n", target, base)
        if -128 <= value * size < 128:
            return self.compute("addi", target, base, int(value) * size)
        return self.compute("add", target, base, self.register(value * size))

    # Shadows

    def pointer(self, buffer: Buffer, index: Value) -> Register:
        if isinstance(index, Var) and buffer in self.pointers[index]:
            return self.pointers[index][buffer]
        base = self.register(buffer.address)
        return base if index == 0 else self.add(Register("a"), base, index, buffer.element.size)

    def assignment(self, op: Op, result: Var) -> None:
        pointers = self.pointers[result].items()
        follows_a_pointer = op.name in ("mov", "add")
        if follows_a_pointer:
            for buffer, pointer in pointers:
                start, step = (*op.args, 0)[:2]
                self.add(pointer, self.pointer(buffer, start), step, buffer.element.size)
        self.operation(op.name, self.register(result), *op.args)
        if not follows_a_pointer:
            for buffer, pointer in pointers:
                self.add(pointer, self.register(buffer.address), result, buffer.element.size)
        self.follow_stride(result)

    # Operations

    def located(self, place: Place, reach: int) -> tuple[Register, int]:
        """A pointer, and an offset of fewer than `reach` elements, in bytes."""
        size = place.buffer.element.size
        pointer, offset = self.pointer(place.buffer, place.position or 0), place.offset
        if not 0 <= offset < reach:
            pointer, offset = self.add(Register("a"), pointer, offset, size), 0
        return pointer, offset * size

    def access(self, names: dict[tuple[type, int], str], register: Register, place: Place) -> None:
        kind, size, signed = place.buffer.element
        name = "l16si" if names[kind, size] == "l16ui" and signed else names[kind, size]
        self.emit(name, register, *self.located(place, 256))
        if name == "l8ui" and signed:
            self.emit("sext", register, register, 7)

    def lane(self, op: Op) -> None:
        """The last lane of a vector moves them all."""
        self.lanes.append((op, self.register(op.result or op.args[1])))
        first: Place = self.lanes[0][0].args[0]
        if len(self.lanes) == first.lanes:
            name = FLOAT_VECTORS["lsi" if op.result else "ssi"][first.lanes]
            self.emit(name, *(register for _, register in reversed(self.lanes)), *self.located(first, 1))
            self.lanes = []

    def instruction(self, target: Register | None, name: str, *args: Value | Place) -> None:
        operands: list[Operand] = [target] if target else []
        for value in args:
            if isinstance(value, Place):
                operands += self.located(value, 1)
            elif isinstance(value, int) and FORMATS[name].operands[len(operands)] not in ("s", "t"):
                operands.append(value)
            else:
                operands.append(self.register(value))
        self.emit(name, *operands)

    def operation(self, name: str, target: Register, *args: Any) -> None:
        if name == "load":
            return self.access(_LOADS, target, args[0])
        if name == "instruction":
            return self.instruction(target, *args)
        kind, last = type_of(args[-1]), args[-1]
        match name:
            case "mov" | "to_address":
                self.move(target, args[0])
            case "add" if kind is int:
                self.add(target, self.register(args[0]), last)
            case "mul" if isinstance(last, int) and 1 < last < 2**31 and last.bit_count() == 1:
                self.emit("slli", target, self.register(args[0]), last.bit_length() - 1)
            case "and" if isinstance(last, int) and 0 < last < 2**16 and (last + 1).bit_count() == 1:
                self.emit("extui", target, self.register(args[0]), 0, last.bit_length())
            case "shl" | "shr" if isinstance(last, int):
                if last:
                    self.emit("slli" if name == "shl" else "srai", target, self.register(args[0]), last)
                else:
                    self.move(target, args[0])
            case "shl" | "shr":
                self.emit("ssl" if name == "shl" else "ssr", self.register(last))
                self.emit("sll" if name == "shl" else "sra", target, self.register(args[0]))
            case "from_bits" if load := self.just_loaded(args[0]):
                self.emit("lsi", target, *load.operands[1:])
            case "to_float" | "to_int" | "round":
                self.emit(_CONVERSIONS[name], target, self.register(args[0]), 0)
            case "fma" | "fms":
                factors = [self.register(factor) for factor in args[1:]]
                self.update(target, args[0], "madd.s" if name == "fma" else "msub.s", *factors)
            case "select":
                self.conditional_move(target, *args)
            case "call":
                self.move(ADDRESS[10], args[1])
                self.emit("callx8", self.register(args[0]))
                self.emit("mov.n", target, ADDRESS[10])
            case _:
                self.emit(_PLAIN[kind][name], target, *map(self.register, args))

    def just_loaded(self, value: Value) -> Instruction | None:
        """The last instruction, if it loaded this word through another register."""
        code, register = self.blocks[-1].code, self.register(value)
        is_load = code and code[-1].name == _LOADS[int, 4] and code[-1].operands[0] is register
        return code[-1] if is_load and code[-1].operands[1] is not register else None

    def update(self, target: Register, initial: Value, name: str, *operands: Register) -> None:
        """For an instruction that changes its first operand. The moves mostly coalesce away."""
        working = target if self.register(initial) is target else Register(target.file)
        self.move(working, initial)
        self.emit(name, working, *operands)
        self.emit(MOVES[target.file], target, working)

    def float_test(self, condition: Compare) -> tuple[Register, str]:
        """A boolean register, and whether the condition holds when it is true (t) or false (f)."""
        relation, left, right, _ = condition
        if relation in _MIRRORED:
            relation, left, right = _MIRRORED[relation], right, left
        name = {"<": "olt.s", "<=": "ole.s"}.get(relation, "oeq.s")
        flag = self.compute(name, Register("b"), self.register(left), self.register(right))
        return flag, "f" if relation == "!=" else "t"

    def int_test(self, condition: Compare) -> tuple[str, Value, Value]:
        relation, left, right, _ = condition
        if isinstance(right, int) and right and relation in (">", "<=") and right < 2**31 - 1:
            return "ge" if relation == ">" else "lt", left, right + 1
        if relation in _INT_TESTS:
            return _INT_TESTS[relation], left, right
        return "lt" if relation == ">" else "ge", right, left

    def extreme(self, name: str, target: Register, one: Value, other: Value) -> None:
        """The second of a min and a max that saturate to a number of bits does the work of both."""
        bound, value = (one, other) if isinstance(one, int) else (other, one)
        first = self.blocks[-1].code[-1] if self.blocks[-1].code else None
        if isinstance(bound, int) and first and {name, first.name} == {"min", "max"}:
            bits = (bound + 1 if name == "min" else -bound).bit_length() - 1
            result, source, other_bound = first.operands
            is_pair = result is self.register(value) is not source and other_bound is self.register(~bound)
            if is_pair and 7 <= bits <= 22 and bound == (2**bits - 1 if name == "min" else -(2**bits)):
                return self.emit("clamps", target, source, bits)
        self.emit(name, target, self.register(value), self.register(bound))

    def conditional_move(self, target: Register, condition: Compare, if_true: Value, if_false: Value) -> None:
        if type_of(condition.left) is float:
            tested, test = self.float_test(condition)
            # A loop keeps its constants in registers, so it is the other value that should be overwritten.
            if self.depth and isinstance(if_false, float) and isinstance(if_true, Var):
                test, if_true, if_false = "f" if test == "t" else "t", if_false, if_true
        elif condition.relation in "<>" and condition[1:3] == (if_true, if_false):
            return self.extreme("min" if condition.relation == "<" else "max", target, if_true, if_false)
        else:
            test, left, right = self.int_test(condition)
            tested = self.register(left)
            if right != 0 and test in ("lt", "ge") and not condition.are_near:
                # The difference could overflow, and then have the wrong sign.
                tested = self.compute("min", Register("a"), tested, self.register(right))
                test = "ne" if test == "lt" else "eq"
            if isinstance(right, Var):
                tested = self.compute("sub", Register("a"), tested, self.register(right))
            elif right != 0:
                tested = self.add(Register("a"), tested, -right)
            test += "z"
        name = f"mov{test}.s" if target.file == "f" else f"mov{test}"
        self.update(target, if_false, name, self.register(if_true), tested)

    # Control flow

    def branch(self, condition: Compare, target: BasicBlock, *, when: bool) -> None:
        if type_of(condition.left) is float:
            flag, test = self.float_test(condition)
            name, operands = f"b{test}", [flag]
        else:
            test, left, right = self.int_test(condition)
            if right == 0:
                name, operands = f"b{test}z", [self.register(left)]
            elif right in BRANCH_CONSTANTS:
                name, operands = f"b{test}i", [self.register(left), right]
            else:
                name, operands = f"b{test}", [self.register(left), self.register(right)]
        self.emit(name if when else OPPOSITE[name], *operands, target)

    def block(self, block: Block) -> None:
        for node in block:
            match node:
                case Op(name="return", args=(status,)):
                    self.move(ADDRESS[2], status)
                    self.emit("retw.n")
                    self.begin()
                case Op(name="load" | "store", args=(Place(lanes=2 | 4), *_)) if self.has_vectors:
                    self.lane(node)
                case Op(name="instruction", result=None):
                    self.instruction(None, *node.args)
                case Op(name="store", args=(place, value)):
                    self.access(_STORES, self.register(value), place)
                case Op(result=Var() as result):
                    self.assignment(node, result)
                case If():
                    self.conditional(node)
                case Repeat():
                    self.begin()
                    self.depth += 1
                    top = self.begin()
                    self.block(node.body)
                    self.branch(node.condition, top, when=True)
                    self.depth -= 1
                    self.begin()
                case Loop():
                    self.loop(node)

    def conditional(self, node: If) -> None:
        otherwise, end = BasicBlock(0), BasicBlock(0)
        self.branch(node.condition, otherwise, when=False)
        self.begin()
        self.block(node.then)
        if node.otherwise:
            self.emit("j", end)
        self.begin(otherwise)
        if node.otherwise:
            self.block(node.otherwise)
            self.begin(end)

    def loop(self, loop: Loop) -> None:
        """There is one hardware loop, so only a straight innermost one can have it."""
        end = BasicBlock(0)
        is_straight = all(isinstance(node, Op) and node.name not in ("return", "call") for node in loop.body)
        counter = Register("a")
        if is_straight:
            self.emit("loopgtz", self.register(loop.count), end)
        else:
            self.add(counter, self.register(loop.count), -1)
            self.emit("bltz", counter, end)
            self.begin()
        self.depth += 1
        top = self.begin()
        self.block(loop.body)
        if is_straight:
            top.independent, top.starts_aligned = loop.independent, loop.starts_aligned
            self.emit("endloop", top)
        else:
            self.emit("addi", counter, counter, -1)
            self.emit("bgez", counter, top)
        self.depth -= 1
        self.begin(end)

"""Writes the typed form as LLVM's text. Each variable is a stack slot, which LLVM turns into registers."""

import itertools
import struct
from typing import Any, NamedTuple

from chipfit_host.compiler.ir import (
    Address,
    Block,
    Compare,
    Function,
    If,
    Loop,
    Op,
    Place,
    Repeat,
    Value,
    Var,
    as_int32,
    assigned_in,
    indices_in,
    operations,
    type_of,
)

_BINARY = {
    int: {"quot": "sdiv", "rem": "srem", "shr": "ashr"},
    float: {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"},
}
_RELATIONS = {
    int: {"<": "slt", "<=": "sle", "==": "eq", "!=": "ne", ">": "sgt", ">=": "sge"},
    float: {"<": "olt", "<=": "ole", "==": "oeq", "!=": "une", ">": "ogt", ">=": "oge"},
}
# It saturates, as the chip does.
_TO_INT = "call i32 @llvm.fptosi.sat.i32.f32(float {})"
_DECLARATIONS = """
declare float @llvm.fabs.f32(float)
declare float @llvm.sqrt.f32(float)
declare float @llvm.roundeven.f32(float)
declare float @llvm.fmuladd.f32(float, float, float)
declare i32 @llvm.fptosi.sat.i32.f32(float)
attributes #0 = { nounwind "no-builtins" "no-jump-tables"="true" }
"""


class FloatMode(NamedTuple):
    """The intrinsics that store and load the processor's mode, and its bits that flush denormals."""

    store: str
    load: str
    flush: int


class Module:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.metadata: list[str] = []
        self.numbers = itertools.count()
        self.types = {int: "i32", float: "float", Address: "ptr"}
        self.slots: dict[Var, str] = {}
        self.indices: set[Var] = set()
        self.access_tag = ""
        self.before_return: list[str] = []

    def text(self) -> str:
        return "\n".join([*self.lines, _DECLARATIONS, *self.metadata])

    def define_kernel(self, function: Function) -> None:
        """It is given the address of its arguments, a word each."""
        self.begin(function, "ptr %record")
        for index, parameter in enumerate(function.parameters):
            word = self.compute(f"getelementptr i64, ptr %record, i64 {index}")
            self.assign(parameter, self.compute(f"load {self.types[parameter.type]}, ptr {word}"))
        self.finish(function.body)

    def define_entry(self, function: Function, float_mode: FloatMode | None) -> None:
        """Its ints are machine words, since they hold addresses."""
        self.types[int] = "i64"
        names = [f"%argument{index}" for index in range(len(function.parameters))]
        self.begin(function, ", ".join(f"i64 {name}" for name in names))
        for parameter, name in zip(function.parameters, names, strict=True):
            self.assign(parameter, name)
        # The given values are copied in before the mode changes, so that the smallest do not become 0.
        body = function.body
        kernels = next(
            at for at, node in enumerate(body) if any(op.name == "call" for op in operations([node]))
        )
        self.block(body[:kernels])
        if float_mode:
            self.flush_denormals(float_mode)
        self.finish(body[kernels:])

    def begin(self, function: Function, signature: str) -> None:
        self.lines.append(f"define i64 @{function.name}({signature}) #0 {{")
        variables = function.parameters + assigned_in(function.body)
        self.slots = {variable: self.compute(f"alloca {self.types[variable.type]}") for variable in variables}
        self.indices = indices_in(function.body)

    def finish(self, body: Block) -> None:
        self.block(body)
        self.lines += ["unreachable", "}"]

    def flush_denormals(self, mode: FloatMode) -> None:
        """Adam's moments of a dead unit decay into denormals, which can cost a hundredfold."""
        self.metadata += [f"declare void @{name}(ptr)" for name in (mode.store, mode.load)]
        saved, changed = self.compute("alloca i32"), self.compute("alloca i32")
        self.lines.append(f"call void @{mode.store}(ptr {saved})")
        bits = self.compute(f"or i32 {self.compute(f'load i32, ptr {saved}')}, {mode.flush}")
        self.lines += [f"store i32 {bits}, ptr {changed}", f"call void @{mode.load}(ptr {changed})"]
        self.before_return = [f"call void @{mode.load}(ptr {saved})"]

    def compute(self, instruction: str) -> str:
        name = f"%v{next(self.numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def labels(self, count: int) -> list[str]:
        return [f"block{next(self.numbers)}" for _ in range(count)]

    def node(self, contents: str) -> str:
        name = f"!{len(self.metadata)}"
        self.metadata.append(f"{name} = distinct !{{{contents.replace('SELF', name)}}}")
        return name

    def read(self, value: Value) -> str:
        if isinstance(value, Var):
            return self.compute(f"load {self.types[value.type]}, ptr {self.slots[value]}")
        if isinstance(value, int):
            return str(as_int32(value) if self.types[int] == "i32" else int(value))
        return "0x" + struct.pack(">d", *struct.unpack("f", struct.pack("f", value))).hex()

    def assign(self, variable: Var, value: str) -> None:
        self.lines.append(f"store {self.types[variable.type]} {value}, ptr {self.slots[variable]}")

    def compare(self, condition: Compare) -> str:
        kind = type_of(condition.left)
        left, right = self.read(condition.left), self.read(condition.right)
        instruction = "fcmp" if kind is float else "icmp"
        return self.compute(
            f"{instruction} {_RELATIONS[kind][condition.relation]} {self.types[kind]} {left}, {right}"
        )

    def block(self, block: Block) -> None:
        for node in block:
            match node:
                case Op(result=result):
                    value = self.operation(node.name, *node.args, is_index=result in self.indices)
                    if result:
                        self.assign(result, value)
                case If():
                    then, otherwise, end = self.labels(3)
                    self.lines.append(
                        f"br i1 {self.compare(node.condition)}, label %{then}, label %{otherwise}"
                    )
                    for label, branch in ((then, node.then), (otherwise, node.otherwise)):
                        self.lines.append(f"{label}:")
                        self.block(branch)
                        self.lines.append(f"br label %{end}")
                    self.lines.append(f"{end}:")
                case Repeat():
                    top, end = self.labels(2)
                    self.lines += [f"br label %{top}", f"{top}:"]
                    self.block(node.body)
                    self.lines += [
                        f"br i1 {self.compare(node.condition)}, label %{top}, label %{end}",
                        f"{end}:",
                    ]
                case Loop():
                    self.loop(node)

    def loop(self, loop: Loop) -> None:
        before, top, latch, end = self.labels(4)
        count = self.resized(self.read(loop.count), self.types[int], "i64")
        self.lines += [f"br label %{before}", f"{before}:"]
        self.lines += [
            f"br i1 {self.compute(f'icmp sgt i64 {count}, 0')}, label %{top}, label %{end}",
            f"{top}:",
        ]
        left = self.compute(f"phi i64 [{count}, %{before}], [%{latch}.left, %{latch}]")
        loop_tag = ""
        if loop.independent:
            # Without this promise, work in place would fail LLVM's overlap test and run unvectorised.
            group = self.node("")
            self.access_tag = f", !llvm.access.group {group}"
            loop_tag = ", !llvm.loop " + self.node(f'SELF, !{{!"llvm.loop.parallel_accesses", {group}}}')
        self.block(loop.body)
        self.access_tag = ""
        self.lines += [f"br label %{latch}", f"{latch}:", f"%{latch}.left = add nsw i64 {left}, -1"]
        more = self.compute(f"icmp ne i64 %{latch}.left, 0")
        self.lines += [f"br i1 {more}, label %{top}, label %{end}{loop_tag}", f"{end}:"]

    def resized(self, value: str, old: str, new: str, *, signed: bool = True) -> str:
        if old == new:
            return value
        if old == "double":
            return self.compute(f"fptrunc double {value} to float")
        change = "trunc" if int(new[1:]) < int(old[1:]) else "sext" if signed else "zext"
        return self.compute(f"{change} {old} {value} to {new}")

    def address(self, place: Place) -> tuple[str, str]:
        kind, size, _ = place.buffer.element
        stored = {4: "float", 8: "double"}[size] if kind is float else f"i{8 * size}"
        position = self.resized(self.read(place.position or 0), self.types[int], "i64")
        index = self.compute(f"add nsw i64 {position}, {place.offset}")
        pointer = self.read(place.buffer.address)
        return stored, self.compute(f"getelementptr inbounds {stored}, ptr {pointer}, i64 {index}")

    def operation(self, name: str, *args: Any, is_index: bool) -> str:
        if name == "load":
            stored, pointer = self.address(args[0])
            kind, _, signed = args[0].buffer.element
            value = self.compute(f"load {stored}, ptr {pointer}{self.access_tag}")
            return self.resized(value, stored, self.types[kind], signed=signed)
        kind = type_of(args[-1])
        typed, whole = self.types[kind], self.types[int]
        values = [self.read(value) for value in args if isinstance(value, Value)]
        match name:
            case "store":
                stored, pointer = self.address(args[0])
                value = self.resized(values[0], typed, stored)
                self.lines.append(f"store {stored} {value}, ptr {pointer}{self.access_tag}")
                return ""
            case "return":
                status = self.resized(values[0], whole, "i64")
                self.lines += [*self.before_return, f"ret i64 {status}", f"{self.labels(1)[0]}:"]
                return ""
            case "mov":
                return values[0]
            case "select":
                return self.compute(
                    f"select i1 {self.compare(args[0])}, {typed} {values[0]}, {typed} {values[1]}"
                )
            case "call":
                kernel, record = (self.compute(f"inttoptr i64 {value} to ptr") for value in values)
                return self.compute(f"call i64 {kernel}(ptr {record})")
            case "fma" | "fms":
                addend, left, right = values
                left = self.compute(f"fneg float {left}") if name == "fms" else left
                return self.compute(
                    f"call float @llvm.fmuladd.f32(float {left}, float {right}, float {addend})"
                )
            case "neg":
                return self.compute(
                    f"fneg float {values[0]}" if kind is float else f"sub {whole} 0, {values[0]}"
                )
            case "abs" | "sqrt":
                return self.compute(f"call float @llvm.{name.replace('abs', 'fabs')}.f32(float {values[0]})")
            case "to_float":
                return self.compute(f"sitofp {whole} {values[0]} to float")
            case "to_int" | "round":
                if name == "round":
                    values[0] = self.compute(f"call float @llvm.roundeven.f32(float {values[0]})")
                return self.resized(self.compute(_TO_INT.format(values[0])), "i32", whole)
            case "bits":
                return self.resized(self.compute(f"bitcast float {values[0]} to i32"), "i32", whole)
            case "from_bits":
                return self.compute(f"bitcast i32 {self.resized(values[0], whole, 'i32')} to float")
            case "to_address":
                return self.compute(f"inttoptr i64 {values[0]} to ptr")
        # An index stays within its buffer, so LLVM may widen it.
        promise = " nsw" if is_index and name in ("add", "sub", "mul") else ""
        return self.compute(f"{_BINARY[kind].get(name, name)}{promise} {typed} {values[0]}, {values[1]}")

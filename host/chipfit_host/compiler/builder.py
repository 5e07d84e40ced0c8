"""Emits typed operations on values, and works out those on constants."""

import operator
from collections.abc import Callable
from typing import TypeVar, overload

from chipfit_host.compiler.ir import (
    Argument,
    Block,
    Compare,
    CompileError,
    If,
    Op,
    Place,
    Value,
    Var,
    type_of,
)

# Each operation's meaning on constants, and the types that it takes.
BINARY: dict[str, tuple[Callable, tuple[type, ...]]] = {
    "add": (operator.add, (int, float)),
    "sub": (operator.sub, (int, float)),
    "mul": (operator.mul, (int, float)),
    "div": (operator.truediv, (float,)),
    "floor_div": (operator.floordiv, (int,)),
    "mod": (operator.mod, (int,)),
    "and": (operator.and_, (int,)),
    "or": (operator.or_, (int,)),
    "xor": (operator.xor, (int,)),
    "shl": (operator.lshift, (int,)),
    "shr": (operator.rshift, (int,)),
}
RELATIONS = {
    **{"<": operator.lt, "<=": operator.le, "==": operator.eq},
    **{"!=": operator.ne, ">": operator.gt, ">=": operator.ge},
}
_LARGEST_FLOAT = 3.4028235e38
# These operations can trap or have a side effect.
_WITH_EFFECTS = ("store", "floor_div", "mod", "rem", "call", "instruction")

Condition = Compare | bool
_Result = TypeVar("_Result")


class Builder:
    def __init__(self) -> None:
        self.block: Block = []
        # The file and line that are being translated.
        self.source = ""
        self.changing: set[Var] = set()
        # Results that nothing has a name for yet, so that their operation may still be rewritten.
        self.unnamed: set[Var] = set()

    def error(self, message: str) -> CompileError:
        return CompileError(f"{self.source}: {message}")

    @overload
    def emit(self, name: str, result_type: type, *args: Argument) -> Var: ...
    @overload
    def emit(self, name: str, result_type: None, *args: Argument) -> None: ...
    def emit(self, name: str, result_type: type | None, *args: Argument) -> Var | None:
        result = Var(result_type) if result_type else None
        self.block.append(Op(name, result, args, self.source))
        if result:
            self.unnamed.add(result)
        return result

    def take_back(self, value: Value, *names: str) -> Op | None:
        """Removes and returns the last operation, if all it did was to make this unnamed value."""
        last = self.block[-1] if self.block else None
        is_its_maker = isinstance(last, Op) and last.result is value and value in self.unnamed
        if is_its_maker and isinstance(last, Op) and (not names or last.name in names):
            self.block.pop()
            return last
        return None

    def nested(self, translate: Callable[[], _Result]) -> tuple[Block, _Result]:
        outer, self.block = self.block, []
        result = translate()
        inner, self.block = self.block, outer
        return inner, result

    def variable(self, value: Value) -> Var:
        variable = Var(type_of(value))
        self.changing.add(variable)
        self.copy(variable, value)
        return variable

    def copy(self, variable: Var, value: object) -> None:
        value = self.typed(value, variable.type)
        maker = self.take_back(value) or Op("mov", None, (value,))
        self.block.append(Op(maker.name, variable, maker.args, self.source))

    def kept(self, value: _Result) -> _Result | Var:
        """The value as it is now, whatever is assigned later, and for any number of uses."""
        if not isinstance(value, Var):
            return value
        variable = self.emit("mov", value.type, value) if value in self.changing else value
        self.unnamed.discard(variable)
        return variable

    def typed(self, value: object, wanted: type) -> Value:
        if isinstance(value, int) and wanted in (int, float):
            value = wanted(value)
        if not isinstance(value, Value) or type_of(value) is not wanted:
            raise self.error(f"expected a value of type {wanted.__name__}")
        if isinstance(value, float) and _LARGEST_FLOAT < abs(value) < float("inf"):
            raise self.error(f"{value} does not fit a float32")
        return value

    def alike(self, *values: object) -> list[Value]:
        kinds = [type_of(value) for value in values if isinstance(value, Value) and type_of(value) is not int]
        return [self.typed(value, kinds[0] if kinds else int) for value in values]

    def binary(self, name: str, left: object, right: object) -> Value:
        on_constants, types = BINARY[name]
        left, right = self.alike(left, right)
        if not (isinstance(left, Var) or isinstance(right, Var)):
            return on_constants(left, right)
        kind = type_of(left)
        if kind not in types:
            raise self.error(f"this operator does not take {kind.__name__} values")
        if name in ("div", "floor_div", "mod", "shl", "shr") and not isinstance(right, Var):
            # Raises Python's own error for a division by zero or a negative shift.
            on_constants(1, right)
        if kind is float and name in ("add", "sub") and (product := self.take_back(right, "mul")):
            return self.emit("fma" if name == "add" else "fms", float, left, *product.args)
        if name in ("add", "mul", "and", "or", "xor") and isinstance(left, int):
            left, right = right, left
        if name == "sub" and isinstance(right, int):
            name, right = "add", -right
        if kind is int and (name, right) in (("add", 0), ("mul", 1), ("shl", 0), ("shr", 0)):
            return left
        if kind is int and (name, right) == ("mul", 0):
            return 0
        return self.emit(name, kind, left, right)

    def compare(self, relation: str, left: object, right: object) -> Condition:
        left, right = self.alike(left, right)
        if not (isinstance(left, Var) or isinstance(right, Var)):
            return RELATIONS[relation](left, right)
        # Whether a remainder is zero does not depend on its sign.
        if relation in ("==", "!=") and right == 0 and (remainder := self.take_back(left, "mod")):
            left = self.emit("rem", int, *remainder.args)
        return Compare(relation, left, right)

    def select(self, condition: Condition, if_true: _Result, if_false: _Result) -> _Result | Var:
        if isinstance(condition, bool):
            return if_true if condition else if_false
        first, second = self.alike(if_true, if_false)
        return self.emit("select", type_of(first), condition, first, second)

    def choose(
        self, condition: Condition, if_true: Callable[[], object], if_false: Callable[[], object]
    ) -> object:
        """Evaluates one arm only; or both, to spare a branch, if neither has a side effect."""
        if isinstance(condition, bool):
            return if_true() if condition else if_false()
        outer = set(self.changing)
        (then, first), (otherwise, second) = self.nested(if_true), self.nested(if_false)
        if all(
            isinstance(op, Op) and op.result not in outer and self.is_harmless(op) for op in then + otherwise
        ):
            self.block += then + otherwise
            return self.select(condition, first, second)
        first, second = self.alike(first, second)
        result = Var(type_of(first))
        for arm, value in ((then, first), (otherwise, second)):
            arm.append(Op("mov", result, (value,), self.source))
        self.block.append(If(condition, then, otherwise, self.source))
        return result

    def is_harmless(self, op: Op) -> bool:
        if op.name != "load":
            return op.name not in _WITH_EFFECTS
        # A condition may be what keeps an index inside its buffer.
        place: Place = op.args[0]
        for earlier in reversed(self.block):
            if not isinstance(earlier, Op) or (earlier.result and earlier.result is place.position):
                break
            if earlier.name in ("load", "store") and earlier.args[0] == place:
                return True
        return False

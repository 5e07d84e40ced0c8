"""Translates a kernel's Python into the typed form.

What is known while compiling is worked out here and leaves no trace: helpers are inlined, loops over
constants are unrolled, and a list is just that many variables.
"""

import ast
import builtins
import inspect
from collections.abc import Callable, Collection, Mapping

from chipfit.kernels import language, vectors
from chipfit_host.compiler import entry, ranges, rounds
from chipfit_host.compiler.builder import Condition
from chipfit_host.compiler.intrinsics import ELEMENTS, OF_ONE_VALUE, OF_THE_ENTRY, Intrinsics
from chipfit_host.compiler.ir import (
    Address,
    Buffer,
    CompileError,
    Function,
    If,
    Loop,
    Op,
    Repeat,
    Value,
    Var,
    address_of,
    instruction,
    memory_at,
)
from chipfit_host.compiler.pruning import Call, pruned
from chipfit_host.compiler.scopes import UNSETTLED, Binding, Helper, Scope, assignments, helper_of

_OPERATORS = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.FloorDiv: "floor_div"},
    **{ast.Mod: "mod", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"},
    **{ast.LShift: "shl", ast.RShift: "shr"},
}
_RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=", ast.Gt: ">", ast.GtE: ">="}
_UNSETTLED = "what {} stands for depends on the path taken, which only a number's name may"


def translate(
    kernel: Callable, library: Mapping[str, Callable | int], calls: Collection[Call] = (), **constants: int
) -> Function:
    """`library` has what stands for names of the language on the target; `constants` replace any global.

    With `calls`, the result is fit only for those.
    """
    translator = _Translator(library, constants)
    helper = helper_of(kernel)
    parameters, values = [], []
    for parameter in helper.tree.args.args:
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
        if annotation not in ("int", "float", *ELEMENTS):
            raise CompileError(f"{helper.path}:{parameter.lineno}: {parameter.arg} needs a kernel's type")
        element = ELEMENTS.get(annotation)
        parameters.append(Var(Address if element else float if annotation == "float" else int))
        values.append(Buffer(parameters[-1], element) if element else parameters[-1])
    translator.inline(helper, values)
    translator.emit("return", None, 0)
    body = ranges.settle(translator.block, checks_overflow=kernel.__module__ != entry.__name__)
    body = pruned(body, parameters, calls) if calls else body
    source = f"{helper.path}:{helper.tree.lineno}"
    return Function(kernel.__name__, source, parameters, rounds.prove(body, parameters))


class _Translator(Intrinsics):
    def __init__(self, library: Mapping[str, Callable | int], constants: dict[str, int]) -> None:
        super().__init__(constants)
        self.library = library
        self.scopes: list[Scope] = []

    # Names

    def inline(self, helper: Helper, values: list[object]) -> object:
        parameters = helper.tree.args.args
        if len(parameters) != len(values):
            raise self.error(f"{helper.tree.name} takes {len(parameters)} arguments")
        if sum(scope.helper.tree is helper.tree for scope in self.scopes) > 8:
            raise self.error(f"{helper.tree.name} calls itself without end")
        caller = self.source, self.calls_a_helper
        scope = Scope(helper, is_kernel=not self.scopes)
        self.scopes.append(scope)
        for parameter, value in zip(parameters, values, strict=True):
            if scope.changes(parameter.arg):
                self.bind(parameter.arg, value)
            else:
                self.name(parameter.arg, value)
        *body, last = helper.tree.body
        self.statements(body)
        result = None
        if isinstance(last, ast.Return) and last.value and not scope.is_kernel:
            self.source, self.calls_a_helper = f"{helper.path}:{last.lineno}", True
            result = self.expression(last.value)
        else:
            self.statements([last])
        self.scopes.pop()
        self.source, self.calls_a_helper = caller
        return result

    def look_up(self, name: str) -> object:
        scope: Scope | None = self.scopes[-1]
        while scope:
            if binding := scope.names.get(name):
                if binding.value is UNSETTLED:
                    raise self.error(_UNSETTLED.format(name))
                binding.reads += 1
                return binding.value
            if assignments(scope.helper.tree)[name]:
                break
            scope = scope.helper.enclosing
        else:
            if name == "HAS_VECTORS":
                return self.library.get(name, vectors.HAS_VECTORS)
            for names in (self.constants, self.scopes[-1].helper.globals, vars(builtins)):
                if name in names:
                    return names[name]
        raise self.error(f"{name} has no value here")

    def name(self, name: str, value: object) -> None:
        self.scopes[-1].names[name] = Binding(value)
        if isinstance(value, Var):
            self.unnamed.discard(value)

    def bind(self, name: str, value: object) -> None:
        held = self.scopes[-1].names.get(name)
        if not (isinstance(value, Value) and self.scopes[-1].changes(name)):
            self.name(name, self.kept(value))
        elif held and isinstance(held.value, Var) and held.value in self.changing:
            held.writes += 1
            self.copy(held.value, value)
        else:
            self.name(name, self.variable(value))

    # Statements

    def statements(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            source = self.source = f"{self.scopes[-1].helper.path}:{node.lineno}"
            try:
                self.statement(node)
            except (IndexError, ArithmeticError, ValueError) as error:
                raise self.error(str(error)) from None
            except NameError as error:
                raise CompileError(f"{source}: {_UNSETTLED.format(error)}") from None

    def statement(self, node: ast.stmt) -> None:
        scope = self.scopes[-1]
        self.calls_a_helper = _calls_a_helper(node)
        match node:
            case ast.Expr(value=ast.Constant()) | ast.Pass():
                pass
            case ast.Expr(value=value):
                self.expression(value)
            case ast.FunctionDef(name=name):
                self.name(name, Helper(node, scope.helper.path, scope.helper.globals, scope))
            case ast.Assign(targets=targets, value=value):
                result = self.expression(value)
                if len(targets) > 1 and isinstance(result, Var):
                    self.unnamed.discard(result)
                for target in targets:
                    self.assign(target, result)
            case ast.AugAssign(target=ast.Subscript() as target, op=op, value=value):
                place = self.element(target)
                self.write(place, self.arithmetic(op, self.read(place), self.expression(value)))
            case ast.AugAssign(target=target, op=op, value=value):
                self.assign(target, self.arithmetic(op, self.expression(target), self.expression(value)))
            case ast.If(test=test, body=body, orelse=otherwise):
                condition, source = self.condition(test), self.source
                if isinstance(condition, bool):
                    self.statements(body if condition else otherwise)
                else:
                    then, other = scope.branches(
                        lambda: self.nested(lambda: self.statements(body))[0],
                        lambda: self.nested(lambda: self.statements(otherwise))[0],
                    )
                    self.block.append(If(condition, then, other, source))
            case ast.While(orelse=[]):
                self.while_loop(node)
            case ast.For(orelse=[]):
                self.for_loop(node)
            case ast.Return(value=value) if scope.is_kernel:
                status = self.expression(value) if value else None
                self.emit("return", None, 0 if status is None else self.typed(status, int))
            case ast.Return():
                raise self.error("a helper may only return in its last statement")
            case _:
                raise self.error(f"a kernel cannot use this {type(node).__name__} statement")

    def assign(self, target: ast.expr, value: object) -> None:
        match target:
            case ast.Name(id=name):
                self.bind(name, value)
            case ast.Subscript():
                self.write(self.element(target), value)
            case ast.Tuple(elts=targets) if isinstance(value, list) or type(value) is tuple:
                for one, item in zip(targets, [self.kept(item) for item in value], strict=True):
                    self.assign(one, item)
            case _:
                raise self.error(f"a kernel cannot assign this to `{ast.unparse(target)}`")

    def while_loop(self, node: ast.While) -> None:
        def test() -> Condition:
            self.source, self.calls_a_helper = source, calls_a_helper
            return self.condition(node.test)

        source, calls_a_helper = self.source, self.calls_a_helper
        with self.scopes[-1].repeated():
            first = test()
            body, again = self.nested(lambda: self.statements(node.body) or test())
        if isinstance(first, bool) or isinstance(again, bool):
            raise self.error("the loop's condition never changes")
        self.block.append(If(first, [Repeat(body, again, source)], [], source))

    def for_loop(self, node: ast.For) -> None:
        match node:
            case ast.For(
                target=ast.Name(id=name),
                iter=ast.Call(func=ast.Name(id="range" | "each" as kind), args=[*bounds], keywords=[]),
            ) if 0 < len(bounds) < 4:
                step = self.constant(bounds[2]) if bounds[2:] else 1
                start, stop = [0, *(self.typed(self.expression(bound), int) for bound in bounds[:2])][-2:]
                if not (isinstance(start, int) and isinstance(stop, int)):
                    return self.counted_loop(node, name, start, stop, step, independent=kind == "each")
                constants = range(start, stop, step)
            case _:
                constants = self.expression(node.iter)
                if type(constants) is not tuple:
                    raise self.error("a kernel loops over range(), each() or a tuple of constants")
        for constant in constants:
            if isinstance(node.target, ast.Name) and not assignments(node)[node.target.id]:
                self.name(node.target.id, constant)
            else:
                self.assign(node.target, constant)
            self.statements(node.body)

    def counted_loop(
        self, node: ast.For, name: str, start: Value, stop: Value, step: int, *, independent: bool
    ) -> None:
        def one_round() -> None:
            self.name(name, self.variable(index) if assignments(node)[name] else index)
            self.statements(node.body)
            self.block.append(Op("add", index, (index, step)))

        # The start is used twice, so it needs a variable.
        start = self.kept(start)
        count = self.binary("sub", *((stop, start) if step > 0 else (start, stop)))
        if abs(step) != 1:
            count = self.binary("floor_div", self.binary("add", count, abs(step) - 1), abs(step))
        count, index = self.kept(count), self.variable(start)
        with self.scopes[-1].repeated():
            self.block.append(Loop(count, self.nested(one_round)[0], independent))
        self.scopes[-1].unsettle(name)

    # Expressions

    def expression(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value=int() | float() | str() | None as constant):
                return constant
            case ast.Name(id=name):
                return self.look_up(name)
            case ast.Tuple(elts=items):
                return tuple(self.kept(self.expression(item)) for item in items)
            case ast.List(elts=items):
                return self.list_of([self.variable(*self.alike(self.expression(item))) for item in items])
            case ast.BinOp(left=ast.List(elts=[item]), op=ast.Mult(), right=count):
                (value,) = self.alike(self.expression(item))
                if isinstance(value, Var):
                    self.unnamed.discard(value)
                return self.list_of([self.variable(value) for _ in range(self.constant(count))])
            case ast.ListComp(
                elt=item, generators=[ast.comprehension(target=ast.Name(id=name), ifs=[]) as loop]
            ):
                return self.comprehension(item, name, loop.iter)
            case ast.BinOp(left=left, op=op, right=right):
                return self.arithmetic(op, self.expression(left), self.expression(right))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                (value,) = self.alike(self.expression(operand))
                return self.emit("neg", value.type, value) if isinstance(value, Var) else -value
            case ast.UnaryOp(op=ast.Invert(), operand=operand):
                return self.binary("xor", self.expression(operand), -1)
            case ast.Compare() | ast.UnaryOp(op=ast.Not()):
                return self.truth(self.condition(node))
            case ast.BoolOp(op=op, values=[first, *rest]):
                value = self.kept(self.expression(first))
                return self.lazily(
                    op, self.compare("!=", value, 0), value, lambda: self.expression(_joined(op, rest))
                )
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self.either(self.condition(test), body, otherwise)
            case ast.Subscript():
                return self.read(self.element(node))
            case ast.Call(func=ast.Name(id="view"), args=[buffer, ast.Name(id=kind)]) if kind in ELEMENTS:
                return Buffer(self.buffer(buffer).address, ELEMENTS[kind])
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                return self.call(name, [self.expression(argument) for argument in args])
        raise self.error(f"a kernel cannot use `{ast.unparse(node)}`")

    def comprehension(self, item: ast.expr, name: str, source: ast.expr) -> list[Var]:
        match source:
            case ast.Call(func=ast.Name(id="range"), args=bounds):
                values = range(*map(self.constant, bounds))
            case _:
                if not isinstance(values := self.expression(source), list | tuple):
                    raise self.error("a list is made from range() of constants, a list or a tuple")
        outer = self.scopes[-1]
        self.scopes.append(Scope(outer.helper, is_kernel=False, names=dict(outer.names)))
        variables = []
        for value in values:
            self.name(name, self.read(value))
            variables.append(self.variable(*self.alike(self.expression(item))))
        self.scopes.pop()
        return self.list_of(variables)

    def either(self, condition: Condition, body: ast.expr, otherwise: ast.expr) -> object:
        if isinstance(body, ast.Name) and isinstance(otherwise, ast.Name) and not isinstance(condition, bool):
            first, second = self.expression(body), self.expression(otherwise)
            if isinstance(first, Buffer) and isinstance(second, Buffer) and first.element == second.element:
                address = self.emit("select", Address, condition, first.address, second.address)
                return Buffer(address, first.element)
        return self.choose(condition, lambda: self.expression(body), lambda: self.expression(otherwise))

    def constant(self, node: ast.expr) -> int:
        if not isinstance(value := self.expression(node), int):
            raise self.error(f"`{ast.unparse(node)}` must be known while compiling")
        return value

    def buffer(self, node: ast.expr) -> Buffer:
        if not isinstance(buffer := self.expression(node), Buffer):
            raise self.error(f"`{ast.unparse(node)}` is not a buffer")
        return buffer

    def element(self, node: ast.Subscript) -> object:
        container = self.expression(node.value)
        if isinstance(container, Buffer):
            return self.place(container, self.expression(node.slice))
        if not isinstance(container, list | tuple):
            raise self.error(f"`{ast.unparse(node.value)}` is not a buffer")
        return container[self.constant(node.slice)]

    def condition(self, node: ast.expr) -> Condition:
        match node:
            case ast.Compare(left=left, ops=ops, comparators=others):
                return self.chain(self.expression(left), ops, others)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return self.negated(self.condition(operand))
            case ast.BoolOp(op=op, values=[first, *rest]):
                settled, others = int(isinstance(op, ast.Or)), _joined(op, rest)
                holds = self.lazily(
                    op, self.condition(first), settled, lambda: self.truth(self.condition(others))
                )
                return self.compare("!=", holds, 0)
        return self.compare("!=", self.expression(node), 0)

    def lazily(self, op: ast.boolop, first: Condition, settled: object, rest: Callable[[], object]) -> object:
        """An `and` or an `or`, which is `settled` if its first condition decides it."""
        arms = [rest, lambda: settled]
        return self.choose(first, *(arms if isinstance(op, ast.And) else arms[::-1]))

    def chain(self, left: object, ops: list[ast.cmpop], others: list[ast.expr]) -> Condition:
        if type(ops[0]) not in _RELATIONS:
            raise self.error(f"a kernel cannot use the {type(ops[0]).__name__} operator")
        right = self.expression(others[0])
        if len(ops) == 1:
            return self.compare(_RELATIONS[type(ops[0])], left, right)
        right = self.kept(right)
        first = self.compare(_RELATIONS[type(ops[0])], left, right)
        holds = self.choose(first, lambda: self.truth(self.chain(right, ops[1:], others[1:])), lambda: 0)
        return self.compare("!=", holds, 0)

    def truth(self, condition: Condition) -> Value:
        return self.select(condition, 1, 0)

    def negated(self, condition: Condition) -> Condition:
        if not isinstance(condition, bool) and condition.relation in ("==", "!="):
            return condition._replace(relation="==" if condition.relation == "!=" else "!=")
        # NaN is neither below nor above, so the opposite relation would not do.
        return self.compare("==", self.truth(condition), 0)

    def arithmetic(self, op: ast.operator, left: object, right: object) -> object:
        if type(op) not in _OPERATORS:
            raise self.error(f"a kernel cannot use the {type(op).__name__} operator")
        result = self.binary(_OPERATORS[type(op)], left, right)
        if "divide" in self.library and (division := self.take_back(result, "div")):
            return self.from_library("divide", list(division.args))
        return result

    # Calls

    def call(self, name: str, args: list[object]) -> object:
        function = self.look_up(name)
        if isinstance(function, Helper):
            return self.inline(function, args)
        if function in (instruction, address_of, memory_at):
            return self.library_intrinsic(name, args)
        if getattr(function, "__module__", "") == entry.__name__ and name in OF_THE_ENTRY:
            return self.entry_intrinsic(name, args)
        if function in (vars(module).get(name) for module in (language, vectors, builtins)):
            if self.library.get(name, function) is not function:
                return self.from_library(name, args)
            if name in ("min", "max", "len", "load_vector", "store_vector", *OF_ONE_VALUE):
                return self.intrinsic(name, args)
        if not inspect.isfunction(function):
            raise self.error(f"a kernel cannot call {name}")
        return self.inline(helper_of(function), args)

    def from_library(self, name: str, args: list[object]) -> object:
        function = self.library[name]
        assert callable(function)
        return self.inline(helper_of(function), args)


def _joined(op: ast.boolop, values: list[ast.expr]) -> ast.expr:
    return ast.BoolOp(op, values) if len(values) > 1 else values[0]


def _calls_a_helper(node: ast.stmt) -> bool:
    """Whether the statement's own expressions might, leaving out the statements within it."""
    parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    calls = (one.func for part in parts for one in ast.walk(part) if isinstance(one, ast.Call))
    return any(
        getattr(function, "id", "") not in ("min", "max", "range", *OF_ONE_VALUE) for function in calls
    )

"""Gathers the library's definitions that a template reaches into one module, which imports no chipfit.

A definition is known by its module and its name, so two modules may use one name for different things.
"""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from chipfit_host.build.sources import board_text

_TEMPLATE = "the template"
_BUILT_IN = {*dir(builtins), "const"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class _Origin(NamedTuple):
    module: str
    name: str


class _Scope(NamedTuple):
    local: frozenset[str] = frozenset()
    enclosing: frozenset[str] = frozenset()
    """Those of the local names that a function defined here sees too. A class's are not among them."""

    def within(self, node: ast.AST) -> "_Scope":
        if not isinstance(node, (ast.FunctionDef, ast.Lambda, ast.ClassDef, *_COMPREHENSIONS)):
            return self
        declared = {name for x in ast.walk(node) if isinstance(x, ast.Global) for name in x.names}
        local = self.enclosing.union(*map(_bound_by, ast.iter_child_nodes(node))) - declared
        return _Scope(local, self.enclosing if isinstance(node, ast.ClassDef) else local)


class _Module:
    """A module's statements, by the global names that they bind."""

    def __init__(self, tree: ast.Module) -> None:
        # Those inside functions count too: in one file, nothing is left to import later.
        self.imports = {name: origin for node in ast.walk(tree) for name, origin in _imports(node)}
        self.body: list[ast.stmt] = _WithoutOurImports().visit(tree).body
        self.definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement in self.body:
            for name in _bound_by(statement):
                self.definitions[name].append(statement)


def joined(
    template: ast.Module, public: Collection[str], overrides: Collection[str], address_of: Callable[..., str]
) -> list[ast.stmt]:
    """The template's public definitions and its bare statements, each after all that it uses.

    The template's `overrides` stand in for the library's definitions of those names. Where code names a
    kernel, it gets the expression that `address_of(kernel)` gives in the template's names.
    """
    joiner = _Joiner(_Module(template), overrides, address_of)
    for statement in joiner.template.body:
        names = _bound_by(statement)
        if not names or not names.isdisjoint(public):
            joiner.add(_TEMPLATE, statement)
    return joiner.body


class _Joiner:
    def __init__(self, template: _Module, overrides: Collection[str], address_of: Callable[..., str]) -> None:
        self.template, self.overrides, self.address_of = template, overrides, address_of
        self.body: list[ast.stmt] = []
        self._added: set[ast.stmt] = set()
        self._reached: set[_Origin] = set()
        self._names = {self._origin(_TEMPLATE, name): name for name in template.definitions}

    def add(self, module: str, statement: ast.stmt) -> None:
        if statement not in self._added:
            self._added.add(statement)
            self._rewrite(module, copy := deepcopy(statement), _Scope())
            self.body.append(copy)

    def _rewrite(self, module: str, node: ast.AST, scope: _Scope) -> ast.AST:
        """Gives globals their names in the joined module. What they stand for is added meanwhile."""
        match node:
            case ast.Attribute(value=ast.Name(id=name)) if name not in scope.local:
                if member := self._member(self._origin(module, name), node.attr):
                    return member
            case ast.Attribute(value=ast.Call(func=ast.Name(id="module"), args=[ast.Constant(str(path))])):
                return ast.Name(self._use(f"chipfit.{path}", node.attr))
            case ast.Attribute(ast.Call(ast.Name("load_kernels"), [ast.Constant(str(group))])):
                return self._address(import_module(f"chipfit.{group}"), node.attr)
            case ast.Name(id=name, ctx=ast.Load()) if name not in scope.local and self._number(module, name):
                return deepcopy(self._number(module, name))  # type: ignore
            case ast.Name(id=name) if name not in scope.local:
                node.id = self._use(module, name)
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) if name not in scope.local:
                node.name = self._use(module, name)
            case ast.alias() if (name := node.asname or node.name) not in scope.local:
                node.asname = self._use(module, name)
            case ast.Global():
                node.names = [self._use(module, name) for name in node.names]
        inner = scope.within(node)
        for field, value in ast.iter_fields(node):
            where = inner if field == "body" or isinstance(node, _COMPREHENSIONS) else scope
            if value and field in ("annotation", "returns"):
                # A board evaluates no annotation, so what one names is not needed.
                setattr(node, field, ast.Constant(None))
            elif isinstance(value, ast.AST):
                setattr(node, field, self._rewrite(module, value, where))
            elif isinstance(value, list):
                value[:] = [self._rewrite(module, x, where) if isinstance(x, ast.AST) else x for x in value]
        return node

    def _number(self, module: str, name: str) -> ast.expr | None:
        """That which a constant of the library's stands for. It takes less RAM and time than a global."""
        module, name = self._definer(module, name)
        match self._module(module).definitions.get(name):
            case [ast.Assign(targets=[ast.Name()], value=value)] if module != _TEMPLATE and name.isupper():
                return value if re.fullmatch(r"-?\d+( << \d+)?", ast.unparse(value)) else None

    def _member(self, owner: _Origin, name: str) -> ast.AST | None:
        """What stands for `owner.name`, if the owner is a module of the library or a group of kernels."""
        value = _is_ours(owner.module) and getattr(import_module(owner.module), owner.name, None)
        if not isinstance(value, ModuleType):
            return None
        if owner.name not in self._module(owner.module).definitions:
            return ast.Name(self._use(value.__name__, name))
        return self._address(value, name)

    def _address(self, group: ModuleType, kernel: str) -> ast.AST:
        """On this computer, a loaded group of kernels is the module that they are written in."""
        address = ast.parse(self.address_of(getattr(group, kernel)), mode="eval").body
        return self._rewrite(_TEMPLATE, address, _Scope())

    def _use(self, module: str, name: str) -> str:
        """Adds the statements that define a module's global name, and gives its name in the joined module."""
        module, name = self._definer(module, name)
        if not (statements := self._module(module).definitions.get(name)):
            if name not in _BUILT_IN:
                raise NameError(f"a standalone module needs {name}, which {module} does not define")
            return name
        origin = self._origin(module, name)
        if origin not in self._names:
            is_taken = name in self._names.values() or name in _BUILT_IN
            self._names[origin] = f"{name}_{len(self._names)}" if is_taken else name
        if origin not in self._reached:
            self._reached.add(origin)
            for statement in statements:
                self.add(module, statement)
        return self._names[origin]

    def _definer(self, module: str, name: str) -> _Origin:
        """The module whose own statements bind a name, and what it is called there."""
        if name in self.overrides:
            return _Origin(_TEMPLATE, name)
        source = self._module(module).imports.get(name)
        return self._definer(*source) if source and _is_ours(source.module) else _Origin(module, name)

    def _origin(self, module: str, name: str) -> _Origin:
        """As `_definer`, but what several modules import from the firmware has one origin."""
        module, name = definer = self._definer(module, name)
        return self._module(module).imports.get(name, definer)

    def _module(self, name: str) -> _Module:
        return self.template if name == _TEMPLATE else _library_module(name)


@cache
def _library_module(name: str) -> _Module:
    """A folder with no `__init__.py` is an empty module."""
    file = import_module(name).__file__
    return _Module(ast.parse(board_text(Path(file), {}) if file else ""))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "chipfit"


def _imports(node: ast.AST) -> Iterator[tuple[str, _Origin]]:
    match node:
        case ast.Import():
            yield from ((x.asname or x.name, _Origin(x.name, "")) for x in node.names)
        case ast.ImportFrom(module=str(module)):
            yield from ((x.asname or x.name, _Origin(module, x.name)) for x in node.names)


class _WithoutOurImports(ast.NodeTransformer):
    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        return ast.Pass() if _is_ours(node.module or "") else node


def _bound_by(node: ast.AST) -> set[str]:
    """The names that a statement binds in its own scope."""
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
            return {name}
        case ast.arg(arg=name):
            return {name}
        case ast.alias():
            return {node.asname or node.name}
        case ast.ExceptHandler(name=str(name)):
            return {name}.union(*map(_bound_by, node.body))
    if isinstance(node, (ast.Lambda, *_COMPREHENSIONS)):
        return set()
    return set().union(*map(_bound_by, ast.iter_child_nodes(node)))

"""Finds the names that a compiled unit can do without.

A board looks each name up among all that it knows, at 3,000 instructions a time, and never frees it.
"""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator

from chipfit_host.build.pages import globals_of
from chipfit_host.build.sources import Source, defined_by

# MicroPython finds a built-in only after a search of all the module's globals, but a global at once.
_OFTEN_CALLED = {"isinstance", "len", "type", "int", "float", "min", "max", "range", "list", "tuple"}


def binding_built_ins(unit: ast.Module) -> list[ast.stmt]:
    """Statements that make globals of the built-ins that a unit is likely to call often."""
    uses = Counter(node.id for node in ast.walk(unit) if isinstance(node, ast.Name))
    return ast.parse("\n".join(f"{name} = {name}" for name in sorted(_OFTEN_CALLED) if uses[name] > 1)).body


def keywords_in(sources: Iterable[Source]) -> set[str]:
    return {x.arg or "" for source in sources for x in ast.walk(source.tree) if isinstance(x, ast.keyword)}


def needless_names(unit: ast.Module, public: set[str], wanted: set[str]) -> tuple[set[str], set[str]]:
    """Arguments that no call passes by name; and variables that only the unit itself knows.

    Users call the `public` functions, and the methods of those classes. Other modules use the `wanted` names.
    """
    needed, arguments = set(wanted) | set(_public_arguments(unit, public)), set()
    for node in ast.walk(unit):
        match node:
            case ast.arg(arg=name):
                arguments.add(name)
            case ast.Attribute(attr=name) | ast.Constant(value=str() as name) | ast.alias(name=name):
                needed.add(name)
            case ast.FunctionDef(name=name) | ast.ImportFrom(module=str() as name):
                needed.add(name)
            case ast.ClassDef(name=name, body=body):
                needed.update({name}, *map(defined_by, body))
    variables = {name for statement in unit.body for name in defined_by(statement)}
    private = {name for name in variables - needed if name.startswith("_") and not name.endswith("__")}
    return arguments - needed - variables - globals_of(unit.body), private - arguments


def _public_arguments(unit: ast.Module, public: set[str]) -> Iterator[str]:
    for statement in unit.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            # The methods on a page name their class in the statement that follows them.
            body = statement.body if isinstance(statement, ast.ClassDef) else [statement]
            for function, following in zip(body, [*body[1:], statement], strict=True):
                owners = {statement.name}
                if statement.name == "_":
                    owners = {x.id for x in ast.walk(following) if isinstance(x, ast.Name)}
                if isinstance(function, ast.FunctionDef) and owners & public and _is_for_users(function.name):
                    yield from (x.arg for x in function.args.args + function.args.kwonlyargs)


def _is_for_users(name: str) -> bool:
    return name == "__init__" or not name.startswith("_")

"""Writes a unit's modules as one text, whose imports go through the archives."""

import ast
from collections.abc import Iterable, Iterator, Mapping

from chipfit_host.build.sources import Source, imported_by


def unit_name(unit: list[Source]) -> str:
    return min((source.name for source in unit), key=len)


def merged(unit: list[Source], unit_of: Mapping[str, str], taken: Iterable[str] = ()) -> ast.Module:
    """Statements keep the line numbers that they have in their own files. Private names avoid `taken`."""
    body, taken = [], {name for source in unit for name in source.meanings}.union(taken)
    for source in unit:
        renamed = {name: f"{name}{len(body)}" for name in source.private & taken}
        taken |= source.private
        tree = _Renamer(renamed).visit(source.copy_of_tree())
        private = {renamed.get(name, name) for name in source.private}
        body += _Rewriter(unit_of[source.name], unit_of, private).visit(tree).body
    if unit_of[unit[0].name]:
        body[:0] = ast.parse("from chipfit import module").body
    # A constant must come before its first use.
    body.sort(key=lambda statement: not _is_constant(statement))
    return ast.Module(list(_with_imports_joined(body)), [])


def _with_imports_joined(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Each import statement costs a board 10,000 instructions, even of a module that it has."""
    first: dict[str | None, ast.Import | ast.ImportFrom] = {}
    for statement in body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            earlier = first.setdefault(getattr(statement, "module", ast.unparse(statement)), statement)
            earlier.names = list({ast.unparse(x): x for x in earlier.names + statement.names}.values())
            if earlier is not statement:
                continue
        yield statement


def _is_constant(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(value=ast.Call(func=ast.Name(id="const"))):
            return True
    return False


class _Renamer(ast.NodeTransformer):
    def __init__(self, renamed: Mapping[str, str]) -> None:
        self.renamed = renamed

    def generic_visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Name():
                node.id = self.renamed.get(node.id, node.id)
            case ast.FunctionDef(col_offset=0) | ast.ClassDef(col_offset=0):
                node.name = self.renamed.get(node.name, node.name)
            case ast.Global():
                node.names = [self.renamed.get(name, name) for name in node.names]
            case ast.alias() if (bound := node.asname or node.name) in self.renamed:
                node.asname = self.renamed[bound]
        return super().generic_visit(node)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, unit: str, unit_of: Mapping[str, str], private: set[str]) -> None:
        self.unit, self.unit_of, self.private = unit, unit_of, private

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        imported = imported_by(node, self.unit_of)
        lines, fetched = [], None
        for home, name, bound in imported:
            unit = self.unit_of.get(home, home)
            if not name:
                lines.append(f"{bound} = module({unit!r})")
            elif unit == self.unit and node.col_offset == 0:
                lines += [f"{bound} = {name}"] if bound != name else []
            elif not unit:
                lines.append(f"from chipfit import {name}" + f" as {bound}" * (bound != name))
            elif len(imported) == 1:
                lines.append(f"{bound} = module({unit!r}).{name}")
            else:
                lines += [f"_unit = module({unit!r})"] * (fetched != unit) + [f"{bound} = _unit.{name}"]
                fetched = unit
        statements = ast.parse("\n".join(lines)).body
        return [ast.copy_location(statement, node) for statement in statements] if imported else [node]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(func=ast.Name(id="module"), args=[ast.Constant(value=str() as name) as argument]):
                argument.value = self.unit_of.get(name, name)
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Assign(col_offset=0, targets=[ast.Name(id=name)], value=ast.Constant(value=int())) if (
                name in self.private and name.isupper()
            ):
                # MicroPython's compiler then puts the value in place, and keeps no name for it.
                node.value = ast.Call(ast.Name("const", ast.Load()), [node.value], [])
        return node

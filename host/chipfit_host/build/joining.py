"""Joins modules of the firmware into one syntax tree, for a standalone module."""

import ast
import builtins
import pickle
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from chipfit_host.build.sources import board_text


@dataclass
class Source:
    """`name` is within the package, whose own is ""."""

    name: str
    path: Path
    tree: ast.Module
    imports: list[str] = field(default_factory=list)
    lazy_imports: set[str] = field(default_factory=set)
    # What each global name stands for, in words that are equal if the things are; but for `private` ones.
    meanings: dict[str, str] = field(default_factory=dict)
    private: set[str] = field(default_factory=set)

    def copy_of_tree(self) -> ast.Module:
        """Ten times as fast as `copy.deepcopy`."""
        return pickle.loads(pickle.dumps(self.tree))


def read_sources(paths: list[Path], settings: Mapping[str, object]) -> dict[str, Source]:
    return related(parse_sources(paths, settings))


def parse_sources(paths: list[Path], settings: Mapping[str, object]) -> dict[str, Source]:
    """`paths` are relative to SOURCES, or absolute for a module that is outside the package."""
    sources = {}
    for path in paths:
        parts = [path.stem] if path.is_absolute() else path.with_suffix("").parts
        name = ".".join(part for part in parts if part != "__init__")
        sources[name] = Source(name, path, ast.parse(board_text(path, settings)))
    return sources


def borrowed_names(sources: Mapping[str, Source]) -> dict[str, set[str]]:
    """For each module, the names that others import from it."""
    borrowed: dict[str, set[str]] = defaultdict(set)
    for source in sources.values():
        for home, name, _ in references(source.tree, sources):
            borrowed[home].add(name)
    return borrowed


def related(sources: dict[str, Source]) -> dict[str, Source]:
    """Fills in what each imports, and what its names mean."""
    borrowed = borrowed_names(sources)
    for source in sources.values():
        for home, _, is_lazy in references(source.tree, sources):
            if is_lazy:
                source.lazy_imports.add(home)
            elif home not in source.imports:
                source.imports.append(home)
    for source in sources.values():
        _find_meanings(source, sources, borrowed[source.name])
    return sources


def imported_by(node: ast.ImportFrom, modules: Mapping[str, object]) -> list[tuple[str, str, str]]:
    """For an import from the package: each module, the name in it ("" for itself), and the name it gets."""
    package, _, home = (node.module or "").partition(".")
    found = []
    for alias in node.names if package == "chipfit" else ():
        submodule = f"{home}.{alias.name}".lstrip(".")
        origin = (submodule, "") if submodule in modules else (home, alias.name)
        found.append((*origin, alias.asname or alias.name))
    return found


def references(
    node: ast.AST, modules: Mapping[str, object], is_lazy: bool = False
) -> Iterator[tuple[str, str, bool]]:
    """Each module that code imports, the name that it takes, and whether that is inside a function."""
    match node:
        case ast.ImportFrom():
            yield from ((home, name, is_lazy) for home, name, _ in imported_by(node, modules))
        case ast.Call(func=ast.Name(id="module"), args=[ast.Constant(value=str() as home)]):
            yield home, "", True
    for child in ast.iter_child_nodes(node):
        yield from references(child, modules, is_lazy or isinstance(node, ast.FunctionDef))


def defined_by(node: ast.AST) -> set[str]:
    """The global names that a statement of a module binds."""
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
            return {name}
        case ast.alias():
            return {node.asname or node.name}
        case ast.comprehension() | ast.Lambda():
            return set()
    return set().union(*map(defined_by, ast.iter_child_nodes(node)))


def _find_meanings(source: Source, sources: Mapping[str, Source], borrowed: set[str]) -> None:
    bound = {name for statement in source.tree.body for name in defined_by(statement)}
    used = {node.id for node in ast.walk(source.tree) if isinstance(node, ast.Name)}
    source.private = {name for name in bound - borrowed if re.match("_[^_]", name)}
    source.meanings = dict.fromkeys(used.intersection(dir(builtins)), "built in")
    source.meanings |= {name: _meaning(sources, source.name, name) for name in bound - source.private - {"_"}}


def _meaning(sources: Mapping[str, Source], home: str, name: str) -> str:
    for node in sources[home].tree.body if name else ():
        match node:
            case ast.Import() | ast.ImportFrom():
                for origin, original, bound in (
                    imported_by(node, sources) if isinstance(node, ast.ImportFrom) else ()
                ):
                    if bound == name:
                        return _meaning(sources, origin, original)
                for alias in node.names:
                    if (alias.asname or alias.name) == name:
                        return f"{getattr(node, 'module', '')} import {alias.name}"
            case ast.Assign(
                targets=[ast.Name(id=target)], value=ast.Call(func=ast.Name(id="load_kernels"))
            ) if target == name:
                return ast.unparse(node.value)
    return f"{home}:{name}"


def in_import_order(sources: Mapping[str, Source], starts: Iterable[str]) -> list[str]:
    """Those modules and all that they import, each after its imports."""
    order: list[str] = []

    def visit(name: str) -> None:
        if name not in order and name not in ("", "loader"):
            for imported in sources[name].imports:
                visit(imported)
            order.append(name)

    for name in starts:
        visit(name)
    return order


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

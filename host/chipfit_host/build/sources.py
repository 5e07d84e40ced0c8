"""The firmware's modules as syntax trees, with what each imports and defines."""

import ast
import builtins
import pickle
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import chipfit
from chipfit.archive import is_training

SOURCES = Path(chipfit.__file__).parent
# MicroPython searches the file system for these before it takes its own, unless a "u" comes first.
_EXTENSIBLE = "array|binascii|collections|errno|hashlib|heapq|io|json|os|random|re|select|struct|time"


@dataclass
class Source:
    """`name` is within the package, whose own is ""."""

    name: str
    path: Path
    tree: ast.Module
    # Whether it was cut out of another module: see pages.py.
    is_page: bool = False
    # What a job goes on to load once it has this module, though this does not import it.
    followers: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    lazy_imports: set[str] = field(default_factory=set)
    # What each global name stands for, in words that are equal if the things are; but for `private` ones.
    meanings: dict[str, str] = field(default_factory=dict)
    private: set[str] = field(default_factory=set)

    def copy_of_tree(self) -> ast.Module:
        """Ten times as fast as `copy.deepcopy`."""
        return pickle.loads(pickle.dumps(self.tree))


def source_files(*, inference_only: bool = False) -> list[Path]:
    """The modules of a build, relative to SOURCES."""
    files = sorted(path.relative_to(SOURCES) for path in SOURCES.rglob("*.py"))
    return [path for path in files if not (inference_only and is_training(path.as_posix()))]


def board_text(path: Path, settings: Mapping[str, object]) -> str:
    """A module as a board should have it, line for line. `settings` are constants that the build sets."""
    text = (SOURCES / path).read_text(encoding="utf-8")
    for name, value in settings.items():
        text = re.sub(rf"(?m)^{name} = .*$", f"{name} = {value!r}", text)
    text = re.sub(rf"(?m)^( *)from ({_EXTENSIBLE}) import", r"\1from u\2 import", text)
    return re.sub(rf"(?m)^( *)import ({_EXTENSIBLE})$", r"\1import u\2 as \2", text)


def read_sources(paths: list[Path], settings: Mapping[str, object]) -> dict[str, Source]:
    return related(parse_sources(paths, settings))


def parse_sources(paths: list[Path], settings: Mapping[str, object]) -> dict[str, Source]:
    """`paths` are relative to SOURCES, or absolute for a module that is outside the package."""
    sources, pruner = {}, _Pruner(settings)
    for path in paths:
        parts = [path.stem] if path.is_absolute() else path.with_suffix("").parts
        name = ".".join(part for part in parts if part != "__init__")
        sources[name] = Source(name, path, pruner.visit(ast.parse(board_text(path, settings))))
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


class _Pruner(ast.NodeTransformer):
    """Drops what only a type checker needs, or a build with other settings."""

    def __init__(self, settings: Mapping[str, object]) -> None:
        known = {"TYPE_CHECKING": False, **settings}
        self.truths = known | {f"not {name}": not value for name, value in known.items()}

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        if (test := ast.unparse(node.test)) not in self.truths:
            return node
        return (node.body if self.truths[test] else node.orelse) or ast.copy_location(ast.Pass(), node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        node.names = [alias for alias in node.names if alias.name != "TYPE_CHECKING"]
        return node if node.names else None

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if ast.unparse(node.targets[0]) == "TYPE_CHECKING" else node

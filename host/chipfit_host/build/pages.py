"""Moves marked functions out of their modules into pages, which a board loads on a call and can unload.

Stock firmware copies all bytecode to the heap, so even a method that is never called costs time and RAM.
A module's `@setup` functions share one page, and each `@seldom` one has its own. A page is a module like
any other, whose `provides` lists its functions for the firmware's `deferred`.
"""

import ast
import symtable
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from chipfit import PAGE_BITS, page_name
from chipfit.archive import is_training
from chipfit_host.build.sources import Source, defined_by

MARKS = ("seldom", "setup")


@dataclass
class Page:
    source: Source
    first_number: int
    body: list[ast.stmt] = field(default_factory=list)
    n_functions: int = 0

    @property
    def name(self) -> str:
        return page_name(self.first_number)

    def next_number(self) -> int:
        assert self.n_functions < 1 << PAGE_BITS, f"a page of {self.source.name} is full"
        self.n_functions += 1
        return self.first_number + self.n_functions - 1

    def add_methods(self, statements: list[ast.stmt]) -> None:
        """In a class that is thrown away, functions hide no global of the same name."""
        match self.body:
            case [*_, ast.ClassDef(name="_") as holder]:
                pass
            case _:
                holder = ast.copy_location(ast.ClassDef("_", [], [], [], []), statements[0])
                self.body.append(holder)
        holder.body += statements

    def provide(self, place: ast.stmt, number: int, function: str, owner: str = "") -> list[ast.stmt]:
        """The statement that lists a function; or a method, with the stand-in that it is to replace."""
        method = f", {owner}, {function!r}, {owner}.{function}" if owner else ", None, None, None"
        return statements_at(place, f"_listed.append(({number}, {function}{method}))")


class Book:
    """Numbers the pages of a build."""

    def __init__(self) -> None:
        self._numbers = count(1)

    def new_page(self, source: Source) -> Page:
        sign = -1 if is_training(source.name) else 1
        return Page(source, sign * next(self._numbers) << PAGE_BITS)


def cut_pages(source: Source, book: Book, borrowed: set[str]) -> list[Source]:
    """Leaves a stand-in for each marked function. `borrowed` are the names that other modules import."""
    tree, pages, setup = source.tree, [], None
    imported = {name for statement in tree.body if _is_import(statement) for name in defined_by(statement)}
    for owner in [tree, *(statement for statement in tree.body if isinstance(statement, ast.ClassDef))]:
        for place, function in enumerate(owner.body):
            if isinstance(function, ast.FunctionDef) and (mark := _mark_of(function)):
                if mark == "seldom" or setup is None:
                    pages.append(book.new_page(source))
                    setup = pages[-1] if mark == "setup" else setup
                page = setup if setup and mark == "setup" else pages[-1]
                owner.body[place] = _moved(function, getattr(owner, "name", ""), page)
    if pages:
        tree.body[:0] = ast.parse("from chipfit import stand_in").body
    _move_private_definitions(tree, pages, borrowed)
    cut = [Source(page.name, source.path, _with_imports(page), is_page=True) for page in pages]
    source.followers += [setup.name] if setup else []
    _drop_imports(tree, (imported | {"stand_in"}) - globals_of(tree.body) - borrowed)
    return cut


def _mark_of(function: ast.FunctionDef) -> str:
    marks = [mark for mark in map(ast.unparse, function.decorator_list) if mark in MARKS]
    is_movable = len(function.decorator_list) == 1
    assert not marks or (is_movable and not any(isinstance(x, ast.Global) for x in ast.walk(function))), (
        f"{function.name} cannot move"
    )
    return "".join(marks)


def _moved(function: ast.FunctionDef, owner: str, page: Page) -> ast.stmt:
    """Puts a function on a page, and gives its stand-in."""
    number, function.decorator_list = page.next_number(), []
    body = [function, *page.provide(function, number, function.name, owner)]
    if owner:
        for call in ast.walk(function):
            if isinstance(call, ast.Call) and ast.unparse(call) == "super()":
                call.args = [ast.Name(name, ast.Load()) for name in (owner, function.args.args[0].arg)]
    if owner or not function.name.startswith("_"):
        page.add_methods(body)
    else:
        page.body += body
    return statements_at(function, f"{function.name} = stand_in({number})")[0]


def _move_private_definitions(tree: ast.Module, pages: list[Page], borrowed: set[str]) -> None:
    """What only one page uses goes with it. A stand-in that nothing else calls just goes."""
    while True:
        uses = [globals_of(page.body) for page in pages]
        for statement in reversed(tree.body):
            names = defined_by(statement)
            users = [page for page, used in zip(pages, uses, strict=True) if names & used]
            is_private = all(name.startswith("_") for name in names) and not names & borrowed
            if len(users) == 1 and is_private and not _is_import(statement):
                if names & globals_of([other for other in tree.body if other is not statement]):
                    continue
                tree.body.remove(statement)
                if not names & _defined_in(users[0].body):
                    users[0].body.insert(0, statement)
                break
        else:
            return


def _with_imports(page: Page) -> ast.Module:
    """It imports each name from where its module does, or else from that module."""
    wanted, head = globals_of(page.body) - _defined_in(page.body), []
    for statement in page.source.tree.body:
        if names := sorted(defined_by(statement) & wanted):
            if _is_import(statement):
                head += _importing(statement, set(names))
            elif _is_private_number(statement):
                head += statements_at(statement, ast.unparse(statement))
            else:
                head += statements_at(statement, f"from chipfit.{page.source.name} import {', '.join(names)}")
    return ast.Module(head + page.body, [])


def _drop_imports(tree: ast.Module, unused: set[str]) -> None:
    """`import x as x` marks a name that is there for users to import."""
    body = []
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            offered = {alias.name for alias in statement.names if alias.asname == alias.name}
            body += _importing(statement, (defined_by(statement) - unused) | offered)
        else:
            body.append(statement)
    tree.body = body


def _importing(statement: ast.stmt, names: set[str]) -> Iterator[ast.stmt]:
    """A copy of an import with only these names, if it has any."""
    [copy] = statements_at(statement, ast.unparse(statement))
    assert isinstance(copy, ast.Import | ast.ImportFrom)
    copy.names = [alias for alias in copy.names if (alias.asname or alias.name) in names]
    if copy.names:
        yield copy


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _is_private_number(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=int() | float())):
            return name.startswith("_") and name.isupper()
    return False


def _defined_in(body: list[ast.stmt]) -> set[str]:
    return {name for statement in body for name in defined_by(statement)}


def globals_of(body: list[ast.stmt]) -> set[str]:
    """The global names that statements read. MicroPython evaluates no annotation, so those do not count."""
    text = "from __future__ import annotations\n" + ast.unparse(ast.Module(body, []))
    found, tables = set(), [symtable.symtable(text, "", "exec")]
    for table in tables:
        tables += table.get_children()
        # A class reads a global of a name that it has yet to bind.
        is_class = table.get_type() == "class"
        found |= {
            symbol.get_name()
            for symbol in table.get_symbols()
            if symbol.is_referenced() and (symbol.is_global() or (is_class and not symbol.is_namespace()))
        }
    return found


def statements_at(place: ast.stmt, text: str) -> list[ast.stmt]:
    """Statements that have the line of another."""
    statements = ast.parse(text).body
    for statement in statements:
        ast.increment_lineno(statement, place.lineno - 1)
    return statements

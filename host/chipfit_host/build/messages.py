"""Moves the statements that raise a module's errors to a page, so that their texts stay in flash till then.

A traceback so gains a frame with the very file and line, which a unit of several modules cannot give.
"""

import ast

from chipfit_host.build.pages import Book, Page, globals_of, statements_at
from chipfit_host.build.sources import Source, defined_by

# An error about memory cannot count on room for a page.
_OF_MEMORY = {"MemoryError", "OutOfMemoryError", "shortage"}
# These are cheaper left where they are.
_SHORTEST_TEXT = 11


def cut_messages(source: Source, book: Book) -> list[Source]:
    cutter = _Cutter(source, book)
    source.tree = cutter.visit(source.tree)
    if cutter.page is None:
        return []
    source.tree.body[:0] = ast.parse("from chipfit import deferred").body
    needs_expect = "expect" in globals_of(cutter.page.body)
    head = ast.parse("from chipfit.runtime.checks import expect" * needs_expect).body
    return [Source(cutter.page.name, source.path, ast.Module(head + cutter.page.body, []), is_page=True)]


class _Cutter(ast.NodeTransformer):
    def __init__(self, source: Source, book: Book) -> None:
        self.source, self.book = source, book
        self.page: Page | None = None
        self.function = ""
        self.names = {name for statement in source.tree.body for name in defined_by(statement)} - {"expect"}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self.function = (self.names, self.function), node.name
        nodes = list(ast.walk(node))
        self.names = self.names | {x.arg for x in nodes if isinstance(x, ast.arg)}
        self.names |= {name for x in nodes if isinstance(x, ast.stmt | ast.expr) for name in defined_by(x)}
        self.names |= {x.name for x in nodes if isinstance(x, ast.ExceptHandler) and x.name}
        if node.name != "expect":
            self.generic_visit(node)
        self.names, self.function = outer
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        nodes = list(ast.walk(node))
        texts = [x.value for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, str)]
        is_of_memory = any(isinstance(x, ast.Name) and x.id in _OF_MEMORY for x in nodes)
        is_worth_moving = self.function and len("".join(texts)) >= _SHORTEST_TEXT
        return self._moved(node) if is_worth_moving and not is_of_memory else node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        """What `expect` would say is then worked out only if it fails."""
        match node.value:
            case ast.Call(func=ast.Name(id="expect"), args=[holds, *_]) as call:
                call.args[0] = ast.Constant(False)
                if isinstance(holds, ast.Constant) and not holds.value:
                    return self._moved(node)
                return ast.copy_location(ast.If(ast.UnaryOp(ast.Not(), holds), [self._moved(node)], []), node)
        return node

    def _moved(self, raising: ast.stmt) -> ast.stmt:
        """A call that passes the statement the variables that it needs."""
        self.page = page = self.page or self.book.new_page(self.source)
        number, arguments = page.next_number(), ", ".join(sorted(globals_of([raising]) & self.names))
        function = statements_at(raising, f"def {self.function}({arguments}): {ast.unparse(raising)}")
        page.add_methods(function + page.provide(raising, number, self.function))
        return statements_at(raising, f"deferred({number})({arguments})")[0]

"""What the names in a kernel's source stand for while it is translated."""

import ast
import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")

# What a name stands for, once that depends on the path taken at run time and no variable holds it.
UNSETTLED = object()


@dataclass
class Helper:
    tree: ast.FunctionDef
    path: str
    globals: dict[str, object]
    enclosing: "Scope | None" = None


@dataclass(eq=False)
class Binding:
    value: object
    reads: int = 0
    writes: int = 0


@dataclass
class Scope:
    helper: Helper
    is_kernel: bool
    names: dict[str, Binding] = field(default_factory=dict)

    def changes(self, name: str) -> bool:
        """A name that is assigned more than once lives in a variable; another just stands for its value."""
        return assignments(self.helper.tree)[name] > 1

    def unsettle(self, name: str) -> None:
        self.names[name] = Binding(UNSETTLED)

    def branches(
        self, then: Callable[[], _Result], otherwise: Callable[[], _Result]
    ) -> tuple[_Result, _Result]:
        """Translates two branches. They share variables, but none of their other bindings."""
        before = dict(self.names)
        first = then()
        rebound = {name: new for name, new in self.names.items() if before.get(name) is not new}
        uses = {name: (binding.reads, binding.writes) for name, binding in rebound.items()}
        between = dict(self.names)
        second = otherwise()
        for name, binding in list(self.names.items()):
            is_one_sided = name in before and name in rebound and rebound[name].writes == uses[name][1]
            if is_one_sided and rebound[name].reads > uses[name][0]:
                raise NameError(name)
            if is_one_sided or between.get(name, binding) is not binding:
                self.unsettle(name)
        return first, second

    @contextmanager
    def repeated(self) -> Iterator[None]:
        """For a body that runs any number of times, but is translated once."""
        before = {name: (binding, binding.reads) for name, binding in self.names.items()}
        yield
        for name, (binding, reads) in before.items():
            if self.names[name] is not binding:
                if binding.reads > reads:
                    raise NameError(name)
                self.unsettle(name)


def helper_of(function: Callable) -> Helper:
    path = inspect.getfile(function)
    return Helper(_definitions(path)[function.__name__], path, function.__globals__)


@cache
def _definitions(path: str) -> dict[str, ast.FunctionDef]:
    module = ast.parse(Path(path).read_text(encoding="utf-8"))
    return {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}


@cache
def assignments(tree: ast.FunctionDef | ast.For) -> Counter[str]:
    """How often a function or a loop's body assigns each name, in its text."""
    counts = (
        Counter(parameter.arg for parameter in tree.args.args)
        if isinstance(tree, ast.FunctionDef)
        else Counter()
    )
    pending: list[ast.AST] = list(tree.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            counts[node.id] += 1
        elif not isinstance(node, ast.FunctionDef):
            pending += ast.iter_child_nodes(node)
    return counts

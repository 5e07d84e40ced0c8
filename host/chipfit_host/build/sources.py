"""The firmware's modules as a board gets them: line for line as they stand, less what only types need."""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import chipfit
from chipfit.loader import is_training

SOURCES = Path(chipfit.__file__).parent
# MicroPython searches the file system for these before it takes its own, unless a "u" comes first.
_EXTENSIBLE = "array|binascii|collections|errno|hashlib|heapq|io|json|os|random|re|select|struct|time"


def source_files(*, inference_only: bool = False) -> list[Path]:
    """The modules of a build, relative to SOURCES."""
    files = sorted(path.relative_to(SOURCES) for path in SOURCES.rglob("*.py"))
    return [path for path in files if not (inference_only and is_training(path.as_posix()))]


def in_import_order(paths: set[Path]) -> list[Path]:
    """Each module is followed by those that it imports, so a board mostly reads on without seeking.

    littlefs seeks fastest near a file's end, so the modules of the public names come last.
    """
    order: list[Path] = []

    def visit(module: str) -> None:
        path = Path(module.replace(".", "/") + ".py")
        if path in paths and path not in order:
            order.append(path)
            for home, name in re.findall(r"(?m)^from chipfit\.(\S+) import (\w+)", board_text(path, {})):
                visit(home)
                visit(f"{home}.{name}")

    for module in ["__init__", *re.findall(r": (\S+)", chipfit.TABLE)]:
        visit(module)
    return sorted(paths - set(order)) + order


def board_text(path: Path, settings: Mapping[str, object]) -> str:
    """`settings` are constants that the build sets."""
    text = (SOURCES / path).read_text(encoding="utf-8")
    for name, value in settings.items():
        text = re.sub(rf"(?m)^{name} = .*$", f"{name} = {value!r}", text)
    text = _without_unused_imports(_without_type_checking(text))
    text = re.sub(rf"(?m)^( *)from ({_EXTENSIBLE}) import", r"\1from u\2 import", text)
    text = re.sub(rf"(?m)^( *)import ({_EXTENSIBLE})$", r"\1import u\2 as \2", text)
    # MicroPython's compiler puts a private const() in place, and keeps no name for it.
    return re.sub(r"(?m)^(_[A-Z][A-Z_0-9]*) = (-?\d[\d_]*|0x[\dA-F]+|1 << [12]?\d)$", r"\1 = const(\2)", text)


def _without_type_checking(text: str) -> str:
    lines = text.split("\n")
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.If(test=ast.Name(id="TYPE_CHECKING"), body=[*_, last]):
                _replace(lines, node.lineno, last, " " * node.col_offset + "if False: pass")
            case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=ast.Name(id="TYPE_CHECKING") as name)):
                _replace(lines, node.lineno, name, " " * node.col_offset + "if True:")
    return "\n".join(lines)


def _without_unused_imports(text: str) -> str:
    """Those that only annotations use. `import x as x` passes a name on, so it stays."""
    tree, lines = ast.parse(text), text.split("\n")
    used = {"*", *_names_at_run_time(tree)}
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            node.names = [x for x in node.names if (x.asname or x.name) in used or x.asname == x.name]
            _replace(lines, node.lineno, node, ast.unparse(node) if node.names else "")
    return "\n".join(lines)


def _names_at_run_time(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name):
        yield node.id
    annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        if child is not annotation:
            yield from _names_at_run_time(child)


def _replace(lines: list[str], first: int, last: ast.stmt | ast.expr, text: str) -> None:
    """Puts one line in place of those from the first to the end of a node, and leaves the others blank."""
    end = last.end_lineno or last.lineno
    lines[first - 1 : end] = [text] + [""] * (end - first)

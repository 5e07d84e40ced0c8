"""Compiles a syntax tree to a .mpy file whose tracebacks give the lines of the sources."""

import ast
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path

from chipfit_host.compiler.mpy import HAS_CHILDREN, uint, viper

_HEAP = 2 << 20
# The kinds of constant that have a length, in MicroPython's py/persistentcode.h.
_TEXT, _BYTES, _TUPLE = 5, 6, 10
# The format fixes the numbers of some names, in py/makeqstrdata.py: "", and those from "abs" to "zip".
_EMPTY_NAME = 1
_PLAIN_NAMES = range(57, 166)


def compile_tree(tree: ast.Module, file_name: str, *, every_line: bool = True) -> bytes:
    """Without `every_line` a traceback gives the line at which a function's body starts, in less memory."""
    for statement in _statements(tree):
        match statement:
            case ast.Assign(targets=[ast.Tuple()], value=ast.Tuple(elts=[_, _, *_] as items)):
                # Written in brackets, as `unparse` would, the tuple is really made.
                statement.value = ast.Name(", ".join(map(ast.unparse, items)), ast.Load())
    text = ast.unparse(tree)
    lines = {}
    for written, original in zip(_statements(ast.parse(text)), _statements(tree), strict=True):
        for line in range(written.lineno, (written.end_lineno or written.lineno) + 1):
            lines[line] = original.lineno
    return _Relined(mpy_cross(text, file_name), lines, every_line).file()


def mpy_cross(text: str, file_name: str) -> bytes:
    import mpy_cross

    # Through files, since on Windows its standard streams change line endings.
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "source.py"), Path(folder, "output.mpy")
        source.write_bytes(text.encode())
        subprocess.run(
            [
                mpy_cross.mpy_cross,
                "-O2",
                "-X",
                f"heapsize={_HEAP + 16 * len(text)}",
                "-s",
                file_name,
                "-o",
                output,
                source,
            ],
            check=True,
        )
        return output.read_bytes()


def with_machine_code(bytecode: bytes, functions: list[bytes]) -> bytes:
    """Puts viper functions in the place of a module's first functions.

    The header still names no architecture, so any firmware runs the module, which can then say what it needs.
    """
    parser = Parser(bytecode)
    parser.tables()
    parser.stream.read(parser.uint() >> 3)
    parser.uint()
    start = parser.so_far()
    for _ in functions:
        parser.stream.read(parser.uint() >> 3)
    return start + b"".join(map(viper, functions)) + parser.stream.read()


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Outer ones first, so that a line goes to the innermost."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def without_names(bytecode: bytes, unread: set[str], private: set[str]) -> bytes:
    """Puts names that every firmware has in place of some, which a board then need not look up or keep.

    Nothing asks for the `unread` ones, and only the module itself for the `private` ones.
    """
    parser = Parser(bytecode)
    parser.stream.read(4)
    n_names, _ = parser.uint(), parser.uint()
    head, names = parser.so_far(), [parser.name() for _ in range(n_names)]
    spare = (number for number in _PLAIN_NAMES if number not in names)
    for place, name in enumerate(names):
        names[place] = _EMPTY_NAME if name in unread else next(spare, name) if name in private else name
    table = [
        uint(x << 1 | 1) if isinstance(x, int) else uint(len(x.encode()) << 1) + x.encode() + b"\0"
        for x in names
    ]
    return head + b"".join(table) + parser.stream.read()


class Parser:
    """Reads the parts of a .mpy file of bytecode, as MicroPython's py/persistentcode.c writes them."""

    def __init__(self, content: bytes) -> None:
        self.content, self.stream = content, BytesIO(content)

    def byte(self) -> int:
        return self.stream.read(1)[0]

    def uint(self) -> int:
        value = 0
        while (byte := self.byte()) & 0x80:
            value = value << 7 | byte & 0x7F
        return value << 7 | byte

    def so_far(self) -> bytes:
        return self.content[: self.stream.tell()]

    def name(self) -> str | int:
        """Or the number of one that every firmware has."""
        length = self.uint()
        return length >> 1 if length & 1 else self.stream.read((length >> 1) + 1)[:-1].decode()

    def tables(self) -> bytes:
        """The header, the names and the constants."""
        self.stream.read(4)
        n_names, n_constants = self.uint(), self.uint()
        for _ in range(n_names):
            self.name()
        while n_constants:
            n_constants -= 1
            if (kind := self.byte()) == _TUPLE:
                n_constants += self.uint()
            elif kind >= _TEXT:
                self.stream.read(self.uint() + (kind <= _BYTES))
        return self.so_far()


class _Relined(Parser):
    def __init__(self, content: bytes, lines: Mapping[int, int], every_line: bool) -> None:
        super().__init__(content)
        self.lines, self.every_line = lines, every_line

    def file(self) -> bytes:
        return self.tables() + self.function()

    def function(self) -> bytes:
        header = self.uint()
        code = self.relined(self.stream.read(header >> 3))
        result = uint(len(code) << 3 | header & 7) + code
        if header & HAS_CHILDREN:
            count = self.uint()
            result += uint(count) + b"".join(self.function() for _ in range(count))
        return result

    def relined(self, code: bytes) -> bytes:
        """py/bc.h lays out a function: signature, sizes, names, lines, and the rest."""
        parser = Parser(code)
        byte = parser.byte()
        n_positional, n_keywords, place = byte & 3, 0, 0
        while byte & 0x80:
            byte = parser.byte()
            n_positional |= (byte & 4) << place
            n_keywords |= (byte >> 3 & 1) << place
            place += 1
        signature = parser.so_far()
        n_info = n_cells = place = 0
        while place == 0 or byte & 0x80:
            byte = parser.byte()
            n_info |= (byte >> 1 & 0x3F) << 6 * place
            n_cells |= (byte & 1) << place
            place += 1
        start = parser.stream.tell()
        for _ in range(1 + n_positional + n_keywords):
            parser.uint()
        names_end, end = parser.stream.tell(), start + n_info
        steps = [(at, self.lines.get(line, 1)) for at, line in _decoded(code[names_end:end])]
        info = code[start:names_end] + _encoded(steps if self.every_line else [(0, x) for _, x in steps[:1]])
        return signature + _sizes(len(info), n_cells) + info + code[end:]


def _decoded(table: bytes) -> Iterator[tuple[int, int]]:
    """The offset at which each line's code starts, and that line."""
    at, line, values = 0, 1, iter(table)
    steps = {}
    for byte in values:
        is_long = byte & 0x80
        at += byte & (0xF if is_long else 0x1F)
        if skipped := (byte << 4 & 0x700 | next(values)) if is_long else byte >> 5:
            line = steps[at] = line + skipped
    yield from steps.items()


def _encoded(steps: list[tuple[int, int]]) -> bytes:
    table, at, line = bytearray(), 0, 1
    for next_at, next_line in steps:
        while next_line > line:
            size, skipped = min(next_at - at, 0x1F), next_line - line
            if skipped > 6 and size <= 0xF:
                skipped = min(skipped, 0x7FF)
                table += bytes([0x80 | size | skipped >> 4 & 0x70, skipped & 0xFF])
            else:
                skipped = min(skipped, 3) if at + size == next_at else 0
                table.append(size | skipped << 5)
            at, line = at + size, line + skipped
    return bytes(table)


def _sizes(n_info: int, n_cells: int) -> bytes:
    more = n_info >> 6 or n_cells >> 1
    first = bytes([(0x80 if more else 0) | (n_info & 0x3F) << 1 | n_cells & 1])
    return first + _sizes(n_info >> 6, n_cells >> 1) if more else first

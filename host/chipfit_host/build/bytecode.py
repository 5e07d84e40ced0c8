"""Compiles Python to a .mpy file, and puts machine code into one."""

import subprocess
import tempfile
from io import BytesIO
from pathlib import Path

from chipfit_host.compiler.mpy import viper

_HEAP = 2 << 20
# The kinds of constant that have a length, in MicroPython's py/persistentcode.h.
_TEXT, _BYTES, _TUPLE = 5, 6, 10


def mpy_cross(text: str, file_name: str, *, has_lines: bool = True) -> bytes:
    import mpy_cross

    # Through files, since on Windows its standard streams change line endings.
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "source.py"), Path(folder, "output.mpy")
        source.write_bytes(text.encode())
        subprocess.run(
            [
                mpy_cross.mpy_cross,
                "-O2" if has_lines else "-O3",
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

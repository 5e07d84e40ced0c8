"""Runs AArch64 code under qemu-aarch64, with guard words around every buffer."""

import io
import struct
import subprocess
import tempfile
from array import array
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

from chipfit.kernels.language import bits
from chipfit_host.bench import programs
from chipfit_host.bench.heap import Overrun
from outside_programs import require

_PAGE, _START, DATA, _DATA_BYTES = 0x10000, 0x400000, 0x10000000, 1 << 27
CODE = _START + _PAGE
# The request's size, the function, its four arguments; and in the answer, its result.
_HEADER = struct.Struct("<6Qq8x")
# As the Xtensa emulator's: NaN as floats, and far out of range as indices.
_GUARD = struct.pack("<I", 0x7FC0BAD5) * 64
# Reads a request into the data segment, makes its call, and writes the segment back.
_SERVER = f"""
start:  mov x19, {DATA}
        mov x20, 0
        mov x2, {_HEADER.size}
more:   mov x0, 0
        add x1, x19, x20
        mov x8, 63      // read
        svc 0
        cbz x0, stop
        add x20, x20, x0
        ldr x2, [x19]
        subs x2, x2, x20
        b.ne more
        ldp x0, x1, [x19, 16]
        ldp x2, x3, [x19, 32]
        ldr x9, [x19, 8]
        blr x9
        str x0, [x19, 48]
        mov x0, 1
        mov x1, x19
        mov x2, x20
        mov x8, 64      // write
        svc 0
        b start
stop:   mov x8, 93      // exit
        svc 0
"""


def word_of(number):
    return bits(number) if type(number) is float else number


class Memory:
    """The data segment of one call."""

    def __init__(self, arrays):
        self.bytes, self.guards = bytearray(_HEADER.size) + _GUARD, [_HEADER.size]
        self.arrays = [(x, self.store(x.tobytes())) for x in arrays]

    def store(self, content):
        self.bytes += bytes(-len(self.bytes) % 16)
        address = DATA + len(self.bytes)
        self.guards.append(len(self.bytes) + len(content))
        self.bytes += content + _GUARD
        return address

    def words(self, *values):
        return self.store(array("q", map(self._word, values)).tobytes())

    def _word(self, x):
        if isinstance(x, array | memoryview):
            owner = getattr(x, "obj", x)
            inside = np.asarray(x).ctypes.data - np.asarray(owner).ctypes.data if x is not owner else 0
            return next(address for held, address in self.arrays if held is owner) + inside
        return word_of(x)


class ArmEmulator:
    def __init__(self, process):
        self.process = process

    def call(self, address, memory, *arguments):
        """Gives the function's result, and leaves what it wrote in the arrays."""
        _HEADER.pack_into(memory.bytes, 0, len(memory.bytes), address, *[*arguments, 0, 0, 0][:4], 0)
        self.process.stdin.write(memory.bytes)
        self.process.stdin.flush()
        answer = self.process.stdout.read(len(memory.bytes))
        assert len(answer) == len(memory.bytes), "qemu-aarch64 stopped"
        if any(answer[at : at + len(_GUARD)] != _GUARD for at in memory.guards):
            raise Overrun("a guard was overwritten")
        for x, address in memory.arrays:
            memoryview(x).cast("B")[:] = answer[address - DATA :][: len(x) * x.itemsize]
        return _HEADER.unpack_from(answer)[-1]

    def kernel(self, address, *arguments):
        memory = Memory(programs.arrays_in(arguments))
        return self.call(address, memory, memory.words(*arguments))


@cache
def _server():
    command = [require("llvm-mc-22"), "-triple=aarch64", "-filetype=obj"]
    assembled = subprocess.run(command, input=_SERVER.encode(), capture_output=True, check=True).stdout
    return ELFFile(io.BytesIO(assembled)).get_section_by_name(".text").data()


@contextmanager
def arm_emulator(code):
    """With this code at CODE."""
    size = _PAGE + len(code)
    header = b"\x7fELF\2\1\1".ljust(16, b"\0")
    header += struct.pack("<2HI3QI6H", 2, 183, 1, _START + 256, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    header += struct.pack("<2I6Q", 1, 0b101, 0, _START, _START, size, size, _PAGE)
    header += struct.pack("<2I6Q", 1, 0b110, 0, DATA, DATA, 4, _DATA_BYTES, _PAGE)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernels")
        path.write_bytes((header.ljust(256, b"\0") + _server()).ljust(_PAGE, b"\0") + code)
        path.chmod(0o700)
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [require("qemu-aarch64"), path], stdin=pipe, stdout=pipe, cwd=folder
        ) as process:
            try:
                yield ArmEmulator(process)
            finally:
                process.kill()

"""A Linux executable for qemu-xtensa that holds the board's machine code, and calls it on request.

A request is the whole data segment: a header, then the objects that the call needs. The executable
reads it from standard input, calls the entry as MicroPython does, and writes the segment back, with any log
that the code has added to it.
"""

import struct
from collections.abc import Callable, Sequence
from copy import copy
from functools import cache, cached_property

from chipfit_host import compiler
from chipfit_host.bench import expansion, probes
from chipfit_host.build import package as build
from chipfit_host.compiler.ir import MachineCode
from chipfit_host.compiler.xtensa.assembler import assemble
from chipfit_host.compiler.xtensa.isa import ADDRESS, BasicBlock, Instruction
from chipfit_host.targets import S3, TARGETS

# qemu-xtensa gives a program no address from 2**30 on.
CODE = 0x20380000
DATA = 0x21000000
DATA_BYTES = 1 << 27
_VECTOR_STATE = DATA + DATA_BYTES - expansion.STATE_BYTES
# The size of the request or answer, the number of arguments, their address; and in the answer, the result.
HEADER = struct.Struct("<3Ii")

_READ, _WRITE, _EXIT = 12, 13, 118
_SYSCALL = b"\x00\x50\x00"
_XTENSA, _PAGE = 94, 0x1000


class Image:
    """Each group is its kernels by name."""

    def __init__(self, groups: Sequence[dict[str, Callable]], target: str = S3.name) -> None:
        self._meanings = expansion.meanings().code if TARGETS[target].scalar else b""
        self._groups = [(group, compiler.compile_kernels(group, target)) for group in groups]
        self._link(lambda machine_code: machine_code)

    @cached_property
    def probed(self) -> "Image":
        """The same code, but logging the addresses that it touches."""
        image = copy(self)
        image._link(probes.probed)
        return image

    def _link(self, version_of: Callable[[MachineCode], MachineCode]) -> None:
        self.code = bytearray(self._meanings)
        # Where the board's code and the caller's are, without what stands in for the vector unit.
        self.spans: list[range] = []
        # The instruction at each address, but for the caller's own.
        self.listing: dict[int, Instruction] = {}
        self.kernels: dict[Callable, int] = {}
        self.entry = self._load(version_of(compiler.compile_entry(S3.name)))
        for group, compiled in self._groups:
            machine_code = version_of(compiled)
            base = self._load(machine_code)
            self.kernels |= {group[name]: base + offset for name, offset in machine_code.offsets.items()}
        caller = _caller(self.entry)
        self._start = self._load(caller) + caller.offsets["start"]

    def _load(self, machine_code: MachineCode) -> int:
        self.code += bytes(-len(self.code) % 4)
        base = CODE + len(self.code)
        if any(one.is_vector for one in machine_code.listing.values()):
            self.code += expansion.expanded(machine_code, base, CODE, _VECTOR_STATE)
        else:
            self.code += machine_code.code
        self.spans.append(range(base, base + len(machine_code.code)))
        self.listing |= {base + offset: one for offset, one in machine_code.listing.items()}
        return base

    def elf(self) -> bytes:
        header = b"\x7fELF\1\1\1".ljust(16, b"\0")
        header += struct.pack("<2H5I6H", 2, _XTENSA, 1, self._start, 52, 0, 0, 52, 32, 2, 0, 0, 0)
        header += struct.pack("<8I", 1, _PAGE, CODE, CODE, len(self.code), len(self.code), 0b101, _PAGE)
        header += struct.pack("<8I", 1, 0, DATA, DATA, 4, DATA_BYTES, 0b110, _PAGE)
        return header.ljust(_PAGE, b"\0") + self.code


@cache
def firmware_image(target: str = S3.name) -> Image:
    return Image([compiler.kernels_of(group) for group in build.kernel_groups()], target)


def _caller(entry: int) -> MachineCode:
    a = ADDRESS
    data, done = a[7], a[5]
    # The assembler has no `syscall`, so one of these holds its place.
    syscall = Instruction("or", a[0], a[0], a[0])

    def block(target: BasicBlock, *instructions: tuple) -> None:
        target.code = [Instruction(*one) if one else syscall for one in instructions]

    # Linux takes the call's number in a2, and a file, an address and a size in a6, a3 and a4.
    first, start, more, check, serve, stop = blocks = [BasicBlock(0) for _ in range(6)]
    # A window overflow saves this frame's registers through its caller's stack pointer, so store one.
    block(first, ("addi", a[2], a[1], -76), ("s32i", a[1], a[2], 0), ("addi", a[1], a[1], -64))
    block(start, ("l32r", data, DATA), ("movi", done, 0), ("movi", a[4], HEADER.size))
    block(more, ("movi", a[2], _READ), ("movi", a[6], 0), ("add", a[3], data, done), (), ("beqz", a[2], stop))
    block(
        check,
        *(("add", done, done, a[2]), ("l32i", a[4], data, 0), ("sub", a[4], a[4], done)),
        ("bnez", a[4], more),
    )
    block(
        serve,
        *(("add", a[2], data, done), ("xsr.acclo", a[2])),
        *(("movi", a[10], 0), ("l32i", a[11], data, 4), ("movi", a[12], 0), ("l32i", a[13], data, 8)),
        *(("l32r", a[8], entry), ("callx8", a[8]), ("s32i", a[10], data, 12)),
        *(("xsr.acclo", done), ("sub", done, done, data), ("s32i", done, data, 0)),
        *(("movi", a[2], _WRITE), ("movi", a[6], 1), ("mov.n", a[3], data), ("mov.n", a[4], done), ()),
        ("j", start),
    )
    block(stop, ("movi", a[2], _EXIT), ("movi", a[6], 0), ())
    assembled = assemble({"start": blocks})
    code = bytearray(assembled.code)
    for offset, one in assembled.listing.items():
        if one is syscall:
            code[offset : offset + 3] = _SYSCALL
    return MachineCode(bytes(code), assembled.offsets)

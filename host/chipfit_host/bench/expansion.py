"""Lets a QEMU that has no vector unit run vector code: each such instruction becomes a jump to scalar code.

The code keeps its addresses, so its loops and counts stay the board's. The scalar code traps on an address
that is misaligned, which the chip would round down in silence.
"""

import inspect
import struct
from functools import cache

from chipfit_host import compiler
from chipfit_host.bench import vector_unit
from chipfit_host.compiler.ir import MachineCode
from chipfit_host.compiler.xtensa.assembler import encode
from chipfit_host.compiler.xtensa.isa import (
    ADDRESS,
    STORES,
    TRANSFER_BYTES,
    BasicBlock,
    Instruction,
    Register,
)
from chipfit_host.targets import S3

# Where the unit's registers are kept, from the start of its memory, and then the address registers.
_Q, _ACCX, _QACC, _SPARE, _SAVED = 0, 128, 144, 208, 256
STATE_BYTES = 512
# The scalar code's own registers. A call overwrites these and those above.
_BASE, _VALUE, _RECORD = ADDRESS[8:11]
# Special registers: the rounds that a hardware loop has left, and one that no kernel uses.
_LCOUNT, _SCOMPARE1 = 2, 12
_TRAP = b"\0\0\0"


@cache
def meanings() -> MachineCode:
    functions = inspect.getmembers(vector_unit, inspect.isfunction)
    return compiler.compile_kernels(
        {name: f for name, f in functions if f.__module__ == vector_unit.__name__ and name[0] != "_"},
        S3.name,
    )


def expanded(group: MachineCode, origin: int, meanings_at: int, state: int) -> bytes:
    """The code to load at `origin`, and after it the scalar code. The unit's registers are at `state`."""
    code = bytearray(group.code)
    expansion = _Expansion(origin + len(code), meanings_at, state)
    loop_start = loop_end = 0
    for offset, one in sorted(group.listing.items()):
        if one.name == "loopgtz":
            loop_start, loop_end = offset + 3, offset + 4 + code[offset + 2]
        if one.is_vector:
            ends_a_loop = offset + one.most_bytes == loop_end
            code[offset : offset + 3] = expansion.replacement(
                one, origin + offset, origin + loop_start if ends_a_loop else None
            )
    return bytes(code + expansion.code)


class _Expansion:
    def __init__(self, origin: int, meanings_at: int, state: int) -> None:
        self.origin, self.state = origin, state
        self.code = bytearray()
        self.meanings = {name: meanings_at + offset for name, offset in meanings().offsets.items()}

    def replacement(self, one: Instruction, address: int, loop_start: int | None) -> bytes:
        """What takes the place of an instruction. It may be the last of a hardware loop that starts there."""
        self.code += bytes(-self._here() % 4)
        state, meaning, record = self._meaning(one)
        start = self._here()
        is_float = one.name.startswith(("ee.ldf", "ee.stf"))
        if one.pointer:
            self._require_alignment(one.pointer, TRANSFER_BYTES[one.name])
        if is_float:
            for lane, value in enumerate(reversed(one.operands[:-2])):
                self._emit("ssi" if one.name in STORES else "lsi", value, one.pointer, 4 * lane)
        else:
            self._call(one, state, meaning, record)
        if one.pointer in one.writes:
            self._step(*one.operands[-2:])
        if loop_start is not None:
            self._go_round(loop_start, state)
        self.code += _jump(self._here(), address + one.most_bytes)
        return _jump(address, start)

    def _here(self) -> int:
        return self.origin + len(self.code)

    def _words(self, *words: int) -> int:
        self.code += struct.pack(f"<{len(words)}I", *words)
        return self._here() - 4 * len(words)

    def _emit(self, name: str, *operands: object) -> None:
        """A literal is given by its address."""
        literals = {x: x for x in operands if isinstance(x, int)}
        self.code += encode(Instruction(name, *operands), self._here(), {}, literals).to_bytes(3, "little")

    def _meaning(self, one: Instruction) -> tuple[int, int, int]:
        """Literals that hold the state's address, the function's, and that of its arguments.

        They are the two sums, and then the address of each register and the value of each constant, and
        last some spare memory.
        """
        name, operands = (
            one.name.removesuffix(".ip").removesuffix(".xp"),
            one.operands,
        )
        if name.startswith("rur.qacc"):
            name, operands = "rur.qacc", (*operands, int(name[-1]) + 5 * ("_h_" in name))
        arguments = [self.state + _offset(x) if isinstance(x, Register) else x % 2**32 for x in operands]
        record = self._words(self.state + _ACCX, self.state + _QACC, *arguments, self.state + _SPARE)
        first = self._words(
            self.state,
            0 if name.startswith(("ee.ldf", "ee.stf")) else self.meanings[name.replace(".", "_")],
            record,
        )
        return first, first + 4, first + 8

    def _require_alignment(self, pointer: Register, size: int) -> None:
        for bit in range(size.bit_length() - 1):
            # bbci pointer, bit, past the trap
            self.code += bytes((bit << 4 | 7, 0x60 | (pointer.number or 0), 2)) + _TRAP

    def _borrow(self, state: int, registers: list[Register]) -> None:
        self.code += _special(0x13, _SCOMPARE1, _BASE)
        self._emit("l32r", _BASE, state)
        for register in registers:
            self._emit("s32i", register, _BASE, _offset(register))
        self.code += _special(0x03, _SCOMPARE1, _VALUE)
        self._emit("s32i", _VALUE, _BASE, _offset(_BASE))

    def _give_back(self, state: int, registers: list[Register]) -> None:
        self._emit("l32r", _BASE, state)
        for register in (*registers, _BASE):
            self._emit("l32i", register, _BASE, _offset(register))

    def _call(self, one: Instruction, state: int, meaning: int, record: int) -> None:
        """The function has no hardware loop and no variable shift, so it leaves their registers alone."""
        registers = [register for register in ADDRESS[1:] if register is not _BASE]
        self._borrow(state, registers)
        self._emit("l32r", _VALUE, meaning)
        self._emit("l32r", _RECORD, record)
        self._emit("callx8", _VALUE)
        self._give_back(state, registers)

    def _step(self, pointer: Register, distance: Register | int) -> None:
        if isinstance(distance, Register):
            return self._emit("add", pointer, pointer, distance)
        while distance:
            part = max(min(distance, 64), -64)
            self._emit("addi", pointer, pointer, part)
            distance -= part

    def _go_round(self, loop_start: int, state: int) -> None:
        """A jump to a loop's end leaves the loop, so the count is kept here."""
        self._borrow(state, [_VALUE])
        self.code += _special(0x03, _LCOUNT, _VALUE)
        branch = len(self.code)
        self.code += _TRAP
        self._emit("addi", _VALUE, _VALUE, -1)
        self.code += _special(0x13, _LCOUNT, _VALUE)
        self._give_back(state, [_VALUE])
        self.code += _jump(self._here(), loop_start)
        self.code[branch : branch + 3] = _branch("beqz", (_VALUE,), self.origin + branch, self._here())
        self._give_back(state, [_VALUE])


def _offset(register: Register) -> int:
    return _Q + 16 * (register.number or 0) if register.file == "q" else _SAVED + 4 * (register.number or 0)


def _special(opcode: int, special: int, register: Register) -> bytes:
    """rsr or wsr"""
    return bytes(((register.number or 0) << 4, special, opcode))


def _branch(name: str, operands: tuple[Register, ...], address: int, target: int) -> bytes:
    label = BasicBlock(0)
    return encode(Instruction(name, *operands, label), address, {label: target}, {}).to_bytes(3, "little")


def _jump(address: int, target: int) -> bytes:
    assert abs(target - address) < 2**17, "the scalar code is beyond a jump's reach"
    return _branch("j", (), address, target)

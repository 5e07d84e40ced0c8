"""A copy of Xtensa code that notes the address of each load and store, in a log behind the call's heap.

It has the same instructions and registers in the same order, so it touches what the board's code does.
"""

from chipfit_host.compiler.ir import MachineCode
from chipfit_host.compiler.xtensa.assembler import assemble
from chipfit_host.compiler.xtensa.isa import ADDRESS, FORMATS, STACK, BasicBlock, Instruction, Register

# The log's end is kept in a special register that no kernel uses, and changes places with this one.
_END = ADDRESS[0]


def probed(machine_code: MachineCode) -> MachineCode:
    """A function's start is marked in the log by an address of the log itself."""
    return assemble({name: _function(machine_code.blocks[name]) for name in machine_code.offsets})


def _function(blocks: list[BasicBlock]) -> list[BasicBlock]:
    copies = {block: BasicBlock(0) for block in blocks}
    placed, bodies = [], []
    for block, copy in copies.items():
        code = [probe for one in block.code if one.name != "endloop" for probe in _probed(one, copies)]
        placed.append(copy)
        if block.is_hardware_loop:
            # The body is now too long for such a loop, so the loop only jumps to it and back.
            back = BasicBlock(0, [Instruction("nop")])
            bodies.append(BasicBlock(0, [*code, Instruction("j", back)]))
            copy.code = [Instruction("j", bodies[-1])]
            placed.append(back)
        else:
            copy.code = code
    return placed + bodies


def _probed(one: Instruction, copies: dict[BasicBlock, BasicBlock]) -> list[Instruction]:
    if one.target:
        return [Instruction(one.name, *one.operands[:-1], copies[one.target])]
    if one.name == "entry":
        return [one, *_noting(_END, 0)]
    if one.pointer is None or one.pointer.number == STACK.number:
        return [one]
    steps_afterwards = FORMATS[one.name].operands[-2].startswith("+")
    return [*_noting(one.pointer, 0 if steps_afterwards else one.operands[-1]), one]


def _noting(pointer: Register, offset: int) -> list[Instruction]:
    swap = Instruction("xsr.acclo", _END)
    note = [Instruction("s32i", pointer, _END, 0), Instruction("addi", _END, _END, 4)]
    return [swap, *_moving(pointer, offset), *note, *_moving(pointer, -offset), swap]


def _moving(pointer: Register, distance: int) -> list[Instruction]:
    whole, rest = divmod(abs(distance), 127)
    sign = -1 if distance < 0 else 1
    return [Instruction("addi", pointer, pointer, sign * step) for step in [127] * whole + [rest] if step]

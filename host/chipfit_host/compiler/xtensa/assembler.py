"""Lays functions out after their literals, and encodes them."""

import struct

from chipfit_host.compiler.ir import MachineCode
from chipfit_host.compiler.xtensa.isa import (
    BRANCH_CONSTANTS,
    FORMATS,
    LONGEST_LOOP,
    OPPOSITE,
    SCATTERED,
    TRANSFER_BYTES,
    BasicBlock,
    Instruction,
    Register,
)

_SHIFTS = {"t": 4, "s": 8, "r": 12}
# For each kind of branch: where its distance goes, and the distances that fit.
_DISTANCES = {
    "near": (16, range(-128, 128)),
    "far": (12, range(-2048, 2048)),
    "jump": (6, range(-(2**17), 2**17)),
    "end": (16, range(256)),
}


def assemble(functions: dict[str, list[BasicBlock]]) -> MachineCode:
    image = bytearray()
    result = MachineCode(b"", {}, blocks=functions)
    literals: dict[int, int] = {}
    for name, blocks in functions.items():
        image += bytes(-len(image) % 4)
        for instruction in (one for block in blocks for one in block.code if one.name == "l32r"):
            if instruction.operands[1] not in literals:
                literals[instruction.operands[1]] = len(image)
                image += struct.pack("<I", instruction.operands[1] & 0xFFFFFFFF)
        result.offsets[name] = len(image)
        labels, placed, sizes = _lay_out(blocks, len(image))
        for address, instruction in placed.items():
            word = _narrow(instruction) if sizes[address] == 2 else None
            image += (word or encode(instruction, address, labels, literals)).to_bytes(
                sizes[address], "little"
            )
        result.listing |= placed
    result.code = bytes(image)
    return result


def fits_its_loop(block: BasicBlock) -> bool:
    return not block.is_hardware_loop or sum(map(_fewest_bytes, block.code)) <= LONGEST_LOOP


def _fewest_bytes(instruction: Instruction) -> int:
    return 2 if _narrow(instruction) else instruction.most_bytes


def _sizes(blocks: list[BasicBlock]) -> dict[BasicBlock, list[tuple[Instruction, int]]]:
    """Each block's instructions and their bytes, for a function that starts a word.

    The first instruction of a hardware loop must not cross a word boundary. It is moved on by giving those
    before it their longer forms, which takes no time, and only failing that by nops.
    """
    sized: dict[BasicBlock, list[tuple[Instruction, int]]] = {}
    address = 0
    stretchable: list[tuple[BasicBlock, int]] = []
    for block, following in zip(blocks, [*blocks[1:], blocks[0]], strict=True):
        code = [one for one in block.code if one.name != "endloop"]
        if block.is_hardware_loop and not code:
            code = [Instruction("nop.n")]
        sized[block] = [(one, _fewest_bytes(one)) for one in code]
        address += sum(size for _, size in sized[block])
        if not block.is_hardware_loop:
            stretchable += [
                (block, place) for place, one in enumerate(code) if _narrow(one) and one.name[-2:] != ".n"
            ]
        if following.is_hardware_loop:
            first = max(following.code[0].most_bytes, 3)
            while address % 4 + first > 4:
                if len(stretchable) >= -address % 4:
                    home, place = stretchable.pop()
                    sized[home][place] = (sized[home][place][0], 3)
                    address += 1
                else:
                    nop = Instruction("nop" if address % 4 == 1 else "nop.n")
                    sized[block].insert(-1, (nop, _fewest_bytes(nop)))
                    address += _fewest_bytes(nop)
            stretchable = []
    return sized


def _lay_out(
    blocks: list[BasicBlock], start: int
) -> tuple[dict[BasicBlock, int], dict[int, Instruction], dict[int, int]]:
    """The address of each block, and the instruction and its bytes at each address.

    A branch that cannot reach hops over a jump instead.
    """
    while True:
        labels, placed, sizes, address = {}, {}, {}, start
        for block, code in _sizes(blocks).items():
            labels[block] = address
            for instruction, size in code:
                placed[address], sizes[address] = instruction, size
                address += size
        too_far = [
            one
            for address, one in placed.items()
            if one.target
            and labels[one.target] - address - 4 not in _DISTANCES[FORMATS[one.name].operands[-1]][1]
        ]
        if not too_far:
            return labels, placed, sizes
        for branch in too_far:
            place = next(place for place, block in enumerate(blocks) if branch in block.code)
            blocks[place].code[-1] = Instruction(
                OPPOSITE[branch.name], *branch.operands[:-1], blocks[place + 1]
            )
            blocks.insert(place + 1, BasicBlock(0, [Instruction("j", branch.target)]))


def _numbers(instruction: Instruction) -> list:
    return [operand.number if isinstance(operand, Register) else operand for operand in instruction.operands]


def _narrow(instruction: Instruction) -> int | None:
    """The two-byte encoding, if there is one."""
    match instruction.name, _numbers(instruction):
        case "retw.n" | "nop.n", _:
            return FORMATS[instruction.name].opcode
        case "mov.n", [t, s]:
            return s << 8 | t << 4 | 0xD
        case "add", [r, s, t]:
            return r << 12 | s << 8 | t << 4 | 0xA
        case "addi", [r, s, value] if value == -1 or 0 < value < 16:
            return r << 12 | s << 8 | max(value, 0) << 4 | 0xB
        case "movi", [s, value] if -32 <= value < 96:
            return (value & 15) << 12 | s << 8 | (value & 0x70) | 0xC
        case "l32i" | "s32i", [t, s, offset] if offset < 64:
            return offset // 4 << 12 | s << 8 | t << 4 | (8 if instruction.name == "l32i" else 9)
    return None


def encode(
    instruction: Instruction, address: int, labels: dict[BasicBlock, int], literals: dict[int, int]
) -> int:
    word, fields, *_ = FORMATS[instruction.name]
    for field, value in zip(fields, _numbers(instruction), strict=True):
        match field.lstrip("=+"):
            case "r" | "s" | "t" as register:
                word |= value << _SHIFTS[register]
            case "imm8":
                word |= (value & 0xFF) << 16
            case "halves":
                word |= value // 2 << 16
            case "words":
                word |= value // 4 << 16
            case "imm12":
                word |= (value & 0xFF) << 16 | value & 0xF00
            case "left":
                word |= (32 - value) >> 4 << 20 | ((32 - value) & 15) << 4
            case "right":
                word |= value >> 4 << 20 | (value & 15) << 8
            case scattered if scattered in SCATTERED:
                value //= TRANSFER_BYTES[instruction.name] if scattered.startswith("step") else 1
                word |= sum((value >> place & 1) << bit for place, bit in enumerate(SCATTERED[scattered]))
            case "from":
                word |= value >> 4 << 16 | (value & 15) << 8
            case "width":
                word |= value - 1 << 20
            case "constant":
                word |= BRANCH_CONSTANTS.index(value) << 12
            case "sign":
                word |= value - 7 << 4
            case "frame":
                word |= value // 8 << 12
            case "literal":
                word |= ((literals[value] - (address + 3 & ~3)) // 4 & 0xFFFF) << 8
            case branch:
                word |= (labels[value] - address - 4) << _DISTANCES[branch][0] & 0xFFFFFF
    return word

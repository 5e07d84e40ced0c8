"""Runs the rounds of an `each` loop side by side, and folds pointer steps into loads and stores."""

from chipfit_host.compiler.xtensa import flow
from chipfit_host.compiler.xtensa.isa import LOADS, STORES, BasicBlock, Instruction, Register

# Lanes hide the FPU's latency, but each needs registers and room in a hardware loop's 256 bytes.
_LONGEST_BODY_FOR_LANES = {4: 9, 2: 40}
_BY_CONSTANT = {"lsi": "lsip", "ssi": "ssip"}
_BY_REGISTER = {"lsi": "lsxp", "ssi": "ssxp"}


def tighten(blocks: list[BasicBlock]) -> list[BasicBlock]:
    live_out = flow.live_out(blocks)
    result: list[BasicBlock] = []
    for block in blocks:
        constants = {x for instruction in block.code for x in instruction.reads if x.fetch and x.file == "f"}
        size = len(_fold_steps(block.code)) + len(constants)
        lanes = next((n for n, longest in _LONGEST_BODY_FOR_LANES.items() if size <= longest), 1)
        if block.independent and lanes > 1:
            result += _side_by_side(result[-1], block, lanes, live_out[block])
        result.append(block)
    for block in result:
        block.code = flow.schedule(_fold_steps(block.code))
    return result


def _side_by_side(before: BasicBlock, body: BasicBlock, lanes: int, live: set[Register]) -> list[BasicBlock]:
    """A wide loop to go ahead of `body`, which is left with the remainder."""
    count, end = before.code.pop().operands
    wide, between = BasicBlock(body.depth), BasicBlock(before.depth)
    rounds, done, left = Register("a"), Register("a"), Register("a")
    shift = lanes.bit_length() - 1
    before.code += [Instruction("srai", rounds, count, shift), Instruction("loopgtz", rounds, between)]
    between.code = [
        Instruction("srai", done, count, shift),
        Instruction("slli", done, done, shift),
        Instruction("sub", left, count, done),
        Instruction("loopgtz", left, end),
    ]
    code = _fold_steps(body.code[:-1], by_constant=False)
    steps = _constant_steps(code)
    code = [instruction for instruction in code if instruction not in steps]
    distances = {step.operands[0]: step.operands[2] for step in steps}
    private = {register for instruction in code for register in instruction.writes} - live
    copies = []
    for lane in range(lanes):
        names = {register: Register(register.file) for register in private}
        copies.append([_shifted(instruction, distances, lane).renamed(names) for instruction in code])
    wide.code = flow.schedule(*copies)
    wide.code += [Instruction("addi", pointer, pointer, lanes * step) for pointer, step in distances.items()]
    wide.code.append(Instruction("endloop", wide))
    return [wide, between]


def _constant_steps(code: list[Instruction]) -> list[Instruction]:
    """The small steps of pointers that are otherwise only loaded from and stored to, before the step."""
    steps = []
    for step in code:
        pointer = step.operands[0]
        if _is_step(step) and step.name == "addi" and 0 < step.operands[2] < 32:
            *accesses, last = [other for other in code if pointer in other.reads + other.writes]
            if last is step and all(_is_plain_access(access, pointer) for access in accesses):
                steps.append(step)
    return steps


def _is_step(instruction: Instruction) -> bool:
    return instruction.name in ("add", "addi") and instruction.operands[0] is instruction.operands[1]


def _is_plain_access(instruction: Instruction, pointer: Register) -> bool:
    is_access = instruction.name in LOADS | STORES and not instruction.name.endswith("p")
    return is_access and instruction.operands[0] is not pointer


def _shifted(instruction: Instruction, distances: dict[Register, int], lane: int) -> Instruction:
    if instruction.name in LOADS | STORES and instruction.operands[1] in distances:
        value, pointer, offset = instruction.operands
        return Instruction(instruction.name, value, pointer, offset + lane * distances[pointer])
    return instruction


def _fold_steps(code: list[Instruction], *, by_constant: bool = True) -> list[Instruction]:
    result: list[Instruction] = []
    for instruction in code:
        may_fold = _is_step(instruction) and (by_constant or instruction.name == "add")
        if not (may_fold and _fold(result, instruction)):
            result.append(instruction)
    return result


def _fold(code: list[Instruction], step: Instruction) -> bool:
    """Lets the last float accesses through a pointer make its step, each going as far as the next."""
    pointer, _, distance = step.operands
    changes = {}
    for place in reversed(range(len(code))):
        access = code[place]
        if distance in access.writes:
            return False
        if pointer not in access.reads + access.writes:
            continue
        if access.name not in _BY_CONSTANT:
            return False
        value, _, offset = access.operands
        if isinstance(distance, Register):
            if offset:
                return False
            changes[place] = Instruction(_BY_REGISTER[access.name], value, pointer, distance)
        elif offset > distance:
            return False
        else:
            changes[place] = Instruction(_BY_CONSTANT[access.name], value, pointer, distance - offset)
            distance = offset
        if offset == 0:
            for changed, instruction in changes.items():
                code[changed] = instruction
            return True
    return False

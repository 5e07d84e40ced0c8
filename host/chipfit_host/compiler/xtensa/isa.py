"""The Xtensa instructions in use: their operands, encodings and latencies."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(eq=False)
class Register:
    """A virtual register, until it has a number."""

    file: str  # a: address, f: float, b: boolean, q: vector; or one of STATE
    number: int | None = None
    # Set on a value that need not be kept, since these instructions fetch it into a given register.
    fetch: "Callable[[Register], list[Instruction]] | None" = None


@dataclass(eq=False)
class BasicBlock:
    """Only its last instruction may branch. It falls through to the next in its list."""

    depth: int
    code: "list[Instruction]" = field(default_factory=list)
    # On the only block of a loop whose rounds may run side by side.
    independent: bool = False
    starts_aligned: bool = False

    @property
    def is_loop(self) -> bool:
        return bool(self.code) and self.code[-1].target is self

    @property
    def is_hardware_loop(self) -> bool:
        return self.is_loop and self.code[-1].name == "endloop"


Operand = Register | BasicBlock | int


class Format(NamedTuple):
    opcode: int
    # For each operand, the field that holds it. A register may be written (=), or read and written (+).
    operands: tuple[str, ...]
    latency: int
    # The registers that it uses without naming them, marked likewise.
    state: tuple[str, ...]


class Stepping(NamedTuple):
    name: str
    reach: range


def _formats(operands: str, latency: int = 1, state: str = "", **opcodes: int) -> dict[str, Format]:
    form = tuple(operands.split()), latency, tuple(state.split())
    return {name.rstrip("_").replace("_", "."): Format(opcode, *form) for name, opcode in opcodes.items()}


LONGEST_LOOP = 256
# The vector unit's fields are scattered. For each, the bits of the instruction that hold it, lowest first.
SCATTERED = {
    **{"f3": (19, 24, 25, 26), "f2": (0, 16, 17, 18), "f0": (20, 21, 22, 23)},
    **{"qa": (15, 20, 21), "qx": (8, 9, 10), "qy": (11, 12, 14), "qz": (12, 13, 14), "qm": (5, 10, 11)},
    **{"qo": (4, 6, 7), "qu": (19, 24, 25), "qv": (14, 15, 0), "qw": (23, 12, 13)},
    **{"step4": (8, 9, 10, 11), "step6": (8, 9, 10, 11, 26, 27), "step8": (8, 9, 10, 11, 12, 13, 14, 22)},
    **{"step2": (8, 0, 16, 17, 18, 19, 24, 25), "shift": (8, 9, 10, 11, 4), "zero": (10,), "lane": (10, 11)},
}
# Each of the vector unit's loads and stores: its values, the bytes that it moves, and the opcodes and field
# of its forms that step the pointer by a constant and by a register. It has no offset, and ignores the low
# bits of its address. Vectors of floats are named from the highest address down.
_TRANSFERS = {
    "ee.ldf.128": ("=f3 =f2 =r =f0", 16, 0x8000000E, "step4", 0x8800000E),
    "ee.stf.128": ("f3 f2 r f0", 16, 0x9000000E, "step4", 0x9800000E),
    "ee.ldf.64": ("=r =f0", 8, 0xE000040E, "step2", 0x060000),
    "ee.stf.64": ("r f0", 8, 0xE000060E, "step2", 0x070000),
    "ee.vld.128": ("=qa", 16, 0x830004, "step8", 0x8D2004),
    "ee.vst.128": ("qa", 16, 0x8A0004, "step8", 0x8D7004),
    "ee.vld.l.64": ("=qa", 8, 0x890004, "step8", 0x8D3004),
    "ee.vst.l.64": ("qa", 8, 0x840004, "step8", 0xCD4004),
    "ee.vmulas.s8.accx.ld": ("qv qw =qu", 16, 0xF002000E, "step6", 0xF012000E),
    "ee.vmulas.s8.qacc.ld": ("qv qw =qu", 16, 0xF003000E, "step6", 0xF013000E),
    "ee.vmulas.s16.qacc.ld": ("qv qw =qu", 16, 0xF001000E, "step6", 0xF011000E),
}
TRANSFER_BYTES = {name + form: row[1] for name, row in _TRANSFERS.items() for form in ("", ".ip", ".xp")}
TRANSFER_BYTES |= {"ld.qr": 16, "st.qr": 16}
BY_CONSTANT = {"lsi": Stepping("lsip", range(0, 1024, 4)), "ssi": Stepping("ssip", range(0, 1024, 4))}
BY_REGISTER = {"lsi": "lsxp", "ssi": "ssxp"}
VECTOR_FORMATS = {
    **_formats("=qa qx qy", ee_vadds_s32=0x8E0074, ee_vadds_s16=0x8E0064, ee_vsubs_s16=0x8E20D4),
    **_formats("=qa qx qy", ee_vmax_s16=0x8E2024, ee_vmin_s16=0x8E2054, ee_vcmp_lt_s16=0x8E00F4),
    **_formats("=qa qx qy", ee_vmax_s8=0x8E2044, ee_vmin_s8=0x8E2074),
    **_formats("+qa t lane", ee_movi_32_q=0xCD3204),
    **_formats("=qa t step4", latency=2, ld_qr=0xCD2004),
    **_formats("qa t step4", st_qr=0xCD6004),
    **_formats("=qa qo qm", ee_orq=0xCD7004),
    **_formats("=qa qm", mv_qr=0x8F0004),
    **_formats("=qa", ee_zero_q=0xCD7FA4),
    **_formats("+qz +qa", ee_vunzip_16=0xCC0384, ee_vunzip_8=0xCC03A4),
    **_formats("", state="=accx", ee_zero_accx=0x250804),
    **_formats("", state="=qacc", ee_zero_qacc=0x250844),
    **_formats("qx qy", state="+accx", ee_vmulas_s8_accx=0x1A00C4),
    **_formats("qx qy", state="+qacc", ee_vmulas_s8_qacc=0x1A20C4, ee_vmulas_s16_qacc=0x1A2084),
    **_formats("=qa t zero", state="+qacc", ee_srcmb_s16_qacc=0xCD7204),
    "rur.accx_0": Format(0xE30000, ("=r",), 1, ("accx",)),
    **{f"rur.qacc_l_{word}": Format(0xE30070 + 16 * word, ("=r",), 1, ("qacc",)) for word in range(5)},
    **{f"rur.qacc_h_{word}": Format(0xE30020 + 16 * word, ("=r",), 1, ("qacc",)) for word in range(5)},
}
for _name, (_values, _bytes, _by_constant, _field, _by_register) in _TRANSFERS.items():
    _state = VECTOR_FORMATS[_name.removesuffix(".ld")].state if _name.endswith(".ld") else ()
    _limit = _bytes << len(SCATTERED[_field]) - 1
    # The plain name stands for a step of 0.
    VECTOR_FORMATS[_name] = Format(_by_constant, (*_values.split(), "t", _field), 2, _state)
    VECTOR_FORMATS[f"{_name}.ip"] = Format(_by_constant, (*_values.split(), "+t", _field), 2, _state)
    VECTOR_FORMATS[f"{_name}.xp"] = Format(_by_register, (*_values.split(), "+t", "s"), 2, _state)
    BY_CONSTANT[_name] = Stepping(f"{_name}.ip", range(-_limit, _limit, _bytes))
    BY_REGISTER[_name] = f"{_name}.xp"
FLOAT_VECTORS = {"lsi": {2: "ee.ldf.64", 4: "ee.ldf.128"}, "ssi": {2: "ee.stf.64", 4: "ee.stf.128"}}
# The constants that a branch can compare with.
BRANCH_CONSTANTS = (-1, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 32, 64, 128, 256)
FORMATS = {
    **VECTOR_FORMATS,
    **_formats("=r s t", add=0x800000, addx2=0x900000, addx4=0xA00000, sub=0xC00000),
    **_formats("=r s t", and_=0x100000, or_=0x200000, xor=0x300000, min=0x430000, max=0x530000),
    **_formats("=r s t", latency=2, mull=0x820000),
    **_formats("=r s t", latency=4, quos=0xD20000, rems=0xF20000),
    **_formats("+r s t", moveqz=0x830000, movnez=0x930000, movltz=0xA30000, movgez=0xB30000),
    **_formats("+r s t", movf=0xC30000, movt=0xD30000, movf_s=0xCB0000, movt_s=0xDB0000),
    **_formats("+r s t", moveqz_s=0x8B0000, movnez_s=0x9B0000, movltz_s=0xAB0000, movgez_s=0xBB0000),
    **_formats("=r t", neg=0x600000),
    **_formats("=r s left", slli=0x010000),
    **_formats("=r t right", srai=0x210000),
    **_formats("=r s sign", sext=0x230000, clamps=0x330000),
    **_formats("=r t from width", extui=0x040000),
    **_formats("s", state="=sar", ssr=0x400000, ssl=0x401000),
    **_formats("shift", state="=sar", ssai=0x404000),
    **_formats("=r t", state="sar", sra=0xB10000),
    **_formats("=r s", state="sar", sll=0xA10000),
    **_formats("=r s t", state="sar", src=0x810000),
    **_formats("=t s imm8", addi=0x00C002),
    **_formats("=t imm12", movi=0x00A002),
    **_formats("=t s", mov_n=0x000D),
    **_formats("=t literal", latency=2, l32r=0x000001),
    **_formats("=t s imm8", latency=2, l8ui=0x000002),
    **_formats("=t s halves", latency=2, l16ui=0x001002, l16si=0x009002),
    **_formats("=t s words", latency=2, l32i=0x002002, lsi=0x000003),
    **_formats("=t +s words", latency=2, lsip=0x008003),
    **_formats("=r +s t", latency=2, lsxp=0x180000),
    **_formats("t s imm8", s8i=0x004002),
    **_formats("t s halves", s16i=0x005002),
    **_formats("t s words", s32i=0x006002, ssi=0x004003),
    **_formats("t +s words", ssip=0x00C003),
    **_formats("r +s t", ssxp=0x580000),
    **_formats("=r s t", latency=4, add_s=0x0A0000, sub_s=0x1A0000, mul_s=0x2A0000),
    **_formats("+r s t", latency=4, madd_s=0x4A0000, msub_s=0x5A0000),
    **_formats("=r s t", latency=2, round_s=0x8A0000, trunc_s=0x9A0000, float_s=0xCA0000),
    **_formats("=r s", mov_s=0xFA0000, abs_s=0xFA0010, const_s=0xFA0030, neg_s=0xFA0060),
    **_formats("=r s", rfr=0xFA0040, wfr=0xFA0050),
    **_formats("=r s t", oeq_s=0x2B0000, olt_s=0x4B0000, ole_s=0x6B0000),
    **_formats("s t near", beq=0x001007, bne=0x009007, blt=0x002007, bge=0x00A007),
    **_formats("s constant near", beqi=0x000026, bnei=0x000066, blti=0x0000A6, bgei=0x0000E6),
    **_formats("s near", bf=0x000076, bt=0x001076),
    **_formats("s far", beqz=0x000016, bnez=0x000056, bltz=0x000096, bgez=0x0000D6),
    **_formats("jump", j=0x000006),
    **_formats("s end", loopgtz=0x00A076),
    **_formats("s frame", entry=0x000036),
    **_formats("s", callx8=0x0000E0),
    **_formats("=t", rsr_lbeg=0x030000),
    **_formats("+t", xsr_acclo=0x611000),
    **_formats("", retw_n=0xF01D, nop_n=0xF03D, nop=0x0020F0),
    # Not an instruction: it marks where a hardware loop goes round.
    **_formats("top", endloop=0),
}
_VECTOR_STORES = {name for name in TRANSFER_BYTES if name.startswith(("ee.stf", "ee.vst", "st.qr"))}
LOADS = {*(TRANSFER_BYTES.keys() - _VECTOR_STORES), "l8ui", "l16ui", "l16si", "l32i", "lsi", "lsip", "lsxp"}
STORES = {*_VECTOR_STORES, "s8i", "s16i", "s32i", "ssi", "ssip", "ssxp"}
MOVES = {"a": "mov.n", "f": "mov.s", "q": "mv.qr"}
_OPPOSITES = [("beq", "bne"), ("blt", "bge"), ("bf", "bt"), ("beqz", "bnez"), ("bltz", "bgez")]
_OPPOSITES += [("beqi", "bnei"), ("blti", "bgei")]
OPPOSITE = dict(_OPPOSITES) | {b: a for a, b in _OPPOSITES}

# The windowed ABI: a0 holds the return address, arguments come from a2 on, and a call overwrites a8 on.
ADDRESS = [Register("a", number) for number in range(16)]
STACK = ADDRESS[1]
# The distance of a shift, and the vector unit's one sum and its sums by lane.
STATE = {name: Register(name, 0) for name in ("sar", "accx", "qacc")}
# A kernel's one argument: the address of its operation's arguments.
RECORD = ADDRESS[2]


class Instruction:
    def __init__(self, name: str, *operands: Any) -> None:
        self.name = name
        # Each is an Operand, of the kind that the format settles.
        self.operands = operands
        form = FORMATS[name]
        roles = [
            *zip(form.operands, operands, strict=True),
            *((x, STATE[x.lstrip("=+")]) for x in form.state),
        ]
        self.reads = [x for role, x in roles if isinstance(x, Register) and role[0] != "="]
        self.writes = [x for role, x in roles if role[0] in "=+"]
        self.target: BasicBlock | None = next((x for x in operands if isinstance(x, BasicBlock)), None)
        self.is_control = self.target is not None or name in ("entry", "callx8", "retw.n")
        # What it loads or stores through.
        self.pointer: Register | None = operands[-2] if name in LOADS or name in STORES else None
        if name == "callx8":
            self.reads, self.writes = [*self.reads, ADDRESS[10]], ADDRESS[8:]
        elif name == "retw.n":
            self.reads = [ADDRESS[2]]

    @property
    def is_vector(self) -> bool:
        return self.name in VECTOR_FORMATS

    @property
    def most_bytes(self) -> int:
        return 0 if self.name == "endloop" else 4 if FORMATS[self.name].opcode >> 24 else 3

    def renamed(self, names: dict[Register, Register]) -> "Instruction":
        if not any(register in names for register in self.reads + self.writes):
            return self
        return Instruction(self.name, *(names.get(operand, operand) for operand in self.operands))

    def latency(self, written: Register) -> int:
        """Cycles until a result can be used. A pointer that is stepped on, and a sum, are ready at once."""
        is_stepped = written is self.pointer and written is not self.operands[0]
        return 1 if is_stepped or written.file in STATE else FORMATS[self.name].latency

    def __repr__(self) -> str:
        shown = [f"{x.file}{x.number}" if isinstance(x, Register) else x for x in self.operands]
        return f"{self.name} {', '.join('.' if isinstance(x, BasicBlock) else str(x) for x in shown)}".strip()

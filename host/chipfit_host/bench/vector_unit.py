"""What the S3's integer vector instructions do, in the kernels' subset, for expansion.py.

Each takes the unit's sums and then its own operands. An address register is a buffer of one int. `qacc` holds
16 lanes of 20 bits, or 8 lanes of 40 as their low 16 bits and the rest.
"""

from chipfit.kernels.language import Ints, Numbers, SignedBytes, SignedShorts, int32, view
from chipfit_host.compiler.ir import memory_at


def _saturated(value: int, bits: int) -> int:
    return max(min(value, (1 << bits - 1) - 1), -(1 << bits - 1))


def _copy(y: Ints, x: Ints, words: int) -> None:
    for k in range(words):
        y[k] = x[k]


def ee_vld_128(accx: Ints, qacc: Ints, q: Ints, a: Ints) -> None:
    _copy(q, memory_at(a[0]), 4)


def ee_vld_l_64(accx: Ints, qacc: Ints, q: Ints, a: Ints) -> None:
    """On the chip the other half keeps its value. The compiler must not rely on that, so this spoils it."""
    _copy(q, memory_at(a[0]), 2)
    q[2] = q[3] = 0x5A3C7E19


def ee_vst_128(accx: Ints, qacc: Ints, q: Ints, a: Ints) -> None:
    _copy(memory_at(a[0]), q, 4)


def ee_vst_l_64(accx: Ints, qacc: Ints, q: Ints, a: Ints) -> None:
    _copy(memory_at(a[0]), q, 2)


def ld_qr(accx: Ints, qacc: Ints, q: Ints, a: Ints, offset: int) -> None:
    _copy(q, memory_at(a[0] + offset), 4)


def st_qr(accx: Ints, qacc: Ints, q: Ints, a: Ints, offset: int) -> None:
    _copy(memory_at(a[0] + offset), q, 4)


def ee_movi_32_q(accx: Ints, qacc: Ints, q: Ints, a: Ints, lane: int) -> None:
    q[lane] = a[0]


def mv_qr(accx: Ints, qacc: Ints, z: Ints, x: Ints) -> None:
    _copy(z, x, 4)


def ee_zero_q(accx: Ints, qacc: Ints, z: Ints) -> None:
    for k in range(4):
        z[k] = 0


def ee_orq(accx: Ints, qacc: Ints, z: Ints, x: Ints, y: Ints) -> None:
    for k in range(4):
        z[k] = x[k] | y[k]


def ee_vadds_s32(accx: Ints, qacc: Ints, z: Ints, x: Ints, y: Ints) -> None:
    for k in range(4):
        a, b = x[k], y[k]
        total = int32(a + b)
        z[k] = (a >> 31) ^ 0x7FFFFFFF if (a ^ total) & (b ^ total) < 0 else total


def ee_vadds_s16(accx: Ints, qacc: Ints, z: SignedShorts, x: SignedShorts, y: SignedShorts) -> None:
    for k in range(8):
        z[k] = _saturated(x[k] + y[k], 16)


def ee_vsubs_s16(accx: Ints, qacc: Ints, z: SignedShorts, x: SignedShorts, y: SignedShorts) -> None:
    for k in range(8):
        z[k] = _saturated(x[k] - y[k], 16)


def ee_vmax_s16(accx: Ints, qacc: Ints, z: SignedShorts, x: SignedShorts, y: SignedShorts) -> None:
    for k in range(8):
        z[k] = max(x[k], y[k])


def ee_vmin_s16(accx: Ints, qacc: Ints, z: SignedShorts, x: SignedShorts, y: SignedShorts) -> None:
    for k in range(8):
        z[k] = min(x[k], y[k])


def ee_vmax_s8(accx: Ints, qacc: Ints, z: SignedBytes, x: SignedBytes, y: SignedBytes) -> None:
    for k in range(16):
        z[k] = max(x[k], y[k])


def ee_vmin_s8(accx: Ints, qacc: Ints, z: SignedBytes, x: SignedBytes, y: SignedBytes) -> None:
    for k in range(16):
        z[k] = min(x[k], y[k])


def ee_vcmp_lt_s16(accx: Ints, qacc: Ints, z: SignedShorts, x: SignedShorts, y: SignedShorts) -> None:
    for k in range(8):
        z[k] = -1 if x[k] < y[k] else 0


def _unzip(x: Numbers, y: Numbers, spare: Numbers, lanes: int) -> None:
    """The even lanes of both go to the first, and the odd ones to the second."""
    for k in range(lanes):
        spare[k], spare[lanes + k] = x[k], y[k]
    for k in range(lanes):
        x[k], y[k] = spare[2 * k], spare[2 * k + 1]


def ee_vunzip_16(accx: Ints, qacc: Ints, x: SignedShorts, y: SignedShorts, spare: Numbers) -> None:
    _unzip(x, y, view(spare, SignedShorts), 8)


def ee_vunzip_8(accx: Ints, qacc: Ints, x: SignedBytes, y: SignedBytes, spare: Numbers) -> None:
    _unzip(x, y, view(spare, SignedBytes), 16)


def ee_zero_accx(accx: Ints, qacc: Ints) -> None:
    accx[0] = 0


def ee_zero_qacc(accx: Ints, qacc: Ints) -> None:
    for k in range(16):
        qacc[k] = 0


def _dot(accx: Ints, x: SignedBytes, y: SignedBytes) -> None:
    """Only the low 32 of its 40 bits are ever read."""
    for k in range(16):
        accx[0] += x[k] * y[k]


def _multiply_bytes(qacc: Ints, x: SignedBytes, y: SignedBytes) -> None:
    for k in range(16):
        qacc[k] = _saturated(qacc[k] + x[k] * y[k], 20)


def _multiply_shorts(qacc: Ints, x: SignedShorts, y: SignedShorts) -> None:
    for k in range(8):
        total = qacc[2 * k] + x[k] * y[k]
        qacc[2 * k], qacc[2 * k + 1] = total & 0xFFFF, _saturated(qacc[2 * k + 1] + (total >> 16), 24)


def ee_vmulas_s8_accx(accx: Ints, qacc: Ints, x: SignedBytes, y: SignedBytes) -> None:
    _dot(accx, x, y)


def ee_vmulas_s8_qacc(accx: Ints, qacc: Ints, x: SignedBytes, y: SignedBytes) -> None:
    _multiply_bytes(qacc, x, y)


def ee_vmulas_s16_qacc(accx: Ints, qacc: Ints, x: SignedShorts, y: SignedShorts) -> None:
    _multiply_shorts(qacc, x, y)


def ee_vmulas_s8_accx_ld(accx: Ints, qacc: Ints, x: SignedBytes, y: SignedBytes, q: Ints, a: Ints) -> None:
    _dot(accx, x, y)
    _copy(q, memory_at(a[0]), 4)


def ee_vmulas_s8_qacc_ld(accx: Ints, qacc: Ints, x: SignedBytes, y: SignedBytes, q: Ints, a: Ints) -> None:
    _multiply_bytes(qacc, x, y)
    _copy(q, memory_at(a[0]), 4)


def ee_vmulas_s16_qacc_ld(accx: Ints, qacc: Ints, x: SignedShorts, y: SignedShorts, q: Ints, a: Ints) -> None:
    _multiply_shorts(qacc, x, y)
    _copy(q, memory_at(a[0]), 4)


def ee_srcmb_s16_qacc(accx: Ints, qacc: Ints, z: SignedShorts, distance: Ints) -> None:
    """Shifts the sums themselves, and gives them saturated. Kernels shift by 0 or 16."""
    for k in range(8):
        low, rest = qacc[2 * k], qacc[2 * k + 1]
        if distance[0]:
            low, rest = rest & 0xFFFF, rest >> 16
        qacc[2 * k], qacc[2 * k + 1] = low, rest
        z[k] = _saturated(_saturated(rest, 8) * 65536 + low, 16)


def rur_accx_0(accx: Ints, qacc: Ints, a: Ints) -> None:
    a[0] = accx[0]


def rur_qacc(accx: Ints, qacc: Ints, a: Ints, word: int) -> None:
    """A word of the 20-bit lanes, packed end to end."""
    packed = 0
    for nibble in range(8):
        place = 8 * word + nibble
        lane = qacc[place // 5]
        for k in range(1, 5):
            lane = lane >> 4 if place % 5 >= k else lane
        packed |= int32((lane & 15) << 4 * nibble)
    a[0] = packed

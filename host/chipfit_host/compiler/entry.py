"""The one native function that Python calls, `run(program, *given)`, in the kernels' own subset.

A program is an array of machine words:

    the number of given values, and the addresses of the types memoryview, list, tuple and float
    for each given value: its type code (0 for an int), the word that receives it,
        and for sequences a scratch array's address (or 0), its length, and the width of a row (or 0)
    for each operation, its kernel's address, the record's length in words, and the arguments
    0

An array is received as two words, its address and its length. A block, whose type code is "*" or "#", also
as its real type code. Surplus values are ignored.
"""

from array import array

from chipfit.kernels.language import Floats, Ints
from chipfit.memory import item_size
from chipfit.runtime.program import BLOCK_TYPECODES, WRONG_ARGUMENT

Words = array  # machine words

# Bytes in a machine word. Each back end supplies its own.
WORD = 0
# 0 leaves out the code for ints, blocks and rows, where every program is given only flat floats.
TAKES_ALL = 1
# The words of MicroPython's objects. The firmware checks these layouts before its first call.
_TYPE, _TYPECODE, _LENGTH, _ITEMS = range(4)
_TUPLE_LENGTH, _TUPLE_ITEMS = 1, 2
_WRITABLE_VIEW, _BYTEARRAY = 0x80, 1
# The words of a program's header, and of each given value there.
_COUNT, _VIEW, _LIST, _TUPLE, _FLOAT, _HEADER = range(6)
_WANTED, _RECEIVER, _SCRATCH, _CAPACITY, _WIDTH, _GIVEN = range(6)
_BLOCK, _BLOCK_OR_BYTES, _REAL, _BYTES = map(ord, "*#fB")
_BLOCK_TYPES = tuple((ord(typecode), item_size(typecode)) for typecode in BLOCK_TYPECODES)


def words_at(address: int) -> Words:
    """Intrinsic: memory as a buffer of machine words."""
    ...


def floats_at(address: int) -> Floats:
    """Intrinsic: memory as a buffer of float32."""
    ...


def ints_at(address: int) -> Ints:
    """Intrinsic: memory as a buffer of int32."""
    ...


def unboxed(address: int) -> float:
    """Intrinsic: the port's own kind of float at an address, as a float32."""
    ...


def call(kernel: int, record: int) -> int:
    """Intrinsic: runs the kernel at an address on the arguments at another, and gives its status."""
    ...


def run(_self: int, n_args: int, _n_kw: int, args: int) -> int:
    program = words_at(words_at(args)[0])
    start = program[_ITEMS]
    header = words_at(start)
    expected = header[_COUNT]
    if n_args <= expected:
        return _small_int(WRONG_ARGUMENT)
    cursor = start + _HEADER * WORD
    for _ in range(expected):
        args += WORD
        given = words_at(args)[0]
        wanted = words_at(cursor)
        receiver = words_at(start + wanted[_RECEIVER] * WORD)
        kind = _type_of(given)
        if TAKES_ALL and wanted[_WANTED] == 0:
            if given & 1 == 0:
                return _small_int(WRONG_ARGUMENT)
            # A kernel's ints have 32 bits, and a board's small ones 31.
            if WORD == 8 and (given >> 31) + 1 >> 1 != 0:
                return _small_int(WRONG_ARGUMENT)
            receiver[0] = given >> 1
        elif TAKES_ALL and wanted[_WANTED] <= _BLOCK:
            if _receive_block(receiver, given, kind, program[_TYPE], header[_VIEW], wanted[_WANTED]) == 0:
                return _small_int(WRONG_ARGUMENT)
        elif kind == program[_TYPE]:
            if words_at(given)[_TYPECODE] & 0xFF != wanted[_WANTED]:
                return _small_int(WRONG_ARGUMENT)
            receiver[0] = words_at(given)[_ITEMS]
            receiver[1] = words_at(given)[_LENGTH]
        else:
            receiver[0] = wanted[_SCRATCH]
            if wanted[_SCRATCH] == 0:
                return _small_int(WRONG_ARGUMENT)
            if _receive_rows(receiver, args, wanted, header, program[_TYPE]) == 0:
                return _small_int(WRONG_ARGUMENT)
        cursor += _GIVEN * WORD
    kernel = words_at(cursor)[0]
    while kernel != 0:
        status = call(kernel, cursor + 2 * WORD)
        if status != 0:
            return _small_int(status)
        cursor += words_at(cursor)[1] * WORD
        kernel = words_at(cursor)[0]
    return _small_int(0)


def _type_of(value: int) -> int:
    """0 for small ints, interned strings and None, which are tagged in the low bits and point at nothing."""
    kind = 0
    if value & 3 == 0:
        kind = words_at(value)[_TYPE]
    return kind


def _receive_block(
    receiver: Words, given: int, kind: int, array_type: int, view_type: int, wanted: int
) -> int:
    """Gives the size of an item, or 0 if this is no block."""
    typecode = offset = size = 0
    if kind == array_type:
        typecode = words_at(given)[_TYPECODE] & 0xFF
    elif kind == view_type:
        # A view of bytes is read-only, and one of a bytearray has a code of its own.
        typecode = (words_at(given)[_TYPECODE] & 0xFF) - _WRITABLE_VIEW
        offset = words_at(given)[_TYPECODE] >> 8
        is_of_bytes = typecode == _BYTEARRAY or typecode == _BYTES - _WRITABLE_VIEW
        if is_of_bytes and wanted == _BLOCK_OR_BYTES:
            typecode = _BYTES
    for known in _BLOCK_TYPES:
        size = known[1] if typecode == known[0] else size
    size = 0 if offset < 0 else size
    if size != 0:
        receiver[0] = words_at(given)[_ITEMS] + offset * size
        receiver[1] = words_at(given)[_LENGTH]
        receiver[2] = typecode
    return size


def _receive_rows(receiver: Words, at: int, wanted: Words, header: Words, array_type: int) -> int:
    """Copies the sequence that `at` points to into the scratch array. Gives 0 if it does not fit."""
    rows = fits = 1
    receiver[1] = 0
    if TAKES_ALL and wanted[_WIDTH] != 0:
        rows = _count(at, header)
        first = _first(at, header)
        fits = 0 if first == at else 1
        at = first
    for _ in range(rows):
        row = words_at(at)[0]
        count = _count(at, header)
        is_array = 1 if TAKES_ALL and _type_of(row) == array_type else 0
        if is_array:
            count = words_at(row)[_LENGTH]
            fits = fits if words_at(row)[_TYPECODE] & 0xFF == wanted[_WANTED] else 0
        if TAKES_ALL and wanted[_WIDTH] != 0:
            fits = fits if count == wanted[_WIDTH] else 0
        fits = fits if receiver[1] + count <= wanted[_CAPACITY] else 0
        if fits:
            to = wanted[_SCRATCH] + 4 * receiver[1]
            receiver[1] += count
            if is_array:
                _copy_words(ints_at(to), ints_at(words_at(row)[_ITEMS]), count)
            elif not TAKES_ALL or wanted[_WANTED] == _REAL:
                fits = _unbox_reals(floats_at(to), words_at(_first(at, header)), count, header[_FLOAT])
            else:
                fits = _unbox_ints(ints_at(to), words_at(_first(at, header)), count)
        at += WORD
    return fits


def _count(at: int, header: Words) -> int:
    """The length of the list or tuple that `at` points to. Anything else is taken as its own one item."""
    value = words_at(at)[0]
    kind = _type_of(value)
    count = 1
    if kind == header[_LIST]:
        count = words_at(value)[_LENGTH]
    elif kind == header[_TUPLE]:
        count = words_at(value)[_TUPLE_LENGTH]
    return count


def _first(at: int, header: Words) -> int:
    """Where those items begin."""
    value = words_at(at)[0]
    kind = _type_of(value)
    if kind == header[_LIST]:
        at = words_at(value)[_ITEMS]
    elif kind == header[_TUPLE]:
        at = value + _TUPLE_ITEMS * WORD
    return at


def _copy_words(y: Ints, x: Ints, count: int) -> None:
    for i in range(count):
        y[i] = x[i]


def _unbox_reals(y: Floats, items: Words, count: int, float_type: int) -> int:
    fits = 1
    for i in range(count):
        item = items[i]
        if item & 1:
            y[i] = float(item >> 1)
        elif _type_of(item) == float_type:
            y[i] = unboxed(item + WORD)
        else:
            fits = 0
    return fits


def _unbox_ints(y: Ints, items: Words, count: int) -> int:
    fits = 1
    for i in range(count):
        item = items[i]
        y[i] = item >> 1
        fits = fits if _small_int(y[i]) == item else 0
    return fits


def _small_int(value: int) -> int:
    return (value << 1) + 1

"""Loads compiled kernels, and lays programs out as the machine words that their entry reads."""

import struct
import sys
from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.loader import USES_VECTORS, machine_code_name
from chipfit.memory import has_room_for_code, is_rtc_ram
from chipfit.runtime.operations import Given

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import ModuleType
    from typing import Any

try:
    from uctypes import addressof, bytes_at
except ImportError:
    addressof: "Any" = None
    bytes_at: "Any" = None

# The words in a program's header, and for each given value after it.
_HEADER = 5
_GIVEN = 5
_MPY_VERSION = 0x306
_mpy = getattr(sys.implementation, "_mpy", 0)
NAME = {2: "x64", 10: "xtensawin"}.get(_mpy >> 10 & 0x3F, "") if _mpy & 0x3FF == _MPY_VERSION else ""
_machine = getattr(sys.implementation, "_machine", "").replace("-", "")
uses_vectors = USES_VECTORS and "ESP32S3" in _machine


def entry() -> "Callable[..., int]":
    return kernels_of("kernels.core").run


def kernels_of(group: str) -> "ModuleType":
    """A module whose names stand for its kernels' addresses."""
    if NAME == "aarch64":
        return module("runtime.foreign").kernels_of(group)
    name = machine_code_name(group, "vectors" if uses_vectors else NAME)
    if group == "kernels.core" or "ESP32S3" not in _machine:
        return module("loader." + name)
    try:
        if has_room_for_code():
            kernels = module("loader." + name)
            # The heap may have grown into that room meanwhile.
            if not is_rtc_ram(kernels.code() << 2):
                return kernels
    except MemoryError:
        pass
    return module("runtime.heap_code").HeapKernels(name)


def link(
    operations: tuple, buffers: list, address_of: "Callable" = addressof, id_of: "Callable" = id
) -> array:
    """The words that the entry reads. The arrays that they point to are added to `buffers`."""
    givens = [x.n_arguments for operation in operations for x in operation if type(x) is Given]
    header, at = _HEADER, _HEADER + _GIVEN * len(givens)
    # In one block from the start: a full heap has few gaps of this size.
    words = array(
        "l", range(at + sum(map(len, operations)) + len(operations) + sum(givens) - len(givens) + 1)
    )
    words[:header] = array("l", (len(givens), id_of(memoryview), id_of(list), id_of(tuple), id_of(float)))
    # Looking a built-in name up would cost as much as the rest of the loop.
    type_of, integer = type, int
    for operation in operations:
        # The kernel is laid out like an argument, and then changes places with the length.
        start = at
        for x in operation:
            at += 1
            kind = type_of(x)
            if kind is integer:
                words[at] = x
            elif kind is array or kind is memoryview:
                words[at] = address_of(x)
                buffers.append(x)
            elif kind is Given:
                scratch = (address_of(x.scratch), len(x.scratch)) if x.scratch else (0, 0)
                words[header : header + _GIVEN] = array(
                    "l", (ord(x.typecode or "\0"), at) + scratch + (x.width,)
                )
                if x.scratch:
                    buffers.append(x.scratch)
                header += _GIVEN
                for _ in range(x.n_arguments):
                    words[at] = 0
                    at += 1
                at -= 1
            else:
                words[at] = word_of(x)
        at += 1
        words[start], words[start + 1] = operation[0], at - start
    words[at] = 0
    return words


def give_scratch(code: array, scratch: array) -> None:
    code[_HEADER + 2], code[_HEADER + 3] = addressof(scratch), len(scratch)


def altered(code: array, changes: "Iterable[tuple]") -> array:
    words = code[:]
    start = body = _HEADER + _GIVEN * words[0]
    reached, given = 0, _HEADER
    for operation, argument, value in changes:
        while reached < operation:
            start += words[start + 1]
            reached += 1
        while given < body and words[given + 1] < start:
            given += _GIVEN
        at, before = start + 1 + argument, given
        # A given array before it takes more words than one.
        while before < body and words[before + 1] < at:
            at += Given(chr(words[before]).strip("\0")).n_arguments - 1
            before += _GIVEN
        words[at] = word_of(value)
    return words


def word_of(number: float) -> int:
    return struct.unpack("i", struct.pack("f", number))[0] if type(number) is float else int(number)


def _load_core() -> None:
    """Raises ImportError with the reason, if compiled kernels cannot run here."""
    global NAME

    def words_at(address: int) -> tuple[int, ...]:
        return struct.unpack("4L", bytes_at(address, struct.calcsize("4L")))

    def objects_look_as_expected() -> bool:
        probe = array("f", (0, 0, 0))
        pair, items = (probe, 1), [probe, 1]
        kind, typecode, length, values = words_at(id(probe))
        list_kind, _, list_length, first = words_at(id(items))
        return (
            (kind, typecode & 0xFF, length, values) == (id(array), ord("f"), 3, addressof(probe))
            and words_at(id(pair)) == (id(tuple), 2, id(probe), 3)
            and (list_kind, list_length, words_at(first)[0]) == (id(list), 2, id(probe))
        )

    if not _mpy >> 10 and sys.platform in ("linux", "darwin"):
        NAME = module("runtime.foreign").architecture()
    # The ESP32-S2 has the same instruction set but for the FPU.
    if not NAME or "ESP32S2" in _machine:
        raise ImportError("there are no compiled kernels for this chip or firmware")
    if _machine.endswith("with ESP32") and "SPIRAM" in _machine:
        raise ImportError("the compiled kernels lack the first ESP32's workaround for PSRAM")
    if not (addressof and objects_look_as_expected()):
        raise ImportError("this firmware lays out objects differently")
    try:
        kernels_of("kernels.core")
    except (ImportError, ValueError):
        raise ImportError(
            "this build has no kernels that suit this firmware (run `chipfit deploy` again)"
        ) from None


is_usable = False
if sys.implementation.name == "micropython":
    try:
        _load_core()
        is_usable = True
    except ImportError as reason:
        print(f"chipfit: {reason}, so it runs its Python kernels, which are far slower")
# It runs once, and would stay in RAM.
del _load_core

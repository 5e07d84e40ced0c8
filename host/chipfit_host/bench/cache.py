"""The ESP32-S3's data cache, which all of a heap in PSRAM is behind, and how often a program misses it."""

import numpy as np
from numpy.typing import NDArray

from chipfit_host.bench.emulator import exchange
from chipfit_host.bench.heap import Heap
from chipfit_host.bench.image import DATA, DATA_BYTES, Image
from chipfit_host.bench.programs import Operations

# As stock MicroPython configures it.
LINE_BYTES, WAYS, SETS = 32, 8, 128
# Roughly what a miss takes, from the time to move a line over each bus. No board has confirmed it.
MISS_US = {"no PSRAM": 0.0, "octal PSRAM": 0.4, "quad PSRAM": 1.0}


def are_misses(addresses: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """For each access in turn, from an empty cache that gives up the line that was used least recently."""
    lines = addresses // LINE_BYTES
    # Sets do not affect each other, so each one's accesses can be taken together, less the repeats.
    order = np.argsort((lines % SETS).astype(np.uint8), kind="stable")
    order = order[np.diff(lines[order], prepend=-1) != 0]
    missed, held = [], []
    for line in lines[order].tolist():
        missed.append(line not in held)
        if not missed[-1]:
            held.remove(line)
        held.insert(0, line)
        del held[WAYS:]
    result = np.zeros(len(lines), bool)
    result[order] = missed
    return result


def misses_of(image: Image, operations: Operations, *given: object) -> list[int]:
    """Of a call that follows one just like it: the entry's, and each operation's. No buffer is changed.

    The stack is in internal RAM, and so does not count.
    """
    heap = Heap(image.probed, operations, given)
    with exchange(image.probed) as call:
        log = np.frombuffer(call(heap.bytes)[len(heap.bytes) :], "<u4")
    is_mark = (log >= DATA + len(heap.bytes)) & (log < DATA + DATA_BYTES)
    in_heap = (log >= DATA) & (log < DATA + len(heap.bytes))
    addresses, functions = log[in_heap], np.cumsum(is_mark)[in_heap] - 1
    missed = are_misses(np.tile(addresses, 2))[len(addresses) :]
    return np.bincount(functions[missed], minlength=int(is_mark.sum())).tolist()

"""Counts the instructions that a program executes, and estimates their cycles, from QEMU's log."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path

from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import Image
from chipfit_host.bench.programs import Operations

# Cycles in all. The other latencies are the compiler's own table.
_TAKEN_BRANCH = 3
_LOOP_SET_UP = 5
# QEMU lists a block's instructions when it translates it, and then names the block each time it runs.
_LOG = re.compile(rb"^Trace \d+: (\S+)|^0x([0-9a-f]+): ", re.MULTILINE)

Block = tuple[int, ...]
"""The addresses of instructions that run one after another."""
Pending = frozenset[tuple[tuple[str, int | None], int]]
"""Registers whose values are still on their way, and the cycles until each is there."""


@dataclass
class Cost:
    instructions: float = 0
    cycles: float = 0
    multiply_adds: float = 0
    cache_misses: float = 0

    def add(self, other: "Cost", times: float = 1) -> None:
        self.instructions += other.instructions * times
        self.cycles += other.cycles * times
        self.multiply_adds += other.multiply_adds * times
        self.cache_misses += other.cache_misses * times


@dataclass
class Trace:
    status: int
    entry: Cost = field(default_factory=Cost)
    # One for each operation that ran.
    operations: list[Cost] = field(default_factory=list)

    def total(self) -> Cost:
        total = Cost()
        for cost in (self.entry, *self.operations):
            total.add(cost)
        return total


def trace(image: Image, operations: Operations, *given: object) -> Trace:
    """Runs a program, with its effects on the buffers."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        spans = ",".join(f"{span.start:#x}+{len(span):#x}" for span in image.spans)
        with emulator(image, ["-d", "in_asm,exec,nochain", "-dfilter", spans, "-D", str(log)]) as run:
            result = Trace(run(operations, *given))
        blocks = list(_blocks(log.read_bytes()))
    starts, first_kernel = set(image.kernels.values()), min(image.kernels.values())
    pending: Pending = frozenset()
    timed = cache(lambda *arguments: time_block(image, *arguments))
    for block, following in pairwise(blocks):
        if block[0] not in image.listing:
            continue
        if block[0] in starts:
            result.operations.append(Cost())
        cost, pending = timed(block, following[0], pending)
        (result.entry if block[0] < first_kernel else result.operations[-1]).add(cost)
    return result


def _blocks(log: bytes) -> Iterator[Block]:
    known: dict[bytes, Block] = {}
    listed = []
    for name, address in _LOG.findall(log):
        if address:
            listed.append(int(address, 16))
            continue
        if listed:
            known[name], listed = tuple(listed), []
        yield known[name]


def time_block(image: Image, block: Block, following: int, pending: Pending) -> tuple[Cost, Pending]:
    """One instruction starts each cycle, in order, once the values that it reads are there."""
    ready, now = dict(pending), 0
    instructions = [image.listing[address] for address in block]
    for one in instructions:
        now = max([now, *(ready.get((read.file, read.number), 0) for read in one.reads)])
        ready |= {(written.file, written.number): now + one.latency(written) for written in one.writes}
        now += _LOOP_SET_UP if one.name.startswith("loop") else 1
    if instructions[-1].is_control and following - block[-1] not in (2, 3):
        now += _TAKEN_BRANCH - 1
    multiply_adds = sum(one.name in ("madd.s", "msub.s") for one in instructions)
    waiting = frozenset((register, cycle - now) for register, cycle in ready.items() if cycle > now)
    return Cost(len(block), now, multiply_adds), waiting

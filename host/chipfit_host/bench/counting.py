"""What firmware calls cost as Xtensa code, by operation."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch

from chipfit.network.learning import planning, step
from chipfit_host.bench import programs
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import Image, firmware_image
from chipfit_host.bench.trace import Cost, Trace, trace
from chipfit_host.device.onboard.workloads import BATCH, STEPS, Workload
from chipfit_host.targets import S3

# The arguments that say how much work an operation is.
_SIZES = ("passes", "rows", "columns", "depth", "count", "width", "outer", "groups", "inner")


@dataclass
class Profile:
    total: Cost = field(default_factory=Cost)
    # In the order they ran. The entry's own work comes last in each program.
    operations: list[tuple[str, Cost]] = field(default_factory=list)


@dataclass
class _Traced:
    operations: programs.Operations
    trace: Trace
    runs: int = 0


class Meter:
    """Runs the firmware's programs. Once started, it traces each program's first run and counts the rest."""

    def __init__(self, image: Image, run: programs.Runner) -> None:
        self._image = image
        self._run = run
        self._traced: dict[int, _Traced] | None = None

    def __call__(self, operations: programs.Operations, *given: object) -> int:
        if self._traced is None:
            return self._run(operations, *given)
        if known := self._traced.get(id(operations)):
            known.runs += 1
            return self._run(operations, *given)
        first = _Traced(operations, trace(self._image, operations, *given), 1)
        # A refused run stops early, so it cannot stand for the next.
        self._traced[id(first if first.trace.status < 0 else operations)] = first
        return first.trace.status

    def start(self) -> None:
        self._traced = {}

    def stop(self, rounds: int = 1) -> Profile:
        """The cost of one of so many rounds since the start."""
        profile = Profile()
        for program in (self._traced or {}).values():
            parts = list(zip(map(describe, program.operations), program.trace.operations, strict=False))
            for name, cost in [*parts, ("(entry)", program.trace.entry)]:
                share = Cost()
                share.add(cost, program.runs / rounds)
                profile.operations.append((name, share))
                profile.total.add(share)
        self._traced = None
        return profile


@contextmanager
def metered(target: str = S3.name) -> Iterator[Meter]:
    """Meanwhile the firmware, imported here, runs on Xtensa code."""
    image = firmware_image(target)
    with emulator(image) as run, programs.run_by(meter := Meter(image, run)):
        yield meter


def profile_workload(name: str, target: str = S3.name) -> tuple[Profile, Profile]:
    """A step, as a share of the second epoch with its shuffle; and a prediction."""
    with metered(target) as meter:
        work, steps = Workload(name), []
        work.fit(2, lambda epoch, _: meter.start() if epoch == 1 else steps.append(meter.stop(STEPS)))
        work.model.predict(work.sample)
        meter.start()
        work.model.predict(work.sample)
        return steps[0], meter.stop()


def work_bytes(name: str, rows_a_pass: int = BATCH) -> int:
    """The size of every buffer that a step's programs hold. Nothing need run to know that."""
    held: list[programs.Operation] = []
    work = Workload(name, BATCH)
    with (
        patch.object(step, "is_small", return_value=False),
        patch.object(planning, "rows_in_a_pass", return_value=rows_a_pass),
        programs.run_by(lambda operations, *_: held.extend(operations) or 0),
    ):
        work.fit(2, lambda epoch, _: epoch == 1 and held.clear())
    return sum(len(x) * x.itemsize for x in programs.arrays_in(*held))


def describe(operation: programs.Operation) -> str:
    """The kernel and its sizes, such as `relu count=128`."""
    named = zip(inspect.signature(operation[0]).parameters, programs.arguments_of(operation), strict=False)
    sizes = [f"{name}={value}" for name, value in named if name in _SIZES and type(value) is int]
    return " ".join([operation[0].__name__, *sizes])

"""What firmware calls cost as Xtensa code, by operation."""

import inspect
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest.mock import patch

from chipfit.model import Model
from chipfit.network.learning import planning, step
from chipfit_host.bench import programs
from chipfit_host.bench.cache import misses_of
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import Image, firmware_image
from chipfit_host.bench.trace import Cost, Trace, trace
from chipfit_host.device.onboard.workloads import BATCH, STEPS, Workload
from chipfit_host.targets import S3, S3_VECTORS

# The arguments that say how much work an operation is.
_SIZES = ("passes", "rows", "columns", "depth", "count", "width", "outer", "groups", "inner")
_SIZES += ("channels", "y_height", "y_width", "y_channels")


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

    def __init__(self, image: Image, run: programs.Runner, with_cache: bool) -> None:
        self._with_cache = with_cache
        self._image = image
        self._run = run
        self._traced: dict[int, _Traced] | None = None

    def __call__(self, operations: programs.Operations, *given: object) -> int:
        if self._traced is None:
            return self._run(operations, *given)
        if known := self._traced.get(id(operations)):
            known.runs += 1
            return self._run(operations, *given)
        misses = misses_of(self._image, operations, *given) if self._with_cache else []
        first = _Traced(operations, trace(self._image, operations, *given), 1)
        for cost, count in zip((first.trace.entry, *first.trace.operations), misses, strict=False):
            cost.cache_misses = count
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
def metered(target: str = S3.name, *, with_cache: bool = False) -> Iterator[Meter]:
    """Meanwhile the firmware, imported here, runs on Xtensa code."""
    image = firmware_image(target)
    with emulator(image) as run, programs.run_by(meter := Meter(image, run, with_cache)):
        yield meter


def profile_workload(
    name: str, target: str = S3.name, *, with_cache: bool = False
) -> tuple[Profile, Profile]:
    """A step, as a share of the second epoch with its shuffle; and a prediction."""
    with metered(target, with_cache=with_cache) as meter:
        work, steps = Workload(name), []
        work.fit(2, lambda epoch, _: meter.start() if epoch == 1 else steps.append(meter.stop(STEPS)))
        return steps[0], _second_prediction(meter, work.model, work.sample)


def profile_prediction(model: Model, sample: array | list[array]) -> Profile:
    """With the vector kernels, and the cache."""
    with metered(S3_VECTORS.name, with_cache=True) as meter:
        return _second_prediction(meter, model, sample)


def _second_prediction(meter: Meter, model: Model, sample: array | list[array]) -> Profile:
    model.predict(sample)
    meter.start()
    model.predict(sample)
    return meter.stop()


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

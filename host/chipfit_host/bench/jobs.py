"""Whole jobs, each from a soft reset to its answer, and whole calls in a Python loop, on any board."""

import re
import tempfile
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

import chipfit
from chipfit_host.bench import programs
from chipfit_host.bench.timing import timed, unless_out_of_memory
from chipfit_host.build.learning import learning_blueprint
from chipfit_host.build.standalone import module_of, standalone_module
from chipfit_host.device.deploy import LIB
from chipfit_host.device.firmware import identify
from chipfit_host.device.heap import WITH_TABLES
from chipfit_host.device.link.link import Link
from chipfit_host.device.onboard import whole_calls
from chipfit_host.errors import ChipfitError

PREFIX = "_chipfit_bench"
"""Of every file that the jobs write on the board."""
_DATA, _MODEL, _DIGITS, _WIDE = (f"{PREFIX}_{name}.cfit" for name in ("iris", "model", "digits", "wide"))
_STANDALONE = f"{PREFIX}_standalone"
_LEARNER = f"{PREFIX}_learner"
_LEAST_US = 8_000
_SAMPLE = [5.1, 3.5, 1.4, 0.2]

_TRAIN = f"""
import chipfit as cf
train, test = cf.load({_DATA!r}).split(0.2, seed=42)
model = cf.MLP([4, 16, 8, 3])
trainer = cf.Trainer(model, cf.Adam(1e-3))
trainer.fit(train, val=test, epochs=100)"""
# It leaves the same code in RAM, and the same model to save.
_TRAIN_BRIEFLY = _TRAIN.replace("epochs=100", "epochs=1")
_SAVE = f"\nmodel.save({_MODEL!r})"
_PREDICT = f"\nimport chipfit as cf\ncf.load({_MODEL!r}).predict({_SAMPLE})"
_CLASSIFY = f"\nimport chipfit as cf\nmodel = cf.load({_MODEL!r})\nmodel.classify({_SAMPLE})"
_ALONE = f"\nimport {_STANDALONE}\n{_STANDALONE}.predict({_SAMPLE})"
_TEACH = f"\nimport chipfit as cf\ncf.teach(path='{PREFIX}_taught.cfit', commands=['learn apple 150 7.5'])"
_SEFR = f"""
import chipfit as cf
model = cf.SEFR(4, 2)
for label in range(2):
    model.learn([label, 1, 2, 3], label)
model.train()
model.predict({_SAMPLE})"""
_LEARN = f"""
import {_LEARNER} as learner
for row, label in enumerate(labels):
    learner.learn(x := rows[4 * row : 4 * row + 4], label)"""
_LEARN_BRIEFLY = _LEARN + "\nlearner.train(1)\nlearner.classify(x)"
_TIME_PAUSES = """
from time import ticks_us, ticks_diff
longest, start = 0, ticks_us()
for _ in learner.train_steps(5):
    longest, start = max(longest, ticks_diff(ticks_us(), start)), ticks_us()"""
_IRIS_SIZES = [4, 16, 8, 3]
# The floats of a 4-16-8-3 network and its scaling.
_WEIGHT_BYTES = 4 * (243 + 8)
# A 4-H-H-3 network of the last width is larger than a chip's RAM.
_WIDTHS = range(120, 248)

Unit = Literal["us", "bytes", "times", "units"]


class Case(NamedTuple):
    title: str
    unit: Unit
    budget: float
    """For a time, in Xtensa instructions."""
    measure: Callable[[Link], float]
    is_least: bool = False
    """Whether the budget is the least that the value may be, and not the most."""
    applies_to: Callable[[Link], object] = lambda _: True


def _job_us(code: str, before: str = "") -> Callable[[Link], float]:
    start, end = "\n_start = _ticks()", "\n_end = _ticks()"

    def measure(link: Link) -> float:
        link.exec(f"from time import ticks_us as _ticks, ticks_diff as _diff{before}{start}{code}{end}")
        return link.eval("_diff(_end, _start)")

    return measure


def _job_bytes(code: str, less: int = 0) -> Callable[[Link], float]:
    def measure(link: Link) -> float:
        before = ram_in_use(link)
        link.exec("def job():" + code.replace("\n", "\n ") + "\njob()\ndel job")
        return round(ram_in_use(link) - before - less)

    return measure


def _idf_free_after(code: str) -> Callable[[Link], float]:
    def measure(link: Link) -> float:
        link.exec(f"{code}\nimport esp32, gc\ngc.collect()")
        return link.eval("sum([region[1] for region in esp32.idf_heap_info(esp32.HEAP_DATA)])")

    return measure


def _widest_that_loads(link: Link) -> float:
    def fails(width: int) -> bool:
        _put_network(link, [4, width, width, 3])
        job = f"import chipfit as cf\ncf.load({_WIDE!r}).predict({_SAMPLE})"
        return unless_out_of_memory(link, partial(link.exec, job)) is None

    return _WIDTHS.start + bisect_left(_WIDTHS, True, key=fails) - 1


def _put_network(link: Link, sizes: list[int]) -> None:
    """No kernel runs to make it, so its weights are zeros, and it travels compressed in a few bytes."""
    with tempfile.TemporaryDirectory() as folder, programs.run_by(lambda *_: 0):
        chipfit.MLP(sizes, standardize=False).save(str(path := Path(folder, _WIDE)))
        packed = zlib.compress(path.read_bytes(), wbits=9)
    link.soft_reset()
    link.call("bench_files.unpack", packed, _WIDE)


def _with_learner(
    sizes: list[int] | None, measure: Callable[[Link], float], vectors: bool = False
) -> Callable[[Link], float]:
    """Measures with 120 `rows` and `labels`, and the module of an untrained network, or else of a SEFR."""

    def measure_with_it(link: Link) -> float:
        model, data = chipfit.MLP(sizes) if sizes else chipfit.SEFR(4, 3), _iris_look_alike()
        model.classes = data.classes
        blueprint = learning_blueprint(model, samples=120 if sizes else None)
        link.put(f"/{_LEARNER}.mpy", module_of(blueprint, _standalone_target(link) or "", vectors))
        rows, labels = zip(
            *[(x.tobytes(), y) for at, (x, y) in enumerate(data.samples()) if at % 5], strict=True
        )
        link.soft_reset()
        link.exec(f"rows, labels = __import__('array').array('f', {b''.join(rows)}), {bytes(labels)}")
        return measure(link)

    return measure_with_it


def _bytes_beyond_arrays(link: Link) -> float:
    total = _job_bytes(_LEARN_BRIEFLY)(link)
    arrays = f"[x for x in __import__({_LEARNER!r})._targets if not isinstance(x, int)]"
    return total - link.eval(f"sum(map(len, {arrays}))")


def _longest_pause_us(link: Link) -> float:
    link.exec(_LEARN + _TIME_PAUSES)
    return link.eval("longest")


def _uses_vectors(link: Link) -> bool:
    return bool(_standalone_target(link)) and link.eval(
        "__import__('chipfit').module('runtime.native').uses_vectors"
    )


def _is_chip_without_psram(link: Link) -> bool:
    return link.call("probe.hardware")["psram"] == 0


def _standalone_target(link: Link) -> str | None:
    target = identify(link).target
    return target.name if target and target.mpy_number else None


def ram_in_use(link: Link) -> float:
    """Heap after a collection. On an ESP32 also what is taken outside the heap, as machine code is."""
    printed = link.exec(
        "import gc, micropython, sys\ngc.collect()\nmicropython.mem_info()\n"
        "if sys.platform == 'esp32':\n import esp32\n"
        " regions = set(esp32.idf_heap_info(esp32.HEAP_DATA) + esp32.idf_heap_info(esp32.HEAP_EXEC))\n"
        " print('taken:', sum(size - free for size, free, _, _ in regions))\n del regions"
    )
    figures = {name: int(value) for name, value in re.findall(r"(total|used|taken): (\d+)", printed)}
    outside = figures["taken"] - figures["total"] * WITH_TABLES if "taken" in figures else 0
    return figures["used"] + outside


def _flash_ratio(link: Link) -> float:
    content, occupied = link.call("bench_files.flash_use", LIB, "chipfit")
    return occupied / max(content, 1)


def _in_calls(link: Link, expression: str) -> float:
    return timed(link, expression, "workloads", "whole_calls")


def _call_us(case: str, share: int = 1) -> Callable[[Link], float]:
    return lambda link: _in_calls(link, f"each_us({case}, {_LEAST_US})") / share


def _streaming_ratio(link: Link) -> float:
    _in_calls(link, f"save_digits({_DIGITS!r})")
    times = []
    for is_streamed in (True, False):
        link.soft_reset()
        times.append(_in_calls(link, f"digits_step_us({_DIGITS!r}, {is_streamed}, {_LEAST_US})"))
    return times[0] / times[1]


_ROCKET = _call_us(f"front_end('MiniRocket', {whole_calls.ROCKET})", prod(whole_calls.ROCKET))
_LEARNING_US = _job_us(_LEARN + "\nlearner.train(100)")

_standalone_case = partial(Case, applies_to=_standalone_target)
_room_case = partial(Case, is_least=True, applies_to=_is_chip_without_psram)

JOBS = (
    Case("Iris, from import to the end of fit", "us", 75e6, _job_us(_TRAIN)),
    Case("Its first save", "us", 8e6, _job_us(_SAVE.replace("_model", "_saved"), _TRAIN_BRIEFLY)),
    Case("Import, load and the first prediction", "us", 20e6, _job_us(_PREDICT)),
    _standalone_case("Import and the first prediction, standalone", "us", 5e6, _job_us(_ALONE)),
    Case("teach() to the first sample learnt", "us", 35e6, _job_us(_TEACH)),
    Case("RAM to train an MLP", "bytes", 85_000, _job_bytes(_TRAIN_BRIEFLY)),
    Case("RAM for SEFR", "bytes", 40_000, _job_bytes(_SEFR)),
    Case("RAM to load an MLP and predict", "bytes", 45_000, _job_bytes(_PREDICT)),
    _standalone_case(
        "RAM of a standalone MLP, beyond its weights", "bytes", 8_000, _job_bytes(_ALONE, _WEIGHT_BYTES)
    ),
    Case("Flash that the build occupies, against its bytes", "times", 1.3, _flash_ratio),
    _room_case(
        "ESP-IDF's free heap after Iris, its objects alive", "bytes", 130_000, _idf_free_after(_TRAIN)
    ),
    _room_case("ESP-IDF's free heap after load and classify", "bytes", 195_000, _idf_free_after(_CLASSIFY)),
    _room_case("The widest 4-H-H-3 network that loads", "units", 185, _widest_that_loads),
    _standalone_case(
        "A learning module: import, 120 learns and 100 epochs",
        "us",
        40e6,
        _with_learner(_IRIS_SIZES, _LEARNING_US),
    ),
    Case(
        "That module with --vectors",
        "us",
        40e6,
        _with_learner(_IRIS_SIZES, _LEARNING_US, vectors=True),
        applies_to=_uses_vectors,
    ),
    _standalone_case(
        "That module's longest pause in train_steps", "us", 2e6, _with_learner(_IRIS_SIZES, _longest_pause_us)
    ),
    _standalone_case(
        "That module's RAM, beyond its arrays",
        "bytes",
        22_000,
        _with_learner(_IRIS_SIZES, _bytes_beyond_arrays),
    ),
    _standalone_case(
        "A SEFR module's RAM, beyond its arrays", "bytes", 14_000, _with_learner(None, _bytes_beyond_arrays)
    ),
    _room_case(
        "ESP-IDF's free heap after a module trains 5,000 parameters",
        "bytes",
        100_000,
        _with_learner([4, 67, 67, 3], _idf_free_after(_LEARN_BRIEFLY)),
    ),
    _room_case(
        "The same after a module trains 11,000",
        "bytes",
        0,
        _with_learner([4, 101, 101, 3], _idf_free_after(_LEARN_BRIEFLY)),
    ),
)
CALLS = (
    Case("window.push of a tuple of 3", "us", 3_500, _call_us("push()")),
    Case("predict on a list of 4", "us", 4_500, _call_us("predict_a_list()")),
    Case("trainer.step on a batch of 16 from next_batch", "us", 60_000, _call_us("step(False)")),
    Case("trainer.step on lists of rows", "us", 70_000, _call_us("step(True)")),
    Case("A step of a hand-written loop on a batch of 16", "us", 145_000, _call_us("own_loop(False)")),
    Case("A step of a hand-written loop on lists of rows", "us", 145_000, _call_us("own_loop(True)")),
    Case("A step of mlp-digits streamed from flash, against RAM", "times", 1.6, _streaming_ratio),
    Case("window.feed, a value", "us", 25, _call_us("feed()", whole_calls.BLOCK)),
    Case("Spectrum(1, 1024) on an array('h')", "us", 55_000, _call_us("front_end('Spectrum', (1, 1024))")),
    Case("A second of 16 kHz sound through MFCC and LDA", "us", 3e6, _call_us("sound()")),
    Case("MiniRocket, a feature and reading", "us", 10, _ROCKET),
)


def measure_jobs(link: Link, words: list[str], note: Callable[[str], None]) -> dict[str, dict]:
    """The cases whose titles hold any of the words. A value is None where the heap is too small."""
    wanted = [
        case for case in JOBS + CALLS if any(word.lower() in case.title.lower() for word in words or [""])
    ]
    if not wanted:
        raise ChipfitError(f"No job or call has {' or '.join(words)} in its title.")
    holds = {condition: condition(link) for condition in {case.applies_to for case in wanted}}
    wanted = [case for case in wanted if holds[case.applies_to]]
    results: dict[str, dict] = {"jobs": {}, "calls": {}}
    with tidied(link):
        if set(wanted) & set(JOBS):
            _put_iris_and_its_model(link)
        for case in wanted:
            note(
                f"Measuring: {case.title}"
                + ", which takes a minute or two" * (case.measure is _widest_that_loads)
            )
            value = unless_out_of_memory(link, partial(case.measure, link))
            figures = {"value": value, "unit": case.unit, "budget": case.budget, "at_least": case.is_least}
            results["jobs" if case in JOBS else "calls"][case.title] = figures
    return results


@contextmanager
def tidied(link: Link) -> Iterator[None]:
    """Removes the benchmark's files, also those of a run that was cut short."""
    link.call("bench_files.remove", "/", PREFIX)
    try:
        yield
    finally:
        link.soft_reset()
        link.call("bench_files.remove", "/", PREFIX)


def _put_iris_and_its_model(link: Link) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, _DATA), Path(folder, _MODEL)
        _iris_look_alike().save(str(data))
        link.put(f"/{_DATA}", data.read_bytes())
        link.soft_reset()
        link.exec(_TRAIN_BRIEFLY + _SAVE)
        link.soft_reset()
        model.write_bytes(link.get(_MODEL))
        if architecture := _standalone_target(link):
            link.put(f"/{_STANDALONE}.mpy", standalone_module(chipfit.load(str(model)), architecture))


def _iris_look_alike() -> chipfit.Dataset:
    """As many rows, columns and classes, so that it takes the same work."""
    labels = np.arange(150) // 50
    rows = np.random.default_rng(0).normal(_SAMPLE + labels[:, None], 0.4).round(1)
    names = ["setosa", "versicolor", "virginica"]
    return chipfit.Dataset(rows.tolist(), labels.tolist(), classes=names)

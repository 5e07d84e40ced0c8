"""Gathers the figures of `chipfit bench`, as its JSON has them."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from chipfit.model import Model
from chipfit_host.bench import budgets, timing, x64
from chipfit_host.bench.counting import Profile, profile_prediction, profile_workload, work_bytes
from chipfit_host.bench.emulator import QEMU_ADVICE, has_qemu
from chipfit_host.bench.int8_networks import NETWORKS
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.firmware import identify
from chipfit_host.device.jobs import require_training
from chipfit_host.device.link.link import Link
from chipfit_host.targets import S3_VECTORS

Figures = dict[str, Any]
"""A JSON object. Its keys are put together from parts, which no TypedDict can follow."""
Note = Callable[[str], None]

_KEYS = (
    *("xtensa_step", "xtensa_step_cycles", "xtensa_predict", "xtensa_predict_cycles"),
    *("vector_step", "vector_step_cycles", "vector_predict", "vector_predict_cycles"),
    *("cache_misses", "predict_cache_misses"),
    *("work_bytes", "least_work_bytes"),
    *("host_step_us", "host_predict_us", "python_step_us", "sklearn_step_us", "x64_step"),
    *("step_operations", "predict_operations", "vector_step_operations", "vector_predict_operations"),
)


def measure(names: Sequence[str], board: BoardOptions | None, *, with_x64: bool, note: Note) -> Figures:
    """What was not measured is None. With no board, nothing is timed; nor are the int8 networks ever."""
    workloads = {
        name: dict.fromkeys(_KEYS) | {"best_peer": budgets.BEST_PEER[name], "budget": budgets.BUDGETS[name]}
        for name in names
        if name not in NETWORKS
    }
    if with_x64:
        note("Counting x64 instructions under valgrind")
        for name, figures in workloads.items():
            figures["x64_step"] = x64.x64_step(name)
    timed_on = _time(workloads, board, note) if board and workloads else None
    note("Counting Xtensa instructions" if has_qemu() else f"No instruction counts: {QEMU_ADVICE}")
    for name, figures in workloads.items():
        figures["work_bytes"], figures["least_work_bytes"] = work_bytes(name), work_bytes(name, 1)
        if has_qemu():
            figures |= _count_workload(name)
    int8 = {
        name: count_prediction(*NETWORKS[name]()) | {"budget": budgets.INT8_BUDGETS[name]}
        for name in names
        if name in NETWORKS and has_qemu()
    }
    return {"board": timed_on, "workloads": workloads, "int8": int8}


def _count_workload(name: str) -> Figures:
    step, prediction = profile_workload(name)
    figures = _counts("xtensa_step", step) | _counts("xtensa_predict", prediction)
    step, prediction = profile_workload(name, S3_VECTORS.name, with_cache=True)
    figures |= _counts("vector_step", step) | _counts("vector_predict", prediction)
    return figures | {
        "cache_misses": round(step.total.cache_misses),
        "predict_cache_misses": round(prediction.total.cache_misses),
    }


def count_prediction(model: Model, sample: array | list[array]) -> Figures:
    profile = profile_prediction(model, sample)
    return _counts("vector_predict", profile) | {"cache_misses": round(profile.total.cache_misses)}


def _counts(kind: str, profile: Profile) -> Figures:
    """Only the vector kernels' misses are counted."""
    keys = ("instructions", "cycles", "multiply_adds") + ("cache_misses",) * kind.startswith("vector")
    return {
        kind: round(profile.total.instructions),
        f"{kind}_cycles": round(profile.total.cycles),
        f"{kind.removeprefix('xtensa_')}_operations": [
            {"operation": name} | {key: round(getattr(cost, key)) for key in keys}
            for name, cost in profile.operations
        ],
    }


def board_facts(link: Link) -> dict[str, str]:
    return {"machine": identify(link).machine, "backend": link.eval("__import__('chipfit').backend()")}


def _time(workloads: dict[str, Figures], board: BoardOptions, note: Note) -> dict[str, str]:
    """Adds the times, and says what board they are from."""
    note(f"Timing on {board.port or 'a virtual board'}")
    with open_board(board) as link:
        require_training(link)
        timed_on = board_facts(link)
        for name, times in timing.board_times(link, workloads).items():
            if times is None:
                note(f"{name} and its samples do not fit this board's heap")
            else:
                workloads[name] |= {f"host_{key}": value for key, value in times.items()}
    if board.port is None:
        _time_others(workloads, board, note)
    return timed_on


def _time_others(workloads: dict[str, Figures], board: BoardOptions, note: Note) -> None:
    note("Timing the Python kernels")
    with open_board(replace(board, kernels="python")) as link:
        for name, times in timing.board_times(link, workloads).items():
            workloads[name]["python_step_us"] = times and times["step_us"]
    if not find_spec("sklearn"):
        note("No times for scikit-learn, which is not installed: pip install 'chipfit[bench]'")
        return
    note("Timing scikit-learn")
    for name, figures in workloads.items():
        figures["sklearn_step_us"] = timing.sklearn_step_us(name)

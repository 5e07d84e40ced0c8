"""Gathers the figures of `chipfit bench`, as its JSON has them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from chipfit_host.bench import budgets, timing, x64
from chipfit_host.bench.counting import Profile, profile_workload, work_bytes
from chipfit_host.bench.emulator import QEMU_ADVICE, has_qemu
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.firmware import identify
from chipfit_host.device.jobs import require_training
from chipfit_host.device.link.link import Link

Figures = dict[str, Any]
"""A JSON object. Its keys are put together from parts, which no TypedDict can follow."""
Note = Callable[[str], None]

_KEYS = (
    *("xtensa_step", "xtensa_step_cycles", "xtensa_predict", "xtensa_predict_cycles"),
    *("work_bytes", "least_work_bytes"),
    *("host_step_us", "host_predict_us", "python_step_us", "sklearn_step_us", "x64_step"),
    *("step_operations", "predict_operations"),
)


def measure(names: Sequence[str], board: BoardOptions | None, *, with_x64: bool, note: Note) -> Figures:
    """What was not measured is None. With no board, nothing is timed."""
    workloads = {
        name: dict.fromkeys(_KEYS) | {"best_peer": budgets.BEST_PEER[name], "budget": budgets.BUDGETS[name]}
        for name in names
    }
    if with_x64:
        note("Counting x64 instructions under valgrind")
        for name, figures in workloads.items():
            figures["x64_step"] = x64.x64_step(name)
    timed_on = board and _time(workloads, board, note)
    note("Counting Xtensa instructions" if has_qemu() else f"No instruction counts: {QEMU_ADVICE}")
    for name, figures in workloads.items():
        figures["work_bytes"], figures["least_work_bytes"] = work_bytes(name), work_bytes(name, 1)
        if has_qemu():
            for kind, profile in zip(("step", "predict"), profile_workload(name), strict=True):
                figures |= _counts(kind, profile)
    return {"board": timed_on, "workloads": workloads}


def _counts(kind: str, profile: Profile) -> Figures:
    return {
        f"xtensa_{kind}": round(profile.total.instructions),
        f"xtensa_{kind}_cycles": round(profile.total.cycles),
        f"{kind}_operations": [
            {"operation": name} | {key: round(value) for key, value in vars(cost).items()}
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

"""The benchmark's figures as text."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import TypedDict

from chipfit.searching.cost import CLOCK_MHZ
from chipfit_host.bench.budgets import PEERS
from chipfit_host.bench.cache import MISS_US
from chipfit_host.bench.measure import Figures

_COMPARED = {
    "vector_step": "Xtensa instructions a step, vector kernels",
    "xtensa_step": "Xtensa instructions a step, scalar kernels",
    "vector_predict": "Xtensa instructions a prediction, vector kernels",
    "xtensa_predict": "Xtensa instructions a prediction, scalar kernels",
    "work_bytes": "Bytes of working memory",
    "x64_step": "x64 instructions a step",
}
_CALLS = {"step": "step", "predict": "prediction"}
_TIMES = {
    "host_predict_us": "prediction",
    "host_step_us": "step",
    "python_step_us": "step, Python kernels",
    "sklearn_step_us": "step, scikit-learn",
}
_COUNTS = "Xtensa counts are from QEMU and leave out the interpreter's share. Instructions are not cycles."
CAVEAT = (
    f"{_COUNTS}\nMisses are the vector kernels', in a model of the 32 kB cache before PSRAM, "
    "for a call after the first."
)
_BUDGETS = (
    "Budgets are for an ESP32-S3 without PSRAM. At 240 MHz, 240 instructions take a microsecond at least."
)

Row = Sequence[object]
Workloads = Mapping[str, Figures]


class Measured(TypedDict):
    """A whole job or call."""

    value: float | None
    unit: str
    budget: float
    at_least: bool


def summary(results: Figures) -> str:
    workloads, int8, board = results["workloads"], results["int8"], results["board"]
    tables = [_training(workloads, board)] if workloads else []
    if int8:
        tables.append(predictions(int8, "int8"))
    notes = [timed_on(board)] if board else []
    if int8 or any(_across(workloads, "vector_step")):
        notes[:0] = [CAVEAT] + [f"Best peer: {PEERS}."] * bool(workloads)
    return "\n\n".join([*tables, "\n".join(notes)])


def _across(workloads: Workloads, key: str, within: str | None = None) -> list:
    return [(figures.get(within, {}) if within else figures).get(key) for figures in workloads.values()]


def _training(workloads: Workloads, board: dict[str, str] | None) -> str:
    rows: list[Row] = [["", *workloads]]
    for key, title in _COMPARED.items():
        if any(ours := _across(workloads, key)):
            peers = _across(workloads, key.replace("vector", "xtensa"), "best_peer")
            rows += [
                [title, *ours],
                ["  best peer", *peers],
                ["  best peer / chipfit", *_ratios(peers, ours)],
                *_budget_rows(workloads, key),
            ]
            if key == "work_bytes":
                rows.append(["  chipfit, one sample a pass", *_across(workloads, "least_work_bytes")])
            if any(cycles := _across(workloads, f"{key}_cycles")):
                rows.append(["  estimated cycles an instruction", *_ratios(cycles, ours)])
    if any(_across(workloads, "vector_step")):
        rows += _cache_rows(workloads, "step", "cache_misses")
        rows += _cache_rows(workloads, "predict", "predict_cache_misses")
    if board:
        rows.append([f"Microseconds, {board['backend']} kernels"])
        times = [[f"  {title}", *_across(workloads, key)] for key, title in _TIMES.items()]
        rows += [row for row in times if any(row[1:])]
    return table(rows)


def predictions(workloads: Workloads, title: str = "") -> str:
    rows: list[Row] = [[title, *workloads]]
    rows.append([_COMPARED["vector_predict"], *_across(workloads, "vector_predict")])
    rows += _budget_rows(workloads, "vector_predict") + _cache_rows(workloads, "predict", "cache_misses")
    return table(rows)


def _budget_rows(workloads: Workloads, key: str) -> list[Row]:
    pairs = zip(_across(workloads, key), _across(workloads, key, "budget"), strict=True)
    marked = [most and f"{'OVER ' * (own > most)}{most:,}" for own, most in pairs]
    return [["  budget", *marked]] if any(marked) else []


def _cache_rows(workloads: Workloads, kind: str, key: str) -> list[Row]:
    misses, cycles = _across(workloads, key), _across(workloads, f"vector_{kind}_cycles")
    rows: list[Row] = [[f"Cache misses a {_CALLS[kind]}", *misses], *_budget_rows(workloads, key)]
    for memory, miss_us in MISS_US.items():
        times = [
            round(work / CLOCK_MHZ + waits * miss_us) for work, waits in zip(cycles, misses, strict=True)
        ]
        rows.append([f"  estimated microseconds, {memory}", *times])
    return rows


def breakdown(workloads: Workloads) -> str:
    tables = []
    for (name, figures), kernels, kind in product(workloads.items(), ("vector", "xtensa"), _CALLS):
        key = f"{kernels}_{kind}"
        if not figures.get(key):
            continue
        title = f"{name}: {kind}, {'vector' if kernels == 'vector' else 'scalar'} kernels"
        rows: list[Row] = [[title, "instructions", "share", "est. cycles", "cache misses", "a multiply-add"]]
        for one in figures[f"{key.removeprefix('xtensa_')}_operations"]:
            count, multiply_adds = one["instructions"], one["multiply_adds"]
            share = f"{count / figures[key]:.1%}"
            each = _ratios([count], [multiply_adds]) if one["operation"].startswith("product") else []
            rows.append(
                [f"  {one['operation']}", count, share, one["cycles"], one.get("cache_misses"), *each]
            )
        tables.append(table(rows))
    return "\n\n".join(tables)


def jobs(results: Mapping[str, Mapping[str, Measured]]) -> str:
    rows: list[Row] = []
    for group in filter(results.get, ("jobs", "calls")):
        rows.append([f"Whole {group}", "measured", "", "budget", ""])
        for title, one in results[group].items():
            value, unit = one["value"], one["unit"]
            measured = ["does not fit", ""] if value is None else [f"{value:,.{_places(value)}f}", unit]
            budget = "at least " * one["at_least"] + _cell(one["budget"])
            rows.append([f"  {title}", *measured, budget, "instructions" if unit == "us" else unit])
    return f"{table(rows)}\n\n{_BUDGETS}"


def own_model(results: Mapping[str, object]) -> str:
    rows: list[Row] = [
        ["Import, load and the first prediction", results["first_answer_us"], "us"],
        ["A prediction", results["predict_us"], "us"],
        ["  its machine code, on an ESP32-S3, by formula", results["instructions"], "instructions"],
        ["RAM, with chipfit's code and the input", results["ram_bytes"], "bytes"],
    ]
    return table(rows)


def timed_on(board: dict[str, str]) -> str:
    return f"Timed on: {board['machine']}, with {board['backend']} kernels."


def _places(value: float) -> int:
    """Enough for three digits."""
    return min(max(2 - math.floor(math.log10(value)), 0), 6) if value > 0 else 0


def cases(results: Mapping[str, Mapping[str, Mapping[str, float | None]]]) -> str:
    rows: list[Row] = [["", "microseconds", "Xtensa instructions", "est. cycles"]]
    for name, one in results["cases"].items():
        rows.append([name, one["us"], one["xtensa"], one["xtensa_cycles"]])
    return f"{table(rows)}\n\n{_COUNTS}"


def table(rows: Sequence[Row]) -> str:
    """The first column to the left, the others to the right."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(len(row[column]) for row in cells if column < len(row)) for column in range(len(cells[0]))]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
        for first, *rest in cells
    )


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.1f}" if isinstance(value, float) and value < 100 else f"{value:,.0f}"
    return "-" if value is None else str(value)


def _ratios(tops: Sequence[float], bottoms: Sequence[float]) -> list[str | None]:
    return [f"{top / bottom:.2f}" if bottom else None for top, bottom in zip(tops, bottoms, strict=True)]

"""The benchmark's figures as text."""

import math
from collections.abc import Mapping, Sequence
from typing import TypedDict

from chipfit_host.bench.budgets import PEERS
from chipfit_host.bench.measure import Figures

_COMPARED = {
    "xtensa_step": "Xtensa instructions a step",
    "xtensa_predict": "Xtensa instructions a prediction",
    "work_bytes": "Bytes of working memory",
    "x64_step": "x64 instructions a step",
}
_TIMES = {
    "host_predict_us": "prediction",
    "host_step_us": "step",
    "python_step_us": "step, Python kernels",
    "sklearn_step_us": "step, scikit-learn",
}
_COUNTS = "Xtensa counts are from QEMU and leave out the interpreter's share. Instructions are not cycles."
_CAVEAT = f"{_COUNTS}\nBest peer: {PEERS}."
_BUDGETS = (
    "Budgets are for an ESP32-S3 without PSRAM. At 240 MHz, 240 instructions take a microsecond at least."
)

Row = Sequence[object]


class Measured(TypedDict):
    """A whole job or call."""

    value: float | None
    unit: str
    budget: float
    at_least: bool


def summary(results: Figures) -> str:
    workloads = results["workloads"]

    def across(key: str, within: str | None = None) -> list:
        return [(figures[within] if within else figures)[key] for figures in workloads.values()]

    rows: list[Row] = [["", *workloads]]
    for key, title in _COMPARED.items():
        if any(ours := across(key)):
            peers, budgets = across(key, "best_peer"), across(key, "budget")
            rows += [
                [title, *ours],
                ["  best peer", *peers],
                ["  best peer / chipfit", *_ratios(peers, ours)],
            ]
            marked = [f"{'OVER ' * (own > most)}{most:,}" for own, most in zip(ours, budgets, strict=True)]
            rows.append(["  budget", *marked])
            if key == "work_bytes":
                rows.append(["  chipfit, one sample a pass", *across("least_work_bytes")])
            if key.startswith("xtensa"):
                rows.append(["  estimated cycles an instruction", *_ratios(across(f"{key}_cycles"), ours)])
    if board := results["board"]:
        rows.append([f"Microseconds, {board['backend']} kernels"])
        rows += [[f"  {title}", *across(key)] for key, title in _TIMES.items() if any(across(key))]
    notes = [_CAVEAT] * any(across("xtensa_step")) + ([timed_on(board)] if board else [])
    return "\n".join([table(rows), "", *notes])


def breakdown(results: Figures) -> str:
    tables = []
    for name, figures in results["workloads"].items():
        for kind in ("step", "predict"):
            rows: list[Row] = [[f"{name}: {kind}", "instructions", "share", "est. cycles", "a multiply-add"]]
            for one in figures[f"{kind}_operations"]:
                count, multiply_adds = one["instructions"], one["multiply_adds"]
                share = f"{count / figures[f'xtensa_{kind}']:.1%}"
                is_product = one["operation"].startswith("product")
                each = _ratios([count], [multiply_adds]) if is_product else []
                rows.append([f"  {one['operation']}", count, share, one["cycles"], *each])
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

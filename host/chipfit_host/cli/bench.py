"""`chipfit bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.bench.budgets import INT8_WORKLOADS, WORKLOADS
from chipfit_host.cli import COMMANDS
from chipfit_host.cli.options import Json, on_board
from chipfit_host.cli.output import note, report
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit_host.bench.measure import Figures

_NAMES = WORKLOADS + INT8_WORKLOADS


@on_board
def bench(
    board: BoardOptions,
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[WORKLOAD... | MODEL]",
            help=f"A .cfit or .mpy of your own, or some of {', '.join(_NAMES)}. By default all of those, "
            "and with --port the whole jobs and calls too.",
        ),
    ] = None,
    operations: Annotated[
        bool, typer.Option("--operations", help="Break the Xtensa counts down by operation.")
    ] = False,
    no_times: Annotated[bool, typer.Option("--no-times", help="Only count; use no board.")] = False,
    x64: Annotated[
        bool, typer.Option("--x64", help="Also count the unix port's instructions, with valgrind.")
    ] = False,
    wide: Annotated[
        bool,
        typer.Option(
            "--wide", help="Measure every feature instead, or those whose titles have the given words."
        ),
    ] = False,
    only_jobs: Annotated[
        bool,
        typer.Option(
            "--jobs", help="Measure only whole jobs and calls, or those whose titles have any of the words."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Measure instructions, cache misses, memory and time, beside the C++ libraries for the same chip."""
    from chipfit_host.bench import tables
    from chipfit_host.bench.emulator import QEMU_ADVICE, has_qemu
    from chipfit_host.bench.measure import measure

    own_model = None if wide or only_jobs else _own_model(names or [])
    if no_times and board.port:
        raise ChipfitError("--no-times uses no board, so it does not go with --port.")
    if own_model and (x64 or (operations and not no_times)):
        raise ChipfitError("A model of your own is only timed, or with --no-times counted as Xtensa code.")
    if own_model and no_times and own_model.suffix.lower() == ".mpy":
        raise ChipfitError(
            "A module is only timed. `chipfit inspect --board` says what it costs with no board."
        )
    if own_model and no_times:
        _count_own_model(own_model, operations, as_json)
        return
    if own_model:
        _report_own_model(own_model, board, as_json)
        return
    if board.inference_only:
        raise ChipfitError("The benchmark trains, so it needs a build with the training code.")
    if only_jobs:
        if operations or no_times or x64 or wide:
            raise ChipfitError("--jobs does not go with --operations, --no-times, --x64 or --wide.")
        results = _measure_jobs(names or [], board)
        report(as_json, f"{tables.jobs(results)}\n{tables.timed_on(results['board'])}", **results)
        return
    if operations and not has_qemu():
        raise ChipfitError(f"--operations needs QEMU. {QEMU_ADVICE}")
    if wide:
        if operations or x64:
            raise ChipfitError("--operations and --x64 are for the workloads, so they do not go with --wide.")
        results = _measure_wide(names or [], None if no_times else board)
        report(as_json, tables.cases(results), **results)
        return
    if unknown := [name for name in names or () if name not in _NAMES]:
        raise ChipfitError(f"There is no workload {unknown[0]}. Choose from {', '.join(_NAMES)}.")
    if not has_qemu() and set(names or ()) & set(INT8_WORKLOADS):
        raise ChipfitError(f"The int8 networks are only counted, which needs QEMU. {QEMU_ADVICE}")
    # The jobs first, as the workloads say nothing until they have all run.
    jobs = _measure_jobs([], board) if board.port and not names else {}
    results = jobs | measure(names or _NAMES, None if no_times else board, with_x64=x64, note=note)
    parts = [tables.jobs(results)] if jobs else []
    if operations:
        parts.append(tables.breakdown(results["workloads"] | results["int8"]))
    report(as_json, "\n\n".join([*parts, tables.summary(results)]), **results)


def _own_model(names: list[str]) -> Path | None:
    files = [
        Path(name) for name in names if name not in _NAMES and (Path(name).suffix or Path(name).is_file())
    ]
    if files and len(names) > 1:
        raise ChipfitError("Name one model, or workloads.")
    if files and not files[0].is_file():
        raise ChipfitError(f"There is no file {files[0]}.")
    return files[0] if files else None


def _count_own_model(path: Path, operations: bool, as_json: bool) -> None:
    import math
    from array import array

    from chipfit_host.bench import tables
    from chipfit_host.bench.measure import count_prediction
    from chipfit_host.bench.own_model import expected_instructions
    from chipfit_host.device.onboard.workloads import Noise
    from chipfit_host.readers.datafiles import load_model

    results: Figures = {"model": str(path), "instructions": expected_instructions(path)}
    model = load_model(path)
    values, channels = array("f", Noise(math.prod(model.input_shape))), model.input_shape[0]
    rows = model.is_signal and [values[at : at + channels] for at in range(0, len(values), channels)]
    results |= count_prediction(model, rows or values)
    parts = [tables.breakdown({path.name: results})] if operations else []
    report(as_json, "\n\n".join([*parts, tables.predictions({path.name: results}), tables.CAVEAT]), **results)


def _report_own_model(path: Path, board: BoardOptions, as_json: bool) -> None:
    from chipfit_host.bench import tables
    from chipfit_host.bench.measure import board_facts
    from chipfit_host.bench.own_model import expected_instructions, measure_model

    results: Figures = {"model": str(path), "instructions": expected_instructions(path)}
    with open_board(board) as link:
        results |= {"board": board_facts(link)} | measure_model(link, path)
    report(as_json, f"{tables.own_model(results)}\n\n{tables.timed_on(results['board'])}", **results)


def _measure_jobs(words: list[str], board: BoardOptions) -> "Figures":
    from chipfit_host.bench.jobs import measure_jobs
    from chipfit_host.bench.measure import board_facts
    from chipfit_host.device.jobs import require_training

    with open_board(board) as link:
        require_training(link)
        return {"board": board_facts(link)} | measure_jobs(link, words, note)


def _measure_wide(words: list[str], board: BoardOptions | None) -> "Figures":
    from chipfit_host.bench.wide import measure_wide

    results = measure_wide(words, list(COMMANDS), board, note)
    if not results["cases"]:
        raise ChipfitError(f"No case has {' and '.join(words)} in its title.")
    return results

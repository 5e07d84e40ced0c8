"""`chipfit inspect`."""

import io
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import chipfit
from chipfit_host.cli import overwriting
from chipfit_host.cli.data_options import reads_data
from chipfit_host.cli.options import Json
from chipfit_host.cli.output import report, write_output
from chipfit_host.cli.overwriting import Force, check_output
from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import Table, datafiles, read_table, sources
from chipfit_host.readers.limits import SHORTEST_SIGNAL
from chipfit_host.readers.options import Medium
from chipfit_host.readers.sources import DataOptions
from chipfit_host.readers.text import listing

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model

Findings = tuple[list[str], dict[str, object]]
"""Lines of text, and the same for --json."""


@reads_data
def inspect(
    options: DataOptions,
    files: Annotated[
        list[Path],
        typer.Argument(
            exists=True, metavar="FILE...", help="Data files, a folder, a .cfit, or a .mpy module."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Save the samples as a .cfit dataset.")
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(
            "--board",
            metavar="PROFILE",
            help="Say whether a model or module fits this board, and what it costs.",
        ),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Show how a data file is read, or what a .cfit file or a module holds."""
    is_module = files[0].suffix.lower() == ".mpy"
    if profile is not None and not is_module:
        datafiles.load_model(files[0])
    if is_module:
        if out or len(files) > 1:
            raise ChipfitError(f"{files[0]} is a module. Name it alone, and leave out --out.")
        sources.refuse_options_for(files[0], options)
        lines, facts = _module(files[0])
    elif path := sources.lone_cfit(files):
        sources.refuse_options_for(path, options)
        if out:
            raise ChipfitError(f"{path} is a .cfit file already. Leave out --out.")
        stored = datafiles.load(path)
        lines, facts = (
            _dataset(path, stored, options) if isinstance(stored, chipfit.Dataset) else _model(path, stored)
        )
    else:
        lines, facts = _data(files, options, out, force)
    if profile is not None:
        from chipfit_host.device.cost import cost_on, module_cost_on

        cost = (module_cost_on if is_module else cost_on)(files[0], profile)
        lines, facts = [*lines, cost.describe()], facts | cost.facts()
    report(as_json, "\n".join(filter(None, lines)), **facts)


def _data(files: list[Path], options: DataOptions, out: Path | None, force: bool) -> Findings:
    table = read_table(files, options.for_reading)
    check_output(out, overwriting.DATASET, table.files, force)
    lines, count, shape = [table.describe(), *_contents(table)], len(table), (len(table.features),)
    # Plain rows need no cutting, nor the wait for NumPy.
    is_plain = len(table.recordings) == 1 and len(table.features) < SHORTEST_SIGNAL and not table.origin.shape
    if out or options.shapes_samples or table.origin.medium != Medium.TABLE or not is_plain:
        samples = options.cut(table)
        count, shape = len(samples), samples.shape
        lines.append(samples.note)
        if out:
            write_output(out, datafiles.encode(samples))
            lines.append(f"Wrote {counted(count, 'sample')} to {out}.")
    return lines, table.inspect() | {"samples": count, "shape": shape}


def _contents(table: Table) -> list[str]:
    lines, labels, things = [], table.labels, "Rows"
    if table.origin.medium == Medium.TABLE:
        lines.append("First row: " + listing([f"{column[0]:.7g}" for column in table.features], 12))
    elif labels:
        labels, things = [labels[rows.start] for rows in table.recordings], "Recordings"
    if labels:
        sizes = [f"{listing([name])} {size:,}" for name, size in Counter(labels).items()]
        lines.append(f"{things} by class: " + listing(sizes, 12))
    return lines


def _dataset(path: Path, data: "Dataset", options: DataOptions) -> Findings:
    facts = {
        "kind": "dataset",
        "rows": len(data),
        "samples": len(data),
        "shape": data.shape,
        **_notes(path, data),
    }
    if not data.values:
        return [f"{path}: a dataset with no samples."], facts
    lines, found = _data([path], options, None, force=False)
    storage = f"Stored as {8 * data.values.itemsize}-bit values in {facts['bytes']:,} bytes."
    return [*lines, storage, _windows(data)], found | facts | {"label": None}


def _model(path: Path, model: "Model") -> Findings:
    """From what every kind of model tells of itself."""
    with redirect_stdout(io.StringIO()) as summary:
        model.summary()
    layers = [
        {"name": name, "shape": shape, "parameters": count} for name, shape, count in model.summary_rows()
    ]
    facts = {
        "kind": model.kind,
        "shape": model.input_shape,
        "front_end": model.features and model.features.kind,
        **_notes(path, model),
        "layers": layers,
        "parameters": sum(layer["parameters"] for layer in layers),
    }
    lines = [f"{path}: a model of the kind {model.kind}, in {facts['bytes']:,} bytes."]
    lines += [line if line.isprintable() else repr(line)[1:-1] for line in summary.getvalue().splitlines()]
    for title, names in ("columns", model.columns), ("targets", model.target_columns):
        lines.append(f"{title}: {listing(names, 12)}" if names else "")
    lines.append(f"It forecasts {counted(facts['horizon'], 'row')} ahead." if facts["horizon"] else "")
    return [*lines, _windows(model) if model.is_signal else ""], facts


def _module(path: Path) -> Findings:
    from chipfit_host.build.module_note import read_note

    note, size = read_note(path), path.stat().st_size
    sort = "learning" if note.learns else "standalone"
    line = (
        f"{path}: a {sort} module for {note.target}, of a model of the kind {note.kind}, in {size:,} bytes."
    )
    return [line], {"kind": note.kind, "shape": note.shape, "learns": note.learns, "bytes": size}


def _notes(path: Path, stored: "Model | Dataset") -> dict[str, object]:
    inputs = datafiles.inputs_of(stored)
    notes = {
        name: getattr(inputs, name)
        for name in ("columns", "classes", "hop", "trigger", "trigger_db", "rate_hz", "horizon")
    }
    return {"bytes": path.stat().st_size, "targets": inputs.target_columns, **notes}


def _windows(stored: "Model | Dataset") -> str:
    sentences = [
        stored.rate_hz and f"Readings come at {stored.rate_hz:g} Hz.",
        datafiles.inputs_of(stored).describe_trigger(),
        stored.hop and f"Windows slide by {counted(stored.hop, 'reading')}.",
    ]
    return " ".join(filter(None, sentences))

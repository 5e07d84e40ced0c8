"""`chipfit predict` and `chipfit evaluate`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.cli import overwriting
from chipfit_host.cli.data_options import reads_data
from chipfit_host.cli.options import Data, Json, on_board
from chipfit_host.cli.output import note, progress, report, say, write_output
from chipfit_host.cli.overwriting import Force, check_output
from chipfit_host.cli.push import send
from chipfit_host.device import jobs
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import datafiles

if TYPE_CHECKING:
    from chipfit.model import Model as Stored
    from chipfit_host.device.link.link import Link
    from chipfit_host.readers import Samples
    from chipfit_host.readers.sources import DataOptions
    from chipfit_host.training.scores import Score

Model = Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="MODEL", help="A .cfit model.")]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Draw the results as .png, .svg or .pdf.")
]
IsLive = Annotated[
    bool, typer.Option("--live", help="Replay a recording through the model's monitor, which gives events.")
]
Hold = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=1 << 20, help="With --live: the windows that change a state."),
]
Limit = Annotated[
    float | None,
    typer.Option(
        metavar="X", min=0, help="With --live: the decline limit, or a novelty detector's threshold."
    ),
]
Level = Annotated[
    float | None,
    typer.Option(
        "--interval", metavar="LEVEL", min=0.01, max=0.99, help="Give amounts an error bar, such as 0.9."
    ),
]
_FEATURES_EXPLAINED = 3


@on_board
@reads_data
def predict(
    board: BoardOptions,
    options: "DataOptions",
    model: Model,
    data: Data,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write the CSV to this file.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Draw novelty scores, objects or events."),
    ] = None,
    level: Level = None,
    explains: Annotated[
        bool, typer.Option("--explain", help="Name the features that a novelty detector finds furthest out.")
    ] = False,
    is_live: IsLive = False,
    hold: Hold = None,
    limit: Limit = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Predict on the board, and print a CSV row for each sample or object, or with --live for each event."""
    if is_live or _only_listens(model):
        from chipfit_host.cli import live

        _refuse_options("does not go", interval=level, explain=explains or None)
        check_plot(plot, [model, *data], force)
        return live.predict(live.Live(model, data, options, hold, limit), board, out, plot, force, as_json)
    _refuse_options("goes", hold=hold, limit=limit)
    from chipfit_host.readers import sources
    from chipfit_host.training import objects
    from chipfit_host.training.predictions import predictions_csv

    stored = datafiles.load_model(model)
    if plot and stored.kind not in ("novelty", "grid"):
        raise ChipfitError(
            "--plot draws a novelty detector's scores, or objects. For this model, `chipfit evaluate` plots."
        )
    if explains and stored.kind != "novelty":
        raise ChipfitError("--explain is for a novelty detector. Leave it out.")
    _check_level(stored, level)
    inputs = datafiles.inputs_of(stored)
    samples = sources.read_for_model(data, inputs, options, labelled=False)
    names = inputs.target_columns if inputs.n_targets else None
    kind = overwriting.predictions_headed(
        objects.COLUMNS if stored.kind == "grid" else names or ["prediction"]
    )
    check_output(out, kind, [model, *samples.table.files], force)
    check_plot(plot, [model, *samples.table.files], force)
    note(sources.account_of(samples))
    if stored.kind == "grid":
        return _find_objects(board, model, samples, stored.classes or [], out, plot, as_json)
    predicted = _predict_on(board, model, samples, level, explains)
    write_plot(plot, None, predicted)
    places = samples.places
    # A novelty detector's prediction says by itself that a sample is declined.
    declined = predicted.declined if predicted.scores is None else None
    table = predictions_csv(
        predicted.predictions,
        places,
        names,
        predicted.scores,
        declined,
        predicted.intervals,
        predicted.explanations,
    )
    _write_table(table, out, as_json)
    if out or as_json:
        text = f"Wrote {counted(len(samples), 'prediction')} to {out}."
        facts = {"predictions": predicted.predictions, "lines": [place.line for place in places]}
        if predicted.declined is not None:
            facts |= {"declined": predicted.declined}
        if declined:
            text += f" classify declines {sum(declined):,} of them."
        if predicted.scores is not None:
            facts |= {"scores": predicted.scores, "threshold": predicted.threshold}
        facts |= {"intervals": predicted.intervals} if level else {}
        facts |= {"explanations": predicted.explanations} if explains else {}
        report(as_json, text, backend=predicted.backend, **facts)


def _find_objects(
    board: BoardOptions, model: Path, samples: "Samples", classes: list[str], out: Path | None,
    plot: Path | None, as_json: bool,
) -> None:  # fmt: skip
    from chipfit_host.training import objects

    with _holding(board, model, samples) as link:
        found = _more_answers(link, "objects", 0, len(samples))
    if plot:
        write_output(plot, objects.draw_objects(plot, found, samples, classes))
        if len(found) > objects.MOST_DRAWN:
            note(f"{plot} shows the first {objects.MOST_DRAWN} pictures.")
    _write_table(objects.objects_csv(found, samples.places), out, as_json)
    if out or as_json:
        text = f"Wrote {counted(sum(map(len, found)), 'object')} to {out}."
        report(as_json, text, objects=found, files=[str(place.path) for place in samples.places])


def _write_table(table: str, out: Path | None, as_json: bool) -> None:
    if out:
        # With a byte-order mark, without which Excel misreads accents.
        write_output(out, table.encode("utf-8-sig", "backslashreplace"))
    elif not as_json:
        # CSV is data, so it is UTF-8 whatever the locale.
        sys.stdout.buffer.write(table.encode(errors="backslashreplace"))


@on_board
@reads_data
def evaluate(
    board: BoardOptions,
    options: "DataOptions",
    model: Model,
    data: Data,
    plot: Plot = None,
    level: Level = None,
    is_live: IsLive = False,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="With --live: labels from Audacity."),
    ] = None,
    background: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="With --live: a class that is no alarm.")
    ] = None,
    hold: Hold = None,
    limit: Limit = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Predict on the board, and compare with the data's own labels or targets."""
    if is_live or _only_listens(model):
        from chipfit_host.cli import live

        _refuse_options("does not go", interval=level)
        check_plot(plot, [model, *data, labels], force)
        job = live.Live(model, data, options, hold, limit)
        return live.evaluate(job, board, labels, background or (), plot, as_json)
    _refuse_options("goes", labels=labels, background=background or None, hold=hold, limit=limit)
    from chipfit_host.readers import sources
    from chipfit_host.training import forecasts
    from chipfit_host.training.scores import score

    stored = datafiles.load_model(model)
    _check_level(stored, level)
    samples = sources.read_test(data, datafiles.inputs_of(stored), options, stored.kind)
    check_plot(plot, [model, *samples.table.files], force)
    (note if as_json else say)(sources.account_of(samples))
    predicted = _predict_on(board, model, samples, level)
    result = score(samples, predicted)
    write_plot(plot, result, predicted)
    text = score_text(result, f"in {samples.table.title}")
    facts = {"backend": predicted.backend, "samples": len(samples), "classes": predicted.classes}
    if daily := forecasts.daily_score(samples):
        text += "\n" + forecasts.comparison(result, daily)
        facts |= {"day_earlier": daily.facts()}
    report(as_json, text, **facts, **result.facts())


def _only_listens(model: Path) -> bool:
    """A wake word's model has no answer for a clip but its events."""
    stored = datafiles.load_model(model)
    return stored.kind == "detector" and bool(getattr(stored, "delay_lines", ()))


def _refuse_options(verb: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise ChipfitError(f"--{name} {verb} with --live.")


def _check_level(stored: "Stored", level: float | None) -> None:
    if level and stored.classes:
        raise ChipfitError("--interval is for amounts, but this model predicts classes. Leave it out.")
    if level and not (stored.error_bars and stored.error_bars.n_errors()):
        raise ChipfitError(
            "This model has no held-out errors to make intervals from. "
            "Train it anew, with enough samples to hold some out."
        )


def _predict_on(
    board: BoardOptions, model: Path, samples: "Samples", level: float | None, explains: bool = False
) -> jobs.Predicted:
    with _holding(board, model, samples) as link:
        predicted, count = predict_test(link, jobs.MODEL, len(samples), note), len(samples)
        if not (level or explains):
            return predicted
        what, setting = ("intervals", level) if level else ("explanations", _FEATURES_EXPLAINED)
        return predicted._replace(**{what: _more_answers(link, what, setting, count)})


@contextmanager
def _holding(board: BoardOptions, model: Path, samples: "Samples") -> "Iterator[Link]":
    files = {jobs.MODEL: model.read_bytes(), jobs.TEST: datafiles.encode(samples, name_columns=False)}
    with open_board(board) as link, jobs.scratch_folder(link):
        jobs.require_flash(link, sum(map(len, files.values())))
        send(link, files)
        yield link


def _more_answers(link: "Link", what: str, setting: float, count: int) -> list:
    with progress(f"Finding {what}") as show:
        return jobs.more_answers(link, what, setting, lambda done: show(done, count, f"{done}/{count}"), note)


def predict_test(
    link: "Link", model_path: str, count: int, on_notice: Callable[[str], None]
) -> jobs.Predicted:
    with progress("Predicting") as show:
        return jobs.predict(link, model_path, lambda done: show(done, count, f"{done}/{count}"), on_notice)


def score_text(score: "Score", where: str) -> str:
    details = score.details()
    return f"{score.headline()} on the samples {where}." + (f"\n\n{details}\n" if details else "")


def check_plot(path: Path | None, inputs: Iterable[Path | None], force: bool) -> None:
    if path:
        from chipfit_host.training.plots import check_can_plot

        check_can_plot(path)
        check_output(path, overwriting.PLOT, inputs, force)


def write_plot(
    path: Path | None,
    score: "Score | None",
    predicted: jobs.Predicted | None,
    history: Sequence[jobs.Epoch] = (),
    trials: Sequence[jobs.Trial] = (),
) -> None:
    if path:
        from chipfit_host.training.plots import draw

        write_output(path, draw(path, score, predicted, history, trials))

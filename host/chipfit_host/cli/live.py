"""`--live` of `chipfit predict` and `chipfit evaluate`."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from chipfit_host.cli import overwriting
from chipfit_host.cli.output import note, progress, report, write_output
from chipfit_host.cli.push import send
from chipfit_host.device import jobs, replay
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.replay import Replay
from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import datafiles, names, recording, spans
from chipfit_host.readers.sources import NORMAL, DataOptions
from chipfit_host.readers.text import listing, show
from chipfit_host.training import events, plots
from chipfit_host.training.outline import Outline
from chipfit_host.training.predictions import events_csv

if TYPE_CHECKING:
    from chipfit_host.device.link.link import Link

# The other limits that a plot tries, as multiples of the one in use.
_LIMIT_FACTORS = (0.6, 0.75, 0.9, 1.1, 1.3, 1.6)


@dataclass
class _Heard:
    replay: Replay
    outline: Outline
    labels: list[spans.Span] = field(default_factory=list)


class Live:
    """A model and a recording, checked before a board is opened."""

    def __init__(
        self, model: Path, data: Sequence[Path], options: DataOptions, hold: int | None, limit: float | None
    ) -> None:
        stored = datafiles.load_model(model)
        if not stored.classes:
            raise ChipfitError("--live gives events, but this model predicts amounts. Leave it out.")
        if len(data) != 1 or options.rows or options.channels or options.window:
            raise ChipfitError("--live replays one file, without --rows, --channels or --window.")
        if options.hop and not stored.is_signal:
            raise ChipfitError("The model takes rows, not signals. Leave out --hop.")
        self.model, self.path, self.classes = model, data[0], stored.classes
        self.is_novelty = stored.kind == "novelty"
        self.limit_name = "threshold" if self.is_novelty else "decline_limit"
        self.chosen_limit = limit
        self.limit: float | None = getattr(stored, self.limit_name) if limit is None else limit
        self._inputs, self._reading = datafiles.inputs_of(stored), options.reading
        given = {"hold": hold, "hop": options.hop}
        self._options = {name: value for name, value in given.items() if value is not None}

    def parts(self) -> Iterator[recording.Part]:
        """The first is read at once, so that a wrong file is refused before any other work."""
        parts = recording.parts_of(self.path, self._inputs, self._reading)
        return chain([next(parts)], parts)

    @contextmanager
    def on(self, board: BoardOptions) -> Iterator["Link"]:
        content = self.model.read_bytes()
        with open_board(board) as link, jobs.scratch_folder(link):
            # A file is replaced only once the next is whole.
            jobs.require_flash(link, len(content) + 2 * replay.FILE_BYTES)
            send(link, {jobs.MODEL: content})
            yield link

    def hear(self, link: "Link", parts: Iterator[recording.Part], other_limit: float | None = None) -> _Heard:
        part, done = next(parts), 0.0
        limit = other_limit or self.chosen_limit
        run = Replay(link, self.limit_name, limit, self._options, part.rate_hz)
        heard = _Heard(run, Outline(part.readings.shape[1]))
        with progress(f"Replaying with a limit of {limit:.3g}" if other_limit else "Replaying") as show:

            def on_progress(share: float) -> None:
                remark = f"{run.seconds:,.0f} s, {counted(len(run.events), 'event')}"
                show(round(1e4 * (done + share * (part.share_done - done))), 10_000, remark)

            for part in chain([part], parts):  # noqa: B020
                if part.remark and not other_limit:
                    note(part.remark)
                spans.extend(heard.labels, part.labels or (), run.readings, run.rate_hz)
                heard.outline.add(part.readings)
                run.feed(part.readings, on_progress)
                done = part.share_done
        return heard


def predict(
    live: Live, board: BoardOptions, out: Path | None, plot: Path | None, force: bool, as_json: bool
) -> None:
    overwriting.check_output(out, overwriting.EVENTS, [live.model, live.path], force)
    parts = live.parts()
    with live.on(board) as link:
        heard = live.hear(link, parts)
    run = heard.replay
    if plot:
        write_output(plot, plots.draw_events(plot, heard.outline, run))
    table = events_csv(run.events)
    if out:
        write_output(out, table.encode("utf-8-sig", "backslashreplace"))
    if out or as_json:
        text = f"Wrote {counted(len(run.events), 'event')} to {out}."
        report(as_json, text, backend=run.backend, seconds=run.seconds, events=run.events)
    else:
        sys.stdout.buffer.write(table.encode(errors="backslashreplace"))


def evaluate(
    live: Live,
    board: BoardOptions,
    label_file: Path | None,
    background: Sequence[str],
    plot: Path | None,
    as_json: bool,
) -> None:
    wanted = _wanted(live, background)
    labels, parts = label_file and spans.read_audacity(label_file), live.parts()
    if not live.is_novelty and (unnamed := [span for span in labels or () if not span.name]):
        raise ChipfitError(
            f"{label_file} has a label with no name at {unnamed[0].start_s:g} s. "
            f"Name it, as one of {listing(live.classes, 12)} or as anything else for background."
        )
    with live.on(board) as link:
        heard = live.hear(link, parts)
        run = heard.replay
        labels = events.in_model_spelling(
            heard.labels if labels is None else labels, live.classes, live.is_novelty
        )
        if labels and labels[-1].start_s > run.seconds:
            raise ChipfitError(
                f"{label_file} has a label at {labels[-1].start_s:g} s, "
                f"but {live.path} ends at {run.seconds:g} s. Is it another recording's?"
            )
        if unknown := sorted({span.name for span in labels} - set(live.classes)):
            note(f"Background, since the model has no such class: {listing(unknown)}.")
        score = events.score_events(run, labels, wanted)
        trade = {}
        if plot and live.limit and math.isfinite(live.limit):
            trade[live.limit] = score
            for limit in (float(f"{live.limit * factor:.3g}") for factor in _LIMIT_FACTORS):
                trade[limit] = events.score_events(
                    live.hear(link, live.parts(), limit).replay, labels, wanted
                )
    facts = {"backend": run.backend, "seconds": run.seconds, **score.facts(), "events": run.events}
    if plot:
        write_output(plot, plots.draw_events(plot, heard.outline, run, score, trade, live.limit_name))
        facts["limits"] = [{"limit": limit, **trade[limit].facts()} for limit in sorted(trade)]
    report(as_json, score.text(), **facts)


def _wanted(live: Live, background: Sequence[str]) -> set[str]:
    wanted = set(live.classes) - ({NORMAL} if live.is_novelty else set())
    for name in background:
        if (at := names.find(name, live.classes)) is None:
            raise ChipfitError(f"The model has no class {show(name)}. It knows {listing(live.classes, 12)}.")
        wanted.discard(live.classes[at])
    return wanted

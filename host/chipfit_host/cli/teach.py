"""`chipfit teach`, and the options that it shares with `chipfit studio`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from chipfit_host.cli import overwriting
from chipfit_host.cli.options import layer_sizes, on_board, option_group
from chipfit_host.cli.output import note, write_output
from chipfit_host.cli.overwriting import Force, check_output
from chipfit_host.cli.push import send
from chipfit_host.device import jobs
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import ChipfitError
from chipfit_host.training.recipes import Kind, abilities_of, backbone_of

if TYPE_CHECKING:
    from chipfit_host.device.link.link import Link
    from chipfit_host.readers import ModelInputs

_TRANSFER = "/chipfit-teach.cfit"

_BEGIN = """
import chipfit as cf
read = rate_hz = window = features = None
"""
_OPEN = """
import os
import chipfit as cf
from chipfit.console.teach import Console, Lesson, Request
wanted = {kind!r}
if {has_model}:
    try:
        wanted = cf.load({transfer!r})
    finally:
        os.remove({transfer!r})
if {is_backbone}:
    wanted, features = {kind!r}, wanted.backbone()
lesson = Lesson(Request(wanted, {path!r}, rate_hz, window, features))
del wanted
"""
_SERVE = """
try:
    Console(lesson, read).serve()
except KeyboardInterrupt:
    pass
"""
# What cannot be trained on is reported, and the last trained model is still fetched.
_FINISH = """
try:
    if lesson.is_behind():
        Console(lesson).train()
except ValueError as error:
    print(f"The latest samples are not in the model: {{error}}.")
if lesson.is_trained():
    lesson.model.save({transfer!r})
"""


class LessonOptions(NamedTuple):
    kind: str | list[int] | None
    """As `cf.teach` takes it."""
    model_file: bytes | None
    """The model to go on from, or the backbone."""
    inputs: "ModelInputs | None"
    """What that takes."""
    is_backbone: bool
    script: str
    path: str
    out: Path | None

    def open(self, link: "Link") -> None:
        """Leaves `lesson` and `read` among the board's variables."""
        jobs.require_training(link)
        send(link, {_TRANSFER: self.model_file} if self.model_file else {})
        link.exec(_BEGIN)
        if self.script:
            link.exec(self.script, note)
        what = {"kind": self.kind, "has_model": bool(self.model_file), "is_backbone": self.is_backbone}
        link.exec(_OPEN.format(transfer=_TRANSFER, path=self.path, **what), note)

    def begin(self, board: BoardOptions) -> None:
        if board.inference_only:
            raise ChipfitError("An inference-only build cannot be taught. Leave out --inference-only.")
        if board.port is None and not self.out:
            note("This virtual board and its files last until you leave. --out FILE keeps the model.")

    def end(self, link: "Link", board: BoardOptions) -> None:
        if self.out:
            _fetch(link, self.out)
        elif board.port is None and link.eval("len(lesson.store)"):
            note("The virtual board is gone, and so is what you taught it. --out FILE keeps the model.")


def lesson_options(
    model: Annotated[
        Kind | None,
        typer.Option(
            help="The kind of model. By default the one at --path, or else SEFR; for sound, a spotter."
        ),
    ] = None,
    hidden: Annotated[
        str | None, typer.Option(metavar="SIZES", help="An MLP's hidden layers, such as 64,32; 0 for none.")
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", exists=True, dir_okay=False, help="Go on from this model."),
    ] = None,
    setup: Annotated[
        Path | None,
        typer.Option(
            metavar="SCRIPT",
            exists=True,
            dir_okay=False,
            help="Runs on the board first. It may set the read, rate_hz, window and features of cf.teach.",
        ),
    ] = None,
    backbone: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", exists=True, dir_okay=False, help="A network to take features from."),
    ] = None,
    path: Annotated[
        str, typer.Option(metavar="FILE", help="The model's file on the board. Its samples lie beside it.")
    ] = "model.cfit",
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="At the end, fetch the model of all the samples."),
    ] = None,
    force: Force = False,
) -> LessonOptions:
    kind = _kind(model, hidden)
    if start and (kind is not None or backbone):
        raise ChipfitError("--from names the model, so it does not go with --model, --hidden or --backbone.")
    check_output(out, overwriting.MODEL, [], force)
    inputs = None
    if sent := start or backbone:
        from chipfit_host.readers.datafiles import inputs_of, load_model

        inputs = inputs_of(loaded := load_model(sent))
        if backbone:
            backbone_of(loaded)
    try:
        script = setup.read_text(encoding="utf-8-sig") if setup else ""
    except UnicodeDecodeError:
        raise ChipfitError(f"{setup} is not a Python script in UTF-8.") from None
    return LessonOptions(kind, sent and sent.read_bytes(), inputs, bool(backbone), script, path, out)


opens_lesson = option_group("lesson", lesson_options)
"""For a command with a parameter `lesson: LessonOptions`."""


@on_board
@opens_lesson
def teach(board: BoardOptions, lesson: LessonOptions) -> None:
    """Teach a model on the board, a line at a time. Lines may be piped in."""
    lesson.begin(board)
    with open_board(board) as link:
        lesson.open(link)
        link.terminal(_SERVE)
        lesson.end(link, board)


def _kind(model: Kind | None, hidden: str | None) -> str | list[int] | None:
    if model and not abilities_of(model).can_classify:
        raise ChipfitError(f"The console teaches classes, which --model {model} does not learn.")
    if hidden is None:
        return model
    if model and (not abilities_of(model).learns_by_epoch or abilities_of(model).takes_readings):
        raise ChipfitError(f"--hidden shapes an MLP, so it does not go with --model {model}.")
    return layer_sizes(hidden)


def _fetch(link: "Link", out: Path) -> None:
    link.exec(_FINISH.format(transfer=_TRANSFER), note)
    if not link.eval("lesson.is_trained()"):
        raise ChipfitError(f"No model was trained, so {out} was not written.")
    write_output(out, link.get(_TRANSFER))
    link.exec(f"os.remove({_TRANSFER!r})")
    note(f"Wrote {out}.")

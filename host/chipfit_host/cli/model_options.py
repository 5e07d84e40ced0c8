"""The options that say which model `chipfit train` makes, and how."""

from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

from chipfit_host.cli.options import layer_sizes, option_group
from chipfit_host.errors import ChipfitError
from chipfit_host.training.recipes import BATCH_SIZE, LR, FrontEndKind, Kind
from chipfit_host.training.request import Request

_HIGHEST = 1e13


def _count(help: str) -> OptionInfo:
    return typer.Option(metavar="N", min=1, max=1 << 24, help=help)


def _model_file(name: str, help: str) -> OptionInfo:
    return typer.Option(name, metavar="MODEL", exists=True, dir_okay=False, help=help)


def model_options(
    model: Annotated[
        Kind | None,
        typer.Option(
            help="What to train; auto finds the best.  [default: mlp; cnn for images; spotter for words]"
        ),
    ] = None,
    features: Annotated[FrontEndKind, typer.Option(help="A signal's front end.")] = FrontEndKind.AUTO,
    backbone: Annotated[Path | None, _model_file("--backbone", "A network to use as the front end.")] = None,
    start: Annotated[Path | None, _model_file("--from", "Train this model on.")] = None,
    allow_forgetting: Annotated[
        bool, typer.Option("--allow-forgetting", help="With --from, accept data that lacks some classes.")
    ] = False,
    balance: Annotated[
        bool, typer.Option("--balance", help="Let rare classes count as much as any.")
    ] = False,
    forget: Annotated[
        float | None,
        typer.Option(metavar="X", help="For novelty and ridge: below 1, such as 0.999, follows a drift."),
    ] = None,
    noise: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="A background to mix into sounds."),
    ] = None,
    copies: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=100, help="Noisy copies of each sound. For words, 2; none for a spotter."
        ),
    ] = None,
    hidden: Annotated[
        str | None,
        typer.Option(metavar="SIZES", help="Hidden layers, such as 64,32; 0 for none. For a table, 32."),
    ] = None,
    epochs: Annotated[
        int | None, _count("By default 50; more for little data, and fewer for very much.")
    ] = None,
    lr: Annotated[float | None, typer.Option(metavar="RATE", help=f"Adam's rate.  [default: {LR}]")] = None,
    batch_size: Annotated[int | None, _count(f"Samples in a step.  [default: {BATCH_SIZE}]")] = None,
    seconds: Annotated[float | None, typer.Option(metavar="N", help="Search for at most so long.")] = None,
    max_ram: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Find a model that predicts in this RAM, such as 20k.")
    ] = None,
    max_ms: Annotated[
        float | None, typer.Option(metavar="N", help="Find one estimated to predict so fast at 240 MHz.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=(1 << 30) - 1, help="Picks the hold-out and first weights.")
    ] = 0,
) -> Request:
    from chipfit_host.device.profiles import parse_size

    max_bytes = None if max_ram is None else parse_size(max_ram)
    for name, value in ("--lr", lr), ("--seconds", seconds), ("--max-ms", max_ms), ("--max-ram", max_bytes):
        if value is not None and not 0 < value < _HIGHEST:
            raise ChipfitError(f"{name} must be above 0 and below {_HIGHEST:g}, not {value:g}.")
    if forget is not None and not (model in ("novelty", "ridge") and not start and 0 < forget <= 1):
        raise ChipfitError("--forget is above 0 and at most 1, and is for a new --model novelty or ridge.")
    if forget and (seconds or max_bytes or max_ms):
        raise ChipfitError("--seconds, --max-ram and --max-ms limit a search, and --forget has none.")
    return Request(
        kind=model,
        front_end=features,
        start=start,
        backbone=backbone,
        hidden=None if hidden is None else tuple(layer_sizes(hidden)),
        epochs=epochs,
        lr=lr,
        batch_size=batch_size,
        balance=balance,
        allow_forgetting=allow_forgetting,
        forget=forget,
        noise=noise,
        copies=copies,
        seed=seed,
        seconds=seconds,
        max_bytes=max_bytes,
        max_ms=max_ms,
    )


chooses_model = option_group("request", model_options)
"""For a command with a parameter `request: Request`."""

"""The options of commands that read data files."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer
from typer.models import OptionInfo

from chipfit_host.cli.options import option_group
from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit_host.readers.sources import DataOptions


def _column(help: str) -> OptionInfo:
    return typer.Option(metavar="COL", help=help)


def _number(least: int, help: str) -> OptionInfo:
    return typer.Option(metavar="N", min=least, max=1 << 16, help=help)


def data_options(
    label: Annotated[str | None, _column("The column of classes, by name or by number from 1.")] = None,
    label_from: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Where a file's name holds its class: '{label}_*'.")
    ] = None,
    target: Annotated[list[str] | None, _column("An amount to predict. Repeat it for several.")] = None,
    ignore: Annotated[list[str] | None, _column("Leave this column out.")] = None,
    keep: Annotated[list[str] | None, _column("This column is a feature, whatever it looks like.")] = None,
    group: Annotated[
        str | None, _column("Subjects or devices, each of which is tested or learnt whole.")
    ] = None,
    decimal: Annotated[str | None, typer.Option(metavar="point|comma", help="How to read 1,250.")] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Skip and report rows with bad cells.")
    ] = False,
    fill: Annotated[bool, typer.Option("--fill", help="Fill empty cells from the training data.")] = False,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="A marker for no reading, such as -200. It is filled."),
    ] = None,
    sensor: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Read this sensor. Repeat it to join several.")
    ] = None,
    numbered: Annotated[
        str | None, typer.Option(metavar="takes|classes", help="What fan_1.csv and fan_2.csv are.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Readings a second. Sound is resampled to it.")
    ] = None,
    horizon: Annotated[int | None, _number(1, "Forecast the target N rows ahead.")] = None,
    pixels: Annotated[
        str | None, typer.Option(metavar="LOW,HIGH", help="The values of black and white in an image.")
    ] = None,
    channels: Annotated[int | None, _number(1, "Each row is N signals, one after the other.")] = None,
    window: Annotated[int | None, _number(2, "Slide a window of N readings along the rows.")] = None,
    hop: Annotated[int | None, _number(1, "Readings from one window to the next.")] = None,
    rows: Annotated[bool, typer.Option("--rows", help="Each row is a sample of separate features.")] = False,
) -> "DataOptions":
    from chipfit_host.readers import ReadOptions
    from chipfit_host.readers.sources import DataOptions

    reading = ReadOptions(
        label,
        target or (),
        ignore or (),
        keep or (),
        decimal,
        skip_bad_rows,
        missing=missing or (),
        fill=fill,
        group=group,
        rate_hz=rate,
        horizon=horizon,
        sensors=sensor or (),
        numbered=numbered,
        label_from=label_from,
        pixels=None if pixels is None else _range(pixels),
    )
    return DataOptions(reading, channels, window, hop, rows)


def _range(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        low, high = map(float, text.split(","))
        if 0 < abs(high - low) < 1e6 > abs(low):
            return low, high
    raise ChipfitError(f"--pixels takes two numbers, such as 0,1 or -1,1, not {text!r}.")


reads_data = option_group("options", data_options)
"""For a command with a parameter `options: DataOptions`."""

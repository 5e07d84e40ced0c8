"""The options of `chipfit import` for a model of sound."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit_host.exchange.importing.sound import Sound


class FrontEnd(StrEnum):
    MICRO = "micro"
    MFCC = "mfcc"


SoundKind = Annotated[
    FrontEnd | None, typer.Option("--sound", help="Which of TensorFlow's front ends it was trained behind.")
]
Rate = Annotated[
    int | None,
    typer.Option(metavar="HZ", min=1, max=200_000, help="With --sound: its rate. By default 16000."),
]
FrameMs = Annotated[
    float | None, typer.Option(metavar="MS", min=0.1, max=1000, help="With --sound: a frame. By default 30.")
]
StepMs = Annotated[
    float | None,
    typer.Option(
        metavar="MS", min=0.1, max=1000, help="From frame to frame: 20, or 10 if the model streams."
    ),
]


def sound_of(
    kind: FrontEnd | None, rate_hz: int | None, frame_ms: float | None, step_ms: float | None
) -> "Sound | None":
    from chipfit_host.exchange.importing.sound import Sound

    if not kind and (rate_hz or frame_ms or step_ms):
        raise ChipfitError("--rate, --frame-ms and --step-ms go with --sound micro or --sound mfcc.")
    return Sound(kind.value, rate_hz, frame_ms, step_ms) if kind else None

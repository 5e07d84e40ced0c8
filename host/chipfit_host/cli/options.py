"""Options that several commands share."""

import functools
import inspect
import os
import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from chipfit_host.device.board import BoardOptions
from chipfit_host.errors import ChipfitError


class Kernels(StrEnum):
    COMPILED = "compiled"
    PYTHON = "python"


_PORTS = "anything that `mpremote connect` takes, or auto"

RealPort = Annotated[str, typer.Option("--port", metavar="PORT", help=f"The board's serial port: {_PORTS}.")]
Port = Annotated[
    str | None,
    typer.Option("--port", metavar="PORT", help=f"Use a real board, not a fresh virtual one: {_PORTS}."),
]
ProfileName = Annotated[
    str | None,
    typer.Option("--board", metavar="PROFILE", help="Give the virtual board the heap of this board."),
]
Heap = Annotated[
    str | None, typer.Option("--heap", metavar="SIZE", help="The virtual board's heap, such as 220k.")
]
KernelChoice = Annotated[Kernels, typer.Option("--kernels", help="The virtual board's kernels.")]
InferenceOnly = Annotated[
    bool,
    typer.Option(
        "--inference-only", help="Leave out all training code, as TINY_AI_TRAINING_ENABLED=0 does too."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Data = Annotated[
    list[Path],
    typer.Argument(exists=True, metavar="DATA...", help="Tables, logs, folders of them, or a .cfit dataset."),
]
DataFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--data", metavar="FILE", exists=True, help="First put this file on the board, as push does."
    ),
]


def layer_sizes(text: str) -> list[int]:
    if not re.fullmatch(r"0|[1-9][0-9]{0,6}([, ]+[1-9][0-9]{0,6})*", text):
        raise ChipfitError(f"--hidden takes layer sizes such as 32 or 64,32, or 0 for none, not {text!r}.")
    return [int(size) for size in re.findall("[1-9][0-9]*", text)]


def training_left_out(inference_only: bool) -> bool:
    switch = os.environ.get("TINY_AI_TRAINING_ENABLED", "")
    if switch not in ("", "0", "1"):
        raise ChipfitError(f"TINY_AI_TRAINING_ENABLED must be 0 or 1, not {switch!r}.")
    return inference_only or switch == "0"


def board_options(
    port: Port = None,
    profile: ProfileName = None,
    heap: Heap = None,
    kernels: KernelChoice = Kernels.COMPILED,
    inference_only: InferenceOnly = False,
) -> BoardOptions:
    from chipfit_host.device.profiles import load_profile, parse_size

    if profile is not None:
        load_profile(profile)
    if port == "":
        raise ChipfitError("--port is empty. Name a serial port, or leave it out for a virtual board.")
    if port and (heap or kernels is Kernels.PYTHON or inference_only):
        raise ChipfitError(
            "--heap, --kernels and --inference-only shape a virtual board, so they do not go with --port. "
            "`chipfit deploy` chooses what a real board holds."
        )
    size = None if heap is None else parse_size(heap)
    return BoardOptions(port, profile, size, kernels.value, training_left_out(inference_only))


Command = Callable[..., None]


def option_group(parameter: str, gather: Callable[..., object]) -> Callable[[Command], Command]:
    """A decorator that gives a command the options of `gather`, and passes their result as one parameter."""
    shared = inspect.signature(gather).parameters

    def decorate(command: Command) -> Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.name != parameter]

        @functools.wraps(command)
        def with_group(**arguments: object) -> None:
            group = gather(**{name: arguments.pop(name) for name in shared})
            command(**{parameter: group}, **arguments)

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
        with_group.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportAttributeAccessIssue]
        with_group.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_group

    return decorate


on_board = option_group("board", board_options)
"""For a command with a parameter `board: BoardOptions`."""

"""`chipfit push`, and the `--data` of other commands."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from chipfit_host.cli.data_options import reads_data
from chipfit_host.cli.module_names import check_module_name
from chipfit_host.cli.options import Json, RealPort
from chipfit_host.cli.output import byte_progress, note, report
from chipfit_host.cli.overwriting import Force, check_board_output
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.onboard.file_kinds import cfit_kind
from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit_host.device.link.link import Link
    from chipfit_host.readers.sources import DataOptions


_CODE = (".py", ".mpy")
_LIST_ROOT = "__import__('os').listdir('/')"


class BoardFile(NamedTuple):
    content: bytes
    kind: str | None
    """As `cfit_kind` names it. A user's own code has none: its name says what it may replace."""


@reads_data
def push(
    options: "DataOptions",
    file: Annotated[
        Path, typer.Argument(exists=True, metavar="FILE", help="A data file, a .cfit, a .py or a .mpy.")
    ],
    port: RealPort = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Put data or a model on a board as STEM.cfit, or code under its own name."""
    files = board_files([file], options)
    [(path, (content, _))] = files.items()
    with open_board(BoardOptions(port)) as link:
        put_files(link, files, force)
    text = f"Wrote {len(content):,} bytes. On the board: {how_to_open(path)}"
    report(as_json, text, board_path=path, bytes=len(content))


def how_to_open(path: str) -> str:
    return f"import {Path(path).stem}" if path.endswith(_CODE) else f"cf.load({path!r})"


def board_files(paths: Iterable[Path], options: "DataOptions | None" = None) -> dict[str, BoardFile]:
    """Each file as a board takes it, by its path there."""
    files = {}
    for path in paths:
        suffix = path.suffix.lower() if path.suffix.lower() in _CODE else ".cfit"
        name = f"/{path.absolute().stem}{suffix}"
        if name in files:
            raise ChipfitError(f"Two files would both be {name} on the board. Rename {path}.")
        files[name] = _as_cfit(path, options) if suffix == ".cfit" else _as_code(path)
    return files


def _as_code(path: Path) -> BoardFile:
    if cfit_kind(str(path)) != "module":
        return BoardFile(path.read_bytes(), None)
    check_module_name(path.stem)
    return BoardFile(path.read_bytes(), "module")


def _as_cfit(path: Path, options: "DataOptions | None") -> BoardFile:
    from chipfit_host.readers.datafiles import encode, is_cfit
    from chipfit_host.readers.sources import DataOptions, account_of, read_samples, refuse_options_for

    if not is_cfit(path):
        samples = read_samples([path], options or DataOptions())
        note(account_of(samples))
        return BoardFile(encode(samples), "dataset")
    if options:
        refuse_options_for(path, options)
    return BoardFile(path.read_bytes(), cfit_kind(str(path)) or "other")


def put_files(link: "Link", files: dict[str, BoardFile], force: bool) -> None:
    """A user's files. None is written unless all may be."""
    for path, file in files.items():
        if file.kind:
            check_board_output(link, path, file.kind, force)
        if path.endswith(".mpy") and (source := f"{Path(path).stem}.py") in link.eval(_LIST_ROOT):
            raise ChipfitError(f"The board would import its /{source} in place of {path}. Rename one.")
    send(link, {path: file.content for path, file in files.items()})


def send(link: "Link", files: dict[str, bytes]) -> None:
    for path, data in files.items():
        with byte_progress(f"Sending {path.rpartition('/')[2]}") as on_progress:
            link.put(path, data, on_progress)
    if files:
        # Gives back the heap that the transfer took.
        link.soft_reset()

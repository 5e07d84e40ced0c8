"""An output may replace only a file of its own kind that chipfit wrote, on the computer and on a board."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from chipfit_host.device.onboard.file_kinds import cfit_kind
from chipfit_host.errors import ChipfitError

if TYPE_CHECKING:
    from chipfit_host.device.link.link import Link

Force = Annotated[bool, typer.Option("--force", help="Let an output replace any file.")]


class FileKind(NamedTuple):
    name: str
    recognises: Callable[[Path], bool]


def _starting_with(name: str, pattern: bytes) -> FileKind:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern, file.read(1 << 16), re.DOTALL))

    return FileKind(name, recognises)


def _is_own_plot(path: Path) -> bool:
    from chipfit_host.training.plots import is_own_plot

    return is_own_plot(path.read_bytes())


MODEL = FileKind("a model", lambda path: cfit_kind(str(path)) == "model")
DATASET = FileKind("a dataset", lambda path: cfit_kind(str(path)) == "dataset")
MODULE = FileKind("a module that chipfit wrote", lambda path: cfit_kind(str(path)) == "module")
# A ModelProto opens with its version, and then its producer.
ONNX = _starting_with("an ONNX model that chipfit wrote", rb"\x08.\x12\x07chipfit")
EVENTS = _starting_with("a table of events", "\ufeffseconds,event\n".encode())
PLOT = FileKind("a plot that chipfit drew", _is_own_plot)


def predictions_headed(names: Iterable[str]) -> FileKind:
    """Those of any classifier or novelty detector, or of a model whose outputs have these names."""
    usual = "(\ufeff)?" + r"(file,)?line,prediction(_\d+|,prediction_\d+|,score|,declined|,furthest)*"
    # A table of data may have these names too. Only chipfit pairs a byte-order mark with bare line feeds.
    named = "\ufeff" + rf"(file,)?line,{re.escape(','.join(names))}"
    ends = r"(,low,high|,[^\r\n]*_high)?\n"
    return _starting_with("a table of predictions", f"({usual}|{named}){ends}".encode())


def check_output(path: Path | None, kind: FileKind, inputs: Iterable[Path | None], force: bool) -> None:
    """Refuses now what could not, or should not, be written once the work is done."""
    if path is None:
        return
    if not path.parent.is_dir():
        raise ChipfitError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ChipfitError(f"Cannot write {path}: permission denied.")
    if path.exists() and any(path.samefile(source) for source in inputs if source):
        raise ChipfitError(f"{path} is an input of this command, and would be lost. Choose another name.")
    if not force and path.is_file() and path.stat().st_size and not kind.recognises(path):
        raise _would_be_lost(str(path), kind.name)


def check_board_output(link: "Link", path: str, kind: str, force: bool) -> None:
    """The kind is as `cfit_kind` names it."""
    if not force and link.call("file_kinds.cfit_kind", path) not in (None, kind):
        raise _would_be_lost(f"{path} on the board", MODULE.name if kind == "module" else f"a {kind}")


def _would_be_lost(place: str, kind: str) -> ChipfitError:
    return ChipfitError(f"{place} is not {kind}, and would be lost. Choose another name, or pass --force.")

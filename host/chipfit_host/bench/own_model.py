"""`chipfit bench MODEL`: what a user's own model or module takes on a board."""

from pathlib import Path

from chipfit.searching.cost import Cost
from chipfit_host.bench.jobs import PREFIX, ram_in_use, tidied
from chipfit_host.bench.timing import LEAST_US, load
from chipfit_host.build.module_note import read_note
from chipfit_host.device.link.link import Link
from chipfit_host.errors import BoardError, ChipfitError
from chipfit_host.readers import datafiles


def is_module(path: Path) -> bool:
    return path.suffix.lower() == ".mpy"


def expected_instructions(path: Path) -> int:
    """Also refuses a file that is no model, or one that cannot predict, before a board is opened."""
    if is_module(path):
        return read_note(path).instructions
    model = datafiles.load_model(path)
    try:
        return Cost(model, vectors=True).instructions
    except ValueError as error:
        raise ChipfitError(f"Cannot measure {path}: {error}.") from None


def measure_model(link: Link, path: Path) -> dict[str, float]:
    name, shape = (
        (f"/{PREFIX}_own.mpy", read_note(path).shape) if is_module(path) else (f"/{PREFIX}_own.cfit", None)
    )
    with tidied(link):
        link.put(name, path.read_bytes())
        link.soft_reset()
        try:
            load(link, "own_model")
            before = ram_in_use(link)
            figures = link.eval(f"measure({name!r}, {LEAST_US}, {shape})")
            return figures | {"ram_bytes": round(ram_in_use(link) - before)}
        except BoardError as error:
            if error.kind.endswith("MemoryError"):
                raise ChipfitError(f"{path} does not fit this board's heap: {error.message}.") from None
            if is_module(path) and error.kind in ("ImportError", "ValueError"):
                raise ChipfitError(f"Cannot measure {path}: {error.message}.") from None
            raise

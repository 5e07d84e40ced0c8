"""`chipfit bench MODEL`: what a user's own model takes on a board."""

from pathlib import Path

from chipfit.searching.cost.estimate import Cost
from chipfit_host.bench.jobs import PREFIX, ram_in_use, tidied
from chipfit_host.bench.timing import LEAST_US, load
from chipfit_host.device.link.link import Link
from chipfit_host.errors import BoardError, ChipfitError
from chipfit_host.readers import datafiles

_PATH = f"/{PREFIX}_own.cfit"


def expected_instructions(path: Path) -> int:
    """Also refuses a file that is no model, or one that cannot predict, before a board is opened."""
    model = datafiles.load_model(path)
    try:
        return Cost(model, vectors=True).instructions
    except ValueError as error:
        raise ChipfitError(f"Cannot measure {path}: {error}.") from None


def measure_model(link: Link, path: Path) -> dict[str, float]:
    with tidied(link):
        link.put(_PATH, path.read_bytes())
        link.soft_reset()
        try:
            load(link, "own_model")
            before = ram_in_use(link)
            figures = link.eval(f"measure({_PATH!r}, {LEAST_US})")
            return figures | {"ram_bytes": round(ram_in_use(link) - before)}
        except BoardError as error:
            if error.kind.endswith("MemoryError"):
                raise ChipfitError(f"{path} does not fit this board's heap: {error.message}.") from None
            raise

"""Finds objects with a network that classifies each cell of a grid, as Edge Impulse's FOMO does."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.checks import expect, real, size_of, whole
from chipfit.runtime.program import Given, Program, core, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.runtime.samples import Sample
    from chipfit.signal.front_end import FrontEnd

    # Its class, its centre across and down from 0 to 1, and its best cell's probability.
    Found = tuple[str, float, float, float]

_kernels = load_kernels("network.grid_kernels")


class CellGrid(Model):
    """`chipfit import` makes one. Its front end is the network, and its first class the background."""

    kind = "grid"
    _finder: "Finder | None" = None

    def __init__(self, grid: tuple[int, int, int], features: "FrontEnd | None") -> None:
        """`grid` is the rows, the columns and the classes."""
        self.grid = grid
        super().__init__((size_of(grid),), whole("classes", grid[2], 2), features)

    def is_trained(self) -> bool:
        return True

    def stored(self) -> dict:
        return {"grid": self.grid}

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "CellGrid":
        rows, columns, classes = stored["grid"]
        return cls((rows, columns, classes), features)

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        return [("CellGrid", self.grid, 0)]

    def record_answer(self, answer: str) -> list:
        """The class of a whole picture is that of its surest object. The scores are every cell's."""
        expect(self.features, "features", "a network", None)
        operations, cells = self.record_input()
        if answer in ("scores", "predict_proba"):
            return operations + [(core.check,) + cells + cells[1:], (core.give, Given("f")) + cells]
        surest, classes = zeros(self.n_outputs), self.grid[2]
        choosing = (_kernels.surest_class, surest, cells[0], self.n_features // classes, classes)
        return operations + [choosing, (core.best, surest, classes, 0.0)]

    def _values(self, answer: str, x: "Sample", out: array | None) -> array:
        out = zeros(self.n_features) if out is None else out
        expect(len(out) == self.n_features, "out", f"an array('f') of {self.n_features}", len(out))
        self.answer("scores", x, out)
        return out

    def detect(self, x: "Sample", threshold: float = 0.0) -> "list[Found]":
        """Each object's (name, x, y, probability), the surest first. Places are from 0 to 1."""
        self._finder = self._finder or Finder(*self.grid)
        return self._finder.find(self.scores, x, self.classes or [], threshold)


class Finder:
    def __init__(self, rows: int, columns: int, classes: int) -> None:
        cells = rows * columns
        self._probabilities, self._found = zeros(cells * classes), zeros(4 * cells)
        arrays = self._probabilities, zeros(cells, "i"), zeros(cells, "i"), self._found
        self._program = Program((_kernels.join_cells,) + arrays + (rows, columns, classes))

    def find(
        self, scores: "Callable[[Sample, array], array]", x: "Sample", names: list[str], threshold: float
    ) -> "list[Found]":
        real("threshold", threshold, 0, 1)
        scores(x, self._probabilities)
        found, objects = self._found, []
        for at in range(0, 4 * run(self._program.code), 4):
            if found[at] >= threshold:
                objects.append((names[int(found[at + 1])], found[at + 2], found[at + 3], found[at]))
        objects.sort(key=_rank)
        return objects


def _rank(found: "Found") -> tuple[float, float, float]:
    """MicroPython's sort is not stable, so places settle a tie."""
    return -found[3], found[2], found[1]

"""What a module has if its model classifies the cells of a grid."""

from chipfit import TYPE_CHECKING
from chipfit.network.grid import Finder
from chipfit_host.build.templates.answers import classes, scores

if TYPE_CHECKING:
    from chipfit.network.grid import Found
    from chipfit.runtime.samples import Sample

_GRID = (0, 0, 0)
_finder = Finder(*_GRID)


def detect(x: "Sample", threshold: float = 0.0) -> "list[Found]":
    return _finder.find(scores, x, classes, threshold)

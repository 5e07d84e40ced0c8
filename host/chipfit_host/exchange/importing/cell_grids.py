"""Recognises a network that gives a class for each cell of a grid."""

import chipfit as cf
from chipfit.network.backbone import Backbone
from chipfit.network.grid import CellGrid
from chipfit.network.model import Sequential
from chipfit_host.exchange.importing.chain import Chain, Step

Grid = tuple[int, int, int]
_BACKGROUND = "background"


def is_map(chain: Chain) -> bool:
    """Whether the network turns a picture into values at several places, and not into one answer."""
    shape = chain.tracer.shape
    return len(chain.input_shape) == len(shape) == 3 and sorted(shape)[1] > 1


def end_in_cells(chain: Chain, classes: list[str] | None) -> Grid | None:
    """The rows, columns and classes, if it is a grid. The layers then give probabilities, cell by cell.

    A Softmax at the end shows that it is one. So do as many `classes` as each place has scores.
    """
    if chain.graph.notes is not None:
        return tuple(chain.graph.notes.get("grid", ())) or None
    if not is_map(chain):
        return None
    steps, shape = chain.steps, chain.tracer.shape
    computing = [x.layer for x in steps if not isinstance(x.layer, cf.Reshape | cf.ChannelsFirst)]
    has_softmax = bool(computing) and isinstance(computing[-1], cf.Softmax)
    if has_softmax:
        is_first = type(steps[-1].layer) is cf.ChannelsFirst
    else:
        is_first = not isinstance(steps[-1].layer, cf.ChannelsLast)
    rows, columns, count = shape[1:] + shape[:1] if is_first else shape
    if count < 2 or not (has_softmax or len(classes or ()) in (count - 1, count)):
        return None
    steps += [
        Step(layer, []) for layer in [cf.ChannelsLast()] * is_first + [cf.Softmax()] * (not has_softmax)
    ]
    return rows, columns, count


def finder_of(network: Sequential, grid: Grid, classes: list[str] | None) -> tuple[CellGrid, list[str]]:
    """The model, and the names of its classes. The user may have left out the first, the background."""
    model = CellGrid(grid, Backbone(network, is_cut=True))
    model.reading = network.reading
    names = classes or [str(number) for number in range(1, grid[2])]
    is_short = len(names) == grid[2] - 1 and _BACKGROUND not in names
    return model, [_BACKGROUND] * is_short + names

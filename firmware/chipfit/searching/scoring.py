"""What tells apart candidates that are equally often right: their margins, and what they cost."""

from math import log

from chipfit import TYPE_CHECKING
from chipfit.runtime.program import small_zeros

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.model import Model
    from chipfit.searching.cost.estimate import Cost
    from chipfit.signal.front_end import FrontEnd

# What a probability of 0 counts as: half a vote of 24.
_LEAST_PROBABILITY = 0.02
# A class that a fold did not teach has a score of -1e30.
_WIDEST_MARGIN = 1e6
# Of no front end.
NO_COST = (0, 0, 0, 0, 0)


def margins(model: "Model", data: "Dataset") -> tuple[float, float]:
    """The mean and the mean square of the right class's lead over its nearest rival, in log odds."""
    scores, total, squares = small_zeros(model.n_outputs), 0.0, 0.0
    places = [(model.classes or []).index(name) for name in data.classes]
    for x, label in () if data.n_targets else data.samples():
        model.scores(x, scores)
        own, scores[places[label]] = scores[places[label]], -1e30
        if model.output_activation:
            margin = max(min(own - max(scores), _WIDEST_MARGIN), -_WIDEST_MARGIN)
        else:
            margin = log((own + _LEAST_PROBABILITY) / (max(scores) + _LEAST_PROBABILITY))
        total += margin
        squares += margin * margin
    return total / len(data), squares / len(data)


class _NoModel:
    """Stands behind a front end whose own cost is wanted."""

    classes = None

    def record_answer(self, _: str) -> list:
        return []

    def to_fields(self) -> dict:
        return {}


def cost_of_front_end(features: "FrontEnd", psram: str) -> tuple:
    """As `cost_of_model` gives it."""
    from chipfit.searching.cost.estimate import Cost

    return _figures(Cost(_NoModel(), features), psram, NO_COST)  # type: ignore


def cost_of_model(model: "Model", psram: str, front: tuple) -> tuple:
    """Its bytes, instructions and milliseconds, behind a front end of that cost, and as if it had a decliner.

    They are plain numbers, so that the cost model can leave the heap again.
    """
    from chipfit.searching.cost.estimate import Cost

    if model.classes and not (getattr(model, "declines", True) or model.decliner):
        from chipfit.declining.model import Decliner

        sizes = (model.n_decline_values(), model.n_outputs)
        model.decliner = Decliner(*sizes + (Decliner.slots_for(*sizes),))
    return _figures(Cost(model), psram, front)


def _figures(cost: "Cost", psram: str, front: tuple) -> tuple:
    size, instructions, _, used, moved = front
    cost.instructions += instructions
    cost.used_bytes += used
    cost.moved_bytes += moved
    return (
        cost.ram_bytes + size,
        cost.instructions,
        cost.milliseconds(psram),
        cost.used_bytes,
        cost.moved_bytes,
    )

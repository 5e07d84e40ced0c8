"""Takes a model's inputs from a dataset, and runs a program on each of them."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import refusal
from chipfit.runtime.program import Program, run

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.learning.extraction import extracted
    from chipfit.model import Model


def sweep(
    data: "Dataset", operations: list, mapping: array | None = None, gives_targets: bool = False
) -> None:
    """The operations are given each sample, and then its targets, its label as `mapping` turns it, or 0."""
    x, width = zeros(data.n_features), data.n_targets
    program = Program(*data.fetching(x, 1)[0] + operations)
    code, answer = program.code, 0
    for order, count, values, answers in data.blocks(1):
        for place in range(count):
            if answers and mapping:
                answer = mapping[answers[order[place]]]
            elif answers and gives_targets:
                answer = answers[order[place] * width : (order[place] + 1) * width]
            if (status := run(code, order, place, values, x, answer)) < 0:
                raise refusal(status)


class _AsItIs:
    def __init__(self, data: "Dataset | None") -> None:
        self._data = data

    def __enter__(self) -> "Dataset | None":
        return self._data

    def __exit__(self, *_: object) -> None:
        pass


def inputs_of(model: "Model", data: "Dataset | None", keep: bool = True) -> "extracted":
    """For a `with`: the dataset as the model takes it after any front end."""
    data = data and data.scaled_for(model)
    if model.features is None or data is None:
        return _AsItIs(data)  # type: ignore
    from chipfit.learning.extraction import extracted

    return extracted(data, model.features, keep)

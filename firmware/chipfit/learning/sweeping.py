"""Takes a model's inputs from a dataset, and runs a program on each of them."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import refusal
from chipfit.runtime.program import Program, run

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.data.dataset import Dataset
    from chipfit.learning.extraction import extracted
    from chipfit.model import Model


def sweep(
    data: "Dataset", operations: list, mapping: array | None = None,
    on_status: "Callable[[int], None] | None" = None
) -> None:  # fmt: skip
    """The operations are given a sample, and then its label as `mapping` turns it; or else 0."""
    x = zeros(data.n_features)
    program = Program(*data.fetching(x, 1)[0] + operations)
    code = program.code
    for order, count, values, answers in data.blocks(1):
        for place in range(count):
            label = mapping[answers[order[place]]] if mapping and answers else 0
            if status := run(code, order, place, values, x, label):
                if status < 0:
                    raise refusal(status)
                if on_status:
                    on_status(status)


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

"""Linear discriminant analysis, as far as predicting and saving go. Its scores are a linear model's."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.linear.model import LinearClassifier
from chipfit.memory import zeros
from chipfit.runtime.checks import whole

if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd


class LDA(LinearClassifier):
    kind = "lda"
    # The scatter within classes, once it has learnt: the lower triangle, row by row.
    scatter: array | None = None

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "LDA":
        size = stored["n_features"]
        model = cls(size, stored["n_classes"], None, features, stored)
        if "decliner" not in stored:
            model.scatter = _packed(stored["scatter"].read(whole("size", size * size)), size)
        elif stored["scatter"] or model.statistics.counts[-1]:
            model.scatter = stored["scatter"].read(triangle(size))
        return model

    def stored(self) -> dict:
        return dict(super().stored(), scatter=self.scatter)


def triangle(size: int) -> int:
    return (whole("size", size * size) + size) // 2


def _packed(square: array, size: int) -> array:
    """Files of version 0.1.0 have the scatter above the diagonal of a square."""
    packed = zeros(triangle(size))
    for row in range(size):
        for column in range(row + 1):
            packed[row * (row + 1) // 2 + column] = square[column * size + row]
    return packed

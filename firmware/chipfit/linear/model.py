"""How SEFR, LDA and Ridge predict, and what they keep of their samples."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.checks import MOST_CLASSES, class_index, class_names, expect, refusal, size_of, whole
from chipfit.runtime.program import core, execute, load_kernels

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.signal.front_end import FrontEnd
    from chipfit.storage.reading import Extent

kernels = load_kernels("linear.kernels")
# Where the weights came from.
UNTRAINED, GIVEN, TRAINED = 0, 1, 2
# As in the kernel `admit`.
MOST_WEIGHT = 1_000_000


class LinearModel(Model):
    """Its scores are `matrix @ (x - origin) + biases`. The origin keeps a large offset's digits."""

    learns_by_sample = True
    origin: array

    def __init__(
        self, n_features: int, n_outputs: int, features: "FrontEnd | None", stored: dict | None, width: int
    ) -> None:
        """`width` is the number of values that it learns from in each sample."""
        super().__init__((n_features,), n_outputs, features)
        cells = size_of((n_outputs, n_features))
        self.matrix = stored["weights"].read(cells) if stored else zeros(cells)
        self.biases = stored["biases"].read(n_outputs) if stored else zeros(n_outputs)
        self.stage = whole("stage", stored["stage"], UNTRAINED, TRAINED) if stored else UNTRAINED
        # Samples that may be a sensor's errors, with their classes and weights; and how many proved to be.
        self.waiting: list[tuple[array, int, int]] = []
        self.left_out = whole("left_out", stored.get("left_out", 0), 0, 1 << 29) if stored else 0
        last_class = 0 if self.can_regress else n_outputs - 1
        for own in stored.get("waiting", ()) if stored else ():
            weight = whole("weight", own[2], 1, MOST_WEIGHT) if len(own) > 2 else 1
            self.waiting.append((own[0].read(width), whole("class", own[1], 0, last_class), weight))

    def stored(self) -> dict:
        return {
            "n_features": self.n_features,
            "stage": self.stage,
            "weights": self.matrix,
            "biases": self.biases,
            "waiting": self.waiting,
            "left_out": self.left_out,
        }

    def set_stage(self, stage: int) -> None:
        if stage != self.stage or stage == UNTRAINED:
            self.forget_programs()
        self.stage = stage

    def is_trained(self) -> bool:
        return self.stage != UNTRAINED

    def require_weights(self) -> None:
        if self.stage == UNTRAINED:
            raise ValueError("this model has no weights yet: call train(), fit() or set_model() first")

    def record_scores(self, x: tuple) -> tuple[list, array]:
        self.require_weights()
        origin, scores = self.origin, zeros(len(self.biases))
        arrays = (scores, self.matrix, self.biases, origin)
        return [(kernels.scores,) + x + arrays + (len(origin), len(scores))], scores

    def set_model(self, weights: "Sequence", biases: "Sequence[float]") -> None:
        """Weights are a row for each output, or those rows one after another."""
        from chipfit.runtime.samples import floats

        matrix, offsets = floats(weights, len(self.matrix)), floats(biases, len(self.biases))
        if status := execute(*[(core.check, x, len(x), len(x)) for x in (matrix, offsets)]):
            raise refusal(status)
        self.matrix[:] = matrix
        self.biases[:] = offsets
        self.set_stage(GIVEN)

    def output_index(self, output: int | str) -> int:
        return class_index(output, self.classes or [])

    def weights(self, label: int | str = 0) -> array:
        self.require_weights()
        first = self.output_index(label) * self.n_features
        return self.matrix[first : first + self.n_features]

    def bias(self, label: int | str = 0) -> float:
        bias = self.biases[self.output_index(label)]
        for weight, value in zip(self.weights(label), self.origin):
            bias -= weight * value
        return bias

    def get_weights(self) -> list[array]:
        self.require_weights()
        return [self.matrix[:], array("f", [self.bias(c) for c in range(self.n_outputs)])]

    def set_weights(self, arrays: "Sequence[Sequence]") -> None:
        self.set_model(*arrays)


def stored_or_zeros(
    sizes: tuple[int, ...], typecodes: str, stored: "list[Extent] | None"
) -> tuple[array, ...]:
    if stored is None:
        return tuple([zeros(size, typecode) for size, typecode in zip(sizes, typecodes)])
    expect(len(stored) == len(sizes), "arrays", len(sizes), len(stored))
    return tuple([values.read(size, typecode) for values, size, typecode in zip(stored, sizes, typecodes)])


class Statistics:
    """What a pass over labelled samples leaves behind: sums by class, and each feature's range and spread."""

    def __init__(self, features: int, classes: int, stored: "list[Extent] | None" = None) -> None:
        cells = size_of((whole("n_classes", classes, 1, MOST_CLASSES), whole("n_features", features)))
        self.sizes = (features, classes)
        self.arrays = stored_or_zeros((features,) * 4 + (cells, cells, classes + 1), "fffffHi", stored)
        # The last count is the total. `errors` is what rounding took from each sum.
        self.origin, self.low, self.high, self.spread, self.sums, self.errors, self.counts = self.arrays
        if min(self.counts) < 0 or sum(self.counts) != 2 * self.counts[classes]:
            raise ValueError("the counts of samples do not add up")


class LinearClassifier(LinearModel):
    # Whether the weights come from a second pass.
    refined = False

    def __init__(
        self, n_features: int, n_classes: int, classes: list[str] | None = None,
        features: "FrontEnd | None" = None, stored: dict | None = None,
    ) -> None:  # fmt: skip
        whole("n_classes", n_classes, 2)
        self.statistics = Statistics(n_features, n_classes, list(stored["statistics"]) if stored else None)
        super().__init__(n_features, n_classes, features, stored, n_features)
        if classes is not None:
            self.classes = class_names(classes, n_classes)

    def stored(self) -> dict:
        sums = {"statistics": self.statistics.arrays, "scatter": None}
        return dict(super().stored(), n_classes=self.n_outputs, refined=self.refined, **sums)

    @property
    def origin(self) -> array:  # type: ignore
        return self.statistics.origin if self.stage == TRAINED else zeros(self.statistics.sizes[0])

    def count(self, label: int | str) -> int:
        index = self.output_index(label)
        return self.statistics.counts[index] + sum([own[2] for own in self.waiting if own[1] == index])

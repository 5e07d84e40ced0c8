"""The linear models. Their learning is in train/."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.linear.statistics import Statistics
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.checks import class_index, class_names, refusal, size_of, whole
from chipfit.runtime.program import core, execute, load_kernels
from chipfit.runtime.samples import floats

if TYPE_CHECKING:
    from collections.abc import Sequence

    from chipfit.signal.front_end import FrontEnd

kernels = load_kernels("linear.kernels")
# Where the weights came from.
UNTRAINED, GIVEN, TRAINED = 0, 1, 2


class LinearModel(Model):
    """Its scores are `matrix @ (x - origin) + biases`. The origin keeps a large offset's digits."""

    origin: array

    def __init__(
        self, n_features: int, n_outputs: int, features: "FrontEnd | None", stored: dict | None
    ) -> None:
        super().__init__((n_features,), n_outputs, features)
        cells = size_of((n_outputs, n_features))
        self.matrix = stored["weights"].read(cells) if stored else zeros(cells)
        self.biases = stored["biases"].read(n_outputs) if stored else zeros(n_outputs)
        self.stage = whole("stage", stored["stage"], UNTRAINED, TRAINED) if stored else UNTRAINED

    def stored(self) -> dict:
        return {
            "n_features": self.n_features,
            "stage": self.stage,
            "weights": self.matrix,
            "biases": self.biases,
        }

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        return [(type(self).__name__, (self.n_outputs,), len(self.matrix) + len(self.biases))]

    def set_stage(self, stage: int) -> None:
        if stage != self.stage or stage == UNTRAINED:
            self.forget_programs()
        self.stage = stage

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


class LinearClassifier(LinearModel):
    # LDA's alone, once it has learnt: a packed triangle.
    scatter: array | None = None

    def __init__(
        self, n_features: int, n_classes: int, classes: list[str] | None = None,
        features: "FrontEnd | None" = None, stored: dict | None = None,
    ) -> None:  # fmt: skip
        self.statistics = Statistics(
            n_features, whole("n_classes", n_classes, 2), list(stored["statistics"]) if stored else None
        )
        super().__init__(n_features, n_classes, features, stored)
        if classes is not None:
            self.classes = class_names(classes, n_classes)
        self.refined = bool(stored and stored["refined"])
        if self.kind == "lda":
            size = whole("size", n_features**2) + n_features >> 1
            if stored and "decliner" not in stored:
                from chipfit.storage.upgrading import packed_scatter

                self.scatter = packed_scatter(stored["scatter"], n_features)
            elif stored and (stored["scatter"] or self.statistics.counts[-1]):
                self.scatter = stored["scatter"].read(size)

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "LinearClassifier":
        return cls(stored["n_features"], stored["n_classes"], None, features, stored)

    def stored(self) -> dict:
        sums = {"statistics": self.statistics.arrays, "scatter": self.scatter}
        return dict(super().stored(), n_classes=self.n_outputs, refined=self.refined, **sums)

    @property
    def origin(self) -> array:  # type: ignore
        return self.statistics.origin if self.stage == TRAINED else zeros(self.statistics.sizes[0])

    def set_stage(self, stage: int) -> None:
        super().set_stage(stage)
        self.refined = False

    def count(self, label: int | str) -> int:
        return self.statistics.counts[self.output_index(label)]


class SEFR(LinearClassifier):
    kind = "sefr"


class LDA(LinearClassifier):
    kind = "lda"

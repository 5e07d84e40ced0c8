"""SEFR's second pass: discriminant analysis of its scores, folded back into its weights.

The scores are never independent with two classes, or with more classes than features, and float32 cannot
solve for such. So the analysis takes an orthogonal basis of the weights, which spans the same scores.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.linear import model as linear
from chipfit.linear.learning import observation
from chipfit.linear.statistics import Statistics
from chipfit.memory import zeros
from chipfit.runtime.checks import refusal
from chipfit.runtime.program import core, execute, load_kernels

if TYPE_CHECKING:
    from chipfit.linear.model import LinearClassifier

kernels = load_kernels("sefr.learning_refinement_kernels")
_discriminant = load_kernels("lda.learning_kernels")


class Refinement:
    def __init__(self, model: "LinearClassifier") -> None:
        sums = model.statistics
        self.model, (features, classes) = model, sums.sizes
        self.rank = rank = min(features, classes)
        self.basis, self.lengths, self.variances = zeros(rank * features), zeros(rank), zeros(features)
        self.statistics, self.scatter = Statistics(rank, classes), zeros(rank * (rank + 1) // 2)
        share = 1 / max(sums.counts[-1], 1)
        execute((kernels.variances, self.variances, sums.low, sums.high, sums.spread, features, share))

    def extend_basis(self, rows: array, duals: array | None, tolerance: float, least: float) -> None:
        """Without duals, rows are orthogonal if they would be uncorrelated for independent features."""
        features, classes = self.model.statistics.sizes
        metric = array("f", [1] * features) if duals else self.variances
        given = (rows, duals or rows, int(bool(duals)), metric, classes, features, tolerance, least)
        execute((kernels.orthogonalize, self.basis, self.lengths, self.rank) + given)

    def from_weights(self) -> "Refinement":
        self.extend_basis(self.model.matrix[:], None, 1e-10, 1e-30)
        return self

    def record(self, x: array, label: array) -> list[tuple]:
        rank, origin = self.rank, self.model.origin
        y, features = zeros(rank + 1), len(origin)
        return [
            (linear.kernels.scores, x, features, y, self.basis, zeros(rank), origin, features, rank),
            observation(self.statistics, y, label, 0.0),
            (_discriminant.add_scatter, self.scatter, y, rank),
        ]

    def fold(self, sums: array, counts: array, scattered: int, balance: bool) -> None:
        """Gives the model the weights for classes with these sums in the basis.

        `scattered` is the number of samples that the scatter stands for.
        """
        model, rank = self.model, self.rank
        features, classes = model.statistics.sizes
        # A millionth of the scores' mean variance, as each direction has its part in them.
        trace = sum([length * spread for length, spread in zip(self.lengths, self.statistics.spread)])
        penalty = 1e-6 * trace / (scattered * classes) + 1e-12
        ridge = array("f", [min(penalty / length, 1e30) if length else 1 for length in self.lengths])
        mixing, biases = zeros(classes * rank), zeros(classes)
        system = (self.scatter[:], self.scatter, 1 / scattered, ridge, sums, counts, rank, classes)
        if status := execute(
            (_discriminant.solve, mixing, biases) + system + (int(bool(balance)),),
            (core.check, biases, classes, classes),
            (core.take, biases, classes, model.biases, classes),
            (kernels.multiply, model.matrix, mixing, self.basis, classes, features, rank, 1, features),
        ):
            raise refusal(status)
